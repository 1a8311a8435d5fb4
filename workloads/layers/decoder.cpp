#include "workloads/layers/decoder.h"

#include "workloads/layers/linear.h"
#include "workloads/layers/mlp.h"
#include "workloads/layers/residual.h"

namespace rooftile {
namespace {

// Each token's largest logit, its sum of exponentials and its target's logit, in fp32.
constexpr Bytes loss_statistics{12};

// Adding the partial sums first leaves one collective for the layer.
Value parallel_block(const LayerPass& pass, SublayerForm form, const Value& input) {
  const Value normed = norm(pass, input);
  const Value mixed = (kind_of(pass.layer.mixer)->*form)(pass, normed);
  const Value expanded =
      run_mlp(pass, pass.model.block == Block::parallel ? normed : norm(pass, input));
  return add_residual(pass, input, sum_over_ranks(pass, pass.tape.sum(mixed, expanded)));
}

Value block(const LayerPass& pass, SublayerForm form, Value stream) {
  const Sublayer* mixer = kind_of(pass.layer.mixer);
  const Sublayer* feed_forward = kind_of(pass.layer.feed_forward);
  if (pass.layer.joins_embedding) stream = join_embedding(pass, stream);
  if (const Block kind = pass.model.block;
      mixer != nullptr && pass.layer.feed_forward == FeedForward::dense &&
      (kind == Block::parallel || kind == Block::parallel_two_norms))
    return parallel_block(pass, form, stream);
  if (mixer != nullptr) {
    stream = with_residual(pass, "mixer_streams", stream, [&](const Value& normed) {
      return sum_over_ranks(pass, (mixer->*form)(pass, normed));
    });
  }
  if (feed_forward != nullptr) {
    stream = with_residual(pass, "mlp_streams", stream, [&](const Value& normed) {
      return (feed_forward->*form)(pass, normed);
    });
  }
  return pass.model.layer_input > 0 ? add_layer_input(pass, stream) : stream;
}

// PyTorch's per-operator policy keeps attention's result and every second product's.
double kept_by_operator(std::string_view name) {
  if (name == "mlp_up" || name == "experts_up") return 0.5;
  return name == "attention" || name == "qkv" || name == "mlp_down" || name == "experts_down" ? 1
                                                                                              : 0;
}

}  // namespace

Value embed(const Pass& pass) {
  Tape& tape = pass.tape;
  const Model& model = pass.model;
  const Value rows = tape.value(pass.rows(), model.hidden);
  tape.rowwise("embedding", RowwiseKind::embedding, {tape.lasting(tape.size(rows))}, rows);
  if (model.learned_positions > 0) tape.rowwise("embedding", RowwiseKind::add, {rows.id}, rows);
  tape.on_backward([&pass, &tape, rows] {
    if (pass.lora_rank > 0) return;
    // The gradient of the whole table is written, mostly zeros, and then added to the earlier ones.
    const Value table = tape.value(ends_of(pass.model, pass.layout.tp).head.outputs, rows.cols);
    tape.rowwise("embedding", RowwiseKind::copy, {tape.gradient(rows).id}, table);
    const TensorId sum =
        tape.lasting(size_of(pass.gradient_dtype) * product(table.rows, table.cols));
    tape.add({.name = "embedding",
              .op = Rowwise{RowwiseKind::copy, table.rows, table.cols, pass.gradient_dtype},
              .inputs = {table.id, sum},
              .outputs = {sum}});
  });
  const Value embedded = sum_over_ranks(pass, rows);
  return start_stream(pass, model.embedding_norm ? norm(pass, embedded) : embedded);
}

Value run_layer(const LayerPass& pass, SublayerForm form, const Value& input) {
  if (pass.layer.mixer == Mixer::none && pass.layer.feed_forward == FeedForward::none) return input;
  const auto body = [&pass, form](const Value& stream) {
    pass.tape.add_passes_both_ways(
        pass.software.layer_passes, stream,
        product(pass.rows(), pass.model.hidden) / as_double(pass.layout.tp));
    return block(pass, form, stream);
  };
  if (pass.recompute == Recompute::full) return pass.tape.checkpoint(input, body);
  return pass.recomputes(Selective::operators) ? pass.tape.checkpoint(input, body, kept_by_operator)
                                               : body(input);
}

void add_loss(const Pass& pass, const Value& input) {
  Tape& tape = pass.tape;
  const Value logits =
      by_columns(pass, ends_of(pass.model, pass.layout.tp).head, end_stream(pass, input));
  const double values = product(logits.rows, logits.cols);
  Value kept = logits;
  if (pass.software.loss_passes > 0) kept.id = tape.transient(size_of(DType::fp32) * values);
  tape.rowwise("loss", RowwiseKind::cross_entropy, {logits.id}, kept);
  tape.add_passes("loss", pass.software.loss_passes / 2, kept, values, DType::fp32);
  exchange(pass, CollectiveKind::all_reduce, loss_statistics * logits.rows, kept, kept);
  tape.on_backward([&pass, &tape, logits, kept, values] {
    tape.add_passes("loss", pass.software.loss_passes / 2, kept, values, DType::fp32);
    // Autograd gives each of the loss's steps a gradient of its own.
    for (Count copy = 0; kept.id != logits.id && copy < pass.software.loss_copies; ++copy)
      tape.hold(tape.transient(tape.size(kept)));
    if (kept.id == logits.id) return tape.add_gradient(logits, logits);
    const Value gradient =
        tape.rowwise("loss", RowwiseKind::copy, {kept.id}, tape.value_like(logits));
    tape.add_gradient(logits, gradient);
  });
}

void add_sampling(const Pass& pass, const Value& input, double passes) {
  Tape& tape = pass.tape;
  const Count tp = pass.layout.tp;
  const Value part = by_columns(pass, ends_of(pass.model, tp).head, end_stream(pass, input));
  const Value logits = tp > 1 ? tape.value(part.rows, part.cols * tp) : part;
  exchange(pass, CollectiveKind::all_gather, tape.size(logits), part, logits);
  tape.add_passes("sampling", passes, logits, product(logits.rows, logits.cols), DType::fp32);
  tape.add({.name = "sampling",
            .op = Rowwise{RowwiseKind::reduce, logits.rows, logits.cols, DType::fp32},
            .inputs = {logits.id}});
}

}  // namespace rooftile
