#include "readers/configs/family.h"

#include <algorithm>
#include <map>

namespace rooftile {
namespace {

constexpr Biases all_biases = {.qkv = true, .attention_output = true, .mlp = true, .norms = true};

void set_linear_biases(Model& model, bool present) {
  model.biases.qkv = model.biases.attention_output = model.biases.mlp = present;
}

void learn_positions(const Config& config, Model& model) {
  if (model.max_context == 0) {
    throw config.error({"max_position_embeddings"},
                       "is missing; add it, since this family learns a table of positions");
  }
  model.learned_positions = model.max_context;
}

void read_opt(const Config& config, Model& model) {
  learn_positions(config, model);
  model.learned_positions += 2;
  set_linear_biases(model, config.flag({"enable_bias"}, true));
  if (config.required({"word_embed_proj_dim"}, largest_extent, model.hidden) != model.hidden) {
    throw config.error({"word_embed_proj_dim"},
                       "projected embeddings are not modelled; set it to hidden_size");
  }
}

void read_falcon(const Config& config, Model& model) {
  set_linear_biases(model, config.flag({"bias"}, false));
  model.rotary = !config.flag({"alibi"}, false);
  if (config.flag({"new_decoder_architecture"}, false)) {
    model.kv_heads = config.required({"num_kv_heads"}, model.heads, model.heads);
    const bool one_norm = config.count({"num_ln_in_parallel_attn"}, 2) == 1;
    model.block = one_norm ? Block::parallel : Block::parallel_two_norms;
    return;
  }
  model.kv_heads = config.flag({"multi_query"}, true) ? 1 : model.heads;
  model.block = config.flag({"parallel_attn"}, true) ? Block::parallel : Block::sequential;
}

void read_mpt(const Config& config, Model& model) {
  const Config attention = config.section("attn_config").value_or(config);
  if (!config.flag({"no_bias"}, true)) model.biases = all_biases;
  model.rotary = attention.flag({"rope"}, false);
  if (config.flag({"learned_pos_emb"}, true) && !model.rotary &&
      !attention.flag({"alibi"}, false)) {
    learn_positions(config, model);
  }
  if (attention.flag({"qk_ln"}, false)) model.qk_norm = QkNorm::every_value;
  const std::string type = attention.word({"attn_type"});
  if (type == "multiquery_attention") model.kv_heads = 1;
  if (type == "grouped_query_attention") {
    model.kv_heads = attention.required({"kv_n_heads"}, model.heads);
  }
}

void read_neox(const Config& config, Model& model) {
  if (!config.flag({"use_parallel_residual"}, true)) model.block = Block::sequential;
}

void read_phi(const Config& config, Model& model) {
  if (config.flag({"qk_layernorm"}, false)) model.qk_norm = QkNorm::shared_by_heads;
}

void read_chatglm(const Config& config, Model& model) {
  set_linear_biases(model, config.flag({"add_bias_linear"}, false));
  model.biases.qkv = model.biases.qkv || config.flag({"add_qkv_bias"}, false);
  if (config.flag({"multi_query_attention"}, false)) {
    model.kv_heads = config.required({"multi_query_group_num"}, model.heads, 1);
  }
  if (!config.flag({"rmsnorm"}, true)) {
    model.norm = NormKind::layer;
    model.biases.norms = true;
  }
}

// Qwen's sliding window is off by default. When on, it starts at layer 28 unless the config says
// which layers have it.
void read_qwen(const Config& config, Model& model) {
  const bool on = config.flag({"use_sliding_window"}, config.find({"layer_types"}) != nullptr);
  if (on && config.find({"layer_types", "max_window_layers"}) != nullptr) return;
  for (Count index = 0; index < std::min(on ? 28 : model.depth(), model.depth()); ++index)
    model.layers[index].window = 0;
}

void read_qk_norm_flag(const Config& config, Model& model) {
  if (!config.flag({"use_qk_norm"}, model.type == "minimax_m2")) model.qk_norm = QkNorm::none;
}

// GLM's and MiMo's attention_bias does not apply to the output projection.
void read_glm(const Config& config, Model& model) {
  model.biases.attention_output = false;
  read_qk_norm_flag(config, model);
}

void read_stablelm(const Config& config, Model& model) {
  model.biases.qkv = config.flag({"use_qkv_bias"}, false);
  if (config.flag({"use_parallel_residual"}, false)) model.block = Block::parallel;
  if (config.flag({"qk_layernorm"}, false)) model.qk_norm = QkNorm::every_value;
}

void read_phimoe(const Config& config, Model& model) {
  model.biases.head = config.flag({"lm_head_bias"}, false);
}

void read_starcoder(const Config& config, Model& model) {
  set_linear_biases(model, config.flag({"use_bias"}, true));
}

void read_bigcode(const Config& config, Model& model) {
  learn_positions(config, model);
  model.kv_heads = config.flag({"multi_query"}, true) ? 1 : model.heads;
}

void read_llama4(const Config& config, Model& model) {
  model.experts.shared_width = model.experts.width;
  model.mlp = config.required({"intermediate_size_mlp"}, largest_extent, 16384);
}

void read_qwen2_moe(const Config& config, Model& model) {
  model.biases.qkv = config.flag({"qkv_bias"}, true);
  read_qwen(config, model);
}

void read_laguna(const Config& /*config*/, Model& model) { model.experts.shared_gate = false; }

void read_mimo(const Config& config, Model& model) {
  model.biases.attention_output = false;
  if (!config.flag({"add_swa_attention_sink_bias"}, true)) model.sinks = Sinks::none;
  if (config.flag({"add_full_attention_sink_bias"}, false)) model.sinks = Sinks::all_layers;
}

// LFM2 states the width of an MLP with two matrices, and keeps its size with three.
void read_lfm2(const Config& config, Model& model) {
  if (!config.flag({"block_auto_adjust_ff_dim"}, false)) return;
  const Count narrowed = 2 * model.mlp / 3;
  const double width = config.number({"block_ffn_dim_multiplier"}, 16, 1) * as_double(narrowed);
  model.mlp = round_up(std::max<Count>(1, static_cast<Count>(width)),
                       config.required({"block_multiple_of"}, largest_extent, 256));
}

void read_mllama(const Config& /*config*/, Model& model) {
  model.warnings.emplace_back(
      "requests have no images, so cross-attention layers run their projections but no attention");
}

const std::vector<Family>& families() {
  // clang-format off
  static const std::vector<Family> table = {
      {"apertus", {.gated_mlp = false, .qk_norm = QkNorm::shared_by_heads}},
      {"bamba"},
      {"bloom", {.rotary = false, .gated_mlp = false, .tied_embeddings = true,
                 .embedding_norm = true, .norm = NormKind::layer, .biases = all_biases}},
      {.type = "chatglm", .read_own_keys = read_chatglm},
      {.type = "cohere",
       .defaults = {.tied_embeddings = true, .norm = NormKind::layer, .block = Block::parallel,
                    .qk_norm = QkNorm::every_value},
       .read_own_keys = read_qk_norm_flag},
      {.type = "cohere2",
       .defaults = {.tied_embeddings = true, .norm = NormKind::layer, .block = Block::parallel},
       .window = 4096, .full_attention_period = 4},
      {"deepseek_v2"},
      {"deepseek_v3"},
      {"deepseek_v32"},
      {"deepseek_v4"},
      {"dots1", {.qk_norm = QkNorm::shared_by_heads}},
      {"ernie4_5", {.tied_embeddings = true}},
      {"ernie4_5_moe", {.tied_embeddings = true}},
      {"exaone4", {.qk_norm = QkNorm::shared_by_heads}},
      {"exaone_moe", {.qk_norm = QkNorm::shared_by_heads}},
      {.type = "falcon",
       .defaults = {.gated_mlp = false, .tied_embeddings = true, .norm = NormKind::layer,
                    .biases = {.norms = true}},
       .read_own_keys = read_falcon},
      {.type = "falcon_h1", .every_mixer = Mixer::attention_and_recurrent},
      {.type = "falcon_mamba", .defaults = {.rotary = false, .tied_embeddings = true},
       .every_mixer = Mixer::recurrent},
      {"gemma", {.head_dim = 256, .vocab = 256000, .tied_embeddings = true}},
      {.type = "gemma2",
       .defaults = {.head_dim = 256, .vocab = 256000, .tied_embeddings = true,
                    .block = Block::sandwich},
       .window = 4096, .full_attention_period = 2},
      {.type = "gemma3_text",
       .defaults = {.heads = 8, .kv_heads = 4, .head_dim = 256, .vocab = 262208,
                    .max_context = 131072, .tied_embeddings = true, .block = Block::sandwich,
                    .qk_norm = QkNorm::shared_by_heads},
       .window = 4096, .full_attention_period = 6},
      {.type = "gemma4_text",
       .defaults = {.head_dim = 256, .tied_embeddings = true, .block = Block::sandwich,
                    .qk_norm = QkNorm::shared_by_heads, .value_norm = true},
       .window = 512, .full_attention_period = 6},
      {.type = "glm", .defaults = {.biases = {.qkv = true}}, .read_own_keys = read_glm},
      {.type = "glm4", .defaults = {.block = Block::sandwich, .biases = {.qkv = true}},
       .read_own_keys = read_glm},
      {.type = "glm4_moe", .defaults = {.qk_norm = QkNorm::shared_by_heads},
       .read_own_keys = read_glm},
      {"glm_moe_dsa"},
      {.type = "gpt2",
       .defaults = {.max_context = 1024, .rotary = false, .gated_mlp = false,
                    .tied_embeddings = true, .norm = NormKind::layer, .biases = all_biases},
       .read_own_keys = learn_positions},
      {.type = "gpt_bigcode",
       .defaults = {.rotary = false, .gated_mlp = false, .tied_embeddings = true,
                    .norm = NormKind::layer, .biases = all_biases},
       .read_own_keys = read_bigcode},
      {.type = "gpt_neox",
       .defaults = {.gated_mlp = false, .norm = NormKind::layer,
                    .block = Block::parallel_two_norms, .biases = all_biases},
       .read_own_keys = read_neox},
      {.type = "gpt_oss",
       .defaults = {.head_dim = 64,
                    .biases = {.qkv = true, .attention_output = true, .mlp = true, .router = true},
                    .sinks = Sinks::all_layers},
       .window = 128, .full_attention_period = 2},
      {"gptj", {.gated_mlp = false, .norm = NormKind::layer, .block = Block::parallel,
                .biases = {.mlp = true, .norms = true, .head = true}}},
      {"granite"},
      {"granitemoe"},
      {"granitemoehybrid"},
      {"granitemoeshared"},
      {"hy_v3", {.qk_norm = QkNorm::shared_by_heads}},
      {"jamba", {.rotary = false}},
      {"kimi_k2"},
      {"kimi_linear", {.rotary = false}},
      {.type = "laguna", .defaults = {.head_dim = 128, .qk_norm = QkNorm::shared_by_heads},
       .read_own_keys = read_laguna},
      {.type = "lfm2", .defaults = {.tied_embeddings = true, .qk_norm = QkNorm::shared_by_heads},
       .read_own_keys = read_lfm2},
      {"lfm2_moe", {.tied_embeddings = true, .qk_norm = QkNorm::shared_by_heads}},
      {"llama"},
      {.type = "llama4_text", .defaults = {.head_dim = 128, .qk_norm = QkNorm::unweighted},
       .window = 8192, .full_attention_period = 4, .read_own_keys = read_llama4},
      {.type = "mamba", .defaults = {.rotary = false, .tied_embeddings = true},
       .every_mixer = Mixer::recurrent},
      {.type = "mamba2", .defaults = {.rotary = false}, .every_mixer = Mixer::recurrent},
      {.type = "mimo", .defaults = {.biases = {.qkv = true}}, .read_own_keys = read_glm},
      {.type = "mimo_v2_flash", .defaults = {.head_dim = 192, .sinks = Sinks::windowed_layers},
       .window = 128, .read_own_keys = read_mimo},
      {"minicpm5_moe", {.output_gate = OutputGate::every_value}},
      {"minimax"},
      {.type = "minimax_m2", .defaults = {.qk_norm = QkNorm::every_value},
       .read_own_keys = read_qk_norm_flag},
      {"minimax_m3", {.head_dim = 128, .qk_norm = QkNorm::shared_by_heads}},
      {"mistral"},
      {"mixtral"},
      {.type = "mllama_text_model", .defaults = {.extra_embeddings = 8}, .read_own_keys = read_mllama},
      {.type = "mpt",
       .defaults = {.max_context = 2048, .gated_mlp = false, .tied_embeddings = true,
                    .norm = NormKind::layer},
       .read_own_keys = read_mpt},
      {"nemotron", {.gated_mlp = false, .norm = NormKind::layer, .biases = {.norms = true}}},
      {"nemotron-nas"},
      {"nemotron_h", {.rotary = false, .gated_mlp = false}},
      {"olmo", {.norm = NormKind::unweighted}},
      {"olmo2", {.qk_norm = QkNorm::every_value}},
      {.type = "olmo3", .defaults = {.qk_norm = QkNorm::every_value},
       .window = 4096, .full_attention_period = 4},
      {"olmoe", {.qk_norm = QkNorm::every_value}},
      {.type = "opt",
       .defaults = {.max_context = 2048, .rotary = false, .gated_mlp = false,
                    .tied_embeddings = true, .norm = NormKind::layer, .biases = all_biases},
       .read_own_keys = read_opt},
      {.type = "phi",
       .defaults = {.gated_mlp = false, .norm = NormKind::layer, .block = Block::parallel,
                    .biases = {.qkv = true, .attention_output = true, .mlp = true, .norms = true,
                               .head = true}},
       .read_own_keys = read_phi},
      {"phi3"},
      {.type = "phimoe", .defaults = {.norm = NormKind::layer, .biases = {.norms = true}},
       .read_own_keys = read_phimoe},
      {.type = "qwen2_moe", .read_own_keys = read_qwen2_moe},
      {.type = "qwen2", .defaults = {.biases = {.qkv = true}}, .read_own_keys = read_qwen},
      {.type = "qwen3", .defaults = {.head_dim = 128, .qk_norm = QkNorm::shared_by_heads},
       .read_own_keys = read_qwen},
      {.type = "qwen3_moe", .defaults = {.qk_norm = QkNorm::shared_by_heads},
       .read_own_keys = read_qwen},
      {"qwen3_next", {.head_dim = 256, .qk_norm = QkNorm::shared_by_heads, 
                      .output_gate = OutputGate::every_value}},
      {"seed_oss", {.biases = {.qkv = true}}},
      {"smollm3", {.tied_embeddings = true}},
      {"solar_open"},
      {.type = "stablelm", .defaults = {.norm = NormKind::layer, .biases = {.norms = true}},
       .read_own_keys = read_stablelm},
      {.type = "starcoder2",
       .defaults = {.gated_mlp = false, .tied_embeddings = true, .norm = NormKind::layer,
                    .biases = all_biases},
       .read_own_keys = read_starcoder},
      {"step3p5", {.head_dim = 128, .qk_norm = QkNorm::shared_by_heads}},
  };
  // clang-format on
  return table;
}

}  // namespace

const Family* find_family(std::string_view type) {
  static const std::map<std::string_view, std::string_view> relatives = {
      {"deci", "nemotron-nas"},
      {"deepseek_ref", "deepseek_v4"},
      {"gemma4", "gemma4_text"},
      {"gemma4_unified_text", "gemma4_text"},
      {"glm4_moe_lite", "deepseek_v3"},
      {"glm4v_moe_text", "glm4_moe"},
      {"glm4v_text", "glm4"},
      {"mimo_v2", "mimo_v2_flash"},
      {"minimax_m1", "minimax"},
      {"minimax_m3_vl", "minimax_m3"},
      {"minimax_m3_vl_text", "minimax_m3"},
      {"minimax_text_01", "minimax"},
      {"mistral4", "deepseek_v3"},
      {"ministral", "mistral"},
      {"ministral3", "mistral"},
      {"qwen2_5_vl", "qwen2"},
      {"qwen2_5_vl_text", "qwen2"},
      {"qwen2_vl", "qwen2"},
      {"qwen2_vl_text", "qwen2"},
      {"qwen3_5_moe_text", "qwen3_next"},
      {"qwen3_5_text", "qwen3_next"},
      {"qwen3_vl_moe_text", "qwen3_moe"},
      {"qwen3_vl_text", "qwen3"},
      {"step3p7", "step3p5"}};
  if (const auto relative = relatives.find(type); relative != relatives.end())
    type = relative->second;
  const auto found = std::ranges::find(families(), type, &Family::type);
  return found != families().end() ? &*found : nullptr;
}

std::vector<std::string> family_names() {
  std::vector<std::string> names;
  for (const Family& family : families()) names.emplace_back(family.type);
  return names;
}

}  // namespace rooftile
