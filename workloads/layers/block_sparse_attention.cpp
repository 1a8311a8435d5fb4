// MiniMax-M3's sparse attention. An indexer scores every token, and each group of heads attends to
// the blocks that hold its best scores.
#include "workloads/layers/attention.h"
#include "workloads/layers/linear.h"
#include "workloads/layers/sparse_core.h"

namespace rooftile {
namespace {

Bytes key_bytes(const IndexerShape& indexer) { return size_of(DType::bf16) * indexer.head_dim; }

// The indexer's queries and its one key, in one tensor.
Value project_index(const LayerPass& pass, const Value& input) {
  const Value index = by_columns(pass, pass.shard["index_qk"], input);
  pass.tape.in_place("index norm", RowwiseKind::rmsnorm, RowwiseKind::norm_backward, index);
  pass.tape.in_place("index rope", RowwiseKind::rope, RowwiseKind::rope, index);
  return index;
}

class BlockSparseAttention final : public SparseKind {
 public:
  // The indexer's heads are split as the KV heads are, and every rank keeps its key.
  void add_weights(const Model& model, const Layer& layer, const Sharding& sharding,
                   LayerShard& shard) const override {
    plain_attention().add_weights(model, layer, sharding, shard);
    const IndexerShape& indexer = model.indexer;
    shard.matrices.push_back({"index_qk", Role::attention, model.hidden,
                              (ceil_div(indexer.heads, sharding.tp) + 1) * indexer.head_dim});
    shard.vectors += 2 * indexer.head_dim;
  }

  [[nodiscard]] LayerCache cache(const Model& model, const Layer& layer, Count tp,
                                 DType dtype) const override {
    return {plain_attention().cache(model, layer, tp, dtype).per_token + key_bytes(model.indexer)};
  }

  [[nodiscard]] Value train(const LayerPass& pass, const Value& input) const override {
    const LayerShard& shard = pass.shard;
    const Value qkv = project_heads(pass, input);
    const Value index = project_index(pass, input);
    const Selection chosen = select_keys(pass, {index.columns(pass.model.indexer.head_dim), index});
    const Value keys = qkv.columns(shard.kv_heads * (shard.head_dim + shard.value_dim));
    return mix_heads(pass, attend_sparsely(pass, qkv, {keys}, chosen));
  }

  [[nodiscard]] Value serve_tokens(const LayerPass& pass, const Value& input) const override {
    const IndexerShape& indexer = pass.model.indexer;
    write_cache(pass.tape, "index cache write",
                project_index(pass, input).columns(indexer.head_dim), key_bytes(indexer));
    return plain_attention().serve_tokens(pass, input);
  }

  // A prompt that fits in the chosen blocks has nothing to choose.
  void prefill(const LayerPass& pass, const Deployment& deployment) const override {
    if (pass.tokens <= pass.model.indexer.top_k * pass.model.indexer.block)
      return plain_attention().prefill(pass, deployment);
    serve(pass, deployment, AttentionPass::prefill);
  }

  void decode(const LayerPass& pass, const Deployment& deployment) const override {
    serve(pass, deployment, AttentionPass::decode);
  }

 private:
  [[nodiscard]] SparseShape shape(const Model& model, const Layer& layer, Count tp) const override {
    const IndexerShape& indexer = model.indexer;
    const LayerShard shard = shard_of(model, layer, {tp});
    const Count index_heads = ceil_div(indexer.heads, tp);
    return {{.heads = shard.heads,
             .top_k = indexer.top_k * indexer.block,
             .head_dim = shard.head_dim,
             .value_dim = shard.value_dim,
             .kv_heads = shard.kv_heads,
             .values_in_keys = false},
            {.heads = index_heads, .head_dim = indexer.head_dim, .dtype = DType::bf16},
            {.batch = index_heads, .top_k = indexer.top_k, .compression = indexer.block}};
  }

  void serve(const LayerPass& pass, const Deployment& deployment, AttentionPass phase) const {
    const Count width = pass.shard.kv_heads * (pass.shard.head_dim + pass.shard.value_dim);
    write_cache(pass.tape, "cache write",
                pass.tape.value(served_rows(pass, deployment, phase), width),
                size_of(deployment.kv_dtype) * width);
    serve_sparsely(pass, deployment, phase);
  }
};

}  // namespace

const MixerKind& block_sparse_attention() {
  static const BlockSparseAttention kind;
  return kind;
}

}  // namespace rooftile
