#pragma once

#include "sim/operators/definition.h"

namespace rooftile {

enum class AttentionPass { prefill, backward, decode };

// Attention over `batch` sequences of `tokens` each. Decode has one query a sequence.
struct Attention {
  AttentionPass pass = AttentionPass::prefill;
  Count batch = 1;
  Count tokens = 1;
  Count heads = 1;
  Count kv_heads = 1;
  Count head_dim = 128;
  Count window = 0;  // 0 for none
  DType dtype = DType::bf16;
  DType kv_dtype = DType::bf16;
  bool cached = true;  // false in training, which keeps no KV cache
  bool fused = true;   // otherwise the scores go through memory
  // Above 0 for latent attention. Its decode finds the values inside the keys' rows.
  Count value_dim = 0;
  // The tokens of each sequence of a mixed batch, which `batch` repeats; `tokens` is the longest.
  std::vector<Count> lengths;
  bool causal = true;  // otherwise every query sees every key

  [[nodiscard]] bool latent() const { return value_dim > 0; }
  [[nodiscard]] Count value_width() const { return latent() ? value_dim : head_dim; }
  [[nodiscard]] bool values_in_keys() const { return latent() && pass == AttentionPass::decode; }
  [[nodiscard]] Count visible_keys(Count length) const {
    return window > 0 && window < length ? window : length;
  }

  static constexpr KernelFamily family = KernelFamily::attention;
  static std::vector<Spelling<Attention>> spellings();
  void write(schema::Scenario& fields) const;
  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] Footprint footprint() const;
  [[nodiscard]] kernel::Lowering lower(const kernel::Target& target) const;
  // The launch with which `lower` starts, to write the new keys and values; there may be none.
  [[nodiscard]] kernel::Lowering lower_cache_pass(const kernel::Target& target) const;
  auto operator<=>(const Attention&) const = default;
};

struct Sequences {
  Count count = 1;
  Count tokens = 1;
};

// The batch's sequences by length, the longest first.
std::vector<Sequences> sequences_of(const Attention& op);

}  // namespace rooftile
