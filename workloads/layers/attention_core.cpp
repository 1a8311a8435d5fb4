#include "workloads/layers/attention_core.h"

#include <algorithm>

namespace rooftile {
namespace {

// Adds a batched GEMM of two activations, for every head of every sequence.
void add_per_head(Tape& tape, const Attention& shape, Count n, Count k, const Value& left,
                  const Value& right, const Value& result) {
  const Precision precision{shape.dtype, shape.dtype, shape.dtype};
  const Gemm op{shape.batch * shape.heads, shape.tokens, n, k, precision};
  tape.add({"scores", op, {left.id}, {right.id}, {result.id}});
}

// Writes a square of scores from two operands of the head's width.
Value to_scores(Tape& tape, const Attention& shape, const Value& left, const Value& right) {
  const Value scores = tape.value(shape.batch * shape.heads * shape.tokens, shape.tokens);
  add_per_head(tape, shape, shape.tokens, shape.head_dim, left, right, scores);
  return scores;
}

void from_scores(Tape& tape, const Attention& shape, const Value& scores, const Value& right,
                 const Value& result) {
  add_per_head(tape, shape, shape.head_dim, shape.tokens, scores, right, result);
}

// Two batched products and a softmax over every score, masked or not.
Value unfused(const Pass& pass, const Attention& shape, const Value& qkv) {
  Tape& tape = pass.tape;
  const Value scores = to_scores(tape, shape, qkv, qkv);
  const Value weights =
      tape.rowwise("softmax", RowwiseKind::softmax, {scores.id}, tape.value_like(scores));
  Value dropped = weights;
  if (pass.software.dropout) {
    // With a byte of mask for each value.
    dropped.id = tape.transient(tape.size(weights) + Bytes(product(weights.rows, weights.cols)));
    tape.rowwise("dropout", RowwiseKind::dropout, {weights.id}, dropped);
  }
  const Value output = tape.value(qkv.rows, shape.heads * shape.value_width());
  from_scores(tape, shape, dropped, qkv, output);
  tape.on_backward([&tape, shape, qkv, weights, dropped, output] {
    const Value incoming = tape.gradient(output);
    const Value gradient = tape.value_like(qkv);
    from_scores(tape, shape, dropped, incoming, gradient);  // of the values
    const Value of_scores = to_scores(tape, shape, incoming, qkv);
    if (dropped.id != weights.id)
      tape.rowwise("dropout", RowwiseKind::dropout, {of_scores.id}, of_scores);
    tape.rowwise("softmax", RowwiseKind::softmax_backward, {weights.id, of_scores.id}, of_scores);
    from_scores(tape, shape, of_scores, qkv, gradient);  // of the queries
    from_scores(tape, shape, of_scores, qkv, gradient);  // of the keys
    tape.add_gradient(qkv, gradient);
  });
  return output;
}

// Flash attention, as ring attention if `steps` > 1: a kernel for each block of keys and values,
// while the next block arrives from the previous rank. Each rank holds tokens from both ends of the
// sequence, so every step has the work of a causal one.
Value flash(const Pass& pass, const Attention& shape, const Value& qkv, Count steps) {
  Tape& tape = pass.tape;
  const auto run = [&pass, &tape, steps](const Attention& op, const std::vector<TensorId>& inputs,
                                         const Value& result) {
    if (tape.has_kept("attention")) return result;
    const Layout& layout = pass.layout;
    // In the backward pass, the gradients of the keys and values travel with them.
    const Bytes block =
        size_of(op.dtype) * product(op.pass == AttentionPass::backward ? 2 : 1, op.batch, op.tokens,
                                    op.kv_heads, op.head_dim + op.value_width());
    Collective send = layout.over(layout.cp, layout.tp, CollectiveKind::send_recv, block);
    send.gpus_per_node = send.gpus_per_node == send.gpus ? 2 : 1;
    send.gpus = 2;
    const bool backward = op.pass == AttentionPass::backward;
    const Count rows = op.batch * op.tokens;
    const auto add_to = [&](Count cols) {
      const Value sum = tape.value(rows, cols);
      tape.rowwise("merge", RowwiseKind::add, {sum.id}, sum);
    };
    const Count kv_width = op.kv_heads * (op.head_dim + op.value_width());
    if (steps > 1) tape.rowwise("merge", RowwiseKind::copy, inputs, tape.value(rows, kv_width));
    for (Count step = 0; step < steps; ++step) {
      // A later step takes half of the queries or of the keys, which it first makes contiguous.
      if (step > 0)
        tape.rowwise("merge", RowwiseKind::copy, inputs,
                     tape.value(ceil_div(rows, 2), result.cols));
      if (step + 1 < steps) tape.add_beside_next({.name = "cp send_recv", .op = send});
      tape.add({.name = "attention", .op = op, .inputs = inputs, .outputs = {result.id}});
      if (step == 0) continue;
      // It merges the softmax's sums, or the keys' and values' gradients, and then the results.
      add_to(backward ? kv_width : op.heads);
      tape.rowwise("merge", RowwiseKind::add, {result.id}, result);
    }
    // The last gradients have yet to reach the rank that owns their keys.
    send.bytes = block / 2;
    if (backward && steps > 1) tape.add({.name = "cp send_recv", .op = send});
    return result;
  };
  const Value output =
      run(shape, {qkv.id}, tape.value(qkv.rows, shape.heads * shape.value_width()));
  tape.on_backward([&tape, run, shape, qkv, output] {
    Attention backward = shape;
    backward.pass = AttentionPass::backward;
    tape.add_gradient(
        qkv, run(backward, {qkv.id, output.id, tape.gradient(output).id}, tape.value_like(qkv)));
  });
  return output;
}

Value over_ranks(const Pass& pass, const Attention& shape, const Value& qkv) {
  const Count cp = pass.layout.cp;
  if (cp == 1) return pass.flash ? flash(pass, shape, qkv, 1) : unfused(pass, shape, qkv);
  Attention own = shape;
  if (pass.context_method == ContextMethod::all_to_all) {
    own.heads /= cp;
    own.kv_heads = ceil_div(shape.kv_heads, cp);
    const Value exchanged = ulysses_all_to_all(pass, qkv);
    const Value whole{exchanged.id, exchanged.rows * cp, ceil_div(exchanged.cols, cp)};
    const Value heads = pass.flash ? flash(pass, own, whole, 1) : unfused(pass, own, whole);
    return ulysses_all_to_all(pass, {heads.id, qkv.rows, heads.cols * cp});
  }
  own.tokens = ceil_div(shape.tokens, cp);
  if (own.window >= own.tokens) own.window = 0;
  return flash(pass, own, qkv,
               shape.window > 0 ? std::min(cp, ceil_div(2 * shape.window, own.tokens)) : cp);
}

// The attention operator over one rank's heads, with no KV cache.
Attention attention_shape(const Layer& layer, const LayerShard& shard, Count batch, Count tokens,
                          DType dtype) {
  const bool latent = layer.mixer == Mixer::latent || layer.mixer == Mixer::sparse_latent;
  return {.batch = batch,
          .tokens = tokens,
          .heads = shard.heads,
          .kv_heads = shard.kv_heads,
          .head_dim = shard.head_dim,
          .window = layer.window < tokens ? layer.window : 0,
          .dtype = dtype,
          .kv_dtype = dtype,
          .cached = false,
          .value_dim = latent || shard.value_dim != shard.head_dim ? shard.value_dim : 0};
}

}  // namespace

Value ulysses_all_to_all(const Pass& pass, const Value& input) {
  Tape& tape = pass.tape;
  const auto run = [&pass, &tape](const Value& from) {
    const Value packed =
        tape.rowwise("permute", RowwiseKind::copy, {from.id}, tape.value_like(from));
    const Value to = tape.value_like(from);
    tape.add({.name = "cp all_to_all",
              .op = pass.layout.over(pass.layout.cp, pass.layout.tp, CollectiveKind::all_to_all,
                                     tape.size(from)),
              .inputs = {packed.id},
              .outputs = {to.id}});
    return to;
  };
  const Value output = run(input);
  tape.on_backward(
      [&tape, run, input, output] { tape.add_gradient(input, run(tape.gradient(output))); });
  return output;
}

// An FP8 KV cache is multiplied in FP8. Draft tokens count as more query heads on the same keys.
Attention cached_shape(const LayerPass& pass, const Deployment& deployment, AttentionPass phase) {
  Attention shape =
      attention_shape(pass.layer, pass.shard, pass.batch, pass.tokens, pass.tape.dtype());
  shape.pass = phase;
  shape.cached = true;
  shape.kv_dtype = deployment.kv_dtype;
  if (deployment.kv_dtype == DType::fp8) shape.dtype = DType::fp8;
  if (phase == AttentionPass::decode) shape.heads *= deployment.speculation.tokens + 1;
  return shape;
}

Value attend(const LayerPass& pass, const Value& qkv, bool recomputes) {
  const Attention shape =
      attention_shape(pass.layer, pass.shard, pass.batch, pass.tokens, pass.tape.dtype());
  const auto body = [&pass, shape](const Value& packed) { return over_ranks(pass, shape, packed); };
  return recomputes ? pass.tape.checkpoint(qkv, body) : body(qkv);
}

double AttentionKind::core_flops(const Model& model, const Layer& layer, Count seq) const {
  if (layer.keys == KeySource::images) return 0;
  const Attention shape = attention_shape(layer, shard_of(model, layer, {}), 1, seq, DType::bf16);
  return shape.arithmetic().matrix.value() / as_double(seq);
}

}  // namespace rooftile
