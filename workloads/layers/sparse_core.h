#pragma once

#include "workloads/layers/sublayer.h"

// What all kinds of sparse attention do between their projections: the indexer's scores, the choice
// of keys, and attention to those.
namespace rooftile {

// The operators of one rank, without their batch, lengths and the attention's dtypes.
struct SparseShape {
  SparseMla attention;
  IndexScores scores;  // these two run only in a layer that has an indexer
  IndexTopK choice;    // its `batch` is the number of choices that each query makes
};

// The base of the mixers that attend to some of the keys.
class SparseKind : public MixerKind {
 public:
  [[nodiscard]] double core_flops(const Model& model, const Layer& layer, Count seq) const final;

 protected:
  [[nodiscard]] virtual SparseShape shape(const Model& model, const Layer& layer,
                                          Count tp) const = 0;

  // The tensor of the chosen keys' indices; empty in a layer without an indexer.
  using Selection = std::vector<TensorId>;
  // These add training's operators. `index` is what the indexer has projected, with its keys first.
  // All keys are those of this context-parallel rank's tokens.
  [[nodiscard]] Selection select_keys(const LayerPass& pass, std::vector<Value> index) const;
  [[nodiscard]] Value attend_sparsely(const LayerPass& pass, const Value& queries,
                                      std::vector<Value> keys, const Selection& chosen) const;
  // Adds a server's operators, for whole prompts or for the next tokens after the pass's.
  void serve_sparsely(const LayerPass& pass, const Deployment& deployment,
                      AttentionPass phase) const;

 private:
  [[nodiscard]] SparseShape trained_shape(const LayerPass& pass) const;
};

// The new tokens of all of a server's sequences in that phase.
Count served_rows(const LayerPass& pass, const Deployment& deployment, AttentionPass phase);
// Adds the kernel that writes `rows` to a cache, in `bytes` each.
void write_cache(Tape& tape, std::string_view name, const Value& rows, Bytes bytes);
// DeepSeek's indexers keep a key in FP8, with an fp32 scale for each 128 values.
Bytes index_key_bytes(const IndexerShape& indexer);
// The queries of such an indexer, from the latent rows of attention's, ready to be multiplied.
Value index_queries(const LayerPass& pass, const Value& low);

}  // namespace rooftile
