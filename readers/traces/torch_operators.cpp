#include "readers/traces/torch_operators.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/text/text.h"
#include "readers/traces/torch_rules.h"

namespace rooftile {
namespace torch_rules {
namespace {

using enum RowwiseKind;

class RuleTable {
 public:
  RuleTable() {
    add_products();
    add_rows();
    add_elementwise();
    add_movements();
  }

  // An operator that works in place has the rule of its plain form, unless it has its own.
  [[nodiscard]] const Rule* find(std::string_view name) const {
    auto found = rules_.find(name);
    if (found == rules_.end() && name.ends_with('_'))
      found = rules_.find(name.substr(0, name.size() - 1));
    return found != rules_.end() ? &found->second : nullptr;
  }

 private:
  void name(std::string_view names, const Rule& rule) {
    for (const std::string& each : split(names, ' '))
      rules_[contains(each, "::") ? each : "aten::" + each] = rule;
  }

  void add_products() {
    name("mm bmm mv dot vdot _scaled_mm _scaled_mm_v2 _int_mm", {read_gemm});
    name("addmm addmv baddbmm addbmm _addmm_activation", {read_gemm, 1});
    name("_grouped_mm _scaled_grouped_mm _scaled_grouped_mm_v2", {read_grouped_gemm});
    name("cudnn_convolution", {read_cudnn_convolution});
    name("convolution", {read_convolution});
    name("convolution_backward", {read_convolution_backward});
    const auto attention = [&](const std::string& stem, std::string_view forward, int heads_axis,
                               int causal, int backward_causal, int backward_mask = -1) {
      const int mask = backward_mask < 0 ? -1 : 3;
      name(stem + std::string(forward), {read_attention, 0, causal, copy, heads_axis, false, mask});
      name(stem + "_backward",
           {read_attention, 1, backward_causal, copy, heads_axis, true, backward_mask});
    };
    attention("_flash_attention", "_forward", 2, 8, 11);
    attention("_efficient_attention", "_forward", 2, 9, 14, 4);
    attention("_cudnn_attention", "_forward", 1, 10, 14, 8);
    attention("_scaled_dot_product_flash_attention", "", 1, 4, 11);
    attention("_scaled_dot_product_efficient_attention", "", 1, 6, 11, 4);
    attention("_scaled_dot_product_cudnn_attention", "", 1, 6, 14, 8);
    attention("flash_attn::_flash_attn", "_forward", 2, 5, 11);
  }

  void add_rows() {
    name("_softmax _log_softmax _safe_softmax", {read_rows, 0, 1, softmax});
    name("_softmax_backward_data _log_softmax_backward_data", {read_rows, 0, 2, softmax_backward});
    name("native_layer_norm", {read_rows, 0, 1, layernorm});
    name("_fused_rms_norm", {read_rows, 0, 1, rmsnorm});
    name("native_layer_norm_backward _fused_rms_norm_backward", {read_rows, 0, 2, norm_backward});
    name("_C::rms_norm", {read_rows, 0, -1, rmsnorm});
    name("_C::fused_add_rms_norm", {read_rows, 0, -1, add_norm});
    name("_C::silu_and_mul", {read_rows, 0, -1, silu_mul});
    name("native_dropout", {read_rows, 0, -1, dropout});
    name("native_group_norm", {read_channel_norm});
    name("native_group_norm_backward native_batch_norm_backward",
         {.read = read_channel_norm, .backward = true});
    name("native_batch_norm _native_batch_norm_legit", {read_channel_norm, 0, 5});
    name(
        "mean sum nansum prod amax amin aminmax max min argmax argmin all any count_nonzero var "
        "var_mean std std_mean norm linalg_vector_norm logsumexp histc bincount",
        {read_reduction});
  }

  // A traced module's other element-wise operators are known by their tag.
  void add_elementwise() {
    name(
        "add sub rsub mul div neg pow sqrt rsqrt reciprocal abs relu clamp clamp_min clamp_max "
        "threshold_backward addcmul addcdiv lerp where masked_fill maximum minimum _to_copy clone "
        "leaky_relu hardtanh hardsigmoid threshold copysign floor_divide "
        "eq ne lt le gt ge complex hardswish hardswish_backward hardsigmoid_backward "
        "hardtanh_backward leaky_relu_backward _prelu_kernel _prelu_kernel_backward mse_loss "
        "mse_loss_backward smooth_l1_loss smooth_l1_loss_backward huber_loss huber_loss_backward",
        {read_elementwise});
    name(
        "gelu silu sigmoid tanh exp log sin cos gelu_backward silu_backward sigmoid_backward "
        "tanh_backward erf exp2 expm1 log2 log1p softplus softplus_backward elu elu_backward mish "
        "mish_backward log_sigmoid_forward log_sigmoid_backward polar binary_cross_entropy "
        "binary_cross_entropy_backward binary_cross_entropy_with_logits",
        {read_elementwise, 0, -1, gelu});
    name("copy", {read_elementwise, 1});
    name(
        "zero zeros zeros_like new_zeros ones ones_like new_ones fill full full_like new_full "
        "scalar_tensor arange linspace eye nll_loss_backward nll_loss2d_backward",
        {read_fill});
    name(
        "rand rand_like randn randn_like randint randint_like randperm uniform normal bernoulli "
        "exponential",
        {read_fill, 0, -1, gelu});
  }

  void add_movements() {
    name("cat stack", {read_concatenation});
    name("embedding index_select", {read_gather, 0, -1, embedding});
    name("index _unsafe_index gather take nll_loss_forward nll_loss2d_forward",
         {read_gather, 0, -1, strided_copy});
    for (const std::string& each : split("index_put index_add index_copy index_fill scatter "
                                         "scatter_add scatter_reduce masked_scatter",
                                         ' ')) {
      name(each, {read_copy_and_scatter});
      name(each + "_", {read_scatter});
    }
    name("_index_put_impl_", {read_scatter});
    name("_embedding_bag _embedding_bag_forward_only", {read_embedding_bag});
    name(
        "embedding_dense_backward _embedding_bag_backward "
        "slice_backward select_backward diagonal_backward slice_scatter "
        "select_scatter constant_pad_nd _weight_norm_interface _weight_norm_interface_backward",
        {read_stream});
    name(
        "flip roll repeat repeat_interleave tril triu diag_embed cumsum cumprod cummax cummin "
        "logcumsumexp sort topk multinomial searchsorted bucketize isin nonzero _unique2 "
        "unique_consecutive unique_dim glu glu_backward im2col col2im unfold_backward "
        "pixel_shuffle pixel_unshuffle channel_shuffle",
        {read_stream, 0, -1, strided_copy});
    for (const std::string& each :
         split("avg_pool2d avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d "
               "adaptive_max_pool2d adaptive_max_pool3d max_pool2d_with_indices "
               "max_pool3d_with_indices upsample_nearest1d upsample_nearest2d upsample_nearest3d "
               "_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d "
               "upsample_linear1d upsample_bilinear2d _upsample_bilinear2d_aa upsample_bicubic2d "
               "_upsample_bicubic2d_aa upsample_trilinear3d grid_sampler_2d grid_sampler_3d "
               "reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d "
               "replication_pad2d replication_pad3d",
               ' ')) {
      name(each, {read_stream, 0, -1, strided_copy});
      name(each + "_backward", {read_stream, 0, -1, strided_copy});
    }
  }

  std::map<std::string, Rule, std::less<>> rules_;
};

const Rule* rule_for(std::string_view name) {
  static const RuleTable table;
  return table.find(name);
}

}  // namespace

const Dims& dims_at(const Arguments& arguments, int index) {
  static const Dims none;
  return index >= 0 && index < std::ssize(arguments) && !arguments[index].tensors.empty()
             ? arguments[index].tensors[0]
             : none;
}

std::string_view value_at(const Arguments& arguments, int index) {
  return index >= 0 && index < std::ssize(arguments) ? std::string_view(arguments[index].value)
                                                     : std::string_view();
}

Dims integers_at(const Arguments& arguments, int index) {
  const std::string_view text = value_at(arguments, index);
  Dims integers;
  for (std::size_t at = text.find_first_not_of("[ "); at < text.size();) {
    Count integer = 0;
    const auto [rest, failure] = std::from_chars(&text[at], text.data() + text.size(), integer);
    if (failure != std::errc()) break;
    integers.push_back(integer);
    at = text.find_first_not_of(", ", rest - text.data());
  }
  return integers;
}

bool within(double most, std::initializer_list<double> extents) {
  return std::ranges::all_of(extents, [&](double each) { return each >= 1 && each <= most; });
}

std::optional<DType> dtype_of(const TorchArgument& argument) {
  const std::string type = lower(argument.type);
  if (contains(type, "bfloat16")) return DType::bf16;
  if (contains(type, "half")) return DType::fp16;
  if (contains(type, "float8")) return DType::fp8;
  if (contains(type, "float4")) return DType::nvfp4;
  if (contains(type, "char")) return DType::int8;
  if (contains(type, "float") && !contains(type, "complex")) return DType::fp32;
  return std::nullopt;
}

Bytes bytes_of(const TorchArgument& tensor) {
  double values = 0;
  for (const Dims& dims : tensor.tensors) {
    const bool has_strides = tensor.tensors.size() == 1 && tensor.strides.size() == dims.size();
    double distinct = 1;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      const bool is_broadcast = has_strides && tensor.strides[axis] == 0 && dims[axis] > 0;
      distinct *= is_broadcast ? 1 : as_double(dims[axis]);
    }
    values += distinct;
  }
  return torch_value_size(tensor.type).value_or(Bytes(0)) * values;
}

Kernels in_turn(const std::vector<Kernels>& parts) {
  Kernels all;
  for (const Kernels& part : parts) {
    if (part.empty()) return {};
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

}  // namespace torch_rules

double values_in(const Dims& dims) {
  double values = 1;
  for (const Count extent : dims) values *= as_double(extent);
  return values;
}

std::optional<Bytes> torch_value_size(std::string_view type) {
  const std::string name = lower(type);
  if (contains(name, "list")) return std::nullopt;
  for (const auto& [part, size] : {std::pair{"float8", 1},
                                   {"float4", 1},
                                   {"bfloat16", 2},
                                   {"half", 2},
                                   {"float", 4},
                                   {"double", 8},
                                   {"long", 8},
                                   {"short", 2},
                                   {"char", 1},
                                   {"byte", 1},
                                   {"bool", 1},
                                   {"int", 4}}) {
    if (contains(name, part)) return Bytes(contains(name, "complex") ? 2 * size : size);
  }
  return std::nullopt;
}

Bytes torch_bytes(const std::vector<TorchArgument>& tensors) {
  Bytes bytes;
  for (const TorchArgument& tensor : tensors) bytes += torch_rules::bytes_of(tensor);
  return bytes;
}

bool is_known_torch_operator(std::string_view name) {
  return torch_rules::rule_for(name) != nullptr;
}

std::vector<TorchKernel> torch_kernels(std::string_view name, const TorchCall& call) {
  const torch_rules::Rule* rule = torch_rules::rule_for(name);
  if (rule == nullptr && call.pointwise) rule = torch_rules::rule_for("aten::add");
  return rule != nullptr ? rule->read(call, *rule) : torch_rules::Kernels();
}

std::optional<Operator> torch_operator(std::string_view name,
                                       const std::vector<TorchArgument>& arguments) {
  const std::vector<TorchKernel> kernels = torch_kernels(name, {arguments});
  if (kernels.size() != 1 || kernels[0].stands_in) return std::nullopt;
  return kernels[0].op;
}

std::optional<CollectiveKind> collective_named(std::string_view name) {
  using enum CollectiveKind;
  const std::string plain = replace_all(lower(name), "_", "");
  for (const auto& [part, kind] : {std::pair{"allreduce", all_reduce},
                                   {"allgather", all_gather},
                                   {"reducescatter", reduce_scatter},
                                   {"alltoall", all_to_all},
                                   {"broadcast", broadcast},
                                   {"send", send_recv},
                                   {"recv", send_recv}}) {
    if (contains(plain, part)) return kind;
  }
  return std::nullopt;
}

}  // namespace rooftile
