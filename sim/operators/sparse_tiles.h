#pragma once

#include <functional>

#include "sim/kernel/matrix_unit.h"

// How the kernels of sparse attention and of its indexer choose their tiles.
namespace rooftile::kernel {

// The first of the library's query tiles that holds `rows`, or else its largest.
Count query_tile_for(const SparseKernels& library, Count rows);

// Builds the kernel for `tiling`, but with what the target asks for in its place. Whatever was not
// asked for shrinks until a block fits an SM.
Lowering fit_tiles(Tiling tiling, const Target& target,
                   const std::function<gpu::TileProgram(const Tiling&)>& build);

}  // namespace rooftile::kernel
