#include "sim/gpu/reuse_margin.h"

#include <algorithm>
#include <limits>

namespace rooftile::gpu {

double reuse_margin(const TileProgram& program, const StepSummary& steps, const Device& device,
                    double wave) {
  const Grid& grid = program.grids.front();
  const double blocks = as_double(grid.blocks());
  const double together = std::max(1.0, std::min(wave, blocks) / as_double(device.l2.instances));
  const Extents reach = grid.reach(together);
  const double stagger = blocks > wave ? ratio(steps.longest - steps.shortest, 2) : 0;
  Bytes between;
  bool shares = false;
  for (const WarpGroup& group : program.groups) {
    for (const Instruction& instruction : group.loop) {
      if (!instruction.reads_memory()) continue;
      const double sharers = grid.sharers(instruction.tile.stride, reach);
      const double steps_apart = 1 + (sharers > 1 ? stagger / sharers : 0);
      between += program.bytes_of(instruction.tile) * together / sharers * steps_apart;
      shares |= sharers > as_double(instruction.tile.multicast);
    }
  }
  return shares ? device.l2.capacity / device.l2.instances / between
                : std::numeric_limits<double>::infinity();
}

}  // namespace rooftile::gpu
