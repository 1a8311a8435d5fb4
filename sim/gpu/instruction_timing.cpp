#include "sim/gpu/instruction_timing.h"

namespace rooftile::gpu {
namespace {

// What one thread moves with one instruction, at most.
constexpr Bytes widest_access{16};

double accesses(Bytes bytes, const Sm& sm) { return bytes / (widest_access * sm.warp_size); }

// Each partition's scheduler issues one warp's instruction at a time. A pipe that is faster than
// that has wider instructions, so its own work is never bound by issue.
Cycles issue_time(double instructions, const InstructionTiming& timing, const Sm& sm) {
  return std::min(Cycles(instructions / (sm.issue_rate * as_double(sm.partitions))),
                  std::max(timing.busy, timing.shared_busy));
}

// The load/store unit and the copy engine both take one line at a time, however little of it a row
// fills, and one page at a time to translate. An access that misalignment narrows takes as long as
// a whole one.
InstructionTiming time_transfer(const Instruction& instruction, const TileProgram& program,
                                const Device& device) {
  const Sm& sm = device.sm;
  const Buffer& buffer = program.buffers[instruction.tile.buffer];
  const bool has_rows = buffer.row > Bytes(0);
  const double filled = 1 / buffer.padding_to(device.l2.line);
  const bool in_bulk =
      program.bulk_copies && sm.copy == CopyPath::bulk && instruction.opcode != Opcode::load;
  const Bytes bytes =
      in_bulk ? buffer.tile / instruction.tile.multicast : program.received(instruction.tile);
  InstructionTiming timing{.pipe = Pipe::load_store};
  if (has_rows) {
    const double pages = bytes / buffer.row * std::min(1.0, buffer.pitch / sm.page);
    timing.busy = sm.translation_interval * pages;
  }
  if (in_bulk) {
    if (has_rows) timing.busy = std::max(timing.busy, bytes / sm.load_store_rate / filled);
    if (!sm.shared_fill_port)
      timing.shared_busy = program.received(instruction.tile) / sm.shared_bandwidth;
    timing.latency = sm.bulk_copy_latency;
    return timing;
  }
  timing.busy =
      std::max(timing.busy, bytes / sm.load_store_rate / std::min(buffer.alignment, filled));
  // Lines come back one at a time, and only about half of the short ones share a write with
  // another.
  if (instruction.opcode == Opcode::copy) {
    timing.shared_busy =
        bytes / sm.shared_bandwidth * std::max(1 / buffer.alignment, (1 + 1 / filled) / 2);
  }
  timing.issue_busy = issue_time(accesses(bytes, sm) / buffer.alignment, timing, sm);
  return timing;
}

void add_instruction(const Instruction& instruction, const InstructionTiming& timing,
                     const TileProgram& program, const Device& device, Work& work) {
  work.instructions += 1;
  work.busy[timing.pipe] += timing.busy;
  work.busy[Pipe::shared] += timing.shared_busy;
  work.busy[Pipe::issue] += timing.issue_busy;
  if (instruction.opcode == Opcode::special) work.special_results += instruction.flops;
  if (instruction.opcode != Opcode::issue)
    (instruction.opcode == Opcode::mma ? work.tensor_flops : work.vector_flops) +=
        instruction.flops;
  if (instruction.reads_memory()) {
    work.received += program.received(instruction.tile);
    work.read += program.bytes_of(instruction.tile) / instruction.tile.multicast;
  } else if (instruction.opcode == Opcode::store) {
    work.written += program.bytes_of(instruction.tile);
    work.write_load += program.bytes_of(instruction.tile) * program.l2_cost(instruction, device);
  }
}

}  // namespace

InstructionTiming time_instruction(const Instruction& instruction, const WarpGroup& group,
                                   const TileProgram& program, const Device& device) {
  const Sm& sm = device.sm;
  InstructionTiming timing{.shared_busy = instruction.bytes / sm.shared_bandwidth};
  bool operands_pass_registers = instruction.bytes > Bytes(0);
  // An instruction on the vector pipe counts as two FLOP for each thread.
  double instructions = instruction.flops / Flops(product(2, sm.warp_size));
  switch (instruction.opcode) {
    case Opcode::copy:
    case Opcode::load:
    case Opcode::store:
      return time_transfer(instruction, program, device);
    case Opcode::wait:
    case Opcode::arrive:
      return {};
    case Opcode::scalar:
      return {.latency = instruction.cycles};
    case Opcode::issue:
      return {.pipe = Pipe::issue,
              .busy = Cycles(instructions / (sm.issue_rate * as_double(sm.partitions)))};
    case Opcode::shared:
      return {.pipe = Pipe::shared,
              .busy = timing.shared_busy,
              .issue_busy = issue_time(accesses(instruction.bytes, sm), timing, sm),
              .latency = sm.shared_latency};
    case Opcode::mma: {
      const MatrixInstruction& matrix = device.tensor.instructions[program.matrix_instruction];
      timing.pipe = Pipe::tensor;
      timing.busy = instruction.flops / (device.math_rate(program.format) * matrix.efficiency);
      timing.latency = matrix.latency;
      operands_pass_registers = operands_pass_registers && !matrix.reads_shared;
      instructions = instruction.flops * (device.tensor.rate / device.math_rate(program.format)) /
                     Flops(product(2, matrix.m, matrix.n, matrix.k));
      // One instruction that reads shared memory covers a tile's whole width.
      if (matrix.reads_shared) instructions = 0;
      break;
    }
    case Opcode::vector:
      timing.busy = instruction.flops / sm.vector_rate;
      timing.latency = sm.vector_latency;
      break;
    case Opcode::integer:
      timing.busy = instruction.flops / (sm.vector_rate * sm.integer_share);
      timing.latency = sm.vector_latency;
      break;
    case Opcode::special:
      instructions *= 2;
      timing.pipe = Pipe::special;
      timing.busy = instruction.flops / sm.special_rate;
      timing.latency = sm.vector_latency;
      break;
  }
  if (operands_pass_registers) {
    timing.latency += sm.shared_latency;
    instructions += accesses(instruction.bytes, sm);
  }
  timing.issue_busy = issue_time(instructions, timing, sm);
  const bool runs_alone =
      instruction.opcode == Opcode::mma && sm.tensor_memory > Bytes(0) && !operands_pass_registers;
  if (!runs_alone && group.warps > 0 && group.warps < sm.partitions) {
    timing.latency += timing.busy * (ratio(sm.partitions, group.warps) - 1);
  }
  return timing;
}

void Work::add(const Work& other, double times) {
  for (std::size_t pipe = 0; pipe < pipe_count; ++pipe) busy[pipe] += other.busy[pipe] * times;
  tensor_flops += other.tensor_flops * times;
  vector_flops += other.vector_flops * times;
  special_results += other.special_results * times;
  received += other.received * times;
  read += other.read * times;
  written += other.written * times;
  write_load += other.write_load * times;
  instructions += other.instructions * times;
}

Work BlockWork::of(double blocks, double steps) const {
  Work total;
  total.add(per_block, blocks);
  total.add(per_step, steps);
  return total;
}

BlockWork block_work(const TileProgram& program, const Device& device) {
  BlockWork work;
  for (const WarpGroup& group : program.groups) {
    for (const auto* section : {&group.prologue, &group.loop, &group.epilogue}) {
      for (const Instruction& instruction : *section) {
        const bool extra =
            instruction.pieces == Pieces::others || instruction.pieces == Pieces::merging;
        Work& part = section == &group.loop ? work.per_step
                     : extra                ? work.per_extra_piece
                                            : work.per_block;
        add_instruction(instruction, time_instruction(instruction, group, program, device), program,
                        device, part);
      }
    }
  }
  return work;
}

}  // namespace rooftile::gpu
