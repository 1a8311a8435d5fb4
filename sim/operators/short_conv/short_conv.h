#pragma once

#include "sim/operators/definition.h"

namespace rooftile {

// The causal depthwise convolution before a recurrent layer, with its SiLU. With one token, it is
// the decoding step that also moves each sequence's stored window on.
struct ShortConv {
  Count batch = 1;
  Count tokens = 1;
  Count channels = 1;
  Count taps = 4;
  DType dtype = DType::bf16;
  bool backward = false;

  static constexpr KernelFamily family = KernelFamily::other;
  static std::vector<Spelling<ShortConv>> spellings();
  void write(schema::Scenario& fields) const;
  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] Footprint footprint() const;
  [[nodiscard]] kernel::Lowering lower(const kernel::Target& target) const;
  auto operator<=>(const ShortConv&) const = default;
};

}  // namespace rooftile
