// DeepSeek-V4's attention. All heads read one row for each token of a short sliding window, and one
// compressed row for each few earlier tokens. A row is both key and value.
#include <limits>

#include "workloads/layers/latent_attention.h"
#include "workloads/layers/linear.h"
#include "workloads/layers/small_kernels.h"
#include "workloads/layers/sparse_core.h"

namespace rooftile {
namespace {

constexpr Count scale_group = 64;
constexpr Count scale_alignment = 8;

// FlashMLA's FP8 row has its rotary part in bf16, and a one-byte scale for each 64 other values.
Bytes row_bytes(const LatentShape& latent, DType dtype) {
  if (dtype != DType::fp8) return size_of(dtype) * latent.row();
  return size_of(dtype) *
             (latent.kv_rank + round_up(ceil_div(latent.kv_rank, scale_group), scale_alignment)) +
         size_of(DType::bf16) * latent.rotary;
}

// In the layers with an indexer, each compressed key also pools the tokens of the key before it.
Count overlap(const Layer& layer) { return layer.indexer ? 2 : 1; }

// A compressor projects a candidate and a gate for each key that a token is pooled into.
Count compressor_width(const Layer& layer, Count key) { return 2 * overlap(layer) * key; }

// Its vectors are a bias for each position in the pool, and the norm of the result.
void add_compressor(const Model& model, const Layer& layer, std::string_view name, Count key,
                    LayerShard& shard) {
  shard.matrices.push_back({name, Role::plain, model.hidden, compressor_width(layer, key)});
  shard.vectors += layer.compression * overlap(layer) * key + key;
}

// It keeps its projections of the tokens in the current pool, in fp32.
Bytes compressor_state(const Layer& layer, Count key) {
  return size_of(DType::fp32) *
         product(overlap(layer), layer.compression, compressor_width(layer, key));
}

// One kernel pools, norms and rotates the keys. In a server it also writes them to the cache.
Value compress(const LayerPass& pass, std::string_view name, const Value& input, Count key) {
  Tape& tape = pass.tape;
  const Value projected = multiply(pass, pass.shard[name], input);
  if (pass.serves())
    write_cache(tape, "compressor state", projected, size_of(DType::fp32) * projected.cols);
  const Value all = gather_rows(pass, projected);
  return tape.combine("compress", {all}, ceil_div(all.rows, pass.layer.compression), key);
}

struct Projected {
  Value queries;
  std::vector<Value> keys;  // of the window, and the compressed ones
  std::vector<Value> index;
};

Projected project(const LayerPass& pass, const Value& input) {
  const Model& model = pass.model;
  Projected parts;
  Value compressed;
  // The compressors need only the layer's input.
  beside_next(pass, Overlap::projections, [&] {
    if (pass.layer.compression > 0)
      compressed = compress(pass, "compressor", input, model.head_dim);
    if (!pass.layer.indexer) return;
    parts.index = {compress(pass, "index_compressor", input, model.indexer.head_dim),
                   gather_rows(pass, multiply(pass, pass.shard["index_weights"], input))};
  });
  const Value low = latent_rows(pass, input);
  parts.queries = latent_queries(pass, input, low);
  parts.keys = {gather_rows(pass, low.columns(model.head_dim))};
  pass.tape.in_place("qk_norm", RowwiseKind::rmsnorm, RowwiseKind::norm_backward, parts.queries);
  if (pass.layer.compression > 0) parts.keys.push_back(compressed);
  if (pass.layer.indexer) parts.index.push_back(gather_rows(pass, index_queries(pass, low)));
  pass.tape.join();
  return parts;
}

// The values were rotated as keys, so the results are rotated back.
Value project_out(const LayerPass& pass, const Value& heads) {
  pass.tape.in_place("inverse rope", RowwiseKind::rope, RowwiseKind::rope, heads);
  const Matrix& groups = pass.shard["attention_groups"];
  const Matrix& out = pass.shard["attention_out"];
  return multiply(pass, out,
                  multiply(pass, groups, heads.reshaped(groups.inputs)).reshaped(out.inputs));
}

class CompressedAttention final : public SparseKind {
 public:
  // Every rank holds and runs the whole of the compressors and the indexer.
  void add_weights(const Model& model, const Layer& layer, const Sharding& sharding,
                   LayerShard& shard) const override {
    const Count rank = model.latent.query_rank;
    const Count width = shard.heads * model.head_dim;
    const GroupedOutput& output = model.grouped_output;
    const Count groups = ceil_div(output.groups, sharding.tp);
    shard.matrices = {
        {"latent_down", Role::attention, model.hidden, rank + model.head_dim},
        {"query_up", Role::attention, rank, width},
        {"attention_groups", Role::attention, width / groups, output.rank, false, groups},
        {"attention_out", Role::attention, groups * output.rank, model.hidden}};
    // Two norms, and a sink for each head.
    shard.vectors += rank + model.head_dim + shard.heads;
    if (layer.compression > 0) add_compressor(model, layer, "compressor", model.head_dim, shard);
    if (!layer.indexer) return;
    const IndexerShape& indexer = model.indexer;
    add_compressor(model, layer, "index_compressor", indexer.head_dim, shard);
    shard.matrices.push_back(
        {"index_query", Role::attention, rank, indexer.heads * indexer.head_dim});
    shard.matrices.push_back({"index_weights", Role::plain, model.hidden, indexer.heads});
  }

  [[nodiscard]] LayerCache cache(const Model& model, const Layer& layer, Count /*tp*/,
                                 DType dtype) const override {
    const Bytes row = row_bytes(model.latent, dtype);
    if (layer.compression == 0) return {.per_windowed_token = row};
    const Bytes index_key = layer.indexer ? index_key_bytes(model.indexer) : Bytes(0);
    return {.per_token = (row + index_key) / layer.compression,
            .per_windowed_token = row,
            .compressor_state = compressor_state(
                layer, model.head_dim + (layer.indexer ? model.indexer.head_dim : 0))};
  }

  [[nodiscard]] Value train(const LayerPass& pass, const Value& input) const override {
    const Projected parts = project(pass, input);
    return project_out(
        pass, attend_sparsely(pass, parts.queries, parts.keys, select_keys(pass, parts.index)));
  }

  [[nodiscard]] Value serve_tokens(const LayerPass& pass, const Value& input) const override {
    return project_out(pass, project(pass, input).queries);
  }

  void prefill(const LayerPass& pass, const Deployment& deployment) const override {
    serve(pass, deployment, AttentionPass::prefill);
  }

  void decode(const LayerPass& pass, const Deployment& deployment) const override {
    serve(pass, deployment, AttentionPass::decode);
  }

 private:
  [[nodiscard]] SparseShape shape(const Model& model, const Layer& layer, Count tp) const override {
    const IndexerShape& indexer = model.indexer;
    SparseMla attention{.heads = model.heads_in(layer) / tp,
                        .top_k = layer.window,
                        .head_dim = model.head_dim,
                        .value_dim = model.head_dim};
    if (layer.compression == 0) return {attention};
    attention.top_k = layer.indexer ? indexer.top_k : std::numeric_limits<Count>::max();
    attention.compression = layer.compression;
    attention.window = layer.window;
    return {attention,
            {.heads = indexer.heads,
             .head_dim = indexer.head_dim,
             .compression = layer.compression,
             .dtype = DType::fp8},
            {.batch = 1, .top_k = indexer.top_k, .compression = layer.compression}};
  }

  void serve(const LayerPass& pass, const Deployment& deployment, AttentionPass phase) const {
    const LatentShape& latent = pass.model.latent;
    write_cache(pass.tape, "cache write",
                pass.tape.value(served_rows(pass, deployment, phase), latent.row()),
                row_bytes(latent, deployment.kv_dtype));
    serve_sparsely(pass, deployment, phase);
  }
};

}  // namespace

const MixerKind& compressed_attention() {
  static const CompressedAttention kind;
  return kind;
}

}  // namespace rooftile
