#pragma once

#include <optional>
#include <vector>

#include "validate/fit/least_squares.h"

// Chooses the few unknowns that explain some residuals, by cross-validation of a linear model. It
// knows nothing of what the parameters mean.
namespace rooftile {

struct Suspect {
  std::size_t unknown = 0;
  // 0 for the usual suspects. Any other must remove this share of the error that they leave.
  double burden = 0;
};

struct SelectionProblem {
  std::vector<double> residuals;    // with every unknown at its start
  std::vector<double> weights;      // one for each residual
  std::vector<std::size_t> shapes;  // residuals of one shape are held out together
  std::vector<Slopes> slopes;       // one for each unknown
  std::vector<Unknown> unknowns;
  std::vector<Suspect> suspects;
};

struct Choice {
  std::size_t unknown = 0;
  double value = 0;
  bool slows = false;  // a greater value raises the residuals, on the whole
};

struct Selection {
  std::vector<Choice> choices;  // the one that explains most comes first
  // Where all residuals are of one shape, nothing can be held out. This is then the usual suspect
  // that would explain most.
  std::optional<std::size_t> unchecked;
};

// An unknown is chosen only if residuals that were held out of its fit are clearly the smaller.
Selection select_causes(const SelectionProblem& problem);

}  // namespace rooftile
