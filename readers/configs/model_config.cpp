#include "readers/configs/model_config.h"

#include <fmt/format.h>

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text/text.h"
#include "readers/configs/class_defaults.h"
#include "readers/configs/layer_config.h"
#include "readers/configs/quantization.h"
#include "readers/configs/unknown_structures.h"
#include "readers/configs/vision_tower.h"

namespace rooftile {
namespace {

// With the other limits on sizes, this keeps a parameter count within 63 bits.
constexpr Count widest_model = Count{1} << 20;

// An unknown model_type is read as Llama only if it has intermediate_size and a SiLU activation.
const Family& family_of(const Config& config, const std::string& type) {
  if (const Family* family = find_family(type)) return *family;
  const std::string activation = config.word({"hidden_act"});
  if (config.find({"intermediate_size"}) != nullptr &&
      (activation == "silu" || (type.empty() && activation.empty()))) {
    return *find_family("llama");
  }
  throw config.error(
      {"model_type"},
      type.empty() ? fmt::format("is missing; add one of: {}", fmt::join(family_names(), ", "))
                   : unknown_choice("model type", type, family_names()));
}

void read_widths(const Config& config, Model& model) {
  const Config::Keys heads = {"num_attention_heads", "n_head", "n_heads"};
  model.heads = config.required(heads, most_heads, model.heads);
  model.kv_heads = config.required({"num_key_value_heads", "num_attention_groups"}, most_heads,
                                   model.kv_heads > 0 ? model.kv_heads : model.heads);
  model.head_dim = config.count({"head_dim", "kv_channels", "attention_head_dim"}, widest_head)
                       .value_or(model.head_dim);
  if (model.head_dim == 0 && !has_latent_attention(config)) {
    model.head_dim = model.hidden / model.heads;
    if (model.hidden % model.heads != 0 || model.head_dim > widest_head) {
      throw config.error(heads, fmt::format("{} heads do not divide the width of {} into heads of "
                                            "up to {} values; change one, or add head_dim",
                                            model.heads, model.hidden, widest_head));
    }
  }
  // A gated MLP has no customary width.
  const double expansion = config.number({"expansion_ratio"}, 16, model.gated_mlp ? 0 : 4);
  const Count usual = config.count({"moe_intermediate_size", "block_ff_dim"}, largest_extent, 0)
                          .value_or(std::llround(expansion * model.hidden));
  // Where each layer has its own MLP, the model's width follows from theirs.
  if (config.find({"block_configs"}) != nullptr) return;
  model.mlp = config.required({"intermediate_size", "ffn_dim", "ffn_hidden_size", "n_inner"},
                              largest_extent, usual);
  model.mlp = config.required({"block_ff_dim"}, largest_extent, model.mlp);
}

void read_shape(const Config& config, const Family& family, Model& model) {
  model.hidden = config.required({"hidden_size", "n_embd", "n_embed", "d_model"}, widest_model);
  const Node* listed = config.find({"layers_block_type"});
  model.layers.resize(
      config.required({"num_hidden_layers", "n_layer", "n_layers", "num_layers"}, most_layers,
                      listed != nullptr ? std::min(std::ssize(listed->children), most_layers) : 0));
  if (family.every_mixer != Mixer::recurrent) read_widths(config, model);
  model.vocab = config.required({"vocab_size", "padded_vocab_size"}, largest_extent, model.vocab);
  const Config::Keys context = {"max_position_embeddings", "n_positions", "max_seq_len",
                                "seq_length"};
  model.max_context = config.count(context, longest_context).value_or(model.max_context);
  model.max_context =
      config.count({"model_max_length"}, longest_context).value_or(model.max_context);
  double stretch = 1;
  for (const std::string_view key : {"rope_scaling", "rope_parameters"}) {
    const std::optional<Config> rope = config.section(key);
    const std::string kind = rope ? rope->word({"rope_type", "type"}) : "";
    if (kind == "linear") stretch = rope->number({"factor"}, 1e4, 1);
    if (kind != "yarn") continue;
    const Count trained =
        rope->count({"original_max_position_embeddings"}, longest_context).value_or(0);
    model.max_context =
        std::clamp<Count>(std::llround(rope->number({"factor"}, 1e4, 1) * as_double(trained)),
                          model.max_context, longest_context);
  }
  model.rotary_positions = std::llround(stretch * as_double(model.max_context));
  model.biases.qkv = config.flag({"attention_bias"}, model.biases.qkv);
  model.biases.attention_output =
      config.flag({"attention_out_bias", "attention_bias"}, model.biases.attention_output);
  model.biases.mlp = config.flag({"mlp_bias"}, model.biases.mlp);
}

// Keys that change no size and no operator: names, tokens, constants, and settings of training and
// of generation. Each is a shell pattern.
bool is_immaterial(const std::string& key) {
  // clang-format off
  static constexpr std::array patterns = {
      "_*", "architectures", "auto_map", "summary", "transformers_version", "tokenizer_class",
      "*_token_id", "*_token_ids", "*_token_index", "*_eps", "*_epsilon", "*dropout*", "*_pdrop",
      "rope_theta", "rope_interleave", "original_max_position_embeddings", "partial_rotary_factor",
      "rotary_pct", "rotary_emb_base", "use_mrope", "logit_scale", "logits_scaling",
      "attention_multiplier", "embedding_multiplier", "residual_multiplier",
      "*_softcapping", "query_pre_attn_scalar", "qk_head_dim", "initializer_*", "init_std",
      "pretraining_tp", "ep_size", "*aux_loss*", "seq_aux", "router_jitter_noise", "norm_topk_prob",
      "routed_scaling_factor", "scoring_func", "topk_method",
      "max_window_layers", "use_cache", "cache_implementation", "attn_implementation",
      "gradient_checkpointing", "output_attentions", "output_hidden_states", "output_scores",
      "output_router_logits", "return_dict*", "torchscript", "use_bfloat16", "tf_legacy_loss",
      "pruned_heads", "chunk_size_feed_forward", "is_decoder", "is_encoder_decoder",
      "add_cross_attention", "tie_encoder_decoder", "finetuning_task", "problem_type", "id2label",
      "label2id", "prefix", "task_specific_params", "max_length", "min_length", "do_sample",
      "early_stopping", "num_beams", "num_beam_groups", "num_return_sequences", "temperature",
      "top_k", "top_p", "typical_p", "*_penalty", "*no_repeat_ngram_size", "bad_words_ids",
      "*suppress_tokens", "remove_invalid_values", "num_logits_to_keep", "unsloth_*"};
  // clang-format on
  return std::ranges::any_of(
      patterns, [&](const char* pattern) { return fnmatch(pattern, key.c_str(), 0) == 0; });
}

// A key that nothing has read may describe a structure that Llama does not have.
void refuse_unread_keys(const Config& config, const std::set<std::string>& asked,
                        const std::string& type) {
  constexpr std::size_t most_named = 12;
  std::vector<std::string> unread;
  for (const Node& child : config.node().children) {
    if (child.kind != Node::Kind::null && !asked.contains(child.key) && !is_immaterial(child.key))
      unread.push_back(in_quotes(child.key));
  }
  if (unread.empty()) return;
  if (unread.size() > most_named) {
    unread[most_named] = fmt::format("and {} more", unread.size() - most_named);
    unread.resize(most_named + 1);
  }
  throw config.error(
      {"model_type"},
      fmt::format("{}, and the model cannot be read as llama, for these keys are not understood: "
                  "{}. Remove them if they change no size, or set model_type to the nearest of: {}",
                  type.empty() ? "is missing" : in_quotes(type) + " is not known",
                  fmt::join(unread, ", "), fmt::join(family_names(), ", ")));
}

}  // namespace

Model read_model_config(const Node& root) {
  const Config outer(root);
  const Node* nested = outer.find({"text_config", "llm_config"});
  const Node& own = nested != nullptr ? *nested : root;
  std::string type = Config(own).word({"model_type"});
  if (const std::string whole = outer.word({"model_type"});
      type.empty() && find_family(whole) != nullptr)
    type = whole;
  const Family* named = find_family(type);
  const Node defaults =
      class_defaults(type, nested != nullptr, named != nullptr ? named->type : "");
  refuse_unknown_structures(Config(own, nullptr, &defaults));
  std::set<std::string> asked = {"model_type"};
  const Config config(own, &asked, &defaults);
  const Family& family = family_of(config, type);
  Model model = family.defaults;
  model.type = family.type;
  model.multimodal = nested != nullptr;
  const bool known = named != nullptr;
  if (!known) {
    model.type = type;
    model.biases.attention_output = model.biases.mlp = config.flag({"use_bias"}, false);
    model.biases.qkv = config.flag({"qkv_bias", "bias", "use_bias"}, false);
    if (config.flag({"use_qk_norm"}, false)) model.qk_norm = QkNorm::shared_by_heads;
    model.warnings.push_back(fmt::format(
        "model_type {} is not known, and is read as llama: RMSNorm, rotary positions, a gated MLP",
        in_quotes(type)));
  }
  read_shape(config, family, model);
  model.tied_embeddings = config.flag({"tie_embedding", "tie_word_embeddings"},
                                      outer.flag({"tie_word_embeddings"}, model.tied_embeddings));
  read_layers(config, family, model);
  if (family.read_own_keys != nullptr) family.read_own_keys(config, model);
  read_predictors(config, model);
  if (model.heads % model.kv_heads != 0) {
    throw config.error({"num_key_value_heads", "num_kv_heads", "multi_query_group_num"},
                       fmt::format("{} does not divide the {} query heads; use a number that does",
                                   model.kv_heads, model.heads));
  }
  const Count layers = model.depth() + model.predictors.count * std::ssize(model.predictors.layers);
  if (product(layers, model.experts.count, model.experts.width, model.hidden) > 1e17) {
    throw config.error({"hidden_size"},
                       "gives the experts over 10^17 parameters; use a smaller model");
  }
  read_vision_tower(nested != nullptr ? outer : config, model);
  read_formats(config, outer, model);
  if (!known) refuse_unread_keys(config, asked, type);
  return model;
}

}  // namespace rooftile
