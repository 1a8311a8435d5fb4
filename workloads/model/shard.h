#pragma once

#include <vector>

#include "workloads/model/model.h"

// The part of a model that one rank holds.
namespace rooftile {

// What decides a matrix's format. Quantisation leaves the plain ones alone.
enum class Role { attention, mlp, expert, plain };

struct Matrix {
  std::string_view name;
  Role role = Role::plain;
  Count inputs = 0;
  Count outputs = 0;
  bool bias = false;
  Count copies = 1;                    // the experts that the rank holds
  std::optional<MatrixFormat> stored;  // in a quantised checkpoint

  [[nodiscard]] Count values() const { return copies * inputs * outputs; }
  [[nodiscard]] Count parameters() const { return values() + (bias ? copies * outputs : 0); }
};

struct Formats {
  Precision attention;
  Precision mlp;  // and the experts
  // The checkpoint's usual format, if `mlp` stands for it. Matrices in others then keep theirs.
  std::optional<Precision> replaces;

  // The dtype of the activations between operators.
  [[nodiscard]] DType flowing() const { return mlp.result; }
  [[nodiscard]] Precision plain() const { return {flowing(), flowing(), flowing()}; }
  [[nodiscard]] Precision of(const Matrix& matrix) const;
  // The size of the matrix's weights, without the bias.
  [[nodiscard]] Bytes bytes(const Matrix& matrix) const;
};

// What a server runs when no format is asked for.
Precision stored_precision(const Model& model);
// With the checkpoint's own format of weights, each matrix is as the checkpoint has it. Another
// format holds for all the layers' matrices, but for attention under FP4 in a model with experts.
Formats formats_of(const Model& model, const Precision& precision);

struct Sharding {
  Count tp = 1;
  Count ep = 1;
  Count expert_tp = 1;
  Count redundant_experts = 0;
};

// The MLP and the vocabulary are padded where `tp` does not divide them.
struct LayerShard {
  Count heads = 0;
  Count kv_heads = 0;  // at least one: ranks hold copies once they outnumber the heads
  Count head_dim = 0;
  Count value_dim = 0;
  std::vector<Matrix> matrices;
  Count vectors = 0;  // norms' weights and the like

  [[nodiscard]] const Matrix& operator[](std::string_view name) const;
  [[nodiscard]] Count parameters() const;
  [[nodiscard]] Count expert_parameters() const;
  [[nodiscard]] Bytes bytes(const Formats& formats) const;
};

// The embedding and the LM head, on one rank.
struct Ends {
  Matrix head;
  Count embedding_parameters = 0;
  Count head_parameters = 0;  // the final norm, and the matrix unless it is tied
};

// Whether the heads of every kind can be dealt out evenly over `tp` ranks.
bool can_shard(const Model& model, Count tp);
LayerShard shard_of(const Model& model, const Layer& layer, const Sharding& sharding);
Ends ends_of(const Model& model, Count tp);

// A rank's share of the vision tower, if there is one.
Bytes vision_bytes(const Model& model, Count tp, const Formats& formats);
// The final norm and the head's matrix, unless that is the embedding.
Bytes head_bytes(const Ends& ends, const Formats& formats);
// One rank's weights: all layers, the embedding, the head and any vision tower.
Bytes weight_bytes(const Model& model, const Sharding& sharding, const Formats& formats);

// What one sequence keeps in one layer, on one rank.
struct LayerCache {
  Bytes per_token;
  Bytes per_windowed_token;  // for the tokens in the layer's sliding window only
  Bytes recurrent_state;
  Bytes compressor_state;
};

LayerCache cache_of(const Model& model, const Layer& layer, Count tp, DType dtype);
// One sequence's cache and state in all layers.
Bytes kv_bytes(const Model& model, Count tp, Count tokens, DType dtype);

}  // namespace rooftile
