#include "readers/configs/module_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace rooftile {
namespace {

// What a family calls its modules. The defaults are Llama's, DeepSeek's and Qwen's.
struct Naming {
  std::vector<std::string_view> types;
  std::string_view layers = "model.layers";
  std::string_view attention = "self_attn";
  std::string_view qkv = "qkv_proj";  // the fused projection
  std::string_view attention_out = "o_proj";
  std::string_view recurrent = "linear_attn";
  std::string_view mlp = "mlp";
  std::string_view gate = "gate_proj";
  std::string_view up = "up_proj";
  std::string_view gate_up = "gate_up_proj";
  std::string_view down = "down_proj";
  std::string_view experts = "mlp.experts";
  std::string_view shared = "mlp.shared_experts";
  bool also_numbers = false;  // some MLPs, or some checkpoints, call the matrices w1, w3 and w2
};

const Naming& naming_of(const std::string& type) {
  // clang-format off
  static const std::vector<Naming> namings = {
      {.types = {"mixtral", "phimoe", "minimax", "minimax_m2"}, .recurrent = "self_attn",
       .gate = "w1", .up = "w3", .gate_up = "w13", .down = "w2",
       .experts = "block_sparse_moe.experts", .shared = "shared_mlp"},
      {.types = {"minimax_m3", "kimi_linear"}, .recurrent = "self_attn",
       .experts = "block_sparse_moe.experts", .shared = "block_sparse_moe.shared_experts",
       .also_numbers = true},
      {.types = {"deepseek_v4"}, .attention = "attn", .attention_out = "wo_b",
       .experts = "ffn.experts", .shared = "ffn.shared_experts", .also_numbers = true},
      {.types = {"qwen2_moe", "qwen3_next", "laguna"}, .shared = "mlp.shared_expert"},
      {.types = {"gemma4_text"}, .experts = "experts", .shared = "mlp"},
      {.types = {"step3p5"}, .experts = "moe", .shared = "share_expert"},
      {.types = {"jamba", "bamba", "falcon_h1"}, .recurrent = "mamba", .mlp = "feed_forward",
       .experts = "feed_forward.experts"},
      {.types = {"lfm2", "lfm2_moe"}, .attention_out = "out_proj", .recurrent = "conv",
       .mlp = "feed_forward", .gate = "w1", .up = "w3", .gate_up = "w13", .down = "w2",
       .experts = "feed_forward.experts"},
      {.types = {"llama4_text"}, .mlp = "feed_forward", .experts = "feed_forward.experts",
       .shared = "feed_forward.shared_expert"},
      {.types = {"granitemoe", "granitemoehybrid", "granitemoeshared"}, .recurrent = "mamba",
       .mlp = "shared_mlp", .gate_up = "input_linear", .down = "output_linear",
       .experts = "block_sparse_moe", .shared = "shared_mlp"},
      {.types = {"nemotron_h", "mamba", "mamba2", "falcon_mamba"}, .layers = "backbone.layers",
       .attention = "mixer", .recurrent = "mixer", .mlp = "mixer", .experts = "mixer.experts",
       .shared = "mixer.shared_experts"},
      {.types = {"phi"}, .attention_out = "dense", .up = "fc1", .down = "fc2"},
      {.types = {"starcoder2"}, .up = "c_fc", .down = "c_proj"},
      {.types = {"opt"}, .layers = "model.decoder.layers", .attention_out = "out_proj", .mlp = "",
       .up = "fc1", .down = "fc2"},
      {.types = {"gpt2", "gpt_bigcode"}, .layers = "transformer.h", .attention = "attn",
       .qkv = "c_attn", .attention_out = "c_proj", .up = "c_fc", .down = "c_proj"},
      {.types = {"gptj"}, .layers = "transformer.h", .attention = "attn",
       .attention_out = "out_proj", .up = "fc_in", .down = "fc_out"},
      {.types = {"mpt"}, .layers = "transformer.blocks", .attention = "attn", .qkv = "Wqkv",
       .attention_out = "out_proj", .mlp = "ffn"},
      {.types = {"bloom", "falcon"}, .layers = "transformer.h", .attention = "self_attention",
       .qkv = "query_key_value", .attention_out = "dense", .up = "dense_h_to_4h",
       .down = "dense_4h_to_h"},
      {.types = {"gpt_neox"}, .layers = "gpt_neox.layers", .attention = "attention",
       .qkv = "query_key_value", .attention_out = "dense", .up = "dense_h_to_4h",
       .down = "dense_4h_to_h"},
      {.types = {"chatglm"}, .layers = "transformer.encoder.layers", .attention = "self_attention",
       .qkv = "query_key_value", .attention_out = "dense", .gate_up = "dense_h_to_4h",
       .down = "dense_4h_to_h"},
  };
  // clang-format on
  static const Naming usual;
  const auto found = std::ranges::find_if(
      namings, [&](const Naming& naming) { return std::ranges::count(naming.types, type) > 0; });
  return found != namings.end() ? *found : usual;
}

std::string inside(std::string_view holder, std::string_view name) {
  return holder.empty() ? std::string(name) : fmt::format("{}.{}", holder, name);
}

using Names = std::initializer_list<std::string_view>;

Module module_in(std::string_view holder, Names names, double share = 1) {
  Module part{.share = share};
  for (const std::string_view name : names) part.names.push_back(inside(holder, name));
  return part;
}

Module recurrent_module(const Model& model, const Naming& naming, const Matrix& matrix) {
  using Kind = RecurrentShape::Kind;
  const auto module = [&](Names names) { return module_in(naming.recurrent, names); };
  const Kind kind = model.recurrent.kind;
  if (matrix.name == "recurrent_out")
    return module({kind == Kind::kimi_delta ? "o_proj" : "out_proj"});
  if (matrix.name == "recurrent_rates") return module({"in_proj_ba", "in_proj_a", "x_proj"});
  if (matrix.name == "recurrent_decay") return module({"f_b_proj", "dt_proj"});
  if (matrix.name == "recurrent_gate") return module({"g_b_proj"});
  if (kind == Kind::gated_delta) return module({"in_proj_qkvz", "in_proj_qkv"});
  if (kind == Kind::kimi_delta) return module({"q_proj"});
  return module({kind == Kind::lightning ? naming.qkv : "in_proj"});
}

// The modules of an attention or recurrent matrix, named relative to the layer.
std::vector<Module> mixer_modules(const Model& model, const Naming& naming, const Layer& layer,
                                  const Matrix& matrix) {
  if (matrix.name.starts_with("recurrent")) return {recurrent_module(model, naming, matrix)};
  const std::string_view holder = layer.keys == KeySource::images ? "cross_attn" : naming.attention;
  const auto module = [&](Names names, double share = 1) {
    return module_in(holder, names, share);
  };
  if (matrix.name == "qkv") {
    if (layer.keys == KeySource::earlier_layer) return {module({"q_proj", naming.qkv})};
    const LayerShard shard = shard_of(model, layer, {});
    const double keys = ratio(shard.kv_heads * shard.head_dim, matrix.outputs);
    const double values = layer.keys == KeySource::one_projection
                              ? 0
                              : ratio(shard.kv_heads * shard.value_dim, matrix.outputs);
    return {module({"q_proj", naming.qkv}, 1 - keys - values), module({"k_proj", naming.qkv}, keys),
            module({"v_proj", naming.qkv}, values)};
  }
  if (matrix.name == "latent_down") {
    const double rows = ratio(model.latent.row(), matrix.outputs);
    const Module keys =
        module({"kv_a_proj_with_mqa", "wkv", "fused_qkv_a_proj", "fused_wqa_wkv"}, rows);
    if (model.latent.query_rank == 0) return {keys};
    return {module({"q_a_proj", "wq_a", "fused_qkv_a_proj", "fused_wqa_wkv"}, 1 - rows), keys};
  }
  if (matrix.name == "query_up")
    return {model.latent.query_rank > 0 ? module({"q_b_proj", "wq_b"}) : module({"q_proj"})};
  static const std::map<std::string_view, std::string_view> others = {
      {"kv_up", "kv_b_proj"},          {"attention_gate", "g_proj"}, {"attention_groups", "wo_a"},
      {"index_query", "indexer.wq_b"}, {"index_key", "indexer.wk"},  {"index_qk", "index_q_proj"}};
  const auto found = others.find(matrix.name);
  return {module({found != others.end() ? found->second : naming.attention_out})};
}

std::vector<Module> mlp_modules(const Model& model, const Naming& naming, const Layer& layer,
                                const Matrix& matrix) {
  // The projections of latent experts lie beside the experts.
  const std::string_view block = naming.experts.substr(0, naming.experts.find('.'));
  if (matrix.name == "experts_in")
    return {module_in(block, {"fc1_latent_proj", "routed_expert_down_proj"})};
  if (matrix.name == "experts_out")
    return {module_in(block, {"fc2_latent_proj", "routed_expert_up_proj"})};
  const bool routed = matrix.role == Role::expert;
  const std::string_view holder = routed                                     ? naming.experts
                                  : layer.feed_forward == FeedForward::dense ? naming.mlp
                                                                             : naming.shared;
  const auto module = [&](std::string_view own, std::string_view fused, std::string_view numbered,
                          double share) {
    const std::string one = routed ? inside(holder, "0") : std::string(holder);
    Module part{{inside(one, own), inside(holder, fused)}, share};
    if (routed) part.names.emplace_back(holder);
    if (routed) part.names.push_back(inside(holder, own));
    if (naming.also_numbers) part.names.push_back(inside(one, numbered));
    return part;
  };
  if (matrix.name.ends_with("down")) return {module(naming.down, naming.down, "w2", 1)};
  if (!model.gated_mlp) return {module(naming.up, naming.up, "w3", 1)};
  return {module(naming.up, naming.gate_up, "w3", 0.5),
          module(naming.gate, naming.gate_up, "w1", 0.5)};
}

}  // namespace

std::vector<Module> modules_of(const Model& model, Count index, const Matrix& matrix) {
  const Naming& naming = naming_of(model.type);
  const Count predictor = index - model.depth();
  const Layer& layer = predictor < 0 ? model.layers[index] : model.predictors.layers[predictor];
  std::vector<Module> modules = matrix.role == Role::attention
                                    ? mixer_modules(model, naming, layer, matrix)
                                    : mlp_modules(model, naming, layer, matrix);
  std::vector<std::string> holders = {fmt::format("{}.{}", naming.layers, index)};
  // Transformers has nested the language model in two ways.
  if (model.multimodal) {
    holders.push_back(fmt::format("language_model.{}.{}", naming.layers, index));
    holders.push_back(fmt::format("model.language_model.layers.{}", index));
  }
  // Its own class for Nemotron-H gives the backbone the usual name.
  if (model.type == "nemotron_h") holders.push_back(fmt::format("model.layers.{}", index));
  // DeepSeek-V4's own checkpoints have no outer module.
  if (model.type == "deepseek_v4") holders.push_back(fmt::format("layers.{}", index));
  // A prediction module is numbered after the last layer, or by itself.
  if (predictor >= 0) {
    holders.push_back(fmt::format("mtp.layers.{}", predictor));
    holders.push_back(fmt::format("mtp.{}", predictor));
  }
  for (Module& module : modules) {
    std::vector<std::string> whole;
    for (const std::string& holder : holders) {
      for (const std::string& name : module.names) whole.push_back(inside(holder, name));
    }
    module.names = std::move(whole);
  }
  return modules;
}

}  // namespace rooftile
