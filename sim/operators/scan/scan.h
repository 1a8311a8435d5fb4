#pragma once

#include "sim/operators/definition.h"

namespace rooftile {

enum class ScanKind {
  delta,          // the gated delta rule, with one decay for each head
  channel_delta,  // Kimi's delta attention, with a decay for each channel of a key
  mamba2,
  mamba1,  // each channel is a head of head_dim 1
  linear,  // lightning attention, with a fixed decay
};

// A recurrent layer over `batch` prompts of `tokens` each. Each head has a state of state_dim x
// head_dim values. One decoding step is the row-wise operator `state_update`.
struct Scan {
  ScanKind kind = ScanKind::delta;
  Count batch = 1;
  Count tokens = 1;
  Count heads = 1;
  Count kv_heads = 1;     // that have keys and queries of their own; Mamba's groups
  Count head_dim = 128;   // of a value
  Count state_dim = 128;  // of a key
  DType dtype = DType::bf16;
  bool backward = false;

  // The decays and write strengths that a token has for each head.
  [[nodiscard]] Count gates() const;

  static constexpr KernelFamily family = KernelFamily::attention;
  static std::vector<Spelling<Scan>> spellings();
  void write(schema::Scenario& fields) const;
  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] Footprint footprint() const;
  [[nodiscard]] kernel::Lowering lower(const kernel::Target& target) const;
  auto operator<=>(const Scan&) const = default;
};

}  // namespace rooftile
