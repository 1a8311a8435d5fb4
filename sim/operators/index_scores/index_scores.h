#pragma once

#include "sim/operators/definition.h"

namespace rooftile {

// The indexer of sparse attention. Each new token scores its causal share of the keys, which all
// heads share. The heads' scores are rectified, weighed and summed into one fp32 value a key.
struct IndexScores {
  Count batch = 1;
  Count tokens = 1;   // the new ones of each sequence
  Count context = 1;  // tokens, the new ones included
  Count heads = 1;
  Count head_dim = 128;
  Count compression = 1;  // tokens that share a key
  DType dtype = DType::fp8;
  bool backward = false;
  bool paged = true;  // a few new tokens go to the decoding kernel

  static constexpr KernelFamily family = KernelFamily::attention;
  static std::vector<Spelling<IndexScores>> spellings();
  void write(schema::Scenario& fields) const;
  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] Footprint footprint() const;
  [[nodiscard]] kernel::Lowering lower(const kernel::Target& target) const;
  auto operator<=>(const IndexScores&) const = default;
};

}  // namespace rooftile
