#pragma once

#include <bitset>

#include "readers/compiled/lowering/probe.h"
#include "sim/gpu/grid.h"

// Kernels compute their tiles' places from a block's number in any way that they like. This finds
// the axes behind that: the runs of positions over which every family's address stays the same or
// grows evenly. All that the caches need is which blocks touch the same tiles.
namespace rooftile::compiled {

struct Axis {
  Count extent = 1;
  Count stride = 1;  // in positions
  std::set<Family> shared;
};

// How one family's tiles lie over the grid.
struct Pattern {
  std::bitset<gpu::grid_rank> shared;
  // From a block's address to its neighbour's, along the innermost axis that it is not shared on.
  Count delta = 0;
  double filled = 1;  // the mean block's bytes over the traced one's, for masks at the edges
};

struct BlockOrder {
  std::vector<Axis> axes;  // as they were found, innermost first
  std::vector<gpu::Grid> grids;
  std::map<Family, Pattern> patterns;
};

// For `positions` tiles in all. The grids have no steps yet.
BlockOrder find_block_order(Kernel& kernel, const Roles& roles, Count positions);

}  // namespace rooftile::compiled
