// DeepSeek's multi-head latent attention, which expands all heads' keys and values from one row.
#include "workloads/layers/latent_attention.h"

#include "workloads/layers/attention_core.h"
#include "workloads/layers/linear.h"
#include "workloads/layers/small_kernels.h"

namespace rooftile {
namespace {

// From the latent rows to each head's query, key and value, in one tensor.
Value expand(const LayerPass& pass, const Value& input, const Value& low) {
  Tape& tape = pass.tape;
  const Model& model = pass.model;
  const Value queries = latent_queries(pass, input, low);
  const Value keys = by_columns(pass, pass.shard["kv_up"], low.columns(model.latent.kv_rank));
  const Value packed = tape.rowwise(
      "permute", RowwiseKind::copy, {queries.id, keys.id},
      tape.value(keys.rows, pass.shard.heads * (2 * model.head_dim + model.latent.value)));
  tape.on_backward([&tape, queries, keys, packed] {
    for (const Value& part : {queries, keys}) {
      tape.add_gradient(part, tape.rowwise("permute", RowwiseKind::copy, {tape.gradient(packed).id},
                                           tape.value_like(part)));
    }
  });
  return packed;
}

class LatentAttention final : public AttentionKind {
 public:
  // Every rank holds the whole of the projection down to the latent rows.
  void add_weights(const Model& model, const Layer& /*layer*/, const Sharding& /*sharding*/,
                   LayerShard& shard) const override {
    const LatentShape& latent = model.latent;
    shard.matrices = {
        {"latent_down", Role::attention, model.hidden, latent.query_rank + latent.row(),
         model.biases.qkv},
        {"query_up", Role::attention, latent.query_rank > 0 ? latent.query_rank : model.hidden,
         shard.heads * model.head_dim},
        {"kv_up", Role::attention, latent.kv_rank,
         shard.heads * (model.head_dim - latent.rotary + latent.value)},
        {"attention_out", Role::attention, shard.heads * latent.value, model.hidden,
         model.biases.attention_output}};
    if (model.output_gate != OutputGate::none)
      shard.matrices.push_back(
          {"attention_gate", Role::attention, model.hidden, shard.heads * latent.value});
    shard.vectors += latent.query_rank + latent.kv_rank;
  }

  [[nodiscard]] LayerCache cache(const Model& model, const Layer& layer, Count /*tp*/,
                                 DType dtype) const override {
    const Bytes token = size_of(dtype) * model.latent.row();
    return layer.window > 0 ? LayerCache{.per_windowed_token = token} : LayerCache{token};
  }

  [[nodiscard]] Value train(const LayerPass& pass, const Value& input) const override {
    const Value low = latent_rows(pass, input);
    const auto body = [&pass, input](const Value& rows) {
      return attend(pass, expand(pass, input, rows), pass.recomputes(Selective::attention));
    };
    const Tape::Policy keeps_core = [](std::string_view name) {
      return name == "attention" ? 1.0 : 0.0;
    };
    return mix_latent_heads(pass, input,
                            pass.recomputes(Selective::latent)
                                ? pass.tape.checkpoint(low, body, keeps_core)
                                : body(low));
  }

  [[nodiscard]] Value serve_tokens(const LayerPass& pass, const Value& input) const override {
    const Value queries = latent_queries(pass, input, latent_rows(pass, input));
    return mix_latent_heads(pass, input, queries.columns(pass.shard["attention_out"].inputs));
  }

  void prefill(const LayerPass& pass, const Deployment& deployment) const override {
    const Matrix& up = pass.shard["kv_up"];
    pass.tape.add_alone("kv_up", Gemm{1, pass.rows(), up.outputs, up.inputs, pass.formats.of(up)});
    pass.tape.add_alone("prefill attention",
                        cached_shape(pass, deployment, AttentionPass::prefill));
  }

  void decode(const LayerPass& pass, const Deployment& deployment) const override {
    const LatentShape& latent = pass.model.latent;
    const Count rows = pass.batch * (deployment.speculation.tokens + 1);
    Attention shape = cached_shape(pass, deployment, AttentionPass::decode);
    shape.kv_heads = 1;
    shape.head_dim = latent.row();
    shape.value_dim = latent.kv_rank;
    pass.tape.add_alone("kv_up", absorbed_keys(pass, rows));
    add_unfused(pass, Fusion::rope_cache, {"join queries"},
                pass.tape.value(rows, pass.shard.heads * latent.row()));
    pass.tape.add_alone("decode attention", shape);
    pass.tape.add_alone("kv_up", absorbed_values(pass, rows));
  }
};

}  // namespace

const MixerKind& latent_attention() {
  static const LatentAttention kind;
  return kind;
}

Value latent_rows(const LayerPass& pass, const Value& input) {
  const Value low = multiply(pass, pass.shard["latent_down"], input);
  pass.tape.in_place("norm", RowwiseKind::rmsnorm, RowwiseKind::norm_backward, low);
  // The queries' and the keys' rows have a norm each.
  if (pass.model.latent.query_rank > 0)
    add_unfused(pass, Fusion::latent_norms, {"norm"}, low.columns(pass.model.latent.kv_rank));
  return low;
}

Value latent_queries(const LayerPass& pass, const Value& input, const Value& low) {
  const LatentShape& latent = pass.model.latent;
  const Value queries = by_columns(pass, pass.shard["query_up"],
                                   latent.query_rank > 0 ? low.columns(latent.query_rank) : input);
  if (pass.model.rotary && !pass.fuses(Fusion::rope_cache))
    pass.tape.in_place("rope", RowwiseKind::rope, RowwiseKind::rope,
                       queries.columns(pass.shard.heads * latent.rotary));
  return queries;
}

Value mix_latent_heads(const LayerPass& pass, const Value& input, const Value& heads) {
  const Matrix& out = pass.shard["attention_out"];
  if (pass.model.output_gate == OutputGate::none) return multiply(pass, out, heads);
  const Value gate = by_columns(pass, pass.shard["attention_gate"], input);
  return multiply(pass, out,
                  pass.tape.combine("output gate", {heads, gate}, heads.rows, heads.cols));
}

Gemm absorbed_keys(const LayerPass& pass, Count rows) {
  const LatentShape& latent = pass.model.latent;
  return {pass.shard.heads, rows, latent.kv_rank, pass.model.head_dim - latent.rotary,
          pass.formats.plain()};
}

Gemm absorbed_values(const LayerPass& pass, Count rows) {
  const LatentShape& latent = pass.model.latent;
  return {pass.shard.heads, rows, latent.value, latent.kv_rank, pass.formats.plain()};
}

}  // namespace rooftile
