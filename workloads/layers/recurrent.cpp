// Mamba, gated delta nets and their relatives, which keep a state in place of a KV cache.
#include <algorithm>
#include <cmath>

#include "workloads/layers/attention_core.h"
#include "workloads/layers/linear.h"
#include "workloads/layers/small_kernels.h"

namespace rooftile {
namespace {

using Kind = RecurrentShape::Kind;

// One of `parts` ranks' share of the heads. Ranks hold copies of the groups once they outnumber
// them.
RecurrentShape share_of(RecurrentShape shape, Count parts) {
  shape.heads = ceil_div(shape.heads, parts);
  shape.groups = ceil_div(shape.groups, parts);
  return shape;
}

Count inner_width(const RecurrentShape& shape) { return shape.heads * shape.head_dim; }

// The values, keys and queries. Mamba 1 projects its keys and queries after the convolution.
Count convolved_width(const RecurrentShape& shape) {
  return inner_width(shape) + (shape.kind == Kind::mamba1 ? 0 : 2 * shape.groups * shape.state);
}

ScanKind scan_kind(Kind kind) {
  switch (kind) {
    case Kind::gated_delta:
      return ScanKind::delta;
    case Kind::kimi_delta:
      return ScanKind::channel_delta;
    case Kind::mamba1:
      return ScanKind::mamba1;
    case Kind::lightning:
      return ScanKind::linear;
    case Kind::mamba2:
    case Kind::convolution:
      break;
  }
  return ScanKind::mamba2;
}

// Adds `op` and its backward form, which needs the input again.
template <class Op>
Value run_op(Tape& tape, std::string_view name, const Op& op, const Value& input, Count cols) {
  const Value output = tape.value(input.rows, cols);
  tape.add({.name = std::string(name), .op = op, .inputs = {input.id}, .outputs = {output.id}});
  tape.on_backward([&tape, name, op, input, output] {
    Op backward = op;
    backward.backward = true;
    const Value gradient = tape.value_like(input);
    tape.add({.name = std::string(name),
              .op = backward,
              .inputs = {input.id, tape.gradient(output).id},
              .outputs = {gradient.id}});
    tape.add_gradient(input, gradient);
  });
  return output;
}

Value convolve(const Pass& pass, const RecurrentShape& shape, const Value& packed, Count tokens) {
  if (shape.convolution == 0) return packed;
  const ShortConv op{.batch = pass.batch,
                     .tokens = tokens,
                     .channels = convolved_width(shape),
                     .taps = shape.convolution,
                     .dtype = pass.tape.dtype()};
  return run_op(pass.tape, "convolution", op, packed, op.channels);
}

// The convolution and the scan, over whole sequences.
Value mix_tokens(const Pass& pass, const RecurrentShape& shape, const Value& packed) {
  Tape& tape = pass.tape;
  const Value convolved = convolve(pass, shape, packed, pass.tokens);
  if (shape.kind == Kind::convolution) return convolved;
  // A delta rule needs keys and queries of unit length. The same kernel works out the decays.
  if (shape.kind == Kind::gated_delta || shape.kind == Kind::kimi_delta)
    tape.in_place("recurrent gates", RowwiseKind::rmsnorm, RowwiseKind::norm_backward,
                  convolved.columns(2 * shape.groups * shape.state));
  const Scan op{.kind = scan_kind(shape.kind),
                .batch = pass.batch,
                .tokens = pass.tokens,
                .heads = shape.heads,
                .kv_heads = shape.groups,
                .head_dim = shape.head_dim,
                .state_dim = shape.state,
                .dtype = tape.dtype()};
  return run_op(tape, "scan", op, convolved, inner_width(shape));
}

// The results of these projections are further operands of the scan, whose backward pass gives
// their gradients.
void feed_scan(Tape& tape, const Value& operand) {
  tape.on_backward([&tape, operand] { tape.add_gradient(operand, tape.value_like(operand)); });
}

Value project(const LayerPass& pass, const Value& input) {
  const RecurrentShape& shape = pass.model.recurrent;
  const Value packed = by_columns(pass, pass.shard["recurrent_in"], input);
  const auto apply = [&](std::string_view name, const Value& to) {
    const Matrix& matrix = pass.shard[name];
    return multiply(pass, matrix, {to.id, packed.rows, matrix.inputs});
  };
  if (shape.kind == Kind::gated_delta) feed_scan(pass.tape, apply("recurrent_rates", input));
  if (shape.kind == Kind::kimi_delta) feed_scan(pass.tape, apply("recurrent_decay", packed));
  // The projection's parts are copied apart.
  add_unfused(pass, Fusion::recurrent_inputs, {"split projection"}, packed);
  if (shape.gate_rank > 0) feed_scan(pass.tape, apply("recurrent_gate", packed));
  if (shape.kind == Kind::mamba1) {
    // The step sizes, B and C depend on the channels of all ranks.
    const Value rates = apply("recurrent_rates", packed);
    exchange(pass, CollectiveKind::all_reduce, pass.tape.size(rates), rates, rates);
    if (shape.norms)
      pass.tape.in_place("norm", RowwiseKind::rmsnorm, RowwiseKind::norm_backward, rates);
    feed_scan(pass.tape, apply("recurrent_decay", rates));
  }
  return packed;
}

// Mamba 1's scan applies its gate itself.
Value project_out(const LayerPass& pass, const Value& packed, const Value& heads) {
  const Matrix& out = pass.shard["recurrent_out"];
  const Kind kind = pass.model.recurrent.kind;
  if (kind == Kind::mamba1) return multiply(pass, out, heads);
  return multiply(pass, out,
                  pass.tape.combine(kind == Kind::convolution ? "output gate" : "gated norm",
                                    {heads, packed.columns(heads.cols)}, heads.rows, heads.cols));
}

class RecurrentMixer final : public MixerKind {
 public:
  // "recurrent_in" gives what is convolved, the output's gate, and `rates` further values: step
  // sizes, write strengths and the like. The vectors are decays, biases, skip weights and norms.
  void add_weights(const Model& model, const Layer& /*layer*/, const Sharding& sharding,
                   LayerShard& shard) const override {
    const RecurrentShape shape = share_of(model.recurrent, sharding.tp);
    const Count inner = inner_width(shape);
    const Count convolved = convolved_width(shape);
    const auto add = [&shard](std::string_view name, Count inputs, Count outputs,
                              bool bias = false) {
      shard.matrices.push_back({name, Role::attention, inputs, outputs, bias});
    };
    Count rates = 0;
    switch (shape.kind) {
      case Kind::mamba2:
        rates = shape.heads;
        shard.vectors += 3 * shape.heads + (shape.norms ? inner : 0);
        break;
      case Kind::gated_delta:
        add("recurrent_rates", model.hidden, 2 * shape.heads);
        shard.vectors += 2 * shape.heads + shape.head_dim;
        break;
      case Kind::lightning:
        shard.vectors += inner;
        break;
      case Kind::kimi_delta:
        rates = shape.heads + shape.decay_rank;
        add("recurrent_decay", shape.decay_rank, inner, true);
        shard.vectors += shape.heads + shape.head_dim;
        break;
      case Kind::mamba1:
        add("recurrent_rates", inner, shape.decay_rank + 2 * shape.state);
        add("recurrent_decay", shape.decay_rank, inner, true);
        shard.vectors +=
            inner * (shape.state + 1) + (shape.norms ? shape.decay_rank + 2 * shape.state : 0);
        break;
      case Kind::convolution:
        rates = inner;  // the gate of the convolution's input
        break;
    }
    if (shape.gate_rank > 0) add("recurrent_gate", shape.gate_rank, inner);
    const Count gate = shape.gate_rank > 0 ? shape.gate_rank : inner;
    add("recurrent_in", model.hidden, convolved + gate + rates, shape.projection_bias);
    add("recurrent_out", inner, model.hidden, shape.projection_bias);
    shard.vectors += convolved * (shape.convolution + (shape.convolution_bias ? 1 : 0));
  }

  // The scan's state, and the last inputs of the convolution.
  [[nodiscard]] LayerCache cache(const Model& model, const Layer& /*layer*/, Count tp,
                                 DType /*dtype*/) const override {
    const RecurrentShape shape = share_of(model.recurrent, tp);
    return {.recurrent_state =
                size_of(shape.state_dtype) * product(inner_width(shape), shape.state) +
                size_of(DType::bf16) *
                    product(convolved_width(shape), std::max<Count>(0, shape.convolution - 1))};
  }

  // Each token is written into the state and read from it. Mamba 1 has no matrix form.
  [[nodiscard]] double core_flops(const Model& model, const Layer& /*layer*/,
                                  Count /*seq*/) const override {
    const RecurrentShape& shape = model.recurrent;
    return shape.kind == Kind::mamba1 ? 0 : product(2, 2, inner_width(shape), shape.state);
  }

  // A scan needs whole sequences, so context-parallel ranks split the heads instead.
  [[nodiscard]] Value train(const LayerPass& pass, const Value& input) const override {
    const Count cp = pass.layout.cp;
    const RecurrentShape shape = share_of(pass.model.recurrent, pass.layout.tp);
    const Value packed = project(pass, input);
    pass.tape.add_passes_both_ways(pass.software.recurrent_passes, packed,
                                   product(packed.rows, packed.cols));
    if (cp == 1) return project_out(pass, packed, mix_tokens(pass, shape, packed));
    const Value exchanged = ulysses_all_to_all(pass, packed);
    const Value heads =
        mix_tokens(pass, share_of(shape, cp),
                   {exchanged.id, exchanged.rows * cp, ceil_div(exchanged.cols, cp)});
    return project_out(pass, packed,
                       ulysses_all_to_all(pass, {heads.id, packed.rows, inner_width(shape)}));
  }

  [[nodiscard]] Value serve_tokens(const LayerPass& pass, const Value& input) const override {
    const Value packed = project(pass, input);
    return project_out(pass, packed, packed.columns(pass.shard["recurrent_out"].inputs));
  }

  void prefill(const LayerPass& pass, const Deployment& /*deployment*/) const override {
    const RecurrentShape shape = share_of(pass.model.recurrent, pass.layout.tp);
    mix_tokens(pass, shape, pass.tape.value(pass.rows(), convolved_width(shape)));
  }

  // The state is read once. It is written after each draft token too, since any may be rejected.
  void decode(const LayerPass& pass, const Deployment& deployment) const override {
    Tape& tape = pass.tape;
    const RecurrentShape shape = share_of(pass.model.recurrent, pass.layout.tp);
    const Count tokens = deployment.speculation.tokens + 1;
    const Value convolved =
        convolve(pass, shape, tape.value(pass.batch * tokens, convolved_width(shape)), tokens);
    if (shape.kind == Kind::convolution) return;
    // The operator reads and writes fp32 values once each, so its width stands for these bytes.
    const double values = product(inner_width(shape), shape.state, 1 + tokens) / 2 *
                          (size_of(shape.state_dtype) / size_of(DType::fp32));
    const Rowwise update{RowwiseKind::state_update, pass.batch, std::llround(std::ceil(values)),
                         tape.dtype()};
    const TensorId state = tape.lasting(update.footprint().weights);
    tape.add({"state update", update, {convolved.id}, {state}, {state}});
  }
};

}  // namespace

const MixerKind& recurrent_mixer() {
  static const RecurrentMixer kind;
  return kind;
}

}  // namespace rooftile
