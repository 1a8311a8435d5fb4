#pragma once

#include <optional>

#include "arch/stack.h"
#include "workloads/graph/dataflow.h"
#include "workloads/model/layout.h"
#include "workloads/model/shard.h"

namespace rooftile {

// Speculative decoding: each pass verifies `tokens` draft tokens for each sequence.
struct Speculation {
  Count tokens = 0;
  double acceptance = 0;
  // Otherwise the model's multi-token prediction module drafts, or else one more of its last layer.
  std::optional<Model> draft;
  Formats draft_formats;

  // The expected tokens per pass: 1 + a + ... + a^tokens, for an acceptance rate a.
  [[nodiscard]] double tokens_per_pass() const;
};

// A model as one replica serves it.
struct Deployment {
  Layout layout;
  Formats formats;
  DType kv_dtype = DType::bf16;
  Serving software;
  Routing routing;
  Count redundant_experts = 0;
  bool offloads_weights = false;
  bool overlaps_two_batches = false;
  Speculation speculation;
  bool eager = false;

  [[nodiscard]] Count stage_gpus() const { return layout.tp * layout.token_ranks(); }
  [[nodiscard]] Sharding sharding() const {
    return {layout.tp, layout.ep, stage_gpus() / layout.ep, redundant_experts};
  }
};

// The draft model, and its deployment on the same GPUs.
std::pair<Model, Deployment> drafter_of(const Model& model, const Deployment& deployment);

// A forward pass in pieces, each of which depends on one or two sizes. All are of one rank.

// What every token takes in a layer: norms, projections, the dense MLP, and their collectives.
Dataflow token_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                     Count tokens);
// The routed experts, for the tokens of all attention-DP ranks; and the dispatch and combine, for
// one rank's tokens. Each graph is empty if the layer has no such work.
Dataflow expert_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                      Count tokens);
Dataflow dispatch_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                        Count tokens);
// Under context parallelism, each rank gathers what the others add to the layer's cache for a
// pass's prompt tokens.
Dataflow gather_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                      Count tokens);
// The layer's attention or scan: for whole prompts, and for one decode step after `context` tokens.
Dataflow prefill_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                       Count prompts, Count tokens);
// Whether a task of a prefill graph takes about as long for each new token, wherever that lies in
// its prompt. The others take longer for each token before it.
bool is_linear_in_tokens(const Task& task);
Dataflow decode_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                      Count sequences, Count context);
// All of a layer's mixer, for sequences of `context` tokens whose last `tokens` are new.
Dataflow lone_mixer_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                          Count sequences, Count tokens, Count context);
// The embedding, and what goes from stage to stage.
Dataflow entry_graph(const Model& model, const Deployment& deployment, Count tokens);
Dataflow sampling_graph(const Model& model, const Deployment& deployment, Count sequences);

}  // namespace rooftile
