#pragma once

#include "sim/operators/definition.h"

namespace rooftile {

// Attention in which each new token gathers the `top_k` keys that its indexer chose, or its whole
// causal share if that is less. With several KV heads and values of their own, it is block-sparse
// grouped-query attention.
struct SparseMla {
  Count batch = 1;
  Count tokens = 1;   // the new ones of each sequence
  Count context = 1;  // tokens, the new ones included
  Count heads = 1;
  Count top_k = 1;
  Count compression = 1;  // tokens that share one of the chosen keys
  Count window = 0;       // recent tokens whose own keys each query sees too
  Count head_dim = 576;
  Count value_dim = 512;
  Count kv_heads = 1;
  bool values_in_keys = true;  // a value is the first part of its key's row
  DType dtype = DType::bf16;
  DType kv_dtype = DType::bf16;
  bool backward = false;
  bool paged = true;      // a few new tokens go to the decoding kernel
  bool scattered = true;  // otherwise every query takes its sequence's first keys

  [[nodiscard]] Count cached_width() const { return head_dim + (values_in_keys ? 0 : value_dim); }
  // The keys that all the queries of one head attend to, and those of the last one alone.
  [[nodiscard]] double attended_keys() const;
  [[nodiscard]] Count listed_keys() const;
  // The expected number of one sequence's keys that any of its queries attends to.
  [[nodiscard]] double distinct_keys() const;

  static constexpr KernelFamily family = KernelFamily::attention;
  static std::vector<Spelling<SparseMla>> spellings();
  void write(schema::Scenario& fields) const;
  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] Footprint footprint() const;
  [[nodiscard]] kernel::Lowering lower(const kernel::Target& target) const;
  auto operator<=>(const SparseMla&) const = default;
};

}  // namespace rooftile
