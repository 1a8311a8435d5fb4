#include "readers/configs/sparse_config.h"

#include <fmt/format.h>

#include <algorithm>

namespace rooftile {
namespace {

// DeepSeek-V4's layers that compress lightly have an indexer, and those that compress heavily none.
constexpr Count light_compression = 4;
constexpr Count heavy_compression = 128;

IndexerShape read_indexer(const Config& config) {
  return {config.required({"index_n_heads"}, most_heads),
          config.required({"index_head_dim"}, widest_head),
          config.required({"index_topk"}, largest_extent)};
}

// GLM-5.2 gives the layers with an indexer as a list, as a string of F and S, or by their period.
bool has_own_indexer(const Config& config, const Model& model, Count index) {
  const Config::Keys keys = {"indexer_types", "index_topk_pattern"};
  const Node* pattern = config.find(keys);
  if (pattern == nullptr) {
    const Count offset = config.count({"index_skip_topk_offset"}, most_layers, 0).value_or(2);
    const Count period =
        std::max<Count>(1, config.count({"index_topk_freq"}, most_layers, 0).value_or(1));
    return std::max<Count>(0, index - offset + 1) % period == 0;
  }
  const std::string type =
      pattern->kind == Node::Kind::scalar
          ? pattern->text.substr(std::min<std::size_t>(index, pattern->text.size()), 1)
          : list_of_layers(config, keys, model)->children[index].text;
  if (type == "full" || type == "F") return true;
  if (type == "shared" || type == "S") return false;
  throw config.error(keys, fmt::format("must say full (F) or shared (S) for each of the {} layers",
                                       model.depth()));
}

void read_sparse_latent(const Config& config, Model& model) {
  if (model.latent.query_rank == 0)
    throw config.error({"index_topk"},
                       "this sparse attention needs latent attention with a q_lora_rank");
  model.indexer = read_indexer(config);
  for (Count index = 0; index < model.depth(); ++index) {
    Layer& layer = model.layers[index];
    if (layer.mixer == Mixer::recurrent) continue;
    if (layer.window > 0)
      throw config.error({"sliding_window"}, "cannot be modelled together with index_topk");
    layer.mixer = Mixer::sparse_latent;
    layer.indexer = has_own_indexer(config, model, index);
    if (std::ranges::none_of(model.layers, &Layer::indexer)) {
      throw config.error(
          {"indexer_types", "index_topk_pattern"},
          "the first sparse layer has no earlier indexer to share; make it full (F)");
    }
  }
}

void read_compressed(const Config& config, Model& model) {
  const Count rotary = config.required({"qk_rope_head_dim"}, model.head_dim);
  model.latent = {config.required({"q_lora_rank"}, widest_part), model.head_dim - rotary, rotary,
                  model.head_dim};
  model.grouped_output = {config.required({"o_groups"}, model.heads),
                          config.required({"o_lora_rank"}, widest_part)};
  if (model.heads % model.grouped_output.groups != 0)
    throw config.error({"o_groups"}, fmt::format("must divide the {} heads", model.heads));
  model.kv_heads = 1;
  model.indexer = read_indexer(config);
  const Count window = config.required({"sliding_window"}, longest_context);
  const Node* types = list_of_layers(config, {"layer_types"}, model);
  const Node* ratios = list_of_layers(config, {"compress_ratios"}, model);
  if (types == nullptr && ratios == nullptr)
    throw config.error({"compress_ratios"}, "is missing; list 0, 4 or 128 for each layer");
  const Config rates = config.section("compress_rates").value_or(config);
  const Count light = rates.required({"compressed_sparse_attention", "compress_rate_csa"},
                                     widest_head, light_compression);
  const Count heavy = rates.required({"heavily_compressed_attention", "compress_rate_hca"},
                                     widest_head, heavy_compression);
  for (Count index = 0; index < model.depth(); ++index) {
    Layer& layer = model.layers[index];
    layer.mixer = Mixer::compressed;
    layer.window = window;
    const std::string& type = (types != nullptr ? types : ratios)->children[index].text;
    layer.indexer = type == "compressed_sparse_attention" || type == "4";
    if (layer.indexer) {
      layer.compression = light;
    } else if (type == "heavily_compressed_attention" || type == "128") {
      layer.compression = heavy;
    } else if (type != "sliding_attention" && type != "0") {
      throw config.error(
          {"layer_types", "compress_ratios"},
          fmt::format("layers of '{}' cannot be modelled; those of ratios 0, 4 and 128 can", type));
    }
  }
}

// MiniMax keeps these keys in a section of their own, and transformers at the top level.
void read_block_sparse(const Config& outer, Model& model) {
  const Config config = outer.section("sparse_attention_config").value_or(outer);
  if (!config.flag({"use_sparse_attention"}, true)) return;
  model.indexer = {config.required({"sparse_num_index_heads", "index_n_heads"}, most_heads),
                   config.required({"sparse_index_dim", "index_head_dim"}, widest_head),
                   config.required({"sparse_topk_blocks", "index_topk_blocks"}, widest_part),
                   config.required({"sparse_block_size", "index_block_size"}, widest_head)};
  const Node* types = list_of_layers(config, {"sparse_attention_freq", "layer_types"}, model);
  const Node* valueless = list_of_layers(config, {"sparse_disable_index_value"}, model);
  for (Count index = 0; index < model.depth(); ++index) {
    // Without a list, the first layers have dense attention as they have dense MLPs.
    const bool dense = types == nullptr ? model.layers[index].feed_forward == FeedForward::dense
                                        : types->children[index].text == "0" ||
                                              types->children[index].text == "full_attention";
    if (dense) continue;
    if (valueless != nullptr && valueless->children[index].text == "0")
      throw config.error({"sparse_disable_index_value"},
                         "indexers with values of their own cannot be modelled");
    model.layers[index].mixer = Mixer::block_sparse;
    model.layers[index].indexer = true;
  }
}

}  // namespace

void read_sparse_attention(const Config& config, Model& model) {
  if (model.type == "deepseek_v4") return read_compressed(config, model);
  if (config.find({"sparse_attention_config", "index_topk_blocks"}) != nullptr)
    return read_block_sparse(config, model);
  if (config.count({"index_topk"}, largest_extent, 0).value_or(0) > 0)
    read_sparse_latent(config, model);
}

}  // namespace rooftile
