#include <algorithm>

#include "arch/catalog.h"
#include "base/schema/message_text.h"
#include "base/schema/program.pb.h"
#include "base/text/text.h"
#include "sim/kernel/program_file.h"
#include "sim/kernel/program_names.h"

namespace rooftile::kernel {
namespace {

// Adds an item under a name that a file can have as a key, and no other item has.
template <class Item>
Item& add_named(google::protobuf::RepeatedPtrField<Item>& items, const std::string& wanted) {
  std::string name = replace_all(rooftile::lower(wanted), ".", " ");
  while (std::any_of(items.begin(), items.end(),
                     [&](const Item& item) { return item.name() == name; }))
    name += "+";
  Item& item = *items.Add();
  item.set_name(name);
  return item;
}

// Without the values at its end that are `usual`.
void write_axes(const gpu::BlockIndex& values, Count usual,
                google::protobuf::RepeatedField<Count>& to) {
  to.Add(values.begin(), values.end());
  while (!to.empty() && to[to.size() - 1] == usual) to.RemoveLast();
}

void write_bound(const gpu::StepBound& bound, schema::StepBound& to) {
  to.set_scale(bound.scale);
  to.set_offset(bound.offset);
  if (bound.divisor != 1) to.set_divisor(bound.divisor);
  if (bound.most != gpu::StepBound().most) to.set_most(bound.most);
}

void write_grid(const gpu::Grid& grid, schema::ProgramGrid& to) {
  write_axes(grid.extent, 1, *to.mutable_blocks());
  if (to.blocks().empty()) to.add_blocks(1);
  write_axes(grid.origin, 0, *to.mutable_origin());
  if (grid.band < grid.extent[0]) to.set_band(grid.band);
  const gpu::StepRange& steps = grid.steps;
  if (!steps.listed.empty()) {
    to.mutable_listed_steps()->Add(steps.listed.begin(), steps.listed.end());
    return to.set_period(steps.period);
  }
  if (steps.first.scale == 0 && steps.end.scale == 0 && steps.first.at(0) == 0)
    return to.set_steps(steps.end.at(0));
  to.set_step_axis(static_cast<Count>(steps.axis));
  if (steps.repeat != 1) to.set_step_repeat(steps.repeat);
  write_bound(steps.first, *to.mutable_first_step());
  write_bound(steps.end, *to.mutable_end_step());
}

void write_instruction(const gpu::Instruction& instruction, const schema::ProgramLaunch& launch,
                       schema::ProgramInstruction& to) {
  to.set_op(std::string(opcode_names.at(static_cast<std::size_t>(instruction.opcode))));
  if (instruction.flops > Flops(0)) to.set_flop(instruction.flops.value());
  if (instruction.bytes > Bytes(0)) to.set_bytes(instruction.bytes.value());
  if (instruction.cycles > Cycles(0)) to.set_cycles(instruction.cycles.value());
  if (instruction.barrier != gpu::no_barrier) to.set_barrier(instruction.barrier);
  if (instruction.lag > 0) to.set_lag(instruction.lag);
  if (instruction.pieces != gpu::Pieces::all)
    to.set_pieces(std::string(pieces_names.at(static_cast<std::size_t>(instruction.pieces))));
  if (instruction.alongside) to.set_alongside(true);
  if (!instruction.uses_memory()) return;
  const gpu::TileAddress& tile = instruction.tile;
  to.set_buffer(launch.buffers(tile.buffer).name());
  write_axes(tile.stride, 0, *to.mutable_stride());
  if (tile.step_stride != 0) to.set_step_stride(tile.step_stride);
  if (tile.offset != 0) to.set_offset(tile.offset);
  if (tile.step_repeat != 1) to.set_step_repeat(tile.step_repeat);
  if (tile.multicast != 1) to.set_multicast(tile.multicast);
  if (tile.split) to.set_split(true);
}

void write_buffer(const gpu::Buffer& buffer, schema::ProgramBuffer& to) {
  to.set_size(buffer.size.value());
  to.set_tile(buffer.tile.value());
  if (buffer.resident > 0) to.set_resident(buffer.resident);
  if (buffer.alignment != 1) to.set_alignment(buffer.alignment);
  if (buffer.run > Bytes(0)) to.set_run(buffer.run.value());
  if (buffer.row > Bytes(0)) to.set_row(buffer.row.value());
  if (buffer.pitch > Bytes(0)) to.set_pitch(buffer.pitch.value());
  if (buffer.atomic) to.set_atomic(true);
  if (buffer.through_l1) to.set_through_l1(true);
}

void write_launch(const gpu::TileProgram& program, const Device& device,
                  schema::ProgramLaunch& to) {
  for (const gpu::Grid& grid : program.grids) write_grid(grid, *to.add_grids());
  to.set_registers(program.registers.value());
  if (program.shared_memory > Bytes(0)) to.set_shared_memory(program.shared_memory.value());
  if (program.tensor_memory > Bytes(0)) to.set_tensor_memory(program.tensor_memory.value());
  to.set_format(std::string(name_of(program.format)));
  if (program.bulk_copies) to.set_bulk_copies(true);
  if (program.persistent) to.set_persistent(true);
  if (program.keeps_neighbours_together) to.set_keeps_neighbours_together(true);
  if (program.dealt_blocks > 0) to.set_dealt_blocks(program.dealt_blocks);
  if (program.spreads_tail) to.set_spreads_tail(true);
  if (program.slots > 0) to.set_slots(program.slots);
  for (const gpu::Buffer& buffer : program.buffers)
    write_buffer(buffer, add_named(*to.mutable_buffers(), buffer.name));
  for (const gpu::WarpGroup& group : program.groups) {
    schema::ProgramGroup& own = add_named(*to.mutable_groups(), group.name);
    own.set_warps(group.warps);
    for (const auto& [from, section] : {std::pair{&group.prologue, own.mutable_prologue()},
                                        std::pair{&group.loop, own.mutable_loop()},
                                        std::pair{&group.epilogue, own.mutable_epilogue()}}) {
      for (const gpu::Instruction& instruction : *from) {
        write_instruction(instruction, to, *section->Add());
        if (instruction.opcode == gpu::Opcode::mma)
          to.set_instruction(device.tensor.instructions[program.matrix_instruction].name);
      }
    }
  }
}

}  // namespace

std::string program_text(const Lowering& lowering, const Device& device) {
  schema::Program program;
  program.set_version(format_version);
  program.set_overhead(lowering.overhead.value());
  if (const double filled = lowering.filled_share(tensor_flops_of(lowering, device)); filled < 1)
    program.set_filled(filled);
  for (const gpu::TileProgram& launch : lowering.launches)
    write_launch(launch, device, add_named(*program.mutable_launches(), launch.name));
  if (lowering.main > 0) program.set_main(program.launches(static_cast<int>(lowering.main)).name());
  return to_yaml(program);
}

}  // namespace rooftile::kernel
