#include "readers/configs/layer_shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace rooftile {
namespace {

// Gemma 4's full-attention layers have heads of their own, and its last layers may read the KV
// caches of earlier ones.
void read_gemma_layers(const Config& config, Model& model) {
  const bool one_projection = config.flag({"attention_k_eq_v"}, false);
  const bool listed = config.find({"per_layer_config"}) != nullptr;
  const Count head_dim = config.count({"global_head_dim"}, widest_head).value_or(0);
  const Count kv_heads = config.count({"num_global_key_value_heads"}, most_heads).value_or(0);
  const Count sharing = config.count({"num_kv_shared_layers"}, model.depth() - 1, 0).value_or(0);
  const bool doubles = config.flag({"use_double_wide_mlp"}, false);
  for (Count index = 0; index < model.depth(); ++index) {
    Layer& layer = model.layers[index];
    if (layer.window == 0 && one_projection) layer.keys = KeySource::one_projection;
    if (layer.window == 0 && !listed) {
      layer.head_dim = head_dim;
      layer.kv_heads = one_projection ? kv_heads : 0;
    }
    if (index < model.depth() - sharing) continue;
    layer.keys = KeySource::earlier_layer;
    if (doubles) layer.mlp = 2 * model.mlp;
  }
}

// MiMo and Step give the heads of their sliding-window layers.
void read_windowed_heads(const Config& config, Model& model) {
  const std::optional<Config> other = config.section("attention_other_setting");
  Layer own{
      .heads = config.count({"swa_num_attention_heads", "num_sliding_attention_heads"}, most_heads)
                   .value_or(0),
      .kv_heads = config.count({"swa_num_key_value_heads"}, most_heads)
                      .value_or(model.type == "mimo_v2_flash" ? 2 * model.kv_heads : 0),
      .head_dim = config.count({"swa_head_dim"}, widest_head).value_or(0)};
  if (other) {
    own.heads = other->count({"num_attention_heads"}, most_heads).value_or(0);
    own.kv_heads = other->count({"num_attention_groups"}, most_heads).value_or(0);
    own.head_dim = other->count({"head_dim"}, widest_head).value_or(0);
  }
  if (config.count({"swa_v_head_dim"}, widest_head).value_or(model.value_dim) != model.value_dim)
    throw config.error({"swa_v_head_dim"}, "values that differ from v_head_dim cannot be modelled");
  for (Layer& layer : model.layers) {
    if (layer.window == 0) continue;
    layer.heads = own.heads;
    layer.kv_heads = own.kv_heads;
    layer.head_dim = own.head_dim;
  }
}

void read_listed_heads(const Config& config, Model& model) {
  const Node* heads = list_of_layers(config, {"num_attention_heads_per_layer"}, model);
  const Node* kv_heads = list_of_layers(config, {"num_key_value_heads_per_layer"}, model);
  for (Count index = 0; index < model.depth(); ++index) {
    if (heads != nullptr) model.layers[index].heads = count_at(*heads, index, most_heads);
    if (kv_heads != nullptr) model.layers[index].kv_heads = count_at(*kv_heads, index, most_heads);
  }
}

// Transformers' own form: the keys that differ, under each layer's number.
void read_overrides(const Config& config, Model& model) {
  const std::optional<Config> section = config.section("per_layer_config");
  if (!section) return;
  for (const Node& entry : section->node().children) {
    Count index = -1;
    std::from_chars(entry.key.data(), entry.key.data() + entry.key.size(), index);
    if (index < 0) throw InputError(entry.place, entry.key + ": is not the number of a layer");
    if (index >= model.depth()) continue;
    std::set<std::string> asked;
    const Config own(entry, &asked);
    Layer& layer = model.layers[index];
    layer.heads = own.count({"num_attention_heads"}, most_heads).value_or(layer.heads);
    layer.kv_heads = own.count({"num_key_value_heads"}, most_heads).value_or(layer.kv_heads);
    layer.head_dim = own.count({"head_dim"}, widest_head).value_or(layer.head_dim);
    layer.mlp = own.count({"intermediate_size"}, largest_extent).value_or(layer.mlp);
    for (const Node& key : entry.children) {
      if (!asked.contains(key.key))
        throw InputError(key.place, key.key + ": layers that differ in this cannot be modelled");
    }
  }
}

// One part of a block that a search has chosen, or nothing where the search removed it.
std::optional<Config> searched_part(const Config& block, std::string_view key) {
  const std::optional<Config> part = block.section(key);
  if (!part) throw block.error({key}, "is missing from an entry of block_configs");
  if (part->flag({"replace_with_linear"}, false))
    throw part->error({"replace_with_linear"}, "such layers cannot be modelled");
  return part->flag({"no_op"}, false) ? std::nullopt : part;
}

// Nemotron-NAS and DeciLM. The model's own sizes become the largest of the layers'.
void read_searched_blocks(const Config& config, Model& model) {
  constexpr Count mlp_multiple = 256;
  const Node* blocks = list_of_layers(config, {"block_configs"}, model);
  if (blocks == nullptr) return;
  model.kv_heads = model.mlp = 1;
  for (Count index = 0; index < model.depth(); ++index) {
    const Config block(blocks->children[index]);
    Layer& layer = model.layers[index] = {0, Mixer::none, FeedForward::none};
    if (const std::optional<Config> attention = searched_part(block, "attention")) {
      layer.mixer = Mixer::attention;
      layer.kv_heads = model.heads / attention->required({"n_heads_in_group"}, model.heads);
      layer.window = attention->count({"window_length"}, longest_context).value_or(0);
    }
    if (const std::optional<Config> mlp = searched_part(block, "ffn")) {
      const double width =
          std::floor(2 * mlp->number({"ffn_mult"}, 1024, 0) * as_double(model.hidden) / 3);
      layer.feed_forward = FeedForward::dense;
      layer.mlp = mlp->required({"intermediate_size"}, largest_extent,
                                round_up(std::llround(width), mlp_multiple));
    }
    model.kv_heads = std::max(model.kv_heads, layer.kv_heads);
    model.mlp = std::max(model.mlp, layer.mlp);
  }
}

}  // namespace

void read_layer_shapes(const Config& config, Model& model) {
  read_windowed_heads(config, model);
  read_gemma_layers(config, model);
  read_listed_heads(config, model);
  read_overrides(config, model);
  read_searched_blocks(config, model);
  const LayerNumbers crossing(config, {"cross_attention_layers"});
  for (Count index = 0; index < model.depth(); ++index) {
    Layer& layer = model.layers[index];
    if (crossing.contains(index)) layer.keys = KeySource::images;
    if (layer.heads + layer.kv_heads > 0 && model.heads_in(layer) % model.kv_heads_in(layer) != 0) {
      throw InputError(config.node().place,
                       fmt::format("the {} KV heads of layer {} do not divide its {} query heads; "
                                   "use a number that does",
                                   model.kv_heads_in(layer), index, model.heads_in(layer)));
    }
    // Layers of one shape must compare equal, so that they are timed once.
    if (layer.heads == model.heads) layer.heads = 0;
    if (layer.kv_heads == model.kv_heads) layer.kv_heads = 0;
    if (layer.head_dim == model.head_dim) layer.head_dim = 0;
    if (layer.mlp == model.mlp) layer.mlp = 0;
  }
}

}  // namespace rooftile
