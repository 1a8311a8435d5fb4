#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "readers/compiled/assembly/listing.h"

// The text of AMD's assembly, taken apart but not yet given a meaning. Its views point into it.
namespace rooftile::compiled::amdgcn {

// All registers in one numbering: the scalar ones as the hardware encodes them, then the vector
// ones, and then the accumulation ones.
inline constexpr int flat_scratch = 102;
inline constexpr int vcc = 106;
inline constexpr int m0 = 124;
inline constexpr int exec = 126;
inline constexpr int first_vector = 128;
inline constexpr int first_accumulation = first_vector + 256;
inline constexpr int register_limit = first_accumulation + 256;

struct Argument {
  enum class Kind : std::uint8_t { registers, number, symbol, off };

  Kind kind = Kind::registers;
  int first = 0;
  int count = 0;
  Word narrow = 0;  // a number, as a 32-bit operand
  Word wide = 0;    // and as a 64-bit one
  std::string_view symbol{};
  bool negated = false;
  bool absolute = false;
  bool sign_extended = false;

  [[nodiscard]] bool is(int reg) const { return kind == Kind::registers && first == reg; }
};

struct Instruction {
  std::string_view name;
  // v_mad_u64_u32_e64 has the stem "mad" and the types "u64" and "u32", of its result and sources.
  std::string_view unit;
  std::string_view stem;
  std::string_view result_type;
  std::string_view source_type;
  std::string_view encoding;
  std::vector<Argument> arguments;
  std::vector<std::pair<std::string_view, std::string_view>> modifiers;
  int text_line = 0;
  Place place;

  // These throw InputError, without a place, where the text lacks what is asked for.
  [[nodiscard]] const Argument& at(std::size_t index) const;
  [[nodiscard]] std::optional<std::string_view> modifier(std::string_view key) const;
  [[nodiscard]] bool has(std::string_view key) const { return modifier(key).has_value(); }
  [[nodiscard]] Word number(std::string_view key, Word otherwise = 0) const;
  // An item of a list, such as op_sel:[0,1].
  [[nodiscard]] Word item(std::string_view key, std::size_t index, Word otherwise = 0) const;
};

struct Kernel {
  std::string_view target;  // such as "gfx942"
  std::vector<std::string> files;
  std::vector<Instruction> instructions;
  std::map<std::string_view, std::size_t> labels;  // the instruction that follows each
  // The kernel descriptor's fields, without their ".amdhsa_".
  std::map<std::string_view, std::string_view> descriptor;
  std::string_view metadata;  // in YAML, for the whole module

  [[nodiscard]] Word setting(std::string_view key, Word otherwise = 0) const;
};

Word parse_integer(std::string_view text);
// Splits at the commas and spaces that are outside brackets and quotes.
std::vector<std::string_view> words_of(std::string_view text);

Kernel parse_kernel(std::string_view text, const std::string& entry);

}  // namespace rooftile::compiled::amdgcn
