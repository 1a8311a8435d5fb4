#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/core/dtype.h"
#include "base/core/units.h"

// The architecture of a decoder-only language model.
namespace rooftile {

namespace schema {
class ModelSummary;
}

enum class NormKind { rms, layer, unweighted };

// How a layer joins its attention and its MLP.
enum class Block {
  sequential,          // a norm before each
  sandwich,            // a norm before and after each
  parallel,            // both read one norm of the layer's input
  parallel_two_norms,  // both read the layer's input, each through its own norm
};

// What the norms of queries and keys, if any, have a weight for.
enum class QkNorm { none, unweighted, shared_by_heads, every_value };

// What a sigmoid gate on attention's output has a value for.
enum class OutputGate { none, every_head, every_value };

// Which layers learn an attention sink for each head.
enum class Sinks { none, all_layers, windowed_layers };

struct Biases {
  bool qkv = false;
  bool attention_output = false;
  bool mlp = false;
  bool norms = false;
  bool head = false;
  bool router = false;
};

// The routed experts of a layer, and the MLP that every token takes beside them.
struct ExpertShape {
  Count count = 0;
  Count top_k = 0;
  Count width = 0;
  Count shared_width = 0;
  bool shared_gate = false;
  // A token's experts lie in at most so many of the groups.
  Count groups = 1;
  Count groups_per_token = 1;
  // Latent experts work on tokens that are projected down to this width. 0 for none.
  Count latent = 0;
  bool latent_norm = false;  // of the experts' sum, before it is projected up again
  // The router's input, the experts' input and both results have a norm each, as in Gemma 4.
  bool own_norms = false;
};

// Multi-head latent attention (MLA), whose keys and values are expanded from one cached row. The
// model's `head_dim` is that of the queries.
struct LatentShape {
  Count query_rank = 0;  // 0 where the queries are projected directly
  Count kv_rank = 0;
  Count rotary = 0;
  Count value = 0;

  [[nodiscard]] Count row() const { return kv_rank + rotary; }
};

// The indexer of sparse attention, which scores every key cheaply so that a query can attend to its
// best `top_k`.
struct IndexerShape {
  Count heads = 0;
  Count head_dim = 0;
  Count top_k = 0;
  Count block = 1;  // tokens that are chosen together; `top_k` counts such blocks
};

// The output projection of compressed attention takes each group of heads down to `rank` values.
struct GroupedOutput {
  Count groups = 1;
  Count rank = 0;
};

// A layer that keeps a state of head_dim x state values for each head, in place of a cache.
struct RecurrentShape {
  enum class Kind {
    mamba2,
    gated_delta,
    lightning,
    kimi_delta,   // a gated delta net with a decay for each channel of the keys (KDA)
    mamba1,       // each channel is a head of size 1
    convolution,  // LFM2's gated short convolution, with no scan; each channel is a head too
  };

  Kind kind = Kind::mamba2;
  Count heads = 0;
  Count head_dim = 0;
  Count state = 0;
  Count groups = 1;  // of heads that share their keys
  Count convolution = 0;
  bool convolution_bias = false;
  bool projection_bias = false;
  // Mamba 2 has a norm of its output, and Mamba 1 may have norms of its step sizes, B and C.
  bool norms = true;
  Count decay_rank = 0;  // of the low-rank projection of the decays, in Mamba 1 and KDA
  Count gate_rank = 0;   // of that of the output's gate; 0 where it has full rank
  DType state_dtype = DType::fp32;
};

enum class Mixer {
  attention,
  latent,
  sparse_latent,  // DeepSeek sparse attention: latent attention to the keys that an indexer chooses
  compressed,     // DeepSeek-V4's attention to a sliding window and to compressed keys
  block_sparse,   // grouped-query attention to the blocks of keys that an indexer chooses
  recurrent,
  attention_and_recurrent,  // side by side on the same input
  none,
};
enum class FeedForward { dense, experts, none };

// Where plain attention gets its keys and values.
enum class KeySource {
  projections,
  one_projection,  // the values come from the keys' projection, and are cached apart from them
  earlier_layer,   // the layer reads another's KV cache, and has none of its own
  images,          // cross-attention, which keeps nothing for a token of text
};

// What can differ from one layer to the next.
struct Layer {
  Count window = 0;  // 0 for none
  Mixer mixer = Mixer::attention;
  FeedForward feed_forward = FeedForward::dense;
  int formats = 0;  // which of Quantization::layers it has, where the checkpoint is quantised
  // Each of these four is 0 where the layer has the model's.
  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;
  Count mlp = 0;
  KeySource keys = KeySource::projections;
  // A sparse layer without an indexer reuses an earlier layer's choice, and a compressed one
  // attends to all of its compressed keys.
  bool indexer = false;
  Count compression = 0;  // tokens for each compressed key; 0 for no such keys
  // The layer starts a multi-token prediction module, by projecting the next token's embedding and
  // the model's hidden state together.
  bool joins_embedding = false;

  auto operator<=>(const Layer&) const = default;
};

// Multi-token prediction (MTP) modules, which are not among the model's layers or its parameters.
struct Predictors {
  Count count = 0;
  std::vector<Layer> layers;  // of each module
};

// How a checkpoint holds one matrix.
struct MatrixFormat {
  Precision precision;
  Bytes size{2};  // of a value, with its share of the scales and zero points

  bool operator==(const MatrixFormat&) const = default;
};

// What a checkpoint says of its formats.
struct Quantization {
  std::optional<Precision> usual;  // of most quantised parameters; empty where there are none
  // Each distinct layer's formats, by the matrix's name.
  std::vector<std::map<std::string_view, MatrixFormat>> layers;
  std::optional<MatrixFormat> head;
  std::optional<DType> cache;
  // Why the weights' or the cache's format is not understood, with the place. Empty if it is.
  std::string unknown_weights;
  std::string unknown_cache;
};

struct Model {
  std::string name;
  std::string type;  // the config's model_type
  std::vector<Layer> layers;
  Count hidden = 0;
  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;
  Count mlp = 0;
  Count vocab = 0;
  Count max_context = 0;        // 0 when the config does not say
  Count learned_positions = 0;  // rows of the table
  Count rotary_positions = 0;   // rows of the table of sines and cosines that a server keeps
  bool rotary = true;
  bool gated_mlp = true;
  bool tied_embeddings = false;
  bool embedding_norm = false;
  NormKind norm = NormKind::rms;
  Block block = Block::sequential;
  QkNorm qk_norm = QkNorm::none;
  Biases biases;
  OutputGate output_gate = OutputGate::none;
  Sinks sinks = Sinks::none;
  bool value_norm = false;
  Count value_dim = 0;  // of plain attention's values; 0 where they are as wide as the keys
  ExpertShape experts;
  LatentShape latent;
  IndexerShape indexer;
  GroupedOutput grouped_output;
  RecurrentShape recurrent;
  Predictors predictors;
  Count streams = 1;           // hyper-connections keep so many copies of the residual stream
  Count sinkhorn_rounds = 20;  // that normalise the weights with which those copies are mixed
  // With attention residuals, each sublayer reads a weighted sum of the outputs of all earlier
  // blocks of so many layers. 0 for none.
  Count residual_block = 0;
  // Gemma's per-layer inputs: each layer has an embedding table of this width.
  Count layer_input = 0;
  Count layer_input_vocab = 0;
  Count extra_embeddings = 0;       // rows of the embedding table that the head does not have
  std::string dtype = "bf16";       // as a scenario spells it, quantisation included
  DType unquantized = DType::bf16;  // of what quantisation leaves alone
  Quantization quantization;
  bool multimodal = false;            // the checkpoint holds more than the language model
  Count vision_parameters = 0;        // of a tower that a server loads beside the language model
  std::vector<std::string> warnings;  // what the reader had to assume

  [[nodiscard]] Count depth() const { return static_cast<Count>(layers.size()); }
  [[nodiscard]] Count stream_width() const { return streams * hidden; }
  // The width of the tokens that the routed experts take.
  [[nodiscard]] Count expert_input() const { return experts.latent > 0 ? experts.latent : hidden; }
  [[nodiscard]] Count heads_in(const Layer& layer) const {
    return layer.heads > 0 ? layer.heads : heads;
  }
  [[nodiscard]] Count kv_heads_in(const Layer& layer) const {
    return layer.kv_heads > 0 ? layer.kv_heads : kv_heads;
  }
};

struct LayerKind {
  Layer layer;
  Count count = 0;
};

// The distinct layers, in order of their first appearance.
std::vector<LayerKind> layer_kinds(const Model& model);

// Tied embeddings count once.
Count total_parameters(const Model& model);
// The parameters that one token uses.
Count active_parameters(const Model& model);
// Those of all multi-token prediction modules, which share the model's embedding and head.
Count predictor_parameters(const Model& model);

schema::ModelSummary summarize(const Model& model);

}  // namespace rooftile
