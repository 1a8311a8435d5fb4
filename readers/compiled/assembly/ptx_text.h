#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "readers/compiled/assembly/listing.h"

// The syntax of PTX. What its instructions mean is in ptx.h.
namespace rooftile::compiled::ptx {

struct Term {
  enum class Kind : std::uint8_t { name, number, list, address };

  Kind kind = Kind::number;
  std::string_view name;
  Word number = 0;  // or an offset from the name or the address
  bool negated = false;
  std::vector<Term> items;  // of {a, b}, (a, b) or a|b; of an address, its base and coordinates
};

struct Instruction {
  std::string_view text;  // such as "ld.global.f32"
  std::string_view name;  // "ld"
  std::vector<std::string_view> modifiers;
  std::optional<Term> guard;
  std::vector<Term> operands;
  int text_line = 0;
  Place place;  // with the number that .file gives
  int scope = 0;

  [[nodiscard]] bool has(std::string_view modifier) const;
  // The first modifier that starts with `prefix`, without that.
  [[nodiscard]] std::optional<std::string_view> after(std::string_view prefix) const;
};

struct Variable {
  std::string_view space;  // "param", "shared", "local", "const" or "global"
  std::size_t bytes = 0;   // 0 for dynamic shared memory
  std::size_t alignment = 1;
  std::vector<std::uint8_t> initial;  // of one that is initialised with numbers
};

// What one pair of braces declares. The first is the module's.
struct Scope {
  int parent = -1;
  std::map<std::string_view, bool> registers;  // with %r for %r<9>, and whether it is a predicate
  std::map<std::string_view, Variable> variables;
  std::map<std::string_view, std::size_t> labels;
  std::map<std::string_view, std::vector<std::string_view>> target_lists;
};

// It points into the text.
struct Entry {
  std::vector<std::string_view> parameters;
  std::vector<Scope> scopes;
  std::vector<Instruction> instructions;
  std::map<int, std::string> files;
  std::optional<Dimensions> cluster;
};

Entry parse_entry(std::string_view text, const std::string& name);

}  // namespace rooftile::compiled::ptx
