#pragma once

#include <optional>

#include "readers/compiled/assembly/flow.h"

namespace rooftile::compiled {

// How to go on from a branch on values that no launch gives, such as a real number's sign. The
// threads of a warp usually disagree on those, and then the warp runs both ways.
struct BothWays {
  std::vector<int> starts;  // the basic blocks to run
  std::optional<int> join;  // where the ways meet again, if they do
  // What those ways write, which is unknown from there on.
  std::vector<Register> written;
  bool matters = false;  // one of them does more than a little arithmetic, or exits
};

// Nothing if the branch decides how often a loop runs. A way to a failed assertion is left out, and
// so is the slow way of a library's function, such as a sine's for huge arguments.
std::optional<BothWays> both_ways(const Listing& listing, const Flow& flow, int block);

}  // namespace rooftile::compiled
