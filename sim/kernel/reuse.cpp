#include "sim/kernel/reuse.h"

#include <cmath>

#include "sim/gpu/drift.h"
#include "sim/gpu/reuse_margin.h"

namespace rooftile::kernel {
namespace {

using gpu::Extents;
using gpu::grid_rank;

// One memory instruction, over one grid.
struct Access {
  int buffer = 0;
  bool writes = false;
  bool in_loop = false;
  Bytes requested;  // of L2, by one block
  double l2_cost = 1;
  Bytes per_block;                       // distinct
  std::array<bool, grid_rank> shared{};  // blocks along the axis touch the same tiles
};

class GridReuse {
 public:
  GridReuse(const gpu::TileProgram& program, const gpu::Grid& grid, double steps,
            const Device& device)
      : grid_(grid) {
    accesses_.reserve(8);
    for (const gpu::WarpGroup& group : program.groups) {
      for (const auto* section : {&group.prologue, &group.loop, &group.epilogue}) {
        for (const gpu::Instruction& instruction : *section) {
          if (instruction.uses_memory() && instruction.pieces != gpu::Pieces::others &&
              instruction.pieces != gpu::Pieces::merging) {
            add(instruction, program.bytes_of(instruction.tile), section == &group.loop, steps);
            if (rereads(*section, instruction)) accesses_.back().per_block = {};
            accesses_.back().l2_cost = program.l2_cost(instruction, device);
          }
        }
      }
    }
  }

  [[nodiscard]] const std::vector<Access>& accesses() const { return accesses_; }

  // For each axis, how many blocks along it get a tile from one miss.
  [[nodiscard]] Extents sharing(const Cache& cache, double wave) const {
    const Bytes capacity = cache.capacity / cache.instances;
    const double together = std::min(wave, as_double(grid_.blocks())) / as_double(cache.instances);
    const Extents in_wave = grid_.reach(std::max(1.0, together));
    const double band = product(std::min(grid_.band, grid_.extent[0]), grid_.extent[1]);
    const double plane = product(grid_.extent[0], grid_.extent[1]);
    // The blocks that are launched between two neighbours along each axis.
    const Extents between = {band, 1, plane, plane * as_double(grid_.extent[2])};
    Extents result = in_wave;
    for (std::size_t axis = 0; axis < grid_rank; ++axis) {
      const double all = as_double(grid_.extent[axis]) / as_double(cache.instances);
      if (all <= in_wave[axis]) continue;
      const Bytes distance =
          footprint(std::max(together, between[axis] / as_double(cache.instances)));
      const double found = surviving_share(distance * 4 - capacity * 2.5, capacity);
      result[axis] = 1 / (found / all + (1 - found) / in_wave[axis]);
    }
    return result;
  }

  [[nodiscard]] Bytes footprint(double blocks) const {
    const Extents reach = grid_.reach(std::max(1.0, blocks));
    Bytes total;
    for (const Access& access : accesses_)
      total += access.per_block * blocks / sharers(access, reach);
    return total;
  }

  static double sharers(const Access& access, const Extents& along) {
    double count = 1;
    for (std::size_t axis = 0; axis < grid_rank; ++axis)
      count *= access.shared[axis] ? along[axis] : 1;
    return count;
  }

 private:
  void add(const gpu::Instruction& instruction, Bytes tile, bool in_loop, double steps) {
    Access access{
        .buffer = instruction.tile.buffer,
        .writes = !instruction.reads_memory(),
        .in_loop = in_loop,
        .requested = tile * (in_loop ? steps : 1) / instruction.tile.multicast,
        .per_block = tile * (in_loop ? steps / as_double(instruction.tile.step_repeat) : 1)};
    for (std::size_t axis = 0; axis < grid_rank; ++axis) {
      access.shared[axis] = instruction.tile.stride[axis] == 0;
    }
    if (in_loop && grid_.splits_steps()) access.shared[grid_.steps.axis] = false;
    accesses_.push_back(access);
  }

  const gpu::Grid& grid_;
  std::vector<Access> accesses_;
};

// What one part of a launch misses of one buffer.
struct Misses {
  std::size_t part = 0;
  int buffer = 0;
  bool writes = false;
  bool in_loop = false;
  gpu::LevelBytes bytes;
  double l2_cost = 1;
};

void add_grid(const GridReuse& reuse, double blocks, double dealt, std::size_t part,
              const Device& device, double wave, std::vector<Misses>& misses) {
  const Extents in_l2 = reuse.sharing(device.l2, wave);
  const Extents in_last = device.l3 ? reuse.sharing(*device.l3, wave) : in_l2;
  // Dealt blocks are at different steps at any moment, so they share only through the cache.
  const auto dealt_sharing = [&](const Cache& cache, double sharers) {
    const double kept = std::min(1.0, cache.capacity / cache.instances /
                                          reuse.footprint(dealt / as_double(cache.instances)));
    return 1 / (kept / sharers + 1 - kept);
  };
  for (const Access& access : reuse.accesses()) {
    const double by_l2 = GridReuse::sharers(access, in_l2);
    const double by_last = GridReuse::sharers(access, in_last);
    // Each part of L2 that has a reader of a tile takes the far lines once.
    const double crossings = device.l2.far_share() *
                             (access.writes ? by_l2 : std::min(by_l2, as_double(device.l2.parts)));
    const auto add = [&](std::size_t to, double count, double in_first, double in_second) {
      const Bytes missed = access.per_block * count / in_first;
      misses.push_back({to,
                        access.buffer,
                        access.writes,
                        access.in_loop,
                        {access.requested * count, missed, access.per_block * count / in_second,
                         missed * crossings},
                        access.l2_cost});
    };
    add(part, blocks - dealt, by_l2, by_last);
    if (dealt > 0) {
      add(part + 1, dealt, dealt_sharing(device.l2, by_l2),
          dealt_sharing(device.last_cache(), by_last));
    }
  }
}

// The share of a wave's sharing that a small cache loses, which follows the engine: three quarters
// at a margin of a half, and a twentieth at two.
double evicted_share(const gpu::TileProgram& program, const gpu::StepSummary& steps,
                     const Device& device, double wave) {
  constexpr double half_lost = 0.75;
  constexpr double ample_margin = 8;
  const double margin = gpu::reuse_margin(program, steps, device, wave);
  return margin < ample_margin ? 1 / (1 + std::pow(margin / half_lost, 3)) : 0;
}

// What a loop's reads miss in L2 though another block fetched it: for the share of blocks that
// stray, and for the share of the rest that is evicted too soon.
gpu::LevelBytes missed_again(const Misses& part, const gpu::Buffer& buffer, double strays,
                             double evicted, const Device& device) {
  const Bytes stray = part.bytes.l2 * strays;
  const Bytes lost = std::max(Bytes(0), part.bytes.l2 - stray - part.bytes.beyond_l2) * evicted;
  const Bytes fetched = device.l3 ? Bytes(0) : stray * buffer.stray_cost() + lost;
  return {{}, device.l3 ? stray + lost : fetched, fetched, (stray + lost) * device.l2.far_share()};
}

// Of all parts, for one buffer.
gpu::LevelBytes sum_for(int buffer, const std::vector<Misses>& misses) {
  gpu::LevelBytes sum;
  for (const Misses& part : misses) {
    if (part.buffer == buffer) sum.add(part.bytes, 1);
  }
  return sum;
}

}  // namespace

bool rereads(std::span<const gpu::Instruction> section, const gpu::Instruction& instruction) {
  return instruction.reads_memory() &&
         std::any_of(section.data(), &instruction, [&](const gpu::Instruction& earlier) {
           return earlier.reads_memory() && earlier.tile == instruction.tile;
         });
}

TrafficEstimate estimate_traffic(const gpu::TileProgram& program,
                                 std::span<const gpu::StepSummary> steps, const Device& device,
                                 double wave) {
  const std::size_t grids = program.grids.size();
  std::vector<Misses> misses;
  misses.reserve(8 * grids);
  for (std::size_t i = 0; i < grids; ++i) {
    const double blocks = as_double(program.grids[i].blocks());
    add_grid({program, program.grids[i], steps[i].total / blocks, device}, blocks,
             i + 1 == grids ? as_double(program.dealt_blocks) : 0, i, device, wave, misses);
  }

  const std::vector<double> strays = gpu::stray_shares(
      program, device, wave, steps.front().total / as_double(program.grids.front().blocks()));

  const double evicted = evicted_share(program, steps.front(), device, wave);

  // Each buffer is missed whole at least, except for what was resident from the start.
  TrafficEstimate estimate{.reads = std::vector<ReadLoad>(grids + 1)};
  std::vector<Bytes> crowded(grids + 1);  // for each part, in its most crowded buffer
  for (int index = 0; index < std::ssize(program.buffers); ++index) {
    const gpu::Buffer& buffer = program.buffers[index];
    const gpu::LevelBytes sum = sum_for(index, misses);
    const double stray = strays.empty() ? 0 : strays[index];
    if (sum.dram == Bytes(0)) continue;
    const double to_dram =
        (std::max(sum.dram, buffer.size) - buffer.size * buffer.resident) / sum.dram;
    const double to_l3 = std::max(1.0, buffer.size / sum.beyond_l2);
    for (const Misses& part : misses) {
      if (part.buffer != index) continue;
      const Bytes dram = part.bytes.dram * to_dram;
      gpu::LevelBytes bytes{part.bytes.l2, device.l3 ? part.bytes.beyond_l2 * to_l3 : dram, dram,
                            part.bytes.crossing * (part.writes ? 1 : 1 - buffer.resident)};
      if (part.in_loop && !part.writes)
        bytes.add(missed_again(part, buffer, stray, evicted, device), 1);
      (part.writes ? estimate.total.written : estimate.total.read).add(bytes, 1);
      if (part.writes) continue;
      crowded[part.part] = std::max(crowded[part.part], bytes.l2 * buffer.crowding(device.l2));
      estimate.reads[part.part].add(
          {{bytes.l2 * part.l2_cost, bytes.beyond_l2,
            bytes.dram * (1 + buffer.run_cost(device.hbm)), bytes.crossing},
           bytes.l2});
    }
  }
  for (std::size_t part = 0; part <= grids; ++part)
    estimate.reads[part].load.l2 = std::max(estimate.reads[part].load.l2, crowded[part]);
  return estimate;
}

}  // namespace rooftile::kernel
