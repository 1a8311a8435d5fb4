#include <fmt/format.h>

#include <algorithm>

#include "arch/catalog.h"
#include "base/core/error.h"
#include "base/schema/fields.h"
#include "base/schema/program.pb.h"
#include "base/text/text.h"
#include "sim/kernel/program_file.h"
#include "sim/kernel/program_names.h"
#include "sim/kernel/program_parameters.h"

namespace rooftile::kernel {
namespace {

constexpr int most_launches = 64;
constexpr int most_grids = 4096;
constexpr int most_groups = 16;
constexpr int most_buffers = 250;
constexpr int most_instructions = 4096;  // in a launch
constexpr int most_listed_steps = 1 << 16;
constexpr Count longest_varying_axis = 1 << 20;
constexpr double highest_tile = 1e18;

template <class Enum, class Names>
Enum named(const Names& names, const std::string& name) {
  return static_cast<Enum>(std::find(names.begin(), names.end(), name) - names.begin());
}

template <class Items, class NameOf>
std::size_t index_named(const Items& items, NameOf name_of, std::string_view what,
                        const std::string& name) {
  std::vector<std::string> names;
  for (const auto& item : items) {
    if (names.emplace_back(name_of(item)) == rooftile::lower(name)) return names.size() - 1;
  }
  throw InputError(unknown_choice(what, name, names));
}

void at_most(int count, int most, std::string_view what) {
  if (count > most)
    throw InputError(fmt::format("has {} {}, and the limit is {}", count, what, most));
}

void read_axes(const google::protobuf::RepeatedField<Count>& values, gpu::BlockIndex& to) {
  at_most(values.size(), gpu::grid_rank, "axes");
  std::copy(values.begin(), values.end(), to.begin());
}

gpu::StepBound read_bound(const schema::StepBound& bound) {
  return {bound.scale(), bound.offset(), bound.divisor(),
          bound.has_most() ? bound.most() : gpu::StepBound().most};
}

gpu::Grid read_grid(const schema::ProgramGrid& from) {
  gpu::Grid grid;
  read_axes(from.blocks(), grid.extent);
  read_axes(from.origin(), grid.origin);
  if (from.has_band()) grid.band = from.band();
  const bool lists = !from.listed_steps().empty();
  if (std::ranges::count(std::array{from.has_steps(), from.has_end_step(), lists}, true) != 1)
    throw InputError("needs either steps or end_step, or else listed_steps");
  if (from.has_period() && !lists) throw InputError("has a period, but no listed_steps");
  if (lists) {
    at_most(from.listed_steps_size(), most_listed_steps, "listed_steps");
    grid.steps.listed.assign(from.listed_steps().begin(), from.listed_steps().end());
    grid.steps.period = from.has_period() ? from.period() : from.listed_steps_size();
    return grid;
  }
  grid.steps = from.has_steps()
                   ? gpu::fixed_steps(from.steps())
                   : gpu::StepRange{static_cast<std::size_t>(from.step_axis()), from.step_repeat(),
                                    read_bound(from.first_step()), read_bound(from.end_step())};
  if (!from.has_steps() && grid.extent[grid.steps.axis] / grid.steps.repeat > longest_varying_axis)
    throw InputError(fmt::format("has over {} blocks along its step_axis", longest_varying_axis));
  return grid;
}

gpu::TileAddress read_address(const schema::ProgramInstruction& from,
                              const gpu::TileProgram& program) {
  gpu::TileAddress tile{
      .buffer = static_cast<int>(
          index_named(program.buffers, std::mem_fn(&gpu::Buffer::name), "buffer", from.buffer())),
      .step_stride = from.step_stride(),
      .multicast = from.multicast(),
      .offset = from.offset(),
      .step_repeat = from.step_repeat(),
      .split = from.split()};
  read_axes(from.stride(), tile.stride);
  for (const gpu::Grid& grid : program.grids) {
    const gpu::StepRange& steps = grid.steps;
    const Count last =
        steps.listed.empty()
            ? std::max(steps.end.at(0), steps.end.at(grid.extent[steps.axis] / steps.repeat))
            : std::ranges::max(steps.listed);
    double highest = as_double(tile.offset) + product(tile.step_stride, last);
    for (std::size_t axis = 0; axis < gpu::grid_rank; ++axis)
      highest += product(tile.stride[axis], grid.origin[axis] + grid.extent[axis]);
    if (highest > highest_tile)
      throw InputError(fmt::format("reaches past tile {:g}", highest_tile));
  }
  return tile;
}

gpu::Instruction read_instruction(const schema::ProgramInstruction& from,
                                  const gpu::TileProgram& program) {
  gpu::Instruction instruction{
      .opcode = named<gpu::Opcode>(opcode_names, from.op()),
      .flops = Flops(from.flop()),
      .bytes = Bytes(from.bytes()),
      .cycles = Cycles(from.cycles()),
      .barrier = from.has_barrier() ? static_cast<int>(from.barrier()) : gpu::no_barrier,
      .lag = from.lag(),
      .pieces = named<gpu::Pieces>(pieces_names, from.pieces()),
      .alongside = from.alongside()};
  const bool synchronises =
      instruction.opcode == gpu::Opcode::wait || instruction.opcode == gpu::Opcode::arrive;
  if (synchronises && !from.has_barrier()) throw InputError(from.op() + " needs a barrier");
  if (instruction.opcode == gpu::Opcode::mma && (!from.has_flop() || from.has_cycles()))
    throw InputError("an mma takes flop, and its cycles follow from the device");
  if (from.has_lag() && instruction.opcode != gpu::Opcode::wait)
    throw InputError("only a wait takes a lag");
  if (instruction.uses_memory() != from.has_buffer())
    throw InputError("copy, load and store need a buffer, and nothing else takes one");
  if (instruction.uses_memory()) instruction.tile = read_address(from, program);
  return instruction;
}

class ProgramReader {
 public:
  ProgramReader(const Node& root, const Device& device) : root_(root), device_(device) {
    origins_ = merge_fields(root, program_);
  }

  [[nodiscard]] Lowering read() const {
    Lowering lowering{.overhead = Seconds(program_.overhead())};
    if (const std::vector<std::string> missing = missing_fields(program_); !missing.empty())
      throw InputError(place_of(missing[0].substr(0, missing[0].rfind('.'))),
                       "lacks " + missing[0]);
    within("launches", [&] { at_most(program_.launches_size(), most_launches, "launches"); });
    for (const schema::ProgramLaunch& launch : program_.launches())
      lowering.launches.push_back(read_launch(launch));
    if (program_.has_filled())
      lowering.wanted_products = tensor_flops_of(lowering, device_) * program_.filled();
    if (program_.has_main()) {
      within("main", [&] {
        lowering.main = index_named(lowering.launches, std::mem_fn(&gpu::TileProgram::name),
                                    "launch", program_.main());
      });
    }
    return lowering;
  }

 private:
  // Of the path, or of something under it.
  [[nodiscard]] const std::string& place_of(const std::string& path) const {
    const auto found = origins_.lower_bound(path);
    return found != origins_.end() && found->first.starts_with(path) ? found->second : root_.place;
  }

  template <class Read>
  void within(const std::string& path, Read read) const {
    try {
      read();
    } catch (const InputError& error) {
      throw InputError(place_of(path), error.what());
    }
  }

  void read_groups(const schema::ProgramLaunch& from, const std::string& path,
                   gpu::TileProgram& program) const {
    int instructions = 0;
    for (const schema::ProgramGroup& own : from.groups()) {
      gpu::WarpGroup group{own.name(), own.warps()};
      for (const auto& [name, listed, section] :
           {std::tuple{"prologue", &own.prologue(), &group.prologue},
            std::tuple{"loop", &own.loop(), &group.loop},
            std::tuple{"epilogue", &own.epilogue(), &group.epilogue}}) {
        for (const schema::ProgramInstruction& instruction : *listed) {
          within(fmt::format("{}.groups.{}.{}.{}", path, own.name(), name, section->size()),
                 [&, to = section] {
                   at_most(++instructions, most_instructions, "instructions");
                   to->push_back(read_instruction(instruction, program));
                 });
        }
      }
      program.groups.push_back(std::move(group));
    }
  }

  [[nodiscard]] gpu::TileProgram read_launch(const schema::ProgramLaunch& from) const {
    const std::string path = "launches." + from.name();
    gpu::TileProgram program{.name = from.name(),
                             .registers = Bytes(from.registers()),
                             .shared_memory = Bytes(from.shared_memory()),
                             .tensor_memory = Bytes(from.tensor_memory()),
                             .format = MathFormat::fp32,
                             .bulk_copies = from.bulk_copies(),
                             .persistent = from.persistent(),
                             .keeps_neighbours_together = from.keeps_neighbours_together(),
                             .dealt_blocks = from.dealt_blocks(),
                             .slots = from.slots(),
                             .spreads_tail = from.spreads_tail()};
    while (name_of(program.format) != from.format())
      program.format = static_cast<MathFormat>(static_cast<int>(program.format) + 1);
    within(path, [&] {
      at_most(from.grids_size(), most_grids, "grids");
      at_most(from.groups_size(), most_groups, "groups");
      at_most(from.buffers_size(), most_buffers, "buffers");
    });
    within(path + ".format", [&] {
      if (program.format != MathFormat::fp32 && device_.tensor.speedup(program.format) == 0 &&
          from.has_format())
        throw InputError(fmt::format("{} has no {} matrix hardware", device_.name, from.format()));
    });
    within(path + ".instruction", [&] {
      if (!from.has_instruction()) return;
      program.matrix_instruction =
          index_named(device_.tensor.instructions, std::mem_fn(&MatrixInstruction::name),
                      "instruction for " + device_.name, from.instruction());
    });
    for (const schema::ProgramGrid& grid : from.grids())
      within(fmt::format("{}.grids.{}", path, program.grids.size()),
             [&] { program.grids.push_back(read_grid(grid)); });
    for (const schema::ProgramBuffer& buffer : from.buffers()) {
      program.add_buffer({buffer.name(), Bytes(buffer.size()), Bytes(buffer.tile()),
                          buffer.resident(), buffer.alignment(), Bytes(buffer.run()),
                          Bytes(buffer.row()), Bytes(buffer.pitch()), buffer.atomic(),
                          buffer.through_l1()});
    }
    read_groups(from, path, program);
    within(path, [&] {
      if (program.warps() == 0) throw InputError("needs a group with warps");
      if (program.dealt_blocks > 0 && program.grids.back().summarize_steps().longest == 0)
        throw InputError("deals out blocks that have no steps");
      if (program.dealt_blocks > 0 && !program.grids.back().steps.listed.empty())
        throw InputError("deals out blocks whose steps are listed");
      gpu::check_program(program, device_);
    });
    return program;
  }

  const Node& root_;
  const Device& device_;
  schema::Program program_;
  Origins origins_;
};

}  // namespace

Lowering read_program(const Node& root, const Device& device,
                      const std::vector<std::string>& arguments) {
  check_version(root);
  return ProgramReader(with_parameters_applied(root, arguments), device).read();
}

}  // namespace rooftile::kernel
