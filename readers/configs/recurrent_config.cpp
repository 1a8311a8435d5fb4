#include "readers/configs/recurrent_config.h"

namespace rooftile {
namespace {

using Kind = RecurrentShape::Kind;

constexpr Count longest_convolution = 64;
constexpr Count usual_convolution = 4;

// The size under `keys`, which is `derived` where the config says "auto" or nothing.
Count size_or_auto(const Config& config, Config::Keys keys, Count most, Count derived) {
  return config.word(keys) == "auto" ? derived : config.required(keys, most, derived);
}

RecurrentShape read_mamba(const Config& config, const Model& model) {
  const Config::Keys heads = {"mamba_num_heads", "mamba_n_heads", "num_heads"};
  const Count inner =
      config.required({"mamba_d_ssm"}, largest_extent,
                      config.required({"mamba_expand", "expand"}, 16, 2) * model.hidden);
  RecurrentShape shape{
      .state = config.required({"ssm_state_size", "mamba_d_state", "mamba_state_dim", "state_size"},
                               widest_head),
      .convolution =
          config.required({"conv_kernel", "mamba_d_conv"}, longest_convolution, usual_convolution),
      .convolution_bias = config.flag({"use_conv_bias", "mamba_conv_bias"}, true),
      .projection_bias = config.flag({"mamba_proj_bias", "use_bias"}, false)};
  if (config.find(heads) == nullptr) {
    shape.kind = Kind::mamba1;
    shape.heads = inner;
    shape.head_dim = 1;
    shape.decay_rank = size_or_auto(config, {"mamba_dt_rank", "time_step_rank"}, widest_part,
                                    ceil_div(model.hidden, 16));
    shape.norms = model.type == "jamba";
    return shape;
  }
  shape.heads = config.required(heads, most_heads);
  shape.head_dim = size_or_auto(config, {"mamba_head_dim", "mamba_d_head"}, widest_head,
                                ceil_div(inner, shape.heads));
  shape.groups =
      config.required({"n_groups", "mamba_n_groups", "mamba_num_groups"}, shape.heads, 1);
  shape.norms = config.flag({"mamba_rms_norm"}, true);
  return shape;
}

RecurrentShape read_kimi_delta(const Config& config) {
  const std::optional<Config> own = config.section("linear_attn_config");
  const Count heads = own ? own->required({"num_heads"}, most_heads)
                          : config.required({"linear_num_heads"}, most_heads);
  const Count size = own ? own->required({"head_dim"}, widest_head)
                         : config.required({"linear_head_dim"}, widest_head);
  const Config& rest = own ? *own : config;
  return {.kind = Kind::kimi_delta,
          .heads = heads,
          .head_dim = size,
          .state = size,
          .groups = heads,
          .convolution = rest.required({"short_conv_kernel_size", "linear_conv_kernel_dim"},
                                       longest_convolution, usual_convolution),
          .decay_rank = size,
          .gate_rank = rest.flag({"use_full_rank_gate"}, false) ? 0 : size};
}

RecurrentShape read_shape(const Config& config, const Model& model, const Node& asked_by) {
  if (config.find({"ssm_state_size", "mamba_d_state", "mamba_state_dim", "state_size",
                   "mamba_num_heads", "mamba_n_heads"}) != nullptr)
    return read_mamba(config, model);
  if (config.find({"linear_num_value_heads"}) != nullptr) {
    const Count heads = config.required({"linear_num_value_heads"}, most_heads);
    return {Kind::gated_delta,
            heads,
            config.required({"linear_value_head_dim"}, widest_head),
            config.required({"linear_key_head_dim"}, widest_head),
            config.required({"linear_num_key_heads"}, heads),
            config.required({"linear_conv_kernel_dim"}, longest_convolution, usual_convolution)};
  }
  if (config.find({"linear_attn_config", "linear_num_heads"}) != nullptr)
    return read_kimi_delta(config);
  if (const std::optional<Count> taps = config.count({"conv_L_cache"}, longest_convolution)) {
    const bool bias = config.flag({"conv_bias"}, false);
    return {Kind::convolution, model.hidden, 1, 0, 1, *taps, bias, bias};
  }
  if (model.type == "minimax")
    return {Kind::lightning, model.heads, model.head_dim, model.head_dim, model.heads};
  throw InputError(asked_by.place, asked_by.key +
                                       ": these recurrent layers cannot be modelled; those of "
                                       "Mamba, Gated DeltaNet, Kimi Linear, LFM2 and MiniMax can");
}

}  // namespace

RecurrentShape read_recurrent(const Config& config, const Model& model, const Node& asked_by) {
  RecurrentShape shape = read_shape(config, model, asked_by);
  const Config::Keys keys = {"mamba_ssm_dtype", "mamba_ssm_cache_dtype"};
  const std::string name = config.word(keys);
  if (name.empty() || name == "auto") return shape;
  try {
    shape.state_dtype = parse_dtype(name);
  } catch (const InputError& error) {
    throw config.error(keys, error.what());
  }
  return shape;
}

}  // namespace rooftile
