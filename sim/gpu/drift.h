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

// How many times over L2 holds what a wave reads between one reader of a tile and the next, even
// without drift. The readers are about a step apart, or further where their loops differ in length
// and so start at any time. Below a few times, tiles are evicted before all their readers have
// come.
double reuse_margin(const TileProgram& program, const StepSummary& steps, const Device& device,
                    double wave);

}  // namespace rooftile::gpu
