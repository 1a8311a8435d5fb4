#include "sim/operators/sparse_tiles.h"

#include <algorithm>

namespace rooftile::kernel {

Count query_tile_for(const SparseKernels& library, Count rows) {
  return *std::lower_bound(library.query_tiles.begin(), library.query_tiles.end() - 1, rows);
}

Lowering fit_tiles(Tiling tiling, const Target& target,
                   const std::function<gpu::TileProgram(const Tiling&)>& build) {
  constexpr Count smallest_edge = 8;
  const Tiling& wanted = target.wanted;
  for (Count Tiling::* const choice : {&Tiling::m, &Tiling::n, &Tiling::stages}) {
    if (wanted.*choice > 0) tiling.*choice = wanted.*choice;
  }
  while (true) {
    gpu::TileProgram program = build(tiling);
    const bool overflows = gpu::blocks_per_sm(program, target.device.sm) == 0;
    const bool n_can_shrink = overflows && wanted.n == 0 && tiling.n > smallest_edge;
    const bool m_can_shrink = overflows && wanted.m == 0 && tiling.m > smallest_edge;
    if (overflows && wanted.stages == 0 && tiling.stages > (n_can_shrink || m_can_shrink ? 2 : 1)) {
      --tiling.stages;
    } else if (n_can_shrink && (!m_can_shrink || tiling.n >= tiling.m)) {
      tiling.n /= 2;
    } else if (m_can_shrink) {
      tiling.m /= 2;
    } else {
      return {.launches = {std::move(program)}, .tiling = tiling};
    }
  }
}

}  // namespace rooftile::kernel
