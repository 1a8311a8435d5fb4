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

// The steps by which a block's loads may run ahead of its products.
Count depth_of(const TileProgram& program) {
  Count depth = 1;
  for (const WarpGroup& group : program.groups) {
    for (const Instruction& instruction : group.loop) depth = std::max(depth, instruction.lag);
  }
  return depth;
}

// How far apart blocks are, as a share of their loop. The first wave starts in step, and each later
// one is a step of a random walk. A block that waits for its loads catches up with the one that
// misses for it, which a deep pipeline does not. Blocks that have an SM each keep a steadier pace.
double spread_of(const TileProgram& program, const Sm& sm, double wave) {
  constexpr double at_random = 1.0 / 3;
  constexpr double from_sharing_an_sm = 0.85;
  const double later_waves = as_double(program.grids.front().blocks()) / wave - 1;
  if (later_waves <= 0) return 0;
  return std::min(at_random, sm.drift * (1 - from_sharing_an_sm * as_double(sm.count) / wave) *
                                 std::sqrt(later_waves * as_double(depth_of(program))));
}

}  // namespace

// A block strays when the cache turns over between its read of a tile and the nearest other
// reader's. That distance is normal, and narrower the more readers there are. Blocks that miss run
// slowly and are caught up with, so they travel in pairs at least, and at most half of them miss.
std::vector<double> stray_shares(const TileProgram& program, const Device& device, double wave,
                                 double steps) {
  constexpr double negligible = 1e-4;
  constexpr double most = 0.5;
  const double spread = spread_of(program, device.sm, wave);
  if (spread <= 0) return {};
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
    const double reach = capacity / (of_wave * spread);
    const double share = most * std::exp(-reach * reach * readers);
    if (readers <= 1 || share < negligible) return;
    shares.resize(program.buffers.size());
    shares[tile.buffer] = share;
  });
  return shares;
}

}  // namespace rooftile::gpu
