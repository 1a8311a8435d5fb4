// PyTorch's matrix products, convolutions and fused attention.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text/text.h"
#include "readers/traces/torch_rules.h"

namespace rooftile::torch_rules {
namespace {

// The limits of a scenario's fields.
constexpr double most_overlap = 4096;
constexpr double most_heads = 4096;
constexpr double widest_head = 1024;
// Attention with no more queries than this for a KV head is bound by reading the keys.
constexpr Count few_queries = 256;
// No fused kernel's tile has fewer keys than this, so fewer take as long.
constexpr Count least_key_tile = 64;

struct Extents {
  double batch = 1;
  double m = 1;
  double n = 1;
  double k = 1;
  double overlap = 1;
};

Kernels gemm_of(Extents size, const TorchArgument& operand, Transposes layout) {
  // Data-centre GPUs multiply fp64 about as fast as fp32. A complex product is four real ones.
  const std::string type = lower(operand.type);
  if (const bool complex = contains(type, "complex"); complex || contains(type, "double")) {
    size.n *= complex ? 2 : 1;
    size.k *= complex ? 2 : 1;
    Kernels real = gemm_of(size, {{}, {}, "float"}, layout);
    for (TorchKernel& kernel : real) kernel.stands_in = true;
    return real;
  }
  const std::optional<DType> dtype = dtype_of(operand);
  const double k = size.k * (dtype == DType::nvfp4 ? 2 : 1);  // an element packs two values
  if (!dtype || !within(longest_edge, {size.m, size.n, k}) || !within(most_sequences, {size.batch}))
    return {};
  const bool narrow = size_of(*dtype) < Bytes(2);
  return {{Gemm{.batch = std::llround(size.batch),
                .m = std::llround(size.m),
                .n = std::llround(size.n),
                .k = std::llround(k),
                .precision = {*dtype, *dtype, narrow ? DType::bf16 : *dtype},
                .layout = layout,
                .input_overlap = static_cast<Count>(std::clamp(size.overlap, 1.0, most_overlap)),
                .narrow_input = narrow}}};
}

Transposes layout_of(const TorchArgument& left, const TorchArgument& right) {
  if (!left.strides.empty() && left.strides.back() != 1) return Transposes::tn;
  return right.strides.size() > 1 && right.strides.back() == 1 ? Transposes::nn : Transposes::nt;
}

// A convolution from a fine grid to a coarse one. A transposed convolution goes the other way, and
// so is the input gradient of one. Its filters are stored as those of that convolution.
class Convolution {
 public:
  Convolution(const TorchArgument& fine, const TorchArgument& filters, const TorchArgument& coarse,
              Dims strides)
      : fine_(fine), filters_(filters), coarse_(coarse), strides_(std::move(strides)) {}

  [[nodiscard]] bool is_valid() const {
    const std::size_t rank = dims(filters_).size();
    return rank > 2 && dims(fine_).size() == rank && dims(coarse_).size() == rank &&
           !strides_.empty() && std::ranges::min(strides_) >= 1 && dims(filters_)[1] >= 1 &&
           dims(fine_)[1] >= dims(filters_)[1] && within(longest_edge, {taps(), places()}) &&
           within(longest_edge, {coarse_channels()});
  }

  // An implicit GEMM with a row for each coarse place, which sums over the filter and the channels.
  [[nodiscard]] Kernels to_coarse() const {
    if (is_depthwise()) return depthwise();
    return gemm_of({groups(), places(), coarse_channels(), taps() * fine_channels(), overlap()},
                   fine_, Transposes::nt);
  }

  // Each coarse place stands for several fine ones, and each of those meets a part of the taps.
  [[nodiscard]] Kernels to_fine() const {
    if (is_depthwise()) return depthwise();
    const double terms = taps() * coarse_channels();
    const double phases = as_double(std::gcd(std::llround(steps()), std::llround(terms)));
    return gemm_of({groups(), places(), fine_channels() * phases, terms / phases, taps() / phases},
                   coarse_, Transposes::nn);
  }

  [[nodiscard]] Kernels to_filters() const {
    if (is_depthwise()) return depthwise();
    return gemm_of({groups(), taps() * fine_channels(), coarse_channels(), places(), overlap()},
                   fine_, Transposes::tn);
  }

 private:
  static const Dims& dims(const TorchArgument& tensor) {
    static const Dims none;
    return tensor.tensors.empty() ? none : tensor.tensors[0];
  }
  static double spatial(const Dims& dims) { return values_in({dims.begin() + 2, dims.end()}); }

  // The channels are those of one group.
  [[nodiscard]] double fine_channels() const { return as_double(dims(filters_)[1]); }
  [[nodiscard]] double groups() const { return as_double(dims(fine_)[1]) / fine_channels(); }
  [[nodiscard]] double coarse_channels() const { return as_double(dims(filters_)[0]) / groups(); }
  [[nodiscard]] double taps() const { return spatial(dims(filters_)); }
  [[nodiscard]] double places() const { return product(dims(coarse_)[0], spatial(dims(coarse_))); }
  [[nodiscard]] double overlap() const { return taps() / steps(); }
  [[nodiscard]] bool is_depthwise() const { return groups() > 1 && fine_channels() == 1; }

  // The fine places that a step of the filter takes in anew.
  [[nodiscard]] double steps() const {
    double all = 1;
    for (std::size_t axis = 2; axis < dims(filters_).size(); ++axis) {
      const Count stride = strides_[std::min(axis - 2, strides_.size() - 1)];
      all *= as_double(std::min(stride, dims(filters_)[axis]));
    }
    return all;
  }

  // With no sum over channels, the matrix units have nothing to do. A thread works out one value.
  [[nodiscard]] Kernels depthwise() const {
    Kernels pass = flat_pass(RowwiseKind::strided_copy, values_in(dims(coarse_)),
                             bytes_of(fine_) + bytes_of(coarse_));
    for (TorchKernel& kernel : pass) kernel.stands_in = true;
    return pass;
  }

  const TorchArgument& fine_;
  const TorchArgument& filters_;
  const TorchArgument& coarse_;
  Dims strides_;
};

// Values with a width of their own would make this latent attention's step, which reads them from
// inside the keys. Heads of the mean width read and multiply as much as these do.
Attention as_decoding_step(Attention op) {
  op.pass = AttentionPass::decode;
  op.head_dim = (op.head_dim + op.value_width()) / 2;
  op.value_dim = 0;
  op.cached = op.causal = true;
  return op;
}

// Attention has as many queries as keys, or one. Other lengths become one of those two shapes with
// the same scores. `op` has the keys' length, and each query sees `visible` of them on average.
Kernels attention_across(Attention op, Count queries, double visible) {
  const Count group = op.heads / op.kv_heads;
  const double kv_heads = product(op.batch, op.kv_heads);
  const bool has_few = queries * group <= few_queries;
  if (!has_few && op.tokens < std::min(queries, least_key_tile)) {
    op.tokens = std::min(queries, least_key_tile);
    visible = as_double(op.tokens);
  }
  const double batch = kv_heads * product(queries, visible) / product(op.tokens, op.tokens);
  if (!within(most_sequences, {kv_heads, std::ceil(batch)})) return {};
  op.kv_heads = 1;
  if (has_few && op.pass == AttentionPass::prefill) {
    // The queries share a pass over their keys, as a decoding step's heads do.
    op.batch = std::llround(kv_heads);
    op.heads = queries * group;
    return {{as_decoding_step(op), 1, true}};
  }
  op.batch = std::llround(std::ceil(batch));
  op.heads = group;
  op.causal = false;
  Kernels kernels = {{op, batch / std::ceil(batch), true}};
  if (!has_few || batch >= kv_heads) return kernels;
  // The keys and values that the smaller batch leaves out are still read, and get gradients.
  const double values = (kv_heads - batch) * product(op.tokens, op.head_dim + op.value_width());
  return in_turn({kernels, flat_pass(RowwiseKind::copy, values, 2 * size_of(op.dtype) * values)});
}

Kernels attention_core(const TorchCall& call, const Rule& rule) {
  const Dims& queries = dims_at(call.arguments, rule.first);
  const Dims& keys = dims_at(call.arguments, rule.first + 1);
  const Dims& values = dims_at(call.arguments, rule.first + 2);
  if (queries.size() != 4 || keys.size() != 4) return {};
  const int heads = rule.heads_axis;
  const Count rows = queries[3 - heads];
  const Count value_dim = values.size() == 4 ? values[3] : queries[3];
  const std::optional<DType> dtype = dtype_of(call.arguments[rule.first]);
  if (!dtype ||
      !within(most_sequences,
              {as_double(queries[0]), as_double(rows), as_double(keys[3 - heads])}) ||
      !within(most_heads, {as_double(queries[heads]), as_double(keys[heads])}) ||
      !within(widest_head, {as_double(queries[3]), as_double(value_dim)}) ||
      queries[heads] % keys[heads] != 0)
    return {};
  const std::string_view flag = value_at(call.arguments, rule.option);
  const bool causal = flag != "False" && flag != "0";
  Attention op{.pass = rule.backward ? AttentionPass::backward : AttentionPass::prefill,
               .batch = queries[0],
               .tokens = keys[3 - heads],
               .heads = queries[heads],
               .kv_heads = keys[heads],
               .head_dim = queries[3],
               .dtype = *dtype,
               .kv_dtype = *dtype,
               .cached = false,
               .value_dim = value_dim != queries[3] ? value_dim : 0,
               .causal = causal};
  if (rows == 1 && !rule.backward) return {{as_decoding_step(op)}};
  // scaled_dot_product_attention starts its causal mask at the first key, so that keys past the
  // last query are never read. FlashAttention, whose heads come second to last, ends its mask at
  // the last key.
  if (causal && heads == 1) op.tokens = std::min(op.tokens, rows);
  if (rows == op.tokens) return {{op}};
  const double diagonal = as_double(std::min(rows, op.tokens));
  const double masked = causal ? diagonal * (diagonal - 1) / 2 / as_double(rows) : 0;
  return attention_across(op, rows, as_double(op.tokens) - masked);
}

}  // namespace

Kernels read_gemm(const TorchCall& call, const Rule& rule) {
  const Dims& left = dims_at(call.arguments, rule.first);
  const Dims& right = dims_at(call.arguments, rule.first + 1);
  const bool by_vector = right.size() == 1 && left.size() <= 2;
  if (left.empty() || left.size() > 3 || (right.size() != left.size() && !by_vector)) return {};
  const TorchArgument& operand = call.arguments[rule.first];
  return gemm_of({.batch = left.size() == 3 ? as_double(left[0]) : 1,
                  .m = left.size() > 1 ? as_double(left[left.size() - 2]) : 1,
                  .n = by_vector ? 1 : as_double(right.back()),
                  .k = as_double(left.back())},
                 operand, layout_of(operand, call.arguments[rule.first + 1]));
}

// The groups' offsets are data, so the groups are taken to be equal. They divide the rows of a flat
// left operand, the columns of a flat right one, or the sum if both are flat.
Kernels read_grouped_gemm(const TorchCall& call, const Rule& /*rule*/) {
  const Dims& left = dims_at(call.arguments, 0);
  const Dims& right = dims_at(call.arguments, 1);
  const Dims& result = dims_at(call.results, 0);
  if (left.size() < 2 || right.size() < 2 || result.empty()) return {};
  Extents size{as_double(left.size() == 3    ? left[0]
                         : right.size() == 3 ? right[0]
                                             : result[0]),
               as_double(left[left.size() - 2]), as_double(right.back()), as_double(left.back())};
  if (left.size() == 2 || right.size() == 2) {
    double& divided = right.size() == 3 ? size.m : left.size() == 3 ? size.n : size.k;
    size.batch = std::min(size.batch, divided);
    divided = std::ceil(divided / size.batch);
  }
  return gemm_of(size, call.arguments[0], layout_of(call.arguments[0], call.arguments[1]));
}

// The arguments are the input, the filters, the padding, the stride and the dilation.
Kernels read_cudnn_convolution(const TorchCall& call, const Rule& /*rule*/) {
  const Dims& input = dims_at(call.arguments, 0);
  const Dims& filters = dims_at(call.arguments, 1);
  const Dims strides = integers_at(call.arguments, 3);
  if (input.size() < 3 || filters.size() != input.size() || strides.empty()) return {};
  const auto along = [&](int index, std::size_t axis, double usual) {
    const Dims list = integers_at(call.arguments, index);
    return list.empty() ? usual : as_double(list[std::min(axis - 2, list.size() - 1)]);
  };
  Dims output = {input[0], filters[0]};
  for (std::size_t axis = 2; axis < input.size(); ++axis) {
    const double reach = along(4, axis, 1) * (as_double(filters[axis]) - 1) + 1;
    const double padded = as_double(input[axis]) + 2 * along(2, axis, 0);
    const double places = std::floor((padded - reach) / along(3, axis, 1)) + 1;
    if (!within(longest_edge, {places})) return {};
    output.push_back(std::llround(places));
  }
  const TorchArgument result{{output}, {}, call.arguments[0].type};
  const Convolution convolution(call.arguments[0], call.arguments[1], result, strides);
  return convolution.is_valid() ? convolution.to_coarse() : Kernels();
}

// The arguments are the input, the filters, the bias, the stride, the padding, the dilation and
// whether it is transposed. PyTorch adds the bias in a kernel of its own.
Kernels read_convolution(const TorchCall& call, const Rule& /*rule*/) {
  if (call.arguments.size() < 7 || call.results.empty()) return {};
  const TorchArgument& input = call.arguments[0];
  const TorchArgument& output = call.results[0];
  const bool transposed = value_at(call.arguments, 6) == "True";
  const Convolution convolution(transposed ? output : input, call.arguments[1],
                                transposed ? input : output, integers_at(call.arguments, 3));
  if (!convolution.is_valid()) return {};
  std::vector<Kernels> parts = {transposed ? convolution.to_fine() : convolution.to_coarse()};
  if (!call.arguments[2].tensors.empty()) {
    parts.push_back(
        flat_pass(RowwiseKind::strided_copy, values_in(output.tensors[0]), 2 * bytes_of(output)));
  }
  return in_turn(parts);
}

// The output's gradient comes before the arguments of the forward pass. The results are the
// gradients of the input, the filters and the bias, or nothing for one that is not needed.
Kernels read_convolution_backward(const TorchCall& call, const Rule& /*rule*/) {
  if (call.arguments.size() < 8 || call.results.size() != 3) return {};
  const TorchArgument& output = call.arguments[0];
  const TorchArgument& input = call.arguments[1];
  const bool transposed = value_at(call.arguments, 7) == "True";
  const Convolution convolution(transposed ? output : input, call.arguments[2],
                                transposed ? input : output, integers_at(call.arguments, 4));
  if (!convolution.is_valid()) return {};
  std::vector<Kernels> parts;
  if (!call.results[0].tensors.empty())
    parts.push_back(transposed ? convolution.to_coarse() : convolution.to_fine());
  if (!call.results[1].tensors.empty()) parts.push_back(convolution.to_filters());
  if (!call.results[2].tensors.empty())
    parts.push_back(flat_pass(RowwiseKind::reduce, values_in(output.tensors[0]), bytes_of(output)));
  return in_turn(parts);
}

// A mask or a bias has a value for each score, unless it is broadcast, and the kernel reads them
// all.
Kernels read_attention(const TorchCall& call, const Rule& rule) {
  Kernels core = attention_core(call, rule);
  if (dims_at(call.arguments, rule.mask).empty()) return core;
  const Bytes mask = bytes_of(call.arguments[rule.mask]);
  return in_turn({core, flat_pass(RowwiseKind::reduce, mask / size_of(DType::bf16), mask)});
}

}  // namespace rooftile::torch_rules
