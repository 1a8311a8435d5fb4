#include "workloads/layers/mlp.h"

#include "workloads/layers/linear.h"
#include "workloads/layers/narrow_operands.h"

namespace rooftile {
namespace {

class DenseMlp final : public FeedForwardKind {
 public:
  void add_weights(const Model& model, const Layer& layer, const Sharding& sharding,
                   LayerShard& shard) const override {
    add_mlp_weights(model, "mlp_up", "mlp_down", Role::mlp,
                    ceil_div(layer.mlp > 0 ? layer.mlp : model.mlp, sharding.tp), 1, shard);
  }

  [[nodiscard]] Value train(const LayerPass& pass, const Value& input) const override {
    return sum_over_ranks(pass, run_mlp(pass, input));
  }

  [[nodiscard]] Value serve_tokens(const LayerPass& pass, const Value& input) const override {
    return train(pass, input);
  }

  void run_experts(const LayerPass& /*pass*/, const Deployment& /*deployment*/) const override {}
  void dispatch(const LayerPass& /*pass*/, const Deployment& /*deployment*/) const override {}
};

}  // namespace

const FeedForwardKind& dense_mlp() {
  static const DenseMlp kind;
  return kind;
}

void add_mlp_weights(const Model& model, std::string_view up, std::string_view down, Role role,
                     Count width, Count copies, LayerShard& shard) {
  const Count ends = role == Role::expert ? model.expert_input() : model.hidden;
  shard.matrices.push_back(
      {up, role, ends, model.gated_mlp ? 2 * width : width, model.biases.mlp, copies});
  shard.matrices.push_back({down, role, width, ends, model.biases.mlp, copies});
}

Value activate(const Pass& pass, const Value& up, Count width) {
  Tape& tape = pass.tape;
  const bool gated = pass.model.gated_mlp;
  const auto run = [&tape, gated, width](const Value& input) {
    return tape.rowwise("activation", gated ? RowwiseKind::silu_mul : RowwiseKind::gelu, {input.id},
                        tape.value(input.rows, width));
  };
  const Value active = run(up);
  Value kept = up;
  if (pass.forgets(&Training::forgets_activation)) {
    kept = quantized(pass, pass.formats.mlp.activation, up);
    tape.forget(active, [run, kept] { return run(kept); });
  }
  tape.on_backward([&tape, gated, up, kept, active] {
    const Value gradient = tape.value_like(up);
    tape.rowwise("activation", gated ? RowwiseKind::silu_mul_backward : RowwiseKind::gelu_backward,
                 {kept.id, tape.gradient(active).id}, {gradient.id, active.rows, active.cols});
    tape.add_gradient(up, gradient);
  });
  return active;
}

Value run_mlp(const LayerPass& pass, const Value& input) {
  const Matrix& down = pass.shard["mlp_down"];
  return multiply(pass, down,
                  activate(pass, by_columns(pass, pass.shard["mlp_up"], input), down.inputs));
}

}  // namespace rooftile
