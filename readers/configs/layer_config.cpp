#include "readers/configs/layer_config.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "readers/configs/expert_config.h"
#include "readers/configs/layer_shapes.h"
#include "readers/configs/recurrent_config.h"
#include "readers/configs/sparse_config.h"

namespace rooftile {
namespace {

void read_latent(const Config& config, Model& model) {
  if (!has_latent_attention(config)) {
    // Where latent attention is only switched off, v_head_dim is one of its keys.
    if (config.find({"kv_lora_rank"}) == nullptr)
      model.value_dim = config.count({"v_head_dim"}, widest_head).value_or(0);
    return;
  }
  if (config.flag({"mla_use_output_gate"}, false)) model.output_gate = OutputGate::every_value;
  if (config.flag({"mla_use_nope"}, false)) model.rotary = false;
  model.latent = {config.count({"q_lora_rank"}, widest_part, 0).value_or(0),
                  config.required({"kv_lora_rank"}, widest_head),
                  config.required({"qk_rope_head_dim"}, widest_head),
                  config.required({"v_head_dim"}, widest_head)};
  model.head_dim = config.required({"qk_nope_head_dim"}, widest_head) + model.latent.rotary;
  model.kv_heads = model.heads;
  for (Layer& layer : model.layers) layer.mixer = Mixer::latent;
}

// Reads `count` layers of a Nemotron-H pattern, a string or a list, in which each layer is only a
// mixer or only a feed-forward part.
std::vector<Layer> single_parts(const Config& config, const Node& key, Count count, Model& model) {
  const bool listed = key.kind == Node::Kind::list;
  if ((listed ? std::ssize(key.children) : std::ssize(key.text)) < count) {
    throw config.error({key.key}, fmt::format("needs {} for each of the {} layers",
                                              listed ? "an entry" : "a character", count));
  }
  std::vector<Layer> layers(count, {0, Mixer::none, FeedForward::none});
  for (Count index = 0; index < count; ++index) {
    const std::string part = listed ? key.children[index].text : key.text.substr(index, 1);
    Layer& layer = layers[index];
    if (part == "M" || part == "mamba" || part == "linear_attention") {
      layer.mixer = Mixer::recurrent;
      model.recurrent = read_recurrent(config, model, key);
    } else if (part == "*" || part == "attention" || part == "full_attention") {
      layer.mixer = Mixer::attention;
    } else if (part == "-" || part == "mlp") {
      layer.feed_forward = FeedForward::dense;
    } else if ((part == "E" || part == "moe") && model.experts.count > 0) {
      layer.feed_forward = FeedForward::experts;
    } else {
      throw InputError(key.place,
                       fmt::format("{}: {} is not understood; use M, *, - or, with experts, E",
                                   key.key, in_quotes(part)));
    }
  }
  return layers;
}

// The key that places a hybrid's attention layers among its recurrent ones by a rule, if any.
const Node* hybrid_rule(const Config& config) {
  return config.find({"full_attention_interval", "attn_layer_indices", "full_attn_idxs",
                      "attn_layer_period", "linear_attn_config"});
}

bool attends_by(const Config& config, const Node& rule, Count index) {
  if (rule.key == "full_attention_interval")
    return (index + 1) % config.required({rule.key}, most_layers) == 0;
  if (rule.key == "attn_layer_period") {
    const Count period = config.required({rule.key}, most_layers);
    return index % period == config.count({"attn_layer_offset"}, period - 1, 0).value_or(0);
  }
  if (rule.key != "linear_attn_config") return LayerNumbers(config, {rule.key}).contains(index);
  const Config section(rule);
  if (section.find({"full_attn_layers"}) == nullptr)
    throw section.error({"full_attn_layers"},
                        "is missing; list the attention layers, counting from 1");
  return LayerNumbers(section, {"full_attn_layers"}).contains(index + 1);
}

// The type of each layer, in the words of layer_types, and the key that gave them.
std::pair<std::vector<std::string>, const Node*> mixer_types(const Config& config,
                                                             const Family& family,
                                                             const Model& model, Count window) {
  const Node* list = list_of_layers(
      config, {"layer_types", "layers_block_type", "attn_type_list", "hybrid_layer_pattern"},
      model);
  const Node* rule = hybrid_rule(config);
  const Count period = list != nullptr ? 0
                                       : config.count({"sliding_window_pattern"}, most_layers)
                                             .value_or(family.full_attention_period);
  std::vector<std::string> types;
  for (Count index = 0; index < model.depth(); ++index) {
    bool full = window == 0 || (period > 0 && (index + 1) % period == 0);
    if (list != nullptr && list->key != "hybrid_layer_pattern") {
      types.push_back(list->children[index].text);
    } else if (rule != nullptr) {
      types.emplace_back(attends_by(config, *rule, index) ? "full_attention" : "linear_attention");
    } else {
      if (list != nullptr) full = count_at(*list, index, 1, 0) == 0;
      types.emplace_back(full ? "full_attention" : "sliding_attention");
    }
  }
  return {types, list != nullptr ? list : rule};
}

// Whether sliding-window attention is disabled. Configs keep the window's length when a flag turns
// it off, and an explicit null turns off the family's default.
bool is_window_off(const Config& config) {
  const Config::Keys length = {"sliding_window", "attention_chunk_size"};
  const bool unset = config.find(length) == nullptr && config.is_null(length);
  const bool disabled = config.flag({"disable_sliding_window"}, false);
  return !config.flag({"use_sliding_window", "use_swa"}, true) || disabled || unset;
}

// With use_sliding_window, the first max_window_layers layers still have full attention.
void exempt_first_layers(const Config& config, Model& model) {
  if (config.find({"layer_types"}) != nullptr || !config.flag({"use_sliding_window"}, false))
    return;
  const Count full = config.count({"max_window_layers"}, largest_extent, 0).value_or(0);
  for (Count index = 0; index < std::min(full, model.depth()); ++index)
    model.layers[index].window = 0;
}

// Whether a layer attends to its whole context. Whether it does so sparsely is read later.
bool is_global(const Config& config, const std::string& type) {
  if (type == "full_attention" || type == "attention" || type == "1") return true;
  return config.find({"index_n_heads", "sparse_attention_config"}) != nullptr &&
         (type == "indexed_attention" || contains(type, "sparse") || contains(type, "compressed"));
}

void read_mixers(const Config& config, const Family& family, Model& model) {
  const bool off = is_window_off(config);
  const Count window =
      off ? 0
          : config.count({"sliding_window", "attention_chunk_size"}, longest_context, 0)
                .value_or(family.window);
  const auto [types, key] = mixer_types(config, family, model, window);
  for (Count index = 0; index < model.depth(); ++index) {
    const std::string& type = types[index];
    if (type == "sliding_attention" || type == "chunked_attention") {
      if (window == 0 && !off)
        throw config.error({"sliding_window"}, "is needed by layer_types; give it a length");
      model.layers[index].window = window;
    } else if (type == "linear_attention" || type == "mamba" || type == "0" ||
               (type == "conv" && config.find({"conv_L_cache"}) != nullptr)) {
      model.layers[index].mixer = Mixer::recurrent;
      model.recurrent = read_recurrent(config, model, *key);
    } else if (!is_global(config, type)) {
      throw InputError(key->children[index].place,
                       fmt::format("{}: {} layers cannot be modelled; use full_attention, "
                                   "sliding_attention or linear_attention",
                                   key->key, in_quotes(type)));
    }
  }
  exempt_first_layers(config, model);
}

// For the families in which every layer has the same recurrent mixer.
void read_uniform_mixers(const Config& config, Mixer mixer, Model& model) {
  model.recurrent = read_recurrent(config, model, config.node());
  for (Layer& layer : model.layers) layer.mixer = mixer;
  if (mixer != Mixer::recurrent) return;
  for (Layer& layer : model.layers) layer.feed_forward = FeedForward::none;
  model.heads = model.kv_heads = model.recurrent.heads;
  model.head_dim = model.recurrent.head_dim;
}

// The keys of Step and Laguna for a gate on attention's output, and those of Qwen and MiniMax.
void read_output_gate(const Config& config, Model& model) {
  if (model.type == "step3p5" && config.flag({"use_head_wise_attn_gate"}, true))
    model.output_gate = OutputGate::every_head;
  if (model.type == "laguna") {
    const std::string gating = config.word({"gating"});
    const bool by_head = gating.empty() || gating == "true" || gating == "per-head";
    model.output_gate = by_head ? OutputGate::every_head : OutputGate::every_value;
  }
  if (const Config::Keys keys = {"attn_output_gate", "attention_output_gate"};
      config.find(keys) != nullptr)
    model.output_gate = config.flag(keys, false) ? OutputGate::every_value : OutputGate::none;
}

void read_residual_stream(const Config& config, Model& model) {
  model.streams = config.required({"hc_mult"}, 16, 1);
  model.sinkhorn_rounds = config.required({"hc_sinkhorn_iters"}, 100, model.sinkhorn_rounds);
  model.residual_block = config.count({"attn_res_block_size"}, most_layers, 0).value_or(0);
  model.layer_input = config.count({"hidden_size_per_layer_input"}, widest_part, 0).value_or(0);
  if (model.layer_input > 0)
    model.layer_input_vocab = config.required({"vocab_size_per_layer_input"}, largest_extent);
}

// A module is like the model's last attention layer, with an indexer of its own. DeepSeek-V4's has
// only a sliding window, and those of Step and MiMo have that and a dense MLP.
Layer predicting_layer(const Model& model) {
  const bool light = model.type == "step3p5" || model.type == "mimo_v2_flash";
  const auto found =
      std::find_if(model.layers.rbegin(), model.layers.rend(), [&](const Layer& own) {
        return own.mixer != Mixer::recurrent && own.mixer != Mixer::none &&
               (!light || own.window > 0);
      });
  Layer layer = found != model.layers.rend() ? *found : model.layers.back();
  layer.feed_forward = light ? FeedForward::dense : model.layers.back().feed_forward;
  layer.compression = 0;
  layer.indexer = layer.mixer == Mixer::sparse_latent || layer.mixer == Mixer::block_sparse;
  return layer;
}

}  // namespace

bool has_latent_attention(const Config& config) {
  return config.find({"kv_lora_rank"}) != nullptr && config.flag({"use_mla"}, true);
}

void read_layers(const Config& config, const Family& family, Model& model) {
  read_output_gate(config, model);
  read_latent(config, model);
  read_experts(config, model);
  read_residual_stream(config, model);
  if (family.every_mixer) return read_uniform_mixers(config, *family.every_mixer, model);
  if (const Node* pattern = config.find(
          {"hybrid_override_pattern", model.type == "nemotron_h" ? "layers_block_type" : ""})) {
    model.layers = single_parts(config, *pattern, model.depth(), model);
    return;
  }
  read_mixers(config, family, model);
  const Config::Keys recurrent = {"mamba_num_heads", "mamba_n_heads",          "mamba_expand",
                                  "state_size",      "linear_num_value_heads", "linear_num_heads"};
  if (config.find(recurrent) != nullptr && hybrid_rule(config) == nullptr &&
      config.find({"layer_types", "layers_block_type"}) == nullptr) {
    throw config.error(recurrent, "nothing says which layers are recurrent; add layer_types");
  }
  read_sparse_attention(config, model);
  read_layer_shapes(config, model);
}

void read_predictors(const Config& config, Model& model) {
  constexpr Count most_modules = 16;
  Predictors& predictors = model.predictors;
  predictors.count = config
                         .count({"num_mtp_modules", "num_nextn_predict_layers",
                                 "mtp_num_hidden_layers", "num_mtp_layers"},
                                most_modules, 0)
                         .value_or(0);
  if (predictors.count == 0) return;
  const Node* pattern = config.find({"mtp_hybrid_override_pattern", "mtp_layers_block_type"});
  const Count parts =
      pattern == nullptr ? 0 : std::max(std::ssize(pattern->text), std::ssize(pattern->children));
  predictors.layers = parts > 0
                          ? single_parts(config, *pattern, std::min(parts, most_modules), model)
                          : std::vector{predicting_layer(model)};
  predictors.layers.front().joins_embedding = true;
}

}  // namespace rooftile
