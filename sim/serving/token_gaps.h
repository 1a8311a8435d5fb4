#pragma once

#include <cstdint>
#include <map>

#include "base/core/units.h"

namespace rooftile {

// The distribution of inter-token latency: the gaps between one output of a request and its next.
// A run has millions, so they are counted in bins that are under 1% wide.
class TokenGaps {
 public:
  void add(Seconds gap, double count);

  [[nodiscard]] bool empty() const { return bins_.empty(); }
  // The mean of the bin that holds the nearest-rank percentile. There must be a gap.
  [[nodiscard]] Seconds percentile(double percent) const;

 private:
  struct Bin {
    double count = 0;
    Seconds sum;
  };

  std::map<std::uint32_t, Bin> bins_;
  double count_ = 0;
};

}  // namespace rooftile
