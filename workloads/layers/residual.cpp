#include "workloads/layers/residual.h"

#include "workloads/layers/linear.h"
#include "workloads/layers/small_kernels.h"

namespace rooftile {
namespace {

Matrix final_mixing(const Model& model) {
  return {"stream_mixing", Role::plain, model.stream_width(), model.streams, true};
}

// Attention residuals: one kernel reads the current block's sum and those of the earlier blocks,
// which are half of all blocks on average, and writes their weighted sum.
void read_earlier_blocks(const Pass& pass, const Value& stream) {
  const Model& model = pass.model;
  if (model.residual_block == 0) return;
  const double blocks = as_double(ceil_div(model.depth(), model.residual_block) + 1) / 2;
  const auto run = [&pass, blocks](const Value& over, double directions) {
    pass.tape.add_passes("attention residual", directions * (blocks + 2) / 2, over,
                         product(over.rows, over.cols), pass.tape.dtype());
  };
  run(stream, 1);
  pass.tape.on_backward([&pass, run, stream] { run(pass.tape.gradient(stream), 2); });
}

}  // namespace

void add_residual_weights(const Model& model, const Layer& layer, const Sharding& sharding,
                          LayerShard& shard) {
  if (model.streams > 1) {
    // Each stream has a weight in the sublayer's input, one for its result, and one for each other
    // stream. Each of those three kinds has a scale.
    for (const std::string_view name : {"mixer_streams", "mlp_streams"}) {
      shard.matrices.push_back(
          {name, Role::plain, model.stream_width(), (2 + model.streams) * model.streams, true});
      shard.vectors += 3;
    }
  }
  // Each of the two sublayers has a query and a norm.
  if (model.residual_block > 0) shard.vectors += 4 * model.hidden;
  if (model.layer_input > 0) {
    shard.matrices.push_back({"layer_input", Role::plain, model.hidden, model.layer_input});
    shard.matrices.push_back({"layer_input_gate", Role::plain, model.hidden, model.layer_input});
    shard.matrices.push_back({"layer_input_out", Role::plain, model.layer_input, model.hidden});
    shard.vectors +=
        model.hidden + ceil_div(model.layer_input_vocab, sharding.tp) * model.layer_input;
  }
  if (layer.joins_embedding) {
    shard.matrices.push_back({"join_embedding", Role::plain, 2 * model.hidden, model.hidden});
    // The norms of the two inputs, and the module's own before the head.
    shard.vectors += 3 * model.hidden + final_mixing_parameters(model);
  }
}

Count final_mixing_parameters(const Model& model) {
  return (model.streams > 1 ? final_mixing(model).parameters() + 1 : 0) +
         (model.residual_block > 0 ? 2 * model.hidden : 0);
}

Value norm(const Pass& pass, const Value& input, bool of_residuals) {
  Tape& tape = pass.tape;
  const RowwiseKind plain =
      pass.model.norm == NormKind::rms ? RowwiseKind::rmsnorm : RowwiseKind::layernorm;
  const bool adds = of_residuals && pass.serves() && pass.model.streams == 1;
  const Value output = tape.rowwise("norm", adds ? RowwiseKind::add_norm : plain, {input.id},
                                    tape.value_like(input));
  if (pass.forgets(&Training::forgets_norms)) {
    tape.forget(output, [&tape, plain, input] {
      return tape.rowwise("norm", plain, {input.id}, tape.value_like(input));
    });
  }
  tape.on_backward([&tape, input, output] {
    tape.add_gradient(input,
                      tape.rowwise("norm", RowwiseKind::norm_backward,
                                   {input.id, tape.gradient(output).id}, tape.value_like(input)));
  });
  return output;
}

Value add_residual(const Pass& pass, const Value& residual, Value branch) {
  if (pass.model.block == Block::sandwich) branch = norm(pass, branch, false);
  if (pass.serves()) return branch;  // the next norm adds them
  if (pass.software.dropout)
    branch = pass.tape.reshuffle("dropout", RowwiseKind::dropout, branch, branch.rows, branch.cols);
  return pass.tape.sum(residual, branch);
}

Value with_residual(const LayerPass& pass, std::string_view mixing, const Value& stream,
                    const Tape::Body& sublayer) {
  read_earlier_blocks(pass, stream);
  if (pass.model.streams == 1)
    return add_residual(pass, stream,
                        sublayer(norms_in_all_reduce(pass) ? stream : norm(pass, stream)));
  // The kernel that sums the streams also runs the Sinkhorn iterations on their weights. Without
  // it, each round takes a sum and a division along both axes.
  Tape& tape = pass.tape;
  const Value weights = multiply(pass, pass.shard[mixing], stream);
  for (Count round = 0; round < pass.model.sinkhorn_rounds; ++round)
    add_unfused(pass, Fusion::hyper_connections, {"sinkhorn", "sinkhorn", "sinkhorn", "sinkhorn"},
                weights);
  const Value input = tape.combine("sum streams", {stream, weights}, stream.rows, pass.model.hidden,
                                   RowwiseKind::mix_streams);
  const Value result = sublayer(norm(pass, input));
  return tape.combine("mix streams", {stream, weights, result}, stream.rows, stream.cols,
                      RowwiseKind::mix_streams);
}

Value start_stream(const Pass& pass, const Value& embedded) {
  if (pass.model.streams == 1) return embedded;
  return pass.tape.reshuffle("mix streams", RowwiseKind::copy, embedded, embedded.rows,
                             pass.model.stream_width());
}

Value end_stream(const Pass& pass, const Value& stream) {
  const Model& model = pass.model;
  read_earlier_blocks(pass, stream);
  if (model.streams == 1) return norm(pass, stream);
  const Value weights = multiply(pass, final_mixing(model), stream);
  return norm(pass, pass.tape.combine("sum streams", {stream, weights}, stream.rows, model.hidden));
}

Value join_embedding(const LayerPass& pass, const Value& stream) {
  const Count hidden = pass.model.hidden;
  const Value state = norm(pass, stream.reshaped(hidden), false);
  const Value embedding = norm(pass, pass.tape.value(stream.rows, hidden), false);
  const Value both = pass.tape.combine("permute", {state, embedding}, state.rows, 2 * hidden);
  return multiply(pass, pass.shard["join_embedding"], both).reshaped(stream.cols);
}

Value add_layer_input(const LayerPass& pass, const Value& stream) {
  const Value own = multiply(pass, pass.shard["layer_input"], stream);
  const Value gate = multiply(pass, pass.shard["layer_input_gate"], stream);
  const Value gated = pass.tape.combine("activation", {own, gate}, own.rows, own.cols);
  return add_residual(pass, stream, multiply(pass, pass.shard["layer_input_out"], gated));
}

}  // namespace rooftile
