#pragma once

#include <vector>

#include "sim/gpu/tile_program.h"

namespace rooftile::gpu {

// Blocks that read the same tiles start together. But those that share an SM get unequal parts of
// it, so over many waves they come apart by up to `sm.drift` of a loop. A block strays when L2 has
// evicted a tile between the previous reader and itself. That takes more waves than the engine
// simulates, so both levels take it from here.
//
// For each buffer, the share of the blocks that stray; empty if none does. `wave` blocks run at
// once, for `steps` each.
std::vector<double> stray_shares(const TileProgram& program, const Device& device, double wave,
                                 double steps);

}  // namespace rooftile::gpu
