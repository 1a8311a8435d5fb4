#pragma once

#include <tuple>

#include "readers/compiled/lowering/roles.h"

namespace rooftile::compiled {

// The accesses that one line of source makes to one array in one loop, which share their pattern.
struct Family {
  std::size_t array = 0;
  bool writes = false;
  int loop = no_loop;
  Place place;

  auto operator<=>(const Family&) const = default;
};

Family family_of(const Kernel& kernel, std::size_t statement, std::size_t array);

// What a tile touches first, in each family that it runs.
struct Footprint {
  Word address = 0;  // of the first thread, masked or not
  double bytes = 0;  // that the threads ask for
  bool multicast = false;
};

using Footprints = std::map<Family, Footprint>;

// Looks at the addresses of single tiles. Tile t of block b has the position t x blocks + b, which
// is the order in which they start. Some schedulers deal every other round backwards, and then b
// counts from the end in those.
class Prober {
 public:
  Prober(Kernel& kernel, const Roles& roles, Count positions);

  // Empty for a tile that does not exist. Only with `all_warps` are the bytes those of the block.
  const Footprints& at(Count position, bool all_warps = false);

 private:
  friend class ProbeRun;

  // It observes global memory, except within `loop`.
  const Slice& slice_without(int loop);

  Kernel& kernel_;
  const Roles& roles_;
  bool snakes_ = false;
  std::map<int, Slice> slices_;
  std::map<std::pair<Count, bool>, std::map<Count, Footprints>> tiles_;  // by block
};

// Of the blocks that run as much as the traced one, that whose accesses are the least masked.
Count fullest_block(Kernel& kernel, const Roles& roles);

}  // namespace rooftile::compiled
