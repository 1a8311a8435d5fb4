#pragma once

#include "readers/traces/torch_operators.h"

// The rules that read a PyTorch call's arguments. torch_operators.cpp says which name takes which.
namespace rooftile::torch_rules {

using Arguments = std::vector<TorchArgument>;
using Kernels = std::vector<TorchKernel>;

// The limits of a scenario's fields.
inline constexpr double longest_edge = 1 << 28;
inline constexpr double most_sequences = 1 << 24;

struct Rule {
  Kernels (*read)(const TorchCall&, const Rule&);
  int first = 0;  // the argument that is the first operand
  // The argument that says whether attention is causal, which dimensions a row spans, how many
  // groups a norm has, or whether it is training.
  int option = -1;
  RowwiseKind kind = RowwiseKind::copy;
  int heads_axis = 1;  // of attention's tensors
  bool backward = false;
  int mask = -1;  // the argument that is attention's mask or bias
};

// These are empty where the call has no such argument.
const Dims& dims_at(const Arguments& arguments, int index);
std::string_view value_at(const Arguments& arguments, int index);
// The integers of an argument such as "2" or "[2, 2]".
Dims integers_at(const Arguments& arguments, int index);

// Whether each extent is between 1 and `most`.
bool within(double most, std::initializer_list<double> extents);
std::optional<DType> dtype_of(const TorchArgument& argument);
Bytes bytes_of(const TorchArgument& tensor);
// The kernels of all parts, or none if a part has none.
Kernels in_turn(const std::vector<Kernels>& parts);

// torch_products.cpp
Kernels read_gemm(const TorchCall& call, const Rule& rule);
Kernels read_grouped_gemm(const TorchCall& call, const Rule& rule);
Kernels read_cudnn_convolution(const TorchCall& call, const Rule& rule);
Kernels read_convolution(const TorchCall& call, const Rule& rule);
Kernels read_convolution_backward(const TorchCall& call, const Rule& rule);
Kernels read_attention(const TorchCall& call, const Rule& rule);

// torch_passes.cpp
// One pass of that kind over `values` values, which moves `moved` bytes.
Kernels flat_pass(RowwiseKind kind, double values, Bytes moved);
Kernels read_rows(const TorchCall& call, const Rule& rule);
Kernels read_reduction(const TorchCall& call, const Rule& rule);
Kernels read_elementwise(const TorchCall& call, const Rule& rule);
Kernels read_stream(const TorchCall& call, const Rule& rule);
Kernels read_fill(const TorchCall& call, const Rule& rule);
Kernels read_concatenation(const TorchCall& call, const Rule& rule);
Kernels read_gather(const TorchCall& call, const Rule& rule);
Kernels read_embedding_bag(const TorchCall& call, const Rule& rule);
Kernels read_scatter(const TorchCall& call, const Rule& rule);
Kernels read_copy_and_scatter(const TorchCall& call, const Rule& rule);
Kernels read_channel_norm(const TorchCall& call, const Rule& rule);

}  // namespace rooftile::torch_rules
