#pragma once

#include "sim/operators/definition.h"

namespace rooftile {

// How tokens spread over experts.
struct Routing {
  enum class Kind { balanced, uniform, power_law };

  Kind kind = Kind::uniform;
  double exponent = 0;

  auto operator<=>(const Routing&) const = default;
};

// The busiest GPU's share of a gated expert layer: choosing from given logits, three matrices for
// each expert, and the weighted sum. It holds experts / ep experts, and sees every token.
struct Experts {
  Count tokens = 1;
  Count hidden = 1;
  Count ffn = 1;  // on this GPU
  Count experts = 1;
  Count top_k = 1;
  Count ep = 1;
  Routing routing;
  Precision precision;
  bool dispatched = false;   // an all-to-all has brought it only the tokens of its own experts
  bool low_latency = false;  // it uses the kernels that the stack's server picks

  static constexpr KernelFamily family = KernelFamily::gemm;
  static std::vector<Spelling<Experts>> spellings();
  void write(schema::Scenario& fields) const;
  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] Footprint footprint() const;
  [[nodiscard]] kernel::Lowering lower(const kernel::Target& target) const;
  auto operator<=>(const Experts&) const = default;
};

}  // namespace rooftile
