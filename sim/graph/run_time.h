#pragma once

#include <map>
#include <string>
#include <string_view>

#include "sim/cost/cost_model.h"

namespace rooftile {

// One line of a breakdown.
struct Part {
  Seconds time;
  Seconds roofline;
  double calls = 0;
  std::map<std::string_view, Seconds> limits;  // how much of `time` each resource bounds
  Flops flops;
  Bytes dram_bytes;
  Seconds throttled;  // of `time`, lost to the power limit

  void add(Seconds spent, Seconds bound, std::string_view limit);
  [[nodiscard]] std::string_view main_limit() const;
};

// The time, energy and breakdown of one GPU, over one or more graphs.
struct RunTime {
  Seconds time;
  Seconds bound;  // the critical path of the operators' rooflines; never more than `time`
  Joules energy;
  Busy busy;
  double operators = 0;               // that the host issues
  std::map<std::string, Part> parts;  // sum to `time`
  Throttling throttling;

  // Appends `repeats` runs of `other`.
  void add(const RunTime& other, double repeats = 1);
  // Raises the clock until `share` of the throttling is gone.
  void relieve(double share);
  // A copy whose breakdown is the single line `name`.
  [[nodiscard]] RunTime renamed(const std::string& name) const;
};

}  // namespace rooftile
