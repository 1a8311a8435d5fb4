#include "readers/compiled/toolchain/parameter_types.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.h"
#include "readers/compiled/toolchain/entries.h"

namespace rooftile::compiled {
namespace {

using dwarf::Attribute;
using dwarf::Entry;
using dwarf::Tag;
using Slot = schema::ArgumentSlot;
using Number = std::uint64_t;

constexpr Number pointer_bytes = 8;
constexpr Number tensor_map_bytes = 128;
constexpr Number float_encoding = 4;
// Far more than the 32 KiB of a kernel's parameters can need.
constexpr int deepest_type = 64;
constexpr int most_steps = 1 << 20;

// nvcc names a base class's part of an object __b_..., and std::array keeps its elements in a
// member that no caller names.
bool is_transparent(const Entry& member) {
  return member.name.empty() || member.name.starts_with("__b_") || member.name == "_M_elems" ||
         member.name == "__elems_" || member.name.starts_with("__anon");
}

class SlotMaker {
 public:
  explicit SlotMaker(const dwarf::Entries& info) : info_(info) {}

  void add_parameter(const Entry& parameter, std::size_t position) {
    position_ = position;
    root_ = parameter.name.empty() ? std::to_string(position) : parameter.name;
    add(type_of(parameter), root_, 0, 0);
  }

  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }

 private:
  // Without aliases and qualifiers. The type of a void pointer's target is empty.
  const Entry& type_of(const Entry& owner) {
    static const Entry none;
    const Entry* type = &owner;
    do {
      step(0);
      const auto found = info_.find((*type)[Attribute::type]);
      type = found != info_.end() ? &found->second : &none;
    } while (type->tag == Tag::alias || type->tag == Tag::const_type ||
             type->tag == Tag::volatile_type || type->tag == Tag::restrict_type);
    return *type;
  }

  void step(int depth) {
    if (++steps_ > most_steps || depth > deepest_type)
      throw InputError("the types of its parameters are too intricate");
  }

  Number size_of(const Entry& type, int depth) {
    step(depth);
    if (type.tag == Tag::pointer || type.tag == Tag::reference) return pointer_bytes;
    if (type.tag != Tag::array) return type[Attribute::byte_size];
    Number size = size_of(type_of(type), depth + 1);
    for (const Number range : type.children) size *= extent_of(range);
    return size;
  }

  Number extent_of(Number range) {
    step(0);
    const Entry& entry = info_.at(range);
    return entry.has(Attribute::upper_bound) ? entry[Attribute::upper_bound] + 1
                                             : entry[Attribute::count];
  }

  Slot& add_slot(Slot::Kind kind, const std::string& name, Number offset, Number size) {
    Slot& slot = slots_.emplace_back();
    slot.set_name(name);
    slot.set_kind(kind);
    slot.set_parameter(position_);
    slot.set_offset(offset);
    slot.set_size(size);
    slot.set_is_optional(name != root_);
    return slot;
  }

  void add(const Entry& type, const std::string& name, Number offset, int depth) {
    const Number size = size_of(type, depth);
    if (type.tag == Tag::pointer || type.tag == Tag::reference) {
      // Bytes and vectors often stand for other elements, so only plain numbers are checked.
      const Entry& target = type_of(type);
      const bool is_plain =
          target.tag == Tag::base || target.name == "__half" || target.name == "__nv_bfloat16";
      const Number element = is_plain ? target[Attribute::byte_size] : 0;
      add_slot(Slot::POINTER, name, offset, size).set_element_size(element > 1 ? element : 0);
    } else if (type.name == "CUtensorMap_st") {
      add_slot(Slot::TENSOR_MAP, name, offset, size);
    } else if (type.name == "__half" || type.name == "__nv_bfloat16") {
      add_slot(type.name == "__half" ? Slot::FLOAT : Slot::BFLOAT, name, offset, size);
    } else if (type.tag == Tag::base) {
      const bool is_real = type[Attribute::encoding] == float_encoding;
      add_slot(is_real ? Slot::FLOAT : Slot::INTEGER, name, offset, size);
    } else if (type.tag == Tag::enumeration) {
      add_enumeration(type, add_slot(Slot::INTEGER, name, offset, size));
    } else if (type.tag == Tag::array) {
      // Code that avoids cuda.h keeps a tensor map as so many integers.
      if (size == tensor_map_bytes && type_of(type).tag == Tag::base)
        add_slot(Slot::TENSOR_MAP, name, offset, size).set_is_optional(true);
      add_elements(type, 0, name, offset, size, depth + 1);
    } else {
      add_members(type, name, offset, depth + 1);
    }
  }

  void add_enumeration(const Entry& type, Slot& slot) {
    for (const Number child : type.children) {
      step(0);
      const Entry& enumerator = info_.at(child);
      const std::string name = demangled(enumerator.name);
      (*slot.mutable_enumerators())[name.substr(name.rfind(':') + 1)] =
          static_cast<std::int64_t>(enumerator[Attribute::const_value]);
    }
  }

  void add_elements(const Entry& array, std::size_t dimension, const std::string& name,
                    Number offset, Number size, int depth) {
    step(depth);
    if (dimension == array.children.size()) return add(type_of(array), name, offset, depth);
    const Number extent = extent_of(array.children[dimension]);
    for (Number index = 0; index < extent; ++index) {
      add_elements(array, dimension + 1, fmt::format("{}[{}]", name, index),
                   offset + (index * (size / extent)), size / extent, depth + 1);
    }
  }

  // Bit-fields and static members get no slot.
  void add_members(const Entry& type, const std::string& name, Number offset, int depth) {
    for (const Number child : type.children) {
      step(depth);
      const Entry& member = info_.at(child);
      if ((member.tag != Tag::member && member.tag != Tag::inheritance) ||
          member.has(Attribute::bit_size) || member.has(Attribute::declaration))
        continue;
      add(type_of(member), is_transparent(member) ? name : name + "." + member.name,
          offset + member[Attribute::member_location], depth);
    }
  }

  const dwarf::Entries& info_;
  std::vector<Slot> slots_;
  std::size_t position_ = 0;
  std::string root_;
  int steps_ = 0;
};

}  // namespace

void name_parameters(const dwarf::Entries& info, schema::CompiledEntry& entry) {
  // The symbols of an unnamed namespace differ between two runs of nvcc, but demangle alike.
  const std::string signature = demangled(entry.symbol());
  const auto function = std::ranges::find_if(info, [&](const auto& item) {
    const Entry& each = item.second;
    return each.tag == Tag::function &&
           demangled(each.linkage_name.empty() ? each.name : each.linkage_name) == signature;
  });
  if (function == info.end()) throw InputError("the debugging information does not describe it");
  SlotMaker maker(info);
  std::size_t count = 0;
  for (const Number child : function->second.children) {
    if (info.at(child).tag == Tag::parameter) maker.add_parameter(info.at(child), count++);
  }
  if (count != (entry.slots().empty() ? 0 : entry.slots().rbegin()->parameter() + 1))
    throw InputError("the debugging information gives it other parameters than the PTX does");
  entry.mutable_slots()->Assign(maker.slots().begin(), maker.slots().end());
}

}  // namespace rooftile::compiled
