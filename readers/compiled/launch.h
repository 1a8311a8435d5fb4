#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/core/units.h"

// What a compiled kernel is launched with.
namespace rooftile::compiled {

using Word = std::uint64_t;
using Dimensions = std::array<Count, 3>;

// Every array and every other kind of memory has a window of its own in a 48-bit address space. An
// array starts in the middle of its window, so that a masked address before it still lies inside.
inline constexpr int window_bits = 40;
inline constexpr Bytes largest_array{0x1p39};
inline constexpr std::size_t most_arrays = 200;
inline constexpr Word constant_window = Word{0xfc} << window_bits;  // the module's own variables
inline constexpr Word parameter_window = Word{0xfd} << window_bits;
inline constexpr Word local_window = Word{0xfe} << window_bits;
inline constexpr Word shared_window = Word{0xff} << window_bits;

constexpr Word address_of_array(std::size_t index) {
  return (Word{index + 1} << window_bits) + (Word{1} << (window_bits - 1));
}

struct Array {
  std::string name;
  Bytes size;
  int element_bytes = 1;
  bool holds_integers = false;  // so that it may decide addresses and bounds
  // Its first elements, as the user gave them. The others are unknown.
  std::vector<Count> values;
  double resident = 0;  // share that starts in the last-level cache
};

// What the copy engine knows of a tensor. Each list starts with the contiguous dimension.
struct TensorMap {
  Word address = 0;
  int element_bytes = 1;
  std::size_t rank = 1;
  std::array<Count, 5> extents{1, 1, 1, 1, 1};
  std::array<Count, 5> strides{};  // in bytes; the first is unused
  std::array<Count, 5> box{1, 1, 1, 1, 1};
};

// One of the entry's parameters, as the driver would lay it out. What `bytes` leaves out is 0.
struct Parameter {
  std::vector<std::uint8_t> bytes;
  std::vector<std::pair<std::size_t, TensorMap>> tensor_maps;  // by their offsets in it
};

struct Launch {
  Dimensions grid{1, 1, 1};  // in blocks, not clusters
  Dimensions block{1, 1, 1};
  Dimensions cluster{1, 1, 1};  // the assembly's own, if it states one, takes precedence
  Bytes dynamic_shared;
  std::vector<Array> arrays;
  std::vector<Parameter> parameters;  // in the entry's order; further ones are 0
  bool warm = false;  // the same launch ran just before, which replaces each array's `resident`
};

}  // namespace rooftile::compiled
