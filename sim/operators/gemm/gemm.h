#pragma once

#include "sim/operators/definition.h"

namespace rooftile {

// Which operands are transposed in memory: a forward pass, an input gradient, a weight gradient.
enum class Transposes { nt, nn, tn };

// `batch` products of an m x k input and a k x n weight.
struct Gemm {
  Count batch = 1;
  Count m = 1;
  Count n = 1;
  Count k = 1;
  Precision precision;
  bool accumulates = false;  // adds to the result, as gradient accumulation does
  Transposes layout = Transposes::nt;
  bool sparse = false;        // the weights are 2:4
  Count input_overlap = 1;    // places in the m x k input that hold each value, as in a convolution
  bool narrow_input = false;  // the operator before has quantised it
  bool promotes_sums = false;  // an fp8 product without fast accumulation

  static constexpr KernelFamily family = KernelFamily::gemm;
  static std::vector<Spelling<Gemm>> spellings();
  void write(schema::Scenario& fields) const;
  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] Footprint footprint() const;
  [[nodiscard]] kernel::Lowering lower(const kernel::Target& target) const;
  auto operator<=>(const Gemm&) const = default;
};

}  // namespace rooftile
