#pragma once

#include "workloads/layers/sublayer.h"

// What all kinds of attention do between their projections.
namespace rooftile {

// The attention operator of a server's prefill or decode pass, which uses the KV cache.
Attention cached_shape(const LayerPass& pass, const Deployment& deployment, AttentionPass phase);

// Adds training's attention, flash or unfused, over the context-parallel ranks. With `recomputes`,
// it runs again in the backward pass.
Value attend(const LayerPass& pass, const Value& qkv, bool recomputes);
// Ulysses context parallelism: switches between a split by tokens and a split by heads.
Value ulysses_all_to_all(const Pass& pass, const Value& input);

// The base of the mixers that score every key that a query can see.
class AttentionKind : public MixerKind {
 public:
  [[nodiscard]] double core_flops(const Model& model, const Layer& layer, Count seq) const final;
};

}  // namespace rooftile
