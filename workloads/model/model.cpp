#include "workloads/model/model.h"

#include <algorithm>

#include "base/schema/result.pb.h"
#include "workloads/model/shard.h"

namespace rooftile {
namespace {

void summarize_layers(const Model& model, schema::ModelSummary& summary) {
  for (const auto& [layer, count] : layer_kinds(model)) {
    if (layer.window > 0) {
      summary.set_window(layer.window);
      summary.set_windowed_layers(summary.windowed_layers() + count);
    }
    if (layer.mixer == Mixer::recurrent || layer.mixer == Mixer::attention_and_recurrent)
      summary.set_recurrent_layers(summary.recurrent_layers() + count);
    if (layer.indexer) summary.set_indexer_layers(summary.indexer_layers() + count);
    if (layer.compression > 0) summary.set_compressed_layers(summary.compressed_layers() + count);
    if (layer.keys == KeySource::earlier_layer)
      summary.set_cache_sharing_layers(summary.cache_sharing_layers() + count);
    if (layer.keys == KeySource::images)
      summary.set_cross_attention_layers(summary.cross_attention_layers() + count);
    if (layer.heads + layer.kv_heads + layer.head_dim + layer.mlp > 0)
      summary.set_layers_of_other_shapes(summary.layers_of_other_shapes() + count);
    if (layer.feed_forward != FeedForward::experts) continue;
    summary.set_experts(model.experts.count);
    summary.set_experts_per_token(model.experts.top_k);
    summary.set_expert_size(model.experts.width);
    summary.set_shared_expert_size(model.experts.shared_width);
    summary.set_expert_layers(summary.expert_layers() + count);
  }
}

void summarize_parts(const Model& model, schema::ModelSummary& summary) {
  if (model.latent.row() > 0) summary.set_latent_size(model.latent.row());
  if (const Bytes state = kv_bytes(model, 1, 0, DType::bf16); state > Bytes(0))
    summary.set_state_bytes_per_request(state.value());
  if (summary.has_indexer_layers())
    summary.set_selected_keys(model.indexer.top_k * model.indexer.block);
  if (model.experts.latent > 0) summary.set_expert_latent_size(model.experts.latent);
  if (model.streams > 1) summary.set_residual_streams(model.streams);
  if (model.vision_parameters > 0) summary.set_vision_parameters(model.vision_parameters);
  if (model.predictors.count == 0) return;
  summary.set_prediction_modules(model.predictors.count);
  summary.set_prediction_parameters(predictor_parameters(model));
}

}  // namespace

std::vector<LayerKind> layer_kinds(const Model& model) {
  std::vector<LayerKind> kinds;
  for (const Layer& layer : model.layers) {
    auto kind = std::ranges::find(kinds, layer, &LayerKind::layer);
    if (kind == kinds.end()) kind = kinds.insert(kind, {layer});
    ++kind->count;
  }
  return kinds;
}

Count total_parameters(const Model& model) {
  const Ends ends = ends_of(model, 1);
  Count total = ends.embedding_parameters + ends.head_parameters;
  for (const auto& [layer, count] : layer_kinds(model))
    total += count * shard_of(model, layer, {}).parameters();
  return total;
}

Count active_parameters(const Model& model) {
  Count idle = 0;
  for (const auto& [layer, count] : layer_kinds(model)) {
    if (layer.feed_forward != FeedForward::experts) continue;
    const Count each = shard_of(model, layer, {}).expert_parameters() / model.experts.count;
    idle += count * each * (model.experts.count - model.experts.top_k);
  }
  return total_parameters(model) - idle;
}

Count predictor_parameters(const Model& model) {
  Count each = 0;
  for (const Layer& layer : model.predictors.layers)
    each += shard_of(model, layer, {}).parameters();
  return model.predictors.count * each;
}

schema::ModelSummary summarize(const Model& model) {
  schema::ModelSummary summary;
  summary.set_name(model.name);
  summary.set_model_type(model.type);
  summary.set_total_parameters(total_parameters(model));
  summary.set_active_parameters(active_parameters(model));
  summary.set_layers(model.depth());
  summary.set_hidden_size(model.hidden);
  summary.set_heads(model.heads);
  summary.set_kv_heads(model.kv_heads);
  summary.set_head_dim(model.head_dim);
  summary.set_mlp_size(model.mlp);
  summary.set_gated_mlp(model.gated_mlp);
  summary.set_vocab_size(model.vocab);
  summary.set_tied_embeddings(model.tied_embeddings);
  if (model.max_context > 0) summary.set_max_context(model.max_context);
  summarize_layers(model, summary);
  summarize_parts(model, summary);
  const Quantization& stored = model.quantization;
  if (stored.unknown_weights.empty()) {
    summary.set_dtype(model.dtype);
    summary.set_weights_gib(weight_bytes(model, {}, formats_of(model, stored_precision(model))) /
                            gibibyte);
  } else {
    summary.add_warnings(stored.unknown_weights + "; infer and serve need --dtype");
  }
  if (!stored.unknown_cache.empty())
    summary.add_warnings(stored.unknown_cache + "; infer and serve need --kv-dtype");
  summary.set_kv_bytes_per_token(
      (kv_bytes(model, 1, 1, DType::bf16) - kv_bytes(model, 1, 0, DType::bf16)).value());
  summary.mutable_warnings()->Add(model.warnings.begin(), model.warnings.end());
  return summary;
}

}  // namespace rooftile
