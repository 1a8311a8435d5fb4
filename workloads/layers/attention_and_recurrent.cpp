// Falcon-H1's mixer, which adds the results of attention and of a recurrent layer on the same
// input.
#include "workloads/layers/sublayer.h"

namespace rooftile {
namespace {

class AttentionAndRecurrent final : public MixerKind {
 public:
  void add_weights(const Model& model, const Layer& layer, const Sharding& sharding,
                   LayerShard& shard) const override {
    plain_attention().add_weights(model, layer, sharding, shard);
    recurrent_mixer().add_weights(model, layer, sharding, shard);
  }

  [[nodiscard]] LayerCache cache(const Model& model, const Layer& layer, Count tp,
                                 DType dtype) const override {
    LayerCache both = plain_attention().cache(model, layer, tp, dtype);
    both.recurrent_state = recurrent_mixer().cache(model, layer, tp, dtype).recurrent_state;
    return both;
  }

  [[nodiscard]] double core_flops(const Model& model, const Layer& layer,
                                  Count seq) const override {
    return plain_attention().core_flops(model, layer, seq) +
           recurrent_mixer().core_flops(model, layer, seq);
  }

  [[nodiscard]] Value train(const LayerPass& pass, const Value& input) const override {
    const Value attended = plain_attention().train(pass, input);
    return pass.tape.sum(attended, recurrent_mixer().train(pass, input));
  }

  [[nodiscard]] Value serve_tokens(const LayerPass& pass, const Value& input) const override {
    const Value attended = plain_attention().serve_tokens(pass, input);
    return pass.tape.sum(attended, recurrent_mixer().serve_tokens(pass, input));
  }

  void prefill(const LayerPass& pass, const Deployment& deployment) const override {
    plain_attention().prefill(pass, deployment);
    recurrent_mixer().prefill(pass, deployment);
  }

  void decode(const LayerPass& pass, const Deployment& deployment) const override {
    plain_attention().decode(pass, deployment);
    recurrent_mixer().decode(pass, deployment);
  }
};

}  // namespace

const MixerKind& attention_and_recurrent() {
  static const AttentionAndRecurrent kind;
  return kind;
}

}  // namespace rooftile
