#include "workloads/model/shard.h"

#include <algorithm>
#include <stdexcept>

#include "workloads/layers/residual.h"

namespace rooftile {
namespace {

Count norm_parameters(const Model& model) {
  if (model.norm == NormKind::unweighted) return 0;
  return model.hidden * (model.biases.norms ? 2 : 1);
}

Count norms_in(const Model& model, const Layer& layer) {
  if (layer.mixer == Mixer::none && layer.feed_forward == FeedForward::none) return 0;
  if (layer.mixer == Mixer::none || layer.feed_forward == FeedForward::none) return 1;
  if (model.block == Block::sandwich) return 4;
  return model.block == Block::parallel ? 1 : 2;
}

}  // namespace

Precision Formats::of(const Matrix& matrix) const {
  if (!replaces || !matrix.stored) {
    if (matrix.role == Role::plain) return plain();
    return matrix.role == Role::attention ? attention : mlp;
  }
  const Precision& stored = matrix.stored->precision;
  if (stored == *replaces) return mlp;
  const auto or_flowing = [&](DType dtype) {
    return size_of(dtype) < Bytes(2) ? dtype : flowing();
  };
  return {or_flowing(stored.weight), or_flowing(stored.activation), flowing()};
}

Bytes Formats::bytes(const Matrix& matrix) const {
  const DType weight = of(matrix).weight;
  const bool as_stored =
      replaces && matrix.stored && size_of(matrix.stored->precision.weight) == size_of(weight);
  return (as_stored ? matrix.stored->size : size_of(weight)) * matrix.values();
}

Precision stored_precision(const Model& model) {
  return model.quantization.usual ? *model.quantization.usual : parse_precision(model.dtype);
}

Formats formats_of(const Model& model, const Precision& precision) {
  const std::optional<Precision>& usual = model.quantization.usual;
  if (usual && usual->weight == precision.weight) return {precision, precision, usual};
  Formats formats{precision, precision};
  const bool is_fp4 = precision.weight == DType::mxfp4 || precision.weight == DType::nvfp4;
  if (is_fp4 && model.experts.count > 0) formats.attention = formats.plain();
  return formats;
}

const Matrix& LayerShard::operator[](std::string_view name) const {
  for (const Matrix& matrix : matrices) {
    if (matrix.name == name) return matrix;
  }
  throw std::logic_error("the layer has no " + std::string(name));
}

Count LayerShard::parameters() const {
  Count total = vectors;
  for (const Matrix& matrix : matrices) total += matrix.parameters();
  return total;
}

Count LayerShard::expert_parameters() const {
  Count total = 0;
  for (const Matrix& matrix : matrices)
    total += matrix.role == Role::expert ? matrix.parameters() : 0;
  return total;
}

Bytes LayerShard::bytes(const Formats& formats) const {
  Bytes total = size_of(formats.flowing()) * parameters();
  for (const Matrix& matrix : matrices)
    total += formats.bytes(matrix) - size_of(formats.flowing()) * matrix.values();
  return total;
}

bool can_shard(const Model& model, Count tp) {
  const auto divides = [&](const Layer& layer) {
    const Count kv_heads = model.kv_heads_in(layer);
    return model.heads_in(layer) % tp == 0 && (kv_heads % tp == 0 || tp % kv_heads == 0);
  };
  return divides({}) && std::ranges::all_of(model.layers, divides) &&
         model.recurrent.heads % tp == 0;
}

LayerShard shard_of(const Model& model, const Layer& layer, const Sharding& sharding) {
  const Count tp = sharding.tp;
  const Count head_dim = layer.head_dim > 0 ? layer.head_dim : model.head_dim;
  const Count value_dim = std::max(model.latent.value, model.value_dim);
  LayerShard shard{.heads = model.heads_in(layer) / tp,
                   .kv_heads = ceil_div(model.kv_heads_in(layer), tp),
                   .head_dim = head_dim,
                   .value_dim = value_dim > 0 ? value_dim : head_dim,
                   .vectors = norms_in(model, layer) * norm_parameters(model)};
  if (const Sublayer* kind = kind_of(layer.mixer)) kind->add_weights(model, layer, sharding, shard);
  if (const Sublayer* kind = kind_of(layer.feed_forward))
    kind->add_weights(model, layer, sharding, shard);
  add_residual_weights(model, layer, sharding, shard);
  if (!model.quantization.usual) return shard;
  const auto& stored = model.quantization.layers[layer.formats];
  for (Matrix& matrix : shard.matrices) {
    if (const auto found = stored.find(matrix.name); found != stored.end())
      matrix.stored = found->second;
  }
  return shard;
}

Ends ends_of(const Model& model, Count tp) {
  const Matrix head{
      "lm_head",         Role::plain, model.hidden,           ceil_div(model.vocab, tp),
      model.biases.head, 1,           model.quantization.head};
  const Count norm = norm_parameters(model);
  const Count rows = model.learned_positions + model.extra_embeddings;
  return {
      head,
      head.values() + rows * model.hidden + (model.embedding_norm ? norm : 0) + model.layer_input,
      norm + final_mixing_parameters(model) + head.parameters() -
          (model.tied_embeddings ? head.values() : 0)};
}

Bytes vision_bytes(const Model& model, Count tp, const Formats& formats) {
  return size_of(formats.flowing()) * ceil_div(model.vision_parameters, tp);
}

Bytes head_bytes(const Ends& ends, const Formats& formats) {
  return size_of(formats.flowing()) * (ends.head_parameters - ends.head.values()) +
         formats.bytes(ends.head);
}

Bytes weight_bytes(const Model& model, const Sharding& sharding, const Formats& formats) {
  const Ends ends = ends_of(model, sharding.tp);
  Bytes total = size_of(formats.flowing()) * ends.embedding_parameters + head_bytes(ends, formats) +
                vision_bytes(model, sharding.tp, formats);
  for (const auto& [layer, count] : layer_kinds(model))
    total += shard_of(model, layer, sharding).bytes(formats) * count;
  return total;
}

LayerCache cache_of(const Model& model, const Layer& layer, Count tp, DType dtype) {
  const MixerKind* kind = kind_of(layer.mixer);
  return kind != nullptr ? kind->cache(model, layer, tp, dtype) : LayerCache();
}

Bytes kv_bytes(const Model& model, Count tp, Count tokens, DType dtype) {
  Bytes total;
  for (const Layer& layer : model.layers) {
    const LayerCache cache = cache_of(model, layer, tp, dtype);
    total += cache.recurrent_state + cache.compressor_state + cache.per_token * tokens +
             cache.per_windowed_token * std::min(layer.window, tokens);
  }
  return total;
}

}  // namespace rooftile
