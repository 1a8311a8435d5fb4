#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/operators/operator.h"

// Translates PyTorch's operators into Rooftile's, for profiler traces, Chakra traces and modules
// that are traced from Python.
namespace rooftile {

using Dims = std::vector<Count>;

struct TorchArgument {
  std::vector<Dims> tensors;  // several for a list, and none for anything else
  Dims strides;
  std::string type;
  std::string value;
};

struct TorchCall {
  std::vector<TorchArgument> arguments;
  // A profiler records no results, so the operators whose work depends on them are not read there.
  std::vector<TorchArgument> results;
  bool pointwise = false;  // PyTorch tags the operator as element-wise
};

// One of the kernels that a call launches.
struct TorchKernel {
  Operator op;
  double share = 1;        // of the operator's work
  bool stands_in = false;  // the operator does as much work as the kernel, in another shape
};

// The number of elements of a tensor, in floating point since it can pass 2^63.
double values_in(const Dims& dims);

// The element size of a tensor type such as "c10::BFloat16" or "Tensor(float)"; none for a scalar.
std::optional<Bytes> torch_value_size(std::string_view type);
// The distinct bytes of these tensors, so with a broadcast value counted once.
Bytes torch_bytes(const std::vector<TorchArgument>& tensors);

bool is_known_torch_operator(std::string_view name);
// The kernels of a call in their order, or none if its arguments give no shape that is modelled.
std::vector<TorchKernel> torch_kernels(std::string_view name, const TorchCall& call);
// The operator for a recorded call that is exactly one. Any other call's recorded time says more.
std::optional<Operator> torch_operator(std::string_view name,
                                       const std::vector<TorchArgument>& arguments);

// The collective for a name such as "allreduce", "_allgather_base" or "nccl:all_to_all".
std::optional<CollectiveKind> collective_named(std::string_view name);

}  // namespace rooftile
