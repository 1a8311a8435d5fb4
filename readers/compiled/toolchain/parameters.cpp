#include "readers/compiled/toolchain/parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "base/core/error.h"
#include "base/schema/compilation.pb.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"

namespace rooftile::compiled {
namespace {

using Slot = schema::ArgumentSlot;

constexpr std::size_t tensor_map_bytes = 128;
constexpr std::size_t tensor_map_alignment = 16;  // of its address and its strides
constexpr Count largest_box = 256;
constexpr std::size_t most_parameter_bytes = 32768;  // the driver's limit

Word half_bits(double value) {
  const Word sign = std::signbit(value) ? 0x8000 : 0;
  const double size = std::abs(value);
  if (!(size < 65520)) return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
  // The leading 1 of a normal number adds one to its exponent.
  const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
  return sign | ((static_cast<Word>(exponent + 14) << 10) +
                 static_cast<Word>(std::nearbyint(std::ldexp(size, 10 - exponent))));
}

Word real_bits(double value, const Slot& slot) {
  if (slot.size() == sizeof(double)) return std::bit_cast<Word>(value);
  const Word single = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (slot.kind() == Slot::BFLOAT) return single >> 16;
  return slot.size() == sizeof(float) ? single : half_bits(value);
}

std::string example_for(const Slot& slot) {
  switch (slot.kind()) {
    case Slot::POINTER:
      return "an array, such as fp32[1024]";
    case Slot::TENSOR_MAP:
    case Slot::EXTENT:
    case Slot::STRIDE:
      return "a tensor descriptor, such as bf16[4096,4096]:block[128,64]";
    case Slot::INTEGER:
      return "a whole number";
    case Slot::UNTYPED:
      return "a number or an array";
    default:
      return "a number";
  }
}

[[noreturn]] void refuse_type(const Slot& slot, const Argument& argument) {
  throw InputError(argument.place(),
                   fmt::format("takes {}, not {}", example_for(slot), in_quotes(argument.text)));
}

Word integer_for(const Slot& slot, const Argument& argument) {
  if (const auto* truth = std::get_if<bool>(&argument.value)) return *truth ? 1 : 0;
  if (const auto* integer = std::get_if<Integer>(&argument.value)) {
    if (integer->fits(slot.size())) return integer->bits;
    throw InputError(argument.place(),
                     fmt::format("{} does not fit in {} bits", argument.text, 8 * slot.size()));
  }
  if (slot.enumerators().empty()) refuse_type(slot, argument);
  const std::map<std::string, Count> known(slot.enumerators().begin(), slot.enumerators().end());
  std::vector<std::string> names;
  for (const auto& [name, value] : known) {
    if (name == argument.text) return value;
    names.push_back(name);
  }
  throw InputError(argument.place(), unknown_choice("value", argument.text, names));
}

double real_for(const Slot& slot, const Argument& argument) {
  if (const auto* real = std::get_if<double>(&argument.value)) return *real;
  const auto* integer = std::get_if<Integer>(&argument.value);
  if (integer == nullptr) refuse_type(slot, argument);
  return integer->is_negative ? -static_cast<double>(-integer->bits)
                              : static_cast<double>(integer->bits);
}

TensorMap tensor_map_of(const Slot& slot, const Argument& argument, Word address) {
  const auto& array = std::get<ArrayArgument>(argument.value);
  TensorMap map{.address = address, .element_bytes = array.type->bytes, .rank = array.shape.size()};
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) throw InputError(argument.place(), fmt::format("a tensor map {}", rule));
  };
  require(map.rank <= map.extents.size(), "has at most 5 dimensions");
  require(array.strides.back() == 1, "needs a contiguous last dimension");
  require(address % tensor_map_alignment == 0, "must start at a multiple of 16 bytes");
  const bool has_box = static_cast<std::size_t>(slot.box_size()) == map.rank;
  for (std::size_t inner = 0; inner < map.rank; ++inner) {
    const std::size_t outer = map.rank - 1 - inner;
    map.extents[inner] = array.shape[outer];
    map.box[inner] = has_box ? slot.box(static_cast<int>(outer)) : array.block[outer];
    require(map.extents[inner] > 0, "cannot be empty");
    require(map.box[inner] > 0 && map.box[inner] <= largest_box,
            "has at most 256 elements in each dimension of its block");
    require(Bytes(as_double(array.strides[outer])) <= largest_array, "needs smaller strides");
    map.strides[inner] = array.strides[outer] * map.element_bytes;
    require(inner == 0 || map.strides[inner] % tensor_map_alignment == 0,
            "needs strides that are multiples of 16 bytes");
  }
  return map;
}

class Layout {
 public:
  Layout(const schema::CompiledEntry& entry, Launch& launch) : entry_(entry), launch_(launch) {
    for (const Slot& slot : entry.slots()) {
      const std::size_t end = std::size_t{slot.offset()} + slot.size();
      if (slot.size() == 0 || end > most_parameter_bytes ||
          slot.parameter() > most_parameter_bytes / 4)
        throw InputError(entry.name(), "has parameters that no driver can pass");
      if (slot.parameter() >= launch.parameters.size())
        launch.parameters.resize(slot.parameter() + 1);
      std::vector<std::uint8_t>& bytes = launch.parameters[slot.parameter()].bytes;
      bytes.resize(std::max(bytes.size(), end));
    }
  }

  void add_arrays(std::vector<Argument>& arguments) {
    for (Argument& argument : arguments) {
      auto* array = std::get_if<ArrayArgument>(&argument.value);
      if (array == nullptr || (!array->owner.empty() && array->owner != argument.name)) continue;
      owners_[argument.name] = launch_.arrays.size();
      add_array({.name = argument.name,
                 .size = array->span(),
                 .element_bytes = array->type->bytes,
                 .holds_integers = array->type->kind != ElementType::Kind::real,
                 .values = std::move(array->values)});
    }
  }

  void add_scratch(const Slot& slot, Bytes size) {
    if (size > largest_array)
      throw InputError("--grid", "needs more scratch memory than " + to_text(largest_array));
    write(slot, address_of_array(launch_.arrays.size()), slot.size());
    add_array({.name = slot.name(), .size = size});
  }

  void fill(const Slot& slot, const Argument& argument) {
    const bool is_real = std::holds_alternative<double>(argument.value);
    if (std::holds_alternative<ArrayArgument>(argument.value)) {
      fill_from_array(slot, argument);
    } else if (slot.kind() == Slot::FLOAT || slot.kind() == Slot::BFLOAT ||
               (slot.kind() == Slot::UNTYPED && is_real)) {
      write(slot, real_bits(real_for(slot, argument), slot), slot.size());
    } else if (slot.kind() == Slot::INTEGER || slot.kind() == Slot::UNTYPED) {
      write(slot, integer_for(slot, argument), slot.size());
    } else if (slot.kind() == Slot::POINTER &&
               (argument.text == "0" || argument.text == "nullptr" || argument.text == "None")) {
      write(slot, 0, slot.size());
    } else {
      refuse_type(slot, argument);
    }
  }

  // The fields of structs that no argument has touched.
  [[nodiscard]] std::vector<std::string> unset_fields() const {
    std::vector<std::string> names;
    for (const Slot& slot : entry_.slots()) {
      if (slot.is_optional() && slot.kind() != Slot::UNTYPED &&
          !written_.contains({slot.parameter(), slot.offset()}))
        names.push_back(slot.name());
    }
    return names;
  }

 private:
  void add_array(Array array) {
    if (launch_.arrays.size() == most_arrays)
      throw InputError("--arg", fmt::format("gives more than the limit of {} arrays", most_arrays));
    launch_.arrays.push_back(std::move(array));
  }

  [[nodiscard]] bool has_room(const Slot& slot, std::size_t size) const {
    return slot.offset() + size <= launch_.parameters[slot.parameter()].bytes.size();
  }

  void write(const Slot& slot, Word bits, std::size_t size) {
    for (std::size_t at = 0; at < size; ++at, bits >>= 8) {
      launch_.parameters[slot.parameter()].bytes[slot.offset() + at] = bits & 0xff;
      written_.emplace(slot.parameter(), slot.offset() + at);
    }
  }

  // A view makes its owner's memory as large as it needs.
  Word address_of(const Argument& argument) {
    const auto& array = std::get<ArrayArgument>(argument.value);
    const auto owner = owners_.find(array.owner.empty() ? argument.name : array.owner);
    if (owner == owners_.end()) {
      throw InputError(argument.place(),
                       in_quotes(array.owner) + " is no array with memory of its own");
    }
    const Count start = array.offset * array.type->bytes;
    Bytes& size = launch_.arrays[owner->second].size;
    size = std::max(size, Bytes(as_double(start)) + array.span());
    return address_of_array(owner->second) + start;
  }

  void fill_from_array(const Slot& slot, const Argument& argument) {
    const auto& array = std::get<ArrayArgument>(argument.value);
    const Slot::Kind kind = slot.kind() != Slot::UNTYPED ? slot.kind()
                            : array.block.empty()        ? Slot::POINTER
                                                         : Slot::TENSOR_MAP;
    if (kind == Slot::POINTER && has_room(slot, sizeof(Word))) {
      check_pointer(slot, argument);
      write(slot, address_of(argument), sizeof(Word));
    } else if (kind == Slot::TENSOR_MAP && !array.block.empty() &&
               has_room(slot, tensor_map_bytes)) {
      launch_.parameters[slot.parameter()].tensor_maps.emplace_back(
          slot.offset(), tensor_map_of(slot, argument, address_of(argument)));
      write(slot, 0, tensor_map_bytes);
    } else if ((kind == Slot::EXTENT || kind == Slot::STRIDE) &&
               slot.dimension() < array.shape.size()) {
      write(slot, (kind == Slot::EXTENT ? array.shape : array.strides)[slot.dimension()],
            slot.size());
    } else if (slot.kind() == Slot::UNTYPED) {
      throw InputError(argument.place(), "is too small for " + in_quotes(argument.text));
    } else {
      refuse_type(slot, argument);
    }
  }

  static void check_pointer(const Slot& slot, const Argument& argument) {
    const ElementType& type = *std::get<ArrayArgument>(argument.value).type;
    if (slot.element_size() == 0 || std::cmp_equal(slot.element_size(), type.bytes)) return;
    throw InputError(argument.place(), fmt::format("points to elements of {} bytes, but {} has {}",
                                                   slot.element_size(), type.name, type.bytes));
  }

  const schema::CompiledEntry& entry_;
  Launch& launch_;
  std::map<std::string, std::size_t> owners_;              // the index of each one's array
  std::set<std::pair<std::size_t, std::size_t>> written_;  // by parameter and offset
};

// A parameter also goes by its position: 0 is the first, and 0+8 or 0.rows a part of that.
void name_positions(const schema::CompiledEntry& entry, std::vector<Argument>& arguments) {
  constexpr std::string_view part_marks = "+.[";
  const auto stem_of = [&](const std::string& name) {
    return name.substr(0, name.find_first_of(part_marks));
  };
  for (Argument& argument : arguments) {
    const std::string position = stem_of(argument.name);
    const auto slot = std::ranges::find_if(entry.slots(), [&](const Slot& each) {
      return std::to_string(each.parameter()) == position;
    });
    if (slot != entry.slots().end())
      argument.name.replace(0, position.size(), stem_of(slot->name()));
  }
}

void check_names(const schema::CompiledEntry& entry, const std::vector<Argument>& arguments) {
  std::set<std::string> given;
  for (const Argument& argument : arguments) {
    if (!given.insert(argument.name).second)
      throw InputError(argument.place(), "is given twice, by name and by position; keep one");
  }
  std::vector<std::string> known(entry.constants().begin(), entry.constants().end());
  std::vector<std::string> missing;
  for (const Slot& slot : entry.slots()) {
    if (slot.kind() == Slot::SCRATCH || (!known.empty() && known.back() == slot.name())) continue;
    known.push_back(slot.name());
    if (!slot.has_value() && !slot.is_optional() && !given.contains(slot.name()))
      missing.push_back(fmt::format("{} ({})", slot.name(), example_for(slot)));
  }
  for (const std::string& name : given) {
    if (std::ranges::count(known, name) == 0)
      throw InputError("--arg", unknown_choice("argument", name, known));
  }
  if (!missing.empty())
    throw InputError("--arg", fmt::format("{} needs {}", entry.name(), fmt::join(missing, ", ")));
}

}  // namespace

std::vector<std::string> lay_out_parameters(const schema::CompiledEntry& entry,
                                            std::vector<Argument> arguments, Bytes scratch,
                                            Launch& launch) {
  name_positions(entry, arguments);
  check_names(entry, arguments);
  Layout layout(entry, launch);
  layout.add_arrays(arguments);
  for (const Slot& slot : entry.slots()) {
    const auto argument = std::ranges::find(arguments, slot.name(), &Argument::name);
    if (slot.kind() == Slot::SCRATCH) {
      layout.add_scratch(slot, scratch);
    } else if (slot.has_value()) {
      layout.fill(slot, parse_argument(slot.name() + "=" + slot.value()));
    } else if (argument != arguments.end()) {
      layout.fill(slot, *argument);
    }
  }
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> unset = layout.unset_fields();
  if (unset.empty()) return {};
  if (unset.size() > most_listed) {
    unset[most_listed - 1] = fmt::format("and {} more", unset.size() - most_listed + 1);
    unset.resize(most_listed);
  }
  return {fmt::format("these fields are 0, as no --arg gives them: {}", fmt::join(unset, ", "))};
}

}  // namespace rooftile::compiled
