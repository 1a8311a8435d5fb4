#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// The debugging information that `nvcc -G` writes into PTX, as far as it describes types. Libraries
// read DWARF only from ELF files, and to get one ptxas would have to compile the whole module
// unoptimised. The numbers are those of the DWARF standard.
namespace rooftile::compiled::dwarf {

enum class Tag : std::uint64_t {
  array = 0x01,
  class_type = 0x02,
  enumeration = 0x04,
  parameter = 0x05,
  member = 0x0d,
  pointer = 0x0f,
  reference = 0x10,
  structure = 0x13,
  alias = 0x16,
  union_type = 0x17,
  inheritance = 0x1c,
  base = 0x24,
  const_type = 0x26,
  function = 0x2e,
  volatile_type = 0x35,
  restrict_type = 0x37,
};

enum class Attribute : std::uint64_t {
  name = 0x03,
  byte_size = 0x0b,
  bit_size = 0x0d,
  const_value = 0x1c,
  upper_bound = 0x2f,
  count = 0x37,
  member_location = 0x38,
  declaration = 0x3c,
  encoding = 0x3e,
  type = 0x49,
  linkage_name = 0x6e,
  mips_linkage_name = 0x2007,
};

// One debugging information entry. A reference to another is that one's offset.
struct Entry {
  Tag tag{};
  std::string name;
  std::string linkage_name;
  std::map<Attribute, std::uint64_t> numbers;
  std::vector<std::uint64_t> children;

  [[nodiscard]] bool has(Attribute attribute) const { return numbers.contains(attribute); }
  // 0 if it is missing.
  [[nodiscard]] std::uint64_t operator[](Attribute attribute) const {
    return has(attribute) ? numbers.at(attribute) : 0;
  }
};

using Entries = std::map<std::uint64_t, Entry>;  // by offset

// Of the module's first unit, which is nvcc's only one. Throws InputError if it cannot be read.
Entries read_entries(std::string_view ptx);

}  // namespace rooftile::compiled::dwarf
