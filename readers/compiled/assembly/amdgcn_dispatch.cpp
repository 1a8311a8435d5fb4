#include "readers/compiled/assembly/amdgcn_dispatch.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.h"
#include "base/documents/document.h"

namespace rooftile::compiled::amdgcn {
namespace {

Count size_in(const Node& node, const std::string& key) {
  constexpr Word limit = Word{1} << 20;
  const Node* field = node.find(key);
  const Word size = field == nullptr ? 0 : parse_integer(field->text);
  if (size > limit) throw InputError(fmt::format("{} is over {}", key, limit));
  return static_cast<Count>(size);
}

// The runtime appends the launch's dimensions to the arguments.
Register preset_of(const Node& argument) {
  static const std::map<std::string, Register> presets = {
      {"hidden_block_count_x", grid_size},
      {"hidden_block_count_y", grid_size + 1},
      {"hidden_block_count_z", grid_size + 2},
      {"hidden_group_size_x", block_size},
      {"hidden_group_size_y", block_size + 1},
      {"hidden_group_size_z", block_size + 2},
      {"hidden_dynamic_lds_size", dynamic_shared_bytes}};
  const auto found = presets.find(argument.text_at(".value_kind"));
  return found == presets.end() ? no_register : found->second;
}

// The scalar registers that follow the user's, in their order.
constexpr std::array<std::string_view, 5> system_registers{
    "system_sgpr_workgroup_id_x", "system_sgpr_workgroup_id_y", "system_sgpr_workgroup_id_z",
    "system_sgpr_workgroup_info", "system_sgpr_private_segment_wavefront_offset"};

std::optional<int> system_register(const Kernel& kernel, std::size_t index) {
  const auto is_on = [&](std::string_view key) { return kernel.setting(key) != 0; };
  if (!is_on(system_registers[index])) return std::nullopt;
  const Word users = kernel.setting("user_sgpr_count");
  if (users > 32) throw InputError("a kernel has at most 32 user SGPRs");
  const auto* before = system_registers.begin() + index;
  return static_cast<int>(users + std::count_if(system_registers.begin(), before, is_on));
}

}  // namespace

void read_metadata(const Kernel& kernel, Listing& listing) {
  const Node root = parse_document(std::string(kernel.metadata), "metadata");
  const Node* kernels = root.find("amdhsa.kernels");
  for (const Node& entry : kernels == nullptr ? root.children : kernels->children) {
    if (entry.text_at(".name") != listing.entry) continue;
    // The count includes the accumulation registers, and the hardware allots eight at a time.
    listing.registers = std::max<Count>((size_in(entry, ".vgpr_count") + 7) / 8, 1) * 8;
    listing.stack = Bytes(as_double(size_in(entry, ".private_segment_fixed_size")));
    listing.static_shared = Bytes(as_double(size_in(entry, ".group_segment_fixed_size")));
    const Node* arguments = entry.find(".args");
    if (arguments == nullptr) return;
    for (const Node& argument : arguments->children) {
      listing.parameters.push_back({static_cast<std::size_t>(size_in(argument, ".offset")),
                                    static_cast<std::size_t>(size_in(argument, ".size")),
                                    preset_of(argument)});
    }
    return;
  }
  throw InputError("the metadata does not describe the entry");
}

// Arguments that the hardware preloads need nothing here: the entry starts with loads of the same
// registers, for firmware that cannot preload.
void start_wavefront(Builder& builder, const Kernel& kernel) {
  builder.write_mask({.first = exec, .count = 2}, builder.number(1, bit));
  constexpr std::array<std::pair<std::string_view, int>, 3> before_arguments{
      {{"user_sgpr_private_segment_buffer", 4},
       {"user_sgpr_dispatch_ptr", 2},
       {"user_sgpr_queue_ptr", 2}}};
  int next = 0;
  for (const auto& [key, count] : before_arguments) {
    if (kernel.setting(key) == 0) continue;
    builder.write_unknown({.first = next, .count = count});
    next += count;
  }
  if (kernel.setting("user_sgpr_kernarg_segment_ptr") != 0) {
    builder.write(next, builder.number(0));
    builder.write(next + 1, builder.number(parameter_window >> 32));
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (const auto reg = system_register(kernel, axis)) {
      builder.write(*reg, builder.preset(block_index + axis));
    }
  }
  // The thread's three indices share v0, with ten bits each.
  Value packed = builder.preset(thread_index);
  const Word last_axis = std::min<Word>(kernel.setting("system_vgpr_workitem_id"), 2);
  for (int axis = 1; axis <= static_cast<int>(last_axis); ++axis) {
    packed = packed | (builder.preset(thread_index + axis) << Word{10} * axis);
  }
  builder.write(first_vector, packed);
}

MemoryUse memory_use(const Kernel& kernel) {
  MemoryUse use{.copies = std::ranges::any_of(kernel.instructions, loads_to_lds)};
  // The entry adds the wavefront's offset to the scratch descriptor, wherever it has moved that,
  // before it uses the offset's register for anything else.
  const std::optional<int> offset = system_register(kernel, system_registers.size() - 1);
  if (!offset) return use;
  for (const Instruction& instruction : kernel.instructions) {
    const auto& arguments = instruction.arguments;
    if (instruction.name == "s_add_u32" && arguments.size() == 3 && arguments[2].is(*offset) &&
        !arguments[0].is(flat_scratch)) {
      use.scratch_buffer = arguments[0].first;
      break;
    }
  }
  return use;
}

}  // namespace rooftile::compiled::amdgcn
