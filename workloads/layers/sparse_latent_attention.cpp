// DeepSeek sparse attention (DSA): latent attention to the keys that an indexer chooses.
#include "workloads/layers/latent_attention.h"
#include "workloads/layers/linear.h"
#include "workloads/layers/small_kernels.h"
#include "workloads/layers/sparse_core.h"

namespace rooftile {
namespace {

constexpr Count scale_group = 128;

// FlashMLA's FP8 row has an fp32 scale for each 128 latent values, and its rotary part in bf16.
Bytes row_bytes(const LatentShape& latent, DType dtype) {
  if (dtype != DType::fp8) return size_of(dtype) * latent.row();
  return size_of(dtype) * latent.kv_rank +
         size_of(DType::fp32) * ceil_div(latent.kv_rank, scale_group) +
         size_of(DType::bf16) * latent.rotary;
}

// The indexer's keys and queries, and the weight of each of its heads.
std::vector<Value> project_index(const LayerPass& pass, const Value& input, const Value& low) {
  if (!pass.layer.indexer) return {};
  Tape& tape = pass.tape;
  const Value queries = index_queries(pass, low);
  const Value keys = multiply(pass, pass.shard["index_key"], input);
  tape.in_place("index norm", RowwiseKind::layernorm, RowwiseKind::norm_backward, keys);
  add_unfused(pass, Fusion::index_inputs, {"index rope", "index hadamard"}, keys);
  const Value weights = multiply(pass, pass.shard["index_weights"], input);
  add_unfused(pass, Fusion::index_inputs, {"index weights", "index weights"}, weights);
  return {gather_rows(pass, keys), gather_rows(pass, queries), gather_rows(pass, weights)};
}

// Multiplies each head of `input` by its own part of the up-projection. `width` is the result's.
Value absorb(const LayerPass& pass, const Gemm& shape, const Value& input, Count width) {
  const Matrix part{"kv_up", Role::plain, shape.k, shape.n, false, shape.batch};
  const Value result = multiply(pass, part, {input.id, shape.m * shape.batch, shape.k});
  return {result.id, shape.m, shape.batch * width};
}

class SparseLatentAttention final : public SparseKind {
 public:
  // Every rank holds and runs the whole indexer.
  void add_weights(const Model& model, const Layer& layer, const Sharding& sharding,
                   LayerShard& shard) const override {
    latent_attention().add_weights(model, layer, sharding, shard);
    if (!layer.indexer) return;
    const IndexerShape& indexer = model.indexer;
    shard.matrices.insert(shard.matrices.end(),
                          {{"index_query", Role::attention, model.latent.query_rank,
                            indexer.heads * indexer.head_dim},
                           {"index_key", Role::attention, model.hidden, indexer.head_dim},
                           {"index_weights", Role::plain, model.hidden, indexer.heads}});
    shard.vectors += 2 * indexer.head_dim;
  }

  [[nodiscard]] LayerCache cache(const Model& model, const Layer& layer, Count /*tp*/,
                                 DType dtype) const override {
    return {row_bytes(model.latent, dtype) +
            (layer.indexer ? index_key_bytes(model.indexer) : Bytes(0))};
  }

  // All heads gather the same rows, so training absorbs the up-projections as decoding does.
  [[nodiscard]] Value train(const LayerPass& pass, const Value& input) const override {
    const LatentShape& latent = pass.model.latent;
    const Value low = latent_rows(pass, input);
    const Selection selection = select_keys(pass, project_index(pass, input, low));
    const auto body = [this, &pass, latent, input, selection](const Value& rows) {
      const Value queries = absorb(pass, absorbed_keys(pass, pass.rows()),
                                   latent_queries(pass, input, rows), latent.row());
      const Value keys = gather_rows(pass, rows.columns(latent.row()));
      const Value results = attend_sparsely(pass, queries, {keys}, selection);
      return absorb(pass, absorbed_values(pass, pass.rows()), results, latent.value);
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
    const Value low = latent_rows(pass, input);
    Value queries;
    beside_next(pass, Overlap::projections, [&] { queries = latent_queries(pass, input, low); });
    if (const std::vector<Value> index = project_index(pass, input, low); !index.empty())
      write_cache(pass.tape, "index cache write", index.front(),
                  index_key_bytes(pass.model.indexer));
    return mix_latent_heads(pass, input, queries.columns(pass.shard["attention_out"].inputs));
  }

  // A prompt with no more tokens than top_k has nothing to choose, so dense attention can serve.
  void prefill(const LayerPass& pass, const Deployment& deployment) const override {
    if (deployment.software.sparse.dense_short_prompts &&
        pass.cached_tokens + pass.tokens <= pass.model.indexer.top_k)
      return latent_attention().prefill(pass, deployment);
    serve_absorbed(pass, deployment, AttentionPass::prefill);
  }

  void decode(const LayerPass& pass, const Deployment& deployment) const override {
    serve_absorbed(pass, deployment, AttentionPass::decode);
  }

 private:
  [[nodiscard]] SparseShape shape(const Model& model, const Layer& layer, Count tp) const override {
    const IndexerShape& indexer = model.indexer;
    return {{.heads = model.heads_in(layer) / tp,
             .top_k = indexer.top_k,
             .head_dim = model.latent.row(),
             .value_dim = model.latent.kv_rank},
            {.heads = indexer.heads, .head_dim = indexer.head_dim, .dtype = DType::fp8},
            {.batch = 1, .top_k = indexer.top_k}};
  }

  void serve_absorbed(const LayerPass& pass, const Deployment& deployment,
                      AttentionPass phase) const {
    Tape& tape = pass.tape;
    const LatentShape& latent = pass.model.latent;
    const Count rows = served_rows(pass, deployment, phase);
    write_cache(tape, "cache write", tape.value(rows, latent.row()),
                row_bytes(latent, deployment.kv_dtype));
    tape.add_alone("kv_up", absorbed_keys(pass, rows));
    add_unfused(pass, Fusion::rope_cache, {"join queries"},
                tape.value(rows, pass.shard.heads * latent.row()));
    serve_sparsely(pass, deployment, phase);
    tape.add_alone("kv_up", absorbed_values(pass, rows));
  }
};

}  // namespace

const MixerKind& sparse_latent_attention() {
  static const SparseLatentAttention kind;
  return kind;
}

}  // namespace rooftile
