// Multi-head, grouped-query and multi-query attention.
#include "workloads/layers/attention.h"

#include "workloads/layers/attention_core.h"
#include "workloads/layers/linear.h"
#include "workloads/layers/small_kernels.h"

namespace rooftile {
namespace {

// The KV heads that the layer projects itself.
Count own_kv_heads(const Layer& layer, const LayerShard& shard) {
  return layer.keys == KeySource::earlier_layer ? 0 : shard.kv_heads;
}

Count qk_norm_parameters(const Model& model, const Layer& layer, const LayerShard& shard) {
  const Count kv_heads = own_kv_heads(layer, shard);
  if (model.qk_norm == QkNorm::shared_by_heads)
    return (kv_heads > 0 ? 2 : 1) * shard.head_dim * (model.biases.norms ? 2 : 1);
  return model.qk_norm == QkNorm::every_value ? shard.head_dim * (shard.heads + kv_heads) : 0;
}

// The Attention operator takes values of another width than the keys for latent attention. Heads of
// the mean width have the same FLOP and bytes.
Attention served_shape(const LayerPass& pass, const Deployment& deployment, AttentionPass phase) {
  Attention shape = cached_shape(pass, deployment, phase);
  shape.head_dim = (shape.head_dim + shape.value_width()) / 2;
  shape.value_dim = 0;
  return shape;
}

class PlainAttention final : public AttentionKind {
 public:
  // The projection of an output gate is fused with that of the queries.
  void add_weights(const Model& model, const Layer& layer, const Sharding& /*sharding*/,
                   LayerShard& shard) const override {
    const Count results = shard.heads * shard.value_dim;
    Count outputs = (shard.heads + own_kv_heads(layer, shard)) * shard.head_dim;
    if (layer.keys != KeySource::one_projection)
      outputs += own_kv_heads(layer, shard) * shard.value_dim;
    if (model.output_gate != OutputGate::none)
      outputs += model.output_gate == OutputGate::every_head ? shard.heads : results;
    shard.matrices = {
        {"qkv", Role::attention, model.hidden, outputs, model.biases.qkv},
        {"attention_out", Role::attention, results, model.hidden, model.biases.attention_output}};
    shard.vectors += qk_norm_parameters(model, layer, shard);
    if (model.sinks == Sinks::all_layers || (model.sinks != Sinks::none && layer.window > 0))
      shard.vectors += shard.heads;
    // Cross-attention norms its queries and keys, and has a scalar gate on each sublayer.
    if (layer.keys == KeySource::images) shard.vectors += 2 * shard.head_dim + 2;
  }

  [[nodiscard]] LayerCache cache(const Model& model, const Layer& layer, Count tp,
                                 DType dtype) const override {
    if (layer.keys == KeySource::images) return {};
    const LayerShard shard = shard_of(model, layer, {tp});
    const Bytes token =
        size_of(dtype) * product(own_kv_heads(layer, shard), shard.head_dim + shard.value_dim);
    return layer.window > 0 ? LayerCache{.per_windowed_token = token} : LayerCache{token};
  }

  // Sequences have no images here, so cross-attention has its projections but no scores.
  [[nodiscard]] Value train(const LayerPass& pass, const Value& input) const override {
    if (pass.layer.keys == KeySource::images) return serve_tokens(pass, input);
    const bool again = pass.recomputes(Selective::attention) || pass.recomputes(Selective::latent);
    return mix_heads(pass, attend(pass, project_heads(pass, input), again));
  }

  [[nodiscard]] Value serve_tokens(const LayerPass& pass, const Value& input) const override {
    return mix_heads(pass, project_heads(pass, input).columns(pass.shard["attention_out"].inputs));
  }

  void prefill(const LayerPass& pass, const Deployment& deployment) const override {
    if (pass.layer.keys == KeySource::images) return;
    pass.tape.add_alone("prefill attention",
                        served_shape(pass, deployment, AttentionPass::prefill));
  }

  // The decode kernels convert an 8-bit KV cache to the activations' dtype before they multiply.
  void decode(const LayerPass& pass, const Deployment& deployment) const override {
    if (pass.layer.keys == KeySource::images) return;
    Attention shape = served_shape(pass, deployment, AttentionPass::decode);
    shape.dtype = pass.tape.dtype();
    pass.tape.add_alone("decode attention", shape);
  }
};

}  // namespace

const MixerKind& plain_attention() {
  static const PlainAttention kind;
  return kind;
}

Value project_heads(const LayerPass& pass, const Value& input) {
  const Model& model = pass.model;
  const LayerShard& shard = pass.shard;
  const Value qkv = by_columns(pass, shard["qkv"], input);
  const Count kv_heads = own_kv_heads(pass.layer, shard);
  const Count width = (shard.heads + kv_heads) * shard.head_dim;
  if (model.output_gate == OutputGate::every_value)
    add_unfused(pass, Fusion::qk_norm_rope, {"split gate", "split gate"},
                qkv.columns(shard.heads * shard.head_dim));
  if (model.qk_norm != QkNorm::none) {
    pass.tape.in_place("qk_norm", RowwiseKind::rmsnorm, RowwiseKind::norm_backward,
                       qkv.columns(width));
    // The keys' norm is a kernel of its own.
    if (kv_heads > 0)
      add_unfused(pass, Fusion::qk_norm_rope, {"qk_norm"}, qkv.columns(kv_heads * shard.head_dim));
  }
  if (model.value_norm && kv_heads > 0)
    pass.tape.in_place("value norm", RowwiseKind::rmsnorm, RowwiseKind::norm_backward,
                       qkv.columns(kv_heads * shard.value_dim));
  const bool is_fused = pass.fuses(Fusion::rope_cache) ||
                        (pass.fuses(Fusion::qk_norm_rope) && model.qk_norm != QkNorm::none);
  if (model.rotary && !is_fused)
    pass.tape.in_place("rope", RowwiseKind::rope, RowwiseKind::rope, qkv.columns(width));
  return qkv;
}

Value mix_heads(const LayerPass& pass, const Value& heads) {
  if (pass.model.output_gate != OutputGate::none)
    pass.tape.in_place("output gate", RowwiseKind::silu_mul, RowwiseKind::silu_mul_backward, heads);
  return multiply(pass, pass.shard["attention_out"], heads);
}

}  // namespace rooftile
