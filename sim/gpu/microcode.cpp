#include "sim/gpu/microcode.h"

#include <fmt/format.h>

#include <bit>

#include "base/core/error.h"

namespace rooftile::gpu {
namespace {

using Kind = MicroOp::Kind;

struct Barrier {
  int loop_arrivals = 0;
  int block_arrivals = 0;
  bool signalled_by_memory = false;
  Count longest_lag = 0;
};

std::vector<Barrier> find_barriers(const TileProgram& program) {
  std::vector<Barrier> barriers;
  for (const WarpGroup& group : program.groups) {
    for (const auto* section : {&group.prologue, &group.loop, &group.epilogue}) {
      for (const Instruction& instruction : *section) {
        if (instruction.barrier == no_barrier) continue;
        barriers.resize(std::max<std::size_t>(barriers.size(), instruction.barrier + 1));
        Barrier& barrier = barriers[instruction.barrier];
        barrier.longest_lag = std::max(barrier.longest_lag, instruction.lag);
        if (!instruction.signals()) continue;
        ++(section == &group.loop ? barrier.loop_arrivals : barrier.block_arrivals);
        barrier.signalled_by_memory |= instruction.uses_memory();
      }
    }
  }
  return barriers;
}

Kind kind_of(const Instruction& instruction) {
  if (instruction.reads_memory()) return Kind::read;
  if (instruction.opcode == Opcode::store) return Kind::write;
  if (instruction.opcode == Opcode::wait) return Kind::wait;
  if (instruction.opcode == Opcode::scalar) return Kind::scalar;
  return instruction.opcode == Opcode::arrive ? Kind::arrive : Kind::compute;
}

SmState state_of(const InstructionTiming& timing) {
  if (timing.pipe == Pipe::shared || timing.shared_busy > timing.busy) return SmState::shared;
  if (timing.pipe == Pipe::tensor) return SmState::tensor;
  return timing.pipe == Pipe::special ? SmState::special : SmState::vector;
}

class Assembler {
 public:
  Assembler(const TileProgram& program, const Device& device)
      : program_(program), device_(device), barriers_(find_barriers(program)) {}

  [[nodiscard]] Microcode assemble() const {
    Microcode code{.barriers = barriers_.size()};
    for (std::size_t index = 0; index < barriers_.size(); ++index) {
      const Barrier& barrier = barriers_[index];
      if (barrier.loop_arrivals > 0 && barrier.block_arrivals > 0) {
        throw InputError(program_.name,
                         fmt::format("barrier {} is signalled both in and outside a loop", index));
      }
      const auto phases = static_cast<std::uint64_t>(barrier.longest_lag + 1);
      code.phase_bits = std::max(code.phase_bits, static_cast<int>(std::bit_width(phases)));
    }
    for (const WarpGroup& group : program_.groups) code.groups.push_back(assemble(group));
    return code;
  }

 private:
  [[nodiscard]] std::vector<MicroOp> assemble(const WarpGroup& group) const {
    const auto body = std::ssize(group.loop);
    std::vector<MicroOp> ops = {{.kind = Kind::begin_block}};
    append(group, group.prologue, ops);
    ops.push_back({.kind = Kind::begin_loop, .jump = body + 1});
    append(group, group.loop, ops);
    ops.push_back({.kind = Kind::end_step, .jump = -body - 1});
    append(group, group.epilogue, ops);
    ops.push_back({.kind = Kind::end_block, .jump = -std::ssize(ops) - 1});
    return ops;
  }

  void append(const WarpGroup& group, const std::vector<Instruction>& section,
              std::vector<MicroOp>& ops) const {
    for (const Instruction& instruction : section) {
      MicroOp op{.kind = kind_of(instruction),
                 .opcode = instruction.opcode,
                 .pieces = instruction.pieces,
                 .in_loop = &section == &group.loop,
                 .alongside = instruction.alongside,
                 .barrier = instruction.barrier,
                 .lag = instruction.lag,
                 .timing = time_instruction(instruction, group, program_, device_),
                 .tile = instruction.tile};
      // One step of the control flow precedes each section.
      op.instruction = ops.size() - (&section == &group.prologue ? 1 : op.in_loop ? 2 : 3);
      op.state = state_of(op.timing);
      if (instruction.uses_memory()) {
        op.bytes = program_.bytes_of(instruction.tile);
        op.own_bytes = op.bytes / instruction.tile.multicast;
        op.received = program_.received(instruction.tile);
        op.l2_cost = program_.l2_cost(instruction, device_);
      }
      if (instruction.barrier != no_barrier) bind_barrier(&section == &group.epilogue, op);
      ops.push_back(op);
    }
  }

  void bind_barrier(bool in_epilogue, MicroOp& op) const {
    const Barrier& barrier = barriers_[op.barrier];
    op.phase_per_step = barrier.loop_arrivals > 0;
    // A barrier that nothing signals still needs an arrival, so that its wait is reported.
    op.arrivals = std::max(1, barrier.loop_arrivals + barrier.block_arrivals);
    if (op.kind != Kind::wait) return;
    op.state = barrier.signalled_by_memory ? SmState::memory_wait : SmState::dependency;
    // In an epilogue the current step is the last one, which the step counter has passed.
    if (in_epilogue && op.phase_per_step) ++op.lag;
  }

  const TileProgram& program_;
  const Device& device_;
  std::vector<Barrier> barriers_;
};

}  // namespace

Microcode assemble(const TileProgram& program, const Device& device) {
  return Assembler(program, device).assemble();
}

}  // namespace rooftile::gpu
