#pragma once

#include "workloads/layers/pass.h"
#include "workloads/serving/inference.h"

// A layer is a mixer, which relates tokens to each other, and a feed-forward part. Each kind of
// either has one file, with its weights and all its forms.
namespace rooftile {

// One rank's part of one layer, in a pass.
struct LayerPass : Pass {
  Layer layer;
  LayerShard shard;
};

class Sublayer {
 public:
  virtual ~Sublayer() = default;

  virtual void add_weights(const Model& model, const Layer& layer, const Sharding& sharding,
                           LayerShard& shard) const = 0;
  // `train` and `serve_tokens` take the normed tokens. `train` adds all of the sublayer's work,
  // with its backward pass.
  [[nodiscard]] virtual Value train(const LayerPass& pass, const Value& input) const = 0;
  // Adds only the serving work that depends on the token count, and not on the sequences' lengths.
  [[nodiscard]] virtual Value serve_tokens(const LayerPass& pass, const Value& input) const = 0;
};

// Its `train` and `serve_tokens` give a partial sum over the tensor-parallel ranks.
class MixerKind : public Sublayer {
 public:
  // `dtype` is that of the KV cache.
  [[nodiscard]] virtual LayerCache cache(const Model& model, const Layer& layer, Count tp,
                                         DType dtype) const = 0;
  // One token's forward matrix FLOP that involve no weights, such as attention scores.
  [[nodiscard]] virtual double core_flops(const Model& model, const Layer& layer,
                                          Count seq) const = 0;
  // The rest of a server's work, for the pass's `batch` sequences: prompts of `tokens` each, or the
  // next token after that many.
  virtual void prefill(const LayerPass& pass, const Deployment& deployment) const = 0;
  virtual void decode(const LayerPass& pass, const Deployment& deployment) const = 0;
};

// Its `train` and `serve_tokens` give the whole sum.
class FeedForwardKind : public Sublayer {
 public:
  // The rest of a server's work: the routed experts, for the tokens of all attention-DP ranks, and
  // the dispatch and combine, for one rank's tokens.
  virtual void run_experts(const LayerPass& pass, const Deployment& deployment) const = 0;
  virtual void dispatch(const LayerPass& pass, const Deployment& deployment) const = 0;
};

const MixerKind& plain_attention();
const MixerKind& latent_attention();
const MixerKind& sparse_latent_attention();
const MixerKind& compressed_attention();
const MixerKind& block_sparse_attention();
const MixerKind& recurrent_mixer();
const MixerKind& attention_and_recurrent();
const FeedForwardKind& dense_mlp();
const FeedForwardKind& routed_experts();

// Null for a layer without one.
inline const MixerKind* kind_of(Mixer mixer) {
  switch (mixer) {
    case Mixer::attention:
      return &plain_attention();
    case Mixer::latent:
      return &latent_attention();
    case Mixer::sparse_latent:
      return &sparse_latent_attention();
    case Mixer::compressed:
      return &compressed_attention();
    case Mixer::block_sparse:
      return &block_sparse_attention();
    case Mixer::attention_and_recurrent:
      return &attention_and_recurrent();
    case Mixer::recurrent:
      return &recurrent_mixer();
    case Mixer::none:
      break;
  }
  return nullptr;
}

inline const FeedForwardKind* kind_of(FeedForward feed_forward) {
  switch (feed_forward) {
    case FeedForward::dense:
      return &dense_mlp();
    case FeedForward::experts:
      return &routed_experts();
    case FeedForward::none:
      break;
  }
  return nullptr;
}

}  // namespace rooftile
