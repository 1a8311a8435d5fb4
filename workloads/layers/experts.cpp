// A mixture-of-experts layer: the router, the routed experts and the shared experts.
#include <algorithm>

#include "workloads/layers/expert_traffic.h"
#include "workloads/layers/linear.h"
#include "workloads/layers/mlp.h"
#include "workloads/layers/residual.h"
#include "workloads/layers/small_kernels.h"

namespace rooftile {
namespace {

// One of the four norms that some models have in their expert layers.
Value own_norm(const LayerPass& pass, const Value& input) {
  return pass.model.experts.own_norms ? norm(pass, input, false) : input;
}

Value into_experts(const LayerPass& pass, const Value& input) {
  return pass.model.experts.latent > 0 ? multiply(pass, pass.shard["experts_in"], input)
                                       : own_norm(pass, input);
}

Value out_of_experts(const LayerPass& pass, const Value& sum) {
  const ExpertShape& experts = pass.model.experts;
  if (experts.latent == 0) return own_norm(pass, sum);
  return multiply(pass, pass.shard["experts_out"],
                  experts.latent_norm ? norm(pass, sum, false) : sum);
}

Value train_routed(const LayerPass& pass, const Value& input) {
  Tape& tape = pass.tape;
  const Value logits = multiply(pass, pass.shard["router"], own_norm(pass, input));
  tape.rowwise("router", RowwiseKind::softmax, {logits.id}, logits);
  tape.on_backward([&tape, logits] {
    tape.add_gradient(logits,
                      tape.rowwise("router", RowwiseKind::softmax_backward, {logits.id}, logits));
  });
  const Matrix& down = pass.shard["experts_down"];
  const Value tokens = into_experts(pass, input);
  const Value sorted = tape.reshuffle("permute", RowwiseKind::copy, tokens,
                                      tokens.rows * pass.model.experts.top_k, tokens.cols);
  const Value up = multiply(pass, pass.shard["experts_up"], dispatch_rows(pass, sorted));
  const Value own = multiply(pass, down, activate(pass, up, down.inputs));
  const Training& software = pass.software;
  tape.add_passes_both_ways(software.expert_passes + (down.bias ? software.expert_bias_passes : 0),
                            own, product(own.rows, own.cols));
  const Value results = combine_rows(pass, own, sorted.rows);
  return out_of_experts(
      pass, tape.reshuffle("permute", RowwiseKind::copy, results, tokens.rows, tokens.cols));
}

// Redundant copies of one expert in sixteen are assumed to even out a power-law routing.
Routing routing_of(const Model& model, const Deployment& deployment) {
  const bool evened = 16 * deployment.redundant_experts >= model.experts.count &&
                      deployment.routing.kind == Routing::Kind::power_law;
  return evened ? Routing{} : deployment.routing;
}

// A shared expert's gate is a product for one value, a sigmoid and a multiplication.
Value serve_shared(const LayerPass& pass, const Value& input) {
  const Value shared = run_mlp(pass, input);
  if (!pass.model.experts.shared_gate) return shared;
  pass.tape.rowwise("shared gate", RowwiseKind::reduce, {input.id}, input);
  add_unfused(pass, Fusion::expert_sum, {"shared gate"}, shared.columns(1));
  add_unfused(pass, Fusion::expert_sum, {"shared gate"}, shared);
  return shared;
}

bool shares_beside(const LayerPass& pass) {
  return pass.model.experts.shared_width > 0 && overlaps(pass, Overlap::shared_experts);
}

class RoutedExperts final : public FeedForwardKind {
 public:
  void add_weights(const Model& model, const Layer& /*layer*/, const Sharding& sharding,
                   LayerShard& shard) const override {
    const ExpertShape& experts = model.experts;
    shard.matrices.push_back(
        {"router", Role::plain, model.hidden, experts.count, model.biases.router});
    add_mlp_weights(model, "experts_up", "experts_down", Role::expert,
                    ceil_div(experts.width, sharding.expert_tp),
                    ceil_div(experts.count + sharding.redundant_experts, sharding.ep), shard);
    if (experts.latent > 0) {
      shard.matrices.push_back(
          {"experts_in", Role::mlp, model.hidden, experts.latent, model.biases.mlp});
      shard.matrices.push_back(
          {"experts_out", Role::mlp, experts.latent, model.hidden, model.biases.mlp});
      if (experts.latent_norm) shard.vectors += experts.latent;
    }
    // The norms come with a scale for each expert's result.
    if (experts.own_norms) shard.vectors += 4 * model.hidden + experts.count;
    if (experts.shared_width == 0) return;
    add_mlp_weights(model, "mlp_up", "mlp_down", Role::mlp,
                    ceil_div(experts.shared_width, sharding.tp), 1, shard);
    if (experts.shared_gate) shard.vectors += model.hidden;
  }

  [[nodiscard]] Value train(const LayerPass& pass, const Value& input) const override {
    if (pass.model.experts.shared_width == 0) return train_routed(pass, input);
    const Value common = own_norm(pass, sum_over_ranks(pass, run_mlp(pass, input)));
    return pass.tape.sum(common, train_routed(pass, input));
  }

  // The one all-reduce here also covers the routed experts' results, unless a norm needs their sum
  // by itself.
  [[nodiscard]] Value serve_tokens(const LayerPass& pass, const Value& input) const override {
    const ExpertShape& experts = pass.model.experts;
    multiply(pass, pass.shard["router"], own_norm(pass, input));
    const Value tokens = into_experts(pass, input);
    out_of_experts(
        pass, experts.latent_norm || experts.own_norms ? sum_over_ranks(pass, tokens) : tokens);
    if (experts.shared_width == 0) return own_norm(pass, sum_over_ranks(pass, input));
    const Value shared = shares_beside(pass) ? input : serve_shared(pass, input);
    if (!pass.fuses(Fusion::expert_sum))
      pass.tape.rowwise("add shared", RowwiseKind::add, {shared.id, tokens.id}, shared);
    return own_norm(pass, sum_over_ranks(pass, shared));
  }

  void run_experts(const LayerPass& pass, const Deployment& deployment) const override {
    const Model& model = pass.model;
    const Count ep = pass.layout.ep;
    const Matrix& down = pass.shard["experts_down"];
    // The kernel has three matrices for each expert, so an ungated one counts as narrower.
    const Experts op{.tokens = pass.tokens,
                     .hidden = model.expert_input(),
                     .ffn = model.gated_mlp ? down.inputs : ceil_div(2 * down.inputs, 3),
                     .experts = down.copies * ep,
                     .top_k = model.experts.top_k,
                     .ep = ep,
                     .routing = routing_of(model, deployment),
                     .precision = pass.formats.of(pass.shard["experts_up"]),
                     .dispatched = pass.layout.attention_dp > 1 && ep == deployment.stage_gpus(),
                     .low_latency = true};
    Tape& tape = pass.tape;
    if (shares_beside(pass))
      tape.on_side_stream([&] { serve_shared(pass, tape.value(pass.tokens, model.hidden)); });
    tape.add({"experts",
              op,
              {tape.value(pass.tokens, model.expert_input()).id},
              {tape.lasting(op.footprint().weights)},
              {tape.value(pass.tokens, model.expert_input()).id}});
  }

  // Without attention DP, every GPU has every token already.
  void dispatch(const LayerPass& pass, const Deployment& deployment) const override {
    const Layout& layout = pass.layout;
    const Count ranks = layout.attention_dp;
    if (ranks == 1) return;
    const DType wide = pass.formats.flowing();
    const DType operand = pass.formats.of(pass.shard["experts_up"]).activation;
    const DType narrow = size_of(operand) < size_of(wide) ? operand : wide;
    const bool exchanges = layout.ep == deployment.stage_gpus();
    const ExpertShape& experts = pass.model.experts;
    RoutedTokens routed{.hidden = pass.model.expert_input(),
                        .experts = experts.count,
                        .top_k = experts.top_k,
                        .groups = experts.groups,
                        .groups_per_token = experts.groups_per_token};
    // The ranks that split a layer have the same tokens, so each exchanges a part.
    routed.tokens = exchanges ? ceil_div(pass.tokens, layout.tp) : pass.tokens * ranks;
    using enum CollectiveKind;
    for (const auto& [kind, dtype] : {std::pair{exchanges ? dispatch : all_gather, narrow},
                                      std::pair{exchanges ? combine : reduce_scatter, wide}}) {
      routed.dtype = dtype;
      Collective op = exchanges ? layout.over(layout.ep, 1, kind, routed.bytes())
                                : layout.over(ranks, layout.tp, kind, routed.bytes());
      if (exchanges) op.routed = routed;
      pass.tape.add({.name = "ep " + std::string(name_of(kind)), .op = op});
    }
  }
};

}  // namespace

const FeedForwardKind& routed_experts() {
  static const RoutedExperts kind;
  return kind;
}

}  // namespace rooftile
