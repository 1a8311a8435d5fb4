#pragma once

#include "sim/gpu/tile_program.h"

namespace rooftile::gpu {

// How many times over L2 holds what a wave reads between one reader of a tile and the next. The
// readers are about a step apart, or further where their loops differ in length and so start at any
// time. Below a few times, tiles are evicted before all their readers have come. It is infinite if
// no tile is shared. `steps` are those of the first grid, of which `wave` blocks run at once.
double reuse_margin(const TileProgram& program, const StepSummary& steps, const Device& device,
                    double wave);

}  // namespace rooftile::gpu
