#pragma once

#include "sim/operators/definition.h"

namespace rooftile {

enum class RowwiseKind {
  rmsnorm,
  layernorm,
  add_norm,  // a residual addition fused with the norm after it
  softmax,
  gelu,
  silu_mul,
  add,
  rope,
  copy,
  strided_copy,  // each value's address comes from its index along every dimension
  strided_add,
  embedding,  // gathers `rows` of a table
  reduce,     // reads a row for one value: a gradient's norm, or a greedy sample
  sampling,   // a softmax at a temperature, and a random draw from it
  norm_backward,
  softmax_backward,
  gelu_backward,
  silu_mul_backward,
  dropout,
  mix_streams,    // of hyper-connections: one block sums or mixes a token's residual streams
  state_update,   // one token of a recurrent layer, on its fp32 state
  cross_entropy,  // the loss and its gradient, in place
  adam,           // fp32 state and gradient; `dtype` is the weights'
};

// One pass over [rows, cols] arrays.
struct Rowwise {
  RowwiseKind kind = RowwiseKind::add;
  Count rows = 1;
  Count cols = 1;
  DType dtype = DType::bf16;

  static constexpr KernelFamily family = KernelFamily::other;
  static std::vector<Spelling<Rowwise>> spellings();
  void write(schema::Scenario& fields) const;
  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] Footprint footprint() const;
  [[nodiscard]] kernel::Lowering lower(const kernel::Target& target) const;
  auto operator<=>(const Rowwise&) const = default;
};

// What a row-wise operator does for each of its [rows, cols] values.
struct RowwiseWork {
  std::string_view name;
  double inputs = 1;   // arrays read
  double outputs = 1;  // arrays written
  Bytes state_read;    // besides those, whatever the dtype
  Bytes state_written;
  Flops vector;
  Flops special;
  int reductions = 0;  // across the row, before anything can be written
};

const RowwiseWork& work_of(RowwiseKind kind);

}  // namespace rooftile
