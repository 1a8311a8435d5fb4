#include "sim/gpu/drift.h"

#include <cmath>

namespace rooftile::gpu {
namespace {

// Visits each tile that a loop reads, with the number of blocks among `together` that read it.
template <class Visit>
void each_read(const TileProgram& program, double together, Visit visit) {
  const Grid& grid = program.grids.front();
  const Extents reach = grid.reach(together);
  for (const WarpGroup& group : program.groups) {
    for (const Instruction& instruction : group.loop) {
      if (instruction.reads_memory())
        visit(instruction.tile, grid.sharers(instruction.tile.stride, reach));
    }
  }
}

}  // namespace

// The n readers of a tile fall at random within the drift, so the gaps between them are
// exponential. The mean gap, in bytes that enter the cache meanwhile, is drift x what a wave reads
// / n. A gap outlasts the cache with a chance of exp(-capacity / mean gap).
std::vector<double> stray_shares(const TileProgram& program, const Device& device, double wave,
                                 double steps) {
  constexpr double negligible = 1e-4;
  const Grid& grid = program.grids.front();
  // Blocks that have an SM each keep one pace, and the first wave starts in step.
  const double drift = device.sm.drift * (1 - as_double(device.sm.count) / wave) *
                       (1 - wave / as_double(grid.blocks()));
  if (drift <= 0 || wave >= as_double(grid.blocks())) return {};
  const double together = wave / as_double(device.l2.instances);
  Bytes of_wave;
  each_read(program, together, [&](const TileAddress& tile, double sharers) {
    const Buffer& buffer = program.buffers[tile.buffer];
    of_wave += buffer.tile * buffer.stray_cost() * steps * together / sharers /
               as_double(tile.step_repeat);
  });
  const Bytes capacity = device.l2.capacity / device.l2.instances;
  std::vector<double> shares;
  each_read(program, together, [&](const TileAddress& tile, double sharers) {
    // The blocks of a cluster wait for each other.
    const double readers = sharers / as_double(tile.multicast);
    const double share = std::exp(-(capacity * readers / (of_wave * drift)));
    if (readers <= 1 || share < negligible) return;
    shares.resize(program.buffers.size());
    shares[tile.buffer] = share;
  });
  return shares;
}

}  // namespace rooftile::gpu
