// PyTorch's operators that stream through memory: element-wise ones, norms, reductions and moves.
#include <algorithm>
#include <cmath>

#include "readers/traces/torch_rules.h"

namespace rooftile::torch_rules {
namespace {

using enum RowwiseKind;

constexpr double most_values = 1e12;
constexpr double most_rows = 1LL << 32;
constexpr double flat_width = 4096;
// A longer row of a reduction is split over blocks.
constexpr double longest_reduced_row = 16384;

Kernels rows_of(RowwiseKind kind, double values, double cols, std::optional<DType> dtype) {
  if (!dtype || !within(longest_edge, {cols}) || !within(most_rows, {values / cols})) return {};
  return {{Rowwise{kind, std::llround(std::ceil(values / cols)), std::llround(cols), *dtype}}};
}

double arrays_of(RowwiseKind kind) { return work_of(kind).inputs + work_of(kind).outputs; }

// The format whose size is nearest to `each`, of those that a pass can have.
DType format_near(Bytes each) {
  return each >= Bytes(3.5) ? DType::fp32 : each >= Bytes(1.25) ? DType::bf16 : DType::int8;
}

// A strided pass costs instructions for each value, so it keeps their number where one of its two
// kinds has a format that moves nearly the same bytes.
Kernels strided_pass(double values, Bytes moved) {
  constexpr double near = 0.1;
  for (const RowwiseKind kind : {strided_copy, strided_add}) {
    const Bytes each = moved / values / arrays_of(kind);
    if (std::abs(size_of(format_near(each)) / each - 1) <= near)
      return rows_of(kind, values, std::min(flat_width, values), format_near(each));
  }
  const RowwiseKind kind = moved / values > Bytes(10) ? strided_add : strided_copy;
  const DType dtype = moved / values >= Bytes(7) ? DType::fp32 : format_near(moved / values / 2);
  const double count = std::ceil(moved / arrays_of(kind) / size_of(dtype));
  return rows_of(kind, count, std::min(flat_width, count), dtype);
}

// Whether the tensor is contiguous in some order of its dimensions.
bool is_dense(const TorchArgument& tensor) {
  const Dims& dims = tensor.tensors[0];
  if (tensor.strides.size() != dims.size()) return true;
  double last = 0;
  for (std::size_t axis = 0; axis < dims.size(); ++axis)
    last += product(dims[axis] - 1, tensor.strides[axis]);
  return last + 1 == values_in(dims);
}

bool has_same_layout(const TorchArgument& a, const TorchArgument& b) {
  const Dims& dims = a.tensors[0];
  if (dims != b.tensors[0]) return values_in(dims) == values_in(b.tensors[0]);
  if (a.strides.size() != dims.size() || b.strides.size() != dims.size()) return true;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

// The values of the largest tensor.
double most_values_in(const Arguments& arguments) {
  double most = 0;
  for (const TorchArgument& argument : arguments) {
    for (const Dims& dims : argument.tensors) most = std::max(most, values_in(dims));
  }
  return most;
}

}  // namespace

Kernels flat_pass(RowwiseKind kind, double values, Bytes moved) {
  if (!within(most_values, {values}) || !(moved > Bytes(0))) return {};
  if (kind == strided_copy) return strided_pass(values, moved);
  const DType dtype = format_near(moved / values / arrays_of(kind));
  const double count = std::ceil(moved / arrays_of(kind) / size_of(dtype));
  return rows_of(kind, count, std::min(flat_width, count), dtype);
}

// A row is the last dimension, unless the option gives a softmax's dimension or a norm's shape.
Kernels read_rows(const TorchCall& call, const Rule& rule) {
  const Dims& dims = dims_at(call.arguments, rule.first);
  if (dims.empty()) return {};
  const Dims option = integers_at(call.arguments, rule.option);
  double cols = as_double(dims.back());
  if (rule.kind == dropout) {
    cols = std::min(flat_width, values_in(dims));
  } else if (value_at(call.arguments, rule.option).starts_with('[') && !option.empty()) {
    cols = values_in(option);
  } else if (!option.empty() && option[0] >= -std::ssize(dims) && option[0] < std::ssize(dims)) {
    cols = as_double(dims[(option[0] + std::ssize(dims)) % std::ssize(dims)]);
  }
  return rows_of(rule.kind, values_in(dims), cols, dtype_of(call.arguments[rule.first]));
}

// Where the result does not show otherwise, the last dimension is the one that is reduced.
Kernels read_reduction(const TorchCall& call, const Rule& /*rule*/) {
  if (call.arguments.empty() || call.arguments[0].tensors.empty()) return {};
  const TorchArgument& input = call.arguments[0];
  const Dims& dims = input.tensors[0];
  const double values = values_in(dims);
  const double last = dims.empty() ? 1 : as_double(dims.back());
  if (call.results.empty()) return rows_of(reduce, values, last, dtype_of(input));
  const bool by_rows = most_values_in(call.results) * last == values && last <= longest_reduced_row;
  return by_rows && dtype_of(input) ? rows_of(reduce, values, last, dtype_of(input))
                                    : flat_pass(reduce, values, bytes_of(input));
}

// `rule.first` is 1 for a copy, whose first argument is its result and is not read. Without the
// results, one is taken to have the shape of the largest argument and the format of the widest.
Kernels read_elementwise(const TorchCall& call, const Rule& rule) {
  std::vector<const TorchArgument*> tensors;
  Bytes moved;
  Bytes widest;
  const auto take = [&](const TorchArgument& tensor, double fewest) {
    const std::optional<Bytes> size = torch_value_size(tensor.type);
    if (tensor.tensors.size() != 1 || !size || values_in(tensor.tensors[0]) < fewest) return;
    tensors.push_back(&tensor);
    moved += bytes_of(tensor);
    widest = std::max(widest, *size);
  };
  for (const TorchArgument& result : call.results) take(result, 1);
  for (int at = call.results.empty() ? 0 : rule.first; at < std::ssize(call.arguments); ++at)
    take(call.arguments[at], 2);
  if (tensors.empty()) return {};
  const TorchArgument& largest = **std::ranges::max_element(
      tensors, {}, [](const TorchArgument* each) { return values_in(each->tensors[0]); });
  const double values = values_in(largest.tensors[0]);
  if (call.results.empty() && rule.first == 0) moved += widest * values;
  const bool simple = std::ranges::all_of(tensors, [&](const TorchArgument* each) {
    return values_in(each->tensors[0]) == 1 || (is_dense(*each) && has_same_layout(*each, largest));
  });
  if (!simple) return flat_pass(strided_copy, values, moved);
  return flat_pass(moved > widest * values * 2.5 ? add : rule.kind, values, moved);
}

// Reads each argument once, and writes each result.
Kernels read_stream(const TorchCall& call, const Rule& rule) {
  if (call.results.empty()) return {};
  return flat_pass(rule.kind,
                   std::max(most_values_in(call.arguments), most_values_in(call.results)),
                   torch_bytes(call.arguments) + torch_bytes(call.results));
}

Kernels read_fill(const TorchCall& call, const Rule& rule) {
  // A pass both reads and writes, so one over half the values moves these bytes.
  return flat_pass(rule.kind, std::ceil(most_values_in(call.results) / 2),
                   torch_bytes(call.results));
}

// A profiler does not record a list's type, so there its values are taken to have 16 bits.
Kernels read_concatenation(const TorchCall& call, const Rule& /*rule*/) {
  if (call.arguments.empty()) return {};
  double values = 0;
  for (const Dims& dims : call.arguments[0].tensors) values += values_in(dims);
  return flat_pass(strided_copy, values,
                   call.results.empty() ? Bytes(4) * values : 2 * torch_bytes(call.results));
}

// Reads its indices, and only those values of its first argument that they name.
Kernels read_gather(const TorchCall& call, const Rule& rule) {
  if (call.results.empty() || call.arguments.empty()) return {};
  const Arguments indices(call.arguments.begin() + 1, call.arguments.end());
  const double values = std::max(most_values_in(call.results), most_values_in(indices));
  const Bytes size = torch_value_size(call.arguments[0].type).value_or(Bytes(0));
  const Bytes index_bytes = rule.kind == embedding ? Bytes(0) : torch_bytes(indices);
  return flat_pass(rule.kind, values, size * values + torch_bytes(call.results) + index_bytes);
}

// Reads a row of the table for each index, and writes one for each bag.
Kernels read_embedding_bag(const TorchCall& call, const Rule& /*rule*/) {
  const Dims& table = dims_at(call.arguments, 0);
  if (call.results.empty() || table.size() != 2) return {};
  const double values = values_in(dims_at(call.arguments, 1)) * as_double(table[1]);
  const Bytes size = torch_value_size(call.arguments[0].type).value_or(Bytes(0));
  return flat_pass(embedding, values, size * values + bytes_of(call.results[0]));
}

// Reads its indices and its source, and writes only those places of its first argument.
Kernels read_scatter(const TorchCall& call, const Rule& /*rule*/) {
  if (call.results.empty() || call.arguments.empty()) return {};
  const Arguments sources(call.arguments.begin() + 1, call.arguments.end());
  const double values = most_values_in(sources);
  const Bytes size = torch_value_size(call.arguments[0].type).value_or(Bytes(0));
  return flat_pass(strided_copy, values, torch_bytes(sources) + size * values);
}

Kernels read_copy_and_scatter(const TorchCall& call, const Rule& rule) {
  Kernels kernels = flat_pass(copy, most_values_in(call.results), 2 * torch_bytes(call.results));
  for (const TorchKernel& scatter : read_scatter(call, rule)) kernels.push_back(scatter);
  return kernels;
}

// A group's or a channel's values do not fit an SM. One kernel therefore sums them, and another
// reads them again to apply the sums. Outside training, a batch norm has its statistics already.
Kernels read_channel_norm(const TorchCall& call, const Rule& rule) {
  if (call.results.empty() || call.arguments.empty()) return {};
  const double values = values_in(dims_at(call.arguments, 0));
  const Bytes array = torch_value_size(call.arguments[0].type).value_or(Bytes(0)) * values;
  const double read = rule.backward ? 2 : 1;
  Kernels apply = flat_pass(strided_copy, values, (read + 1) * array);
  if (value_at(call.arguments, rule.option) == "False") return apply;
  return in_turn({flat_pass(reduce, read * values, read * array), apply});
}

}  // namespace rooftile::torch_rules
