#include "sim/gpu/tile_program.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/core/error.h"
#include "base/text/quantity_text.h"

namespace rooftile::gpu {
namespace {

constexpr double most_blocks = 1e15;

void check_fit(const TileProgram& program, const Sm& sm) {
  const auto refuse = [&](std::string_view what, const std::string& need, const std::string& have) {
    throw InputError(program.name,
                     fmt::format("a block needs {} {}, and an SM has {}; use a smaller tile, or "
                                 "fewer stages or warps",
                                 need, what, have));
  };
  if (program.shared_memory > sm.shared_capacity) {
    refuse("of shared memory", to_text(program.shared_memory), to_text(sm.shared_capacity));
  }
  if (program.registers > sm.registers) {
    refuse("of registers", to_text(program.registers), to_text(sm.registers));
  }
  if (program.tensor_memory > sm.tensor_memory) {
    refuse("of tensor memory", to_text(program.tensor_memory), to_text(sm.tensor_memory));
  }
  if (program.warps() * sm.warp_size > sm.max_threads) {
    refuse("threads", std::to_string(program.warps() * sm.warp_size),
           std::to_string(sm.max_threads));
  }
}

void check_instruction(const TileProgram& program, const Instruction& instruction) {
  if (instruction.uses_memory() &&
      static_cast<std::size_t>(instruction.tile.buffer) >= program.buffers.size()) {
    throw InputError(program.name, fmt::format("has no buffer {}", instruction.tile.buffer));
  }
  if (instruction.opcode == Opcode::wait && (instruction.barrier < 0 || instruction.lag < 0)) {
    throw InputError(program.name, "a wait needs a barrier, and a lag that is not negative");
  }
  if (instruction.alongside && instruction.barrier != no_barrier)
    throw InputError(program.name, "an instruction that runs alongside cannot use a barrier");
  if (instruction.pieces != Pieces::all && instruction.barrier != no_barrier) {
    throw InputError(program.name, "an instruction that some pieces skip cannot use a barrier");
  }
}

}  // namespace

// Rows start at multiples of g, the common divisor of the three sizes, so on average they touch
// unit - g bytes more than their own.
double Buffer::padding_to(Bytes unit) const {
  const auto whole = [](Bytes bytes) { return static_cast<Count>(bytes.value()); };
  if (row == Bytes(0) || unit == Bytes(0)) return 1;
  const Count step = std::gcd(std::gcd(whole(pitch), whole(row)), whole(unit));
  return 1 + (unit - Bytes(as_double(step))) / row;
}

// Each run lies in another bank, which may be busy with a refresh or with another row. The more
// runs a tile has, the surer it is that one of them waits.
double Buffer::late_chance() const {
  constexpr double runs_for_one_late = 50;
  if (run == Bytes(0)) return 0;
  return -std::expm1(-(tile / (row > Bytes(0) ? row : run)) / runs_for_one_late);
}

// The longest of many runs' waits is a few times the mean one.
Seconds Buffer::queue_latency(const Hbm& hbm) const {
  constexpr double longest_over_mean = 3.5;
  return hbm.queue_latency * (1 + (longest_over_mean - 1) * late_chance());
}

double TileProgram::l2_cost(const Instruction& instruction, const Device& device) const {
  // On B200 the merged share grows with the readers of a tile, up to about this many others.
  constexpr double most_merged_at = 16;
  const Cache& l2 = device.l2;
  const TileAddress& tile = instruction.tile;
  const Buffer& buffer = buffers[tile.buffer];
  const double cost = buffer.padding_to(l2.least_access);
  if (buffer.atomic && !instruction.reads_memory())
    return cost / l2.atomic_share * std::max(1.0, buffer.crowding(l2));
  // A line that does not stay is read out again, to be written back.
  if (!instruction.reads_memory())
    return cost / l2.write_share + (device.l3 ? 0 : 1 - buffer.resident);
  if (l2.merged_share == 0 || tile.multicast > 1) return cost;
  const Grid& grid = grids.front();
  const double readers =
      grid.sharers(tile.stride, grid.reach(as_double(std::min(grid.blocks(), device.sm.count))));
  return cost * (1 - l2.merged_share * std::min(1.0, (readers - 1) / most_merged_at));
}

Count TileProgram::blocks() const {
  Count total = 0;
  for (const Grid& grid : grids) total += grid.blocks();
  return total;
}

Count TileProgram::warps() const {
  Count total = 0;
  for (const WarpGroup& group : groups) total += group.warps;
  return total;
}

Count blocks_per_sm(const TileProgram& program, const Sm& sm) {
  double blocks = as_double(sm.max_blocks);
  const auto limit = [&](Bytes have, Bytes need) {
    if (need > Bytes(0)) blocks = std::min(blocks, have / need);
  };
  limit(sm.registers, program.registers);
  limit(sm.shared_capacity, program.shared_memory);
  limit(sm.tensor_memory, program.tensor_memory);
  const Count by_threads = sm.max_threads / (std::max<Count>(program.warps(), 1) * sm.warp_size);
  return std::min(static_cast<Count>(blocks), by_threads);
}

Count wave_of(const TileProgram& program, const Sm& sm) {
  const Count room = blocks_per_sm(program, sm) * sm.count;
  return program.slots > 0 ? std::min(program.slots, room) : room;
}

void check_program(const TileProgram& program, const Device& device) {
  if (program.grids.empty() || program.groups.empty()) {
    throw InputError(program.name, "needs a grid and a warp group");
  }
  for (const Grid& grid : program.grids) {
    const double blocks = product(grid.extent[0], grid.extent[1], grid.extent[2], grid.extent[3]);
    if (blocks < 1 || blocks > most_blocks) {
      throw InputError(
          program.name,
          fmt::format("has {:g} blocks in a grid; the limits are 1 and {:g}", blocks, most_blocks));
    }
  }
  if (program.dealt_blocks > program.grids.back().blocks()) {
    throw InputError(program.name, "deals out more blocks than its last grid has");
  }
  check_fit(program, device.sm);
  for (const WarpGroup& group : program.groups) {
    for (const auto* section : {&group.prologue, &group.loop, &group.epilogue}) {
      for (const Instruction& instruction : *section) check_instruction(program, instruction);
    }
  }
}

}  // namespace rooftile::gpu
