#include "sim/kernel/block_paths.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "sim/gpu/instruction_timing.h"
#include "sim/kernel/lone_block.h"
#include "sim/kernel/reuse.h"

namespace rooftile::kernel {
namespace {

using gpu::Instruction;
using gpu::Opcode;

bool is_lagged_wait(const Instruction& instruction) {
  return instruction.opcode == Opcode::wait && instruction.lag > 0;
}

// The part of a loop between a wait and an arrival, that passes a turn from
// one group to the next. Empty if the group takes no turns.
std::span<const Instruction> turn_of(const gpu::WarpGroup& group, const gpu::TileProgram& program) {
  const auto is_turn = [&](const Instruction& wait) {
    return wait.opcode == Opcode::wait &&
           std::ranges::any_of(program.groups, [&](const gpu::WarpGroup& other) {
             return &other != &group && std::ranges::any_of(other.loop, [&](const Instruction& i) {
               return i.opcode == Opcode::arrive && i.barrier == wait.barrier;
             });
           });
  };
  const auto begin = std::ranges::find_if(group.loop, is_turn);
  const auto end = std::find_if(begin, group.loop.end(),
                                [](const Instruction& i) { return i.opcode == Opcode::arrive; });
  if (end == group.loop.end()) return {};
  return {begin, end};
}

bool only_for_pieces(const gpu::Instruction& instruction) {
  return instruction.pieces == gpu::Pieces::others || instruction.pieces == gpu::Pieces::merging;
}

bool surely_hits(std::span<const Instruction> section, const Instruction& read,
                 const gpu::TileProgram& program) {
  return rereads(section, read) || program.buffers[read.tile.buffer].resident == 1;
}

// How long a section's work on the pipes holds up its group.
class PipeTrace {
 public:
  // `start` includes the barrier's latency, which an asynchronous product's signal takes.
  Cycles run(const Instruction& instruction, const gpu::InstructionTiming& timing, Cycles start) {
    const Cycles busy = std::max(timing.busy, timing.shared_busy);
    const bool multiplies = instruction.opcode == Opcode::mma;
    if (!instruction.signals()) {
      if (!multiplies) beside_ += busy + timing.latency;
      return busy + timing.latency;
    }
    background_ += busy;
    if (multiplies) product_ = {instruction.barrier, busy, start + busy + timing.latency};
    return {};
  }

  // A product that its own step waits for runs beside only what lies between the two.
  Cycles wait(int barrier, Cycles now) {
    if (barrier != product_.barrier || background_ != product_.busy) return {};
    background_ = {};
    return std::max(Cycles(0), product_.done - now);
  }

  // Any other runs beside the other pipes' work, of this step or the next.
  [[nodiscard]] Cycles uncovered() const { return std::max(Cycles(0), background_ - beside_); }

 private:
  struct Product {
    int barrier = gpu::no_barrier;
    Cycles busy;
    Cycles done;
  };

  Cycles background_;
  Cycles beside_;
  Product product_;  // the last asynchronous one
};

// The time for which a section holds up its group. With `dealt`, only what pieces add to it.
Path trace(std::span<const Instruction> section, const gpu::WarpGroup& group,
           const gpu::TileProgram& program, const Device& device, bool dealt = false) {
  const Sm& sm = device.sm;
  constexpr Path trip{.trips = 1};
  Path path;
  const Path hit{.fixed = device.l2.latency};
  PipeTrace pipes;
  Cycles copy_latency;
  bool reads_pending = false;
  for (const Instruction& instruction : section) {
    if (only_for_pieces(instruction) != dealt) continue;
    if (instruction.reads_memory()) {
      const gpu::InstructionTiming timing =
          gpu::time_instruction(instruction, group, program, device);
      path.cycles += transfer_time(instruction, timing, program, device);
      copy_latency = timing.latency;
      reads_pending |= instruction.signals();
      if (instruction.signals()) continue;
      path = path + (dealt || surely_hits(section, instruction, program) ? hit : trip);
    } else if (instruction.uses_memory()) {
      if (instruction.signals()) continue;
      path.cycles += transfer_time(
          instruction, gpu::time_instruction(instruction, group, program, device), program, device);
    } else if (instruction.opcode != Opcode::wait) {
      path.cycles +=
          pipes.run(instruction, gpu::time_instruction(instruction, group, program, device),
                    path.cycles + sm.barrier_latency);
    } else if (instruction.lag == 0 && std::exchange(reads_pending, false)) {
      path = path + trip + Path{sm.barrier_latency};
    } else if (instruction.lag == 0) {
      path.cycles += pipes.wait(instruction.barrier, path.cycles);
    }
  }
  path.cycles += pipes.uncovered() + copy_latency;
  return path;
}

// The time for which a step's vector work keeps its warps from issuing anything else.
Cycles vector_time(const gpu::WarpGroup& group, const gpu::TileProgram& program,
                   const Device& device) {
  Cycles total;
  for (const Instruction& each : group.loop) {
    if (each.opcode == Opcode::vector)
      total += gpu::time_instruction(each, group, program, device).busy;
  }
  return total;
}

// Operands with barriers of their own, such as keys and values, each have a ring of buffers. A wait
// for the group's own copies is no ring: it lets `lag` steps share one trip to memory.
void trace_loaders(const gpu::WarpGroup& group, const gpu::TileProgram& program,
                   const Device& device, BlockPaths& paths) {
  const Path barrier{device.sm.barrier_latency};
  constexpr Path trip{.trips = 1};
  const Path step = trace(group.loop, group, program, device);
  const auto refill = std::ranges::find_if(group.loop, is_lagged_wait);
  double rings = 0;
  Cycles issuing;
  for (const Instruction& each : group.loop) {
    issuing += each.cycles;
    if (each.opcode != Opcode::wait) continue;
    const bool own = std::ranges::any_of(group.loop, [&](const Instruction& copy) {
      return copy.reads_memory() && copy.barrier == each.barrier;
    });
    if (own && each.lag > 0 && &each != &*refill) {
      paths.copying = (step + barrier + trip) * ratio(1, each.lag);
    } else {
      ++rings;
    }
  }
  paths.copying.cycles = std::max(paths.copying.cycles, issuing);
  paths.copying.fixed = step.fixed;
  paths.stages = as_double(refill->lag) * rings;
  paths.stage_cycle = step + (barrier * 2 + trip) * rings;
  // Where the multipliers' own warps load, a copy whose page has been looked up issues only after
  // their vector work. That work then lies in every ring.
  if (group.warps == 0 && step.fixed > Seconds(0))
    paths.stage_cycle.cycles += vector_time(program.groups.back(), program, device) * (rings - 1);
  paths.first_transfer = step.cycles / rings;
  paths.fill = trace(group.prologue, group, program, device) +
               Path{paths.first_transfer, step.fixed} + barrier + trip;
}

// The formulas above know the shapes of the libraries' programs, which have one instruction for
// each pipe's work in a step. Compiled code has many, most of them alongside each other.
bool is_finely_cut(const gpu::TileProgram& program) {
  return std::ranges::any_of(program.groups, [](const gpu::WarpGroup& group) {
    return std::ranges::any_of(group.loop, &Instruction::alongside) ||
           std::ranges::any_of(group.epilogue, &Instruction::alongside);
  });
}

// A persistent block's next tiles come during its epilogue, so of its ends only the work counts.
BlockPaths paths_of(const LoneBlock& block, const gpu::TileProgram& program, const Device& device) {
  const Path trips{.trips = std::clamp(block.rest.trips, 0.0, 1.0)};
  const bool prefetches =
      program.groups.front().prologue.empty() && program.groups.front().warps == 0;
  const bool loops = !program.groups.back().loop.empty();
  const bool is_hidden = program.persistent && (prefetches || program.groups.front().warps > 0) &&
                         program.groups.size() > 1;
  return {.step = block.step,
          .refill = is_hidden ? Path() : trips,
          .ends = block.rest + trips * -1,
          .fill = trips + Path{device.sm.dispatch_latency},
          .ends_overlap =
              loops && std::ranges::any_of(program.groups, [](const gpu::WarpGroup& group) {
                return group.loop.empty() &&
                       std::ranges::count(group.epilogue, Opcode::store, &Instruction::opcode) > 0;
              })};
}

}  // namespace

BlockPaths trace_block(const gpu::TileProgram& program, const Device& device, Seconds trip) {
  const Pace pace{device.clock, trip};
  if (is_finely_cut(program))
    return paths_of(follow_lone_block(program, device, pace), program, device);
  BlockPaths paths;
  bool refills_late = false;
  Path epilogue;
  for (const gpu::WarpGroup& group : program.groups) {
    if (std::any_of(std::ranges::find_if(group.loop, is_lagged_wait), group.loop.end(),
                    std::mem_fn(&Instruction::reads_memory))) {
      trace_loaders(group, program, device, paths);
      refills_late = std::ranges::any_of(group.prologue, is_lagged_wait);
      continue;
    }
    const Path step = trace(group.loop, group, program, device);
    epilogue = trace(group.epilogue, group, program, device);
    const Path ends = trace(group.prologue, group, program, device) + epilogue;
    if (const auto turn = turn_of(group, program); !turn.empty())
      paths.turns.cycles += trace(turn, group, program, device).cycles + device.sm.barrier_latency;
    paths.ends_overlap |= group.loop.empty();
    if (step.at(pace) > paths.step.at(pace)) paths.step = step;
    if (ends.at(pace) > paths.ends.at(pace)) paths.ends = ends;
  }
  paths.stage_cycle.cycles += paths.step.cycles;
  if (refills_late && paths.fill.at(pace) > epilogue.at(pace))
    paths.refill = paths.fill + epilogue * -1;
  paths.fill.cycles += device.sm.dispatch_latency;
  return paths;
}

Path trace_piece(const gpu::TileProgram& program, const Device& device) {
  Path added;
  for (const gpu::WarpGroup& group : program.groups)
    added = added + trace(group.epilogue, group, program, device, true);
  return added;
}

}  // namespace rooftile::kernel
