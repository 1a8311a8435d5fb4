#pragma once

#include <vector>

#include "base/schema/calibration.pb.h"
#include "scenario/intervals/like_cases.h"
#include "validate/accuracy/accuracy.h"

namespace rooftile {

// A measured value and its prediction after a fit.
struct Residual {
  RowGroup group;
  double measured = 0;
  double predicted = 0;
  bool left_out = false;
  Scale scale;
  std::string source;  // if the fit saw none of its rows
};

// A spread for each group, meant to hold 80% of the rows like its own that no fit has seen.
// `parameters` is how many were fitted to the residuals that were not left out. Where whole sources
// were, it is meant to hold the rows of yet another source.
std::vector<schema::ErrorSpread> spreads_of(const std::vector<Residual>& residuals,
                                            Count parameters);

}  // namespace rooftile
