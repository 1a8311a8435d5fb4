#pragma once

#include "sim/operators/definition.h"

namespace rooftile {

// Chooses each new token's `top_k` best keys from the indexer's fp32 scores.
struct IndexTopK {
  Count batch = 1;
  Count tokens = 1;   // the new ones of each sequence
  Count context = 1;  // tokens, the new ones included
  Count top_k = 1;
  Count compression = 1;  // tokens that share a key

  static constexpr KernelFamily family = KernelFamily::attention;
  static std::vector<Spelling<IndexTopK>> spellings();
  void write(schema::Scenario& fields) const;
  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] Footprint footprint() const;
  [[nodiscard]] kernel::Lowering lower(const kernel::Target& target) const;
  auto operator<=>(const IndexTopK&) const = default;
};

}  // namespace rooftile
