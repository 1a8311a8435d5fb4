#pragma once

#include <optional>

#include "readers/compiled/launch.h"

// Values that the launch does not give are Words too, with a pattern in their upper half that no
// address has. Calculations pass them on, so each one still says where it came from.
namespace rooftile::compiled {

inline constexpr Word unknown_pattern = 0xfff7dead;

struct Unknown {
  std::size_t statement = 0;
  std::optional<std::size_t> array;  // that it was loaded from

  [[nodiscard]] Word word() const {
    return unknown_pattern << 32 | (array ? *array + 1 : 0) << 24 | statement;
  }
  static Unknown of(Word word) {
    const Word array = word >> 24 & 0xff;
    return {word & 0xffffff, array > 0 ? std::optional(array - 1) : std::nullopt};
  }
};

constexpr bool is_unknown(Word word) { return word >> 32 == unknown_pattern; }

constexpr Word low_bits(Word word, Word bits) {
  return bits >= 64 ? word : word & ((Word{1} << bits) - 1);
}

// One operand's values for the lanes of a warp.
struct WarpValues {
  const Word* values = nullptr;
  std::size_t stride = 0;  // 0 where they all agree

  Word operator[](std::size_t lane) const { return values[lane * stride]; }
  [[nodiscard]] bool varies() const { return stride != 0; }
};

}  // namespace rooftile::compiled
