#include "workloads/layers/sparse_core.h"

#include <algorithm>

#include "sim/operators/new_tokens.h"
#include "workloads/layers/linear.h"
#include "workloads/layers/small_kernels.h"

namespace rooftile {
namespace {

// Long sequences are scored in pieces, so that the fp32 scores never take more than this.
constexpr Bytes largest_scores = 512 * mebibyte;
constexpr Count index_scale_group = 128;

SparseShape sized(SparseShape shape, Count batch, Count tokens, Count context) {
  shape.attention.batch = shape.scores.batch = batch;
  shape.choice.batch *= batch;
  shape.attention.tokens = shape.scores.tokens = shape.choice.tokens = tokens;
  shape.attention.context = shape.scores.context = shape.choice.context = context;
  shape.attention.top_k =
      std::min(shape.attention.top_k, ceil_div(context, shape.attention.compression));
  return shape;
}

std::vector<TensorId> ids_of(const std::vector<Value>& values) {
  std::vector<TensorId> ids;
  ids.reserve(values.size());
  for (const Value& value : values) ids.push_back(value.id);
  return ids;
}

TensorId scores_tensor(Tape& tape, const IndexScores& op) {
  return tape.transient(std::min(op.footprint().outputs, largest_scores));
}

// Returns the indices of the chosen keys.
TensorId choose_keys(Tape& tape, const SparseShape& shape, std::vector<TensorId> inputs,
                     std::vector<TensorId> cached) {
  const TensorId scores = scores_tensor(tape, shape.scores);
  const TensorId chosen = tape.transient(shape.choice.footprint().outputs);
  tape.add({"index scores", shape.scores, std::move(inputs), std::move(cached), {scores}});
  tape.add({"index top-k", shape.choice, {scores}, {}, {chosen}});
  return chosen;
}

// A query may choose any earlier key, so context-parallel ranks all-gather theirs.
Value gather_context(const Pass& pass, const Value& own) {
  const Layout& layout = pass.layout;
  if (layout.cp == 1) return own;
  Tape& tape = pass.tape;
  const Value all = tape.value(own.rows * layout.cp, own.cols);
  const auto run = [&tape, layout, all](CollectiveKind kind, const Value& from, const Value& to) {
    tape.add({.name = "cp " + std::string(name_of(kind)),
              .op = layout.over(layout.cp, layout.tp, kind, tape.size(all)),
              .inputs = {from.id},
              .outputs = {to.id}});
    return to;
  };
  tape.on_backward([&tape, run, own, all] {
    tape.add_gradient(
        own, run(CollectiveKind::reduce_scatter, tape.gradient(all), tape.value_like(own)));
  });
  return run(CollectiveKind::all_gather, own, all);
}

// Adds the backward form of `op`, which reads `operands` and `also`, and gives the gradient of each
// operand.
template <class Op>
void add_backward(Tape& tape, std::string name, Op op, const std::vector<Value>& operands,
                  const std::vector<TensorId>& also) {
  op.backward = true;
  Task task{std::move(name), op, ids_of(operands)};
  task.inputs.insert(task.inputs.end(), also.begin(), also.end());
  std::vector<Value> gradients;
  gradients.reserve(operands.size());
  for (const Value& operand : operands) gradients.push_back(tape.value_like(operand));
  task.outputs = ids_of(gradients);
  tape.add(std::move(task));
  for (std::size_t index = 0; index < operands.size(); ++index)
    tape.add_gradient(operands[index], gradients[index]);
}

}  // namespace

double SparseKind::core_flops(const Model& model, const Layer& layer, Count seq) const {
  const SparseShape ops = sized(shape(model, layer, 1), 1, seq, seq);
  const Flops scores = layer.indexer ? ops.scores.arithmetic().matrix : Flops(0);
  return (ops.attention.arithmetic().matrix + scores).value() / as_double(seq);
}

// Each context-parallel rank holds tokens from both ends of the sequence, so its queries see half
// of the sequence on average.
SparseShape SparseKind::trained_shape(const LayerPass& pass) const {
  const Count own = ceil_div(pass.tokens, pass.layout.cp);
  SparseShape ops = sized(shape(pass.model, pass.layer, pass.layout.tp), pass.batch, own,
                          (pass.tokens + own) / 2);
  ops.attention.dtype = ops.attention.kv_dtype = ops.scores.dtype = pass.tape.dtype();
  return ops;
}

// The indexer learns from a loss of its own on all of its scores.
SparseKind::Selection SparseKind::select_keys(const LayerPass& pass,
                                              std::vector<Value> index) const {
  if (!pass.layer.indexer) return {};
  Tape& tape = pass.tape;
  const SparseShape ops = trained_shape(pass);
  index.front() = gather_context(pass, index.front());
  tape.on_backward([&tape, op = ops.scores, index] {
    add_backward(tape, "index scores", op, index, {scores_tensor(tape, op)});
  });
  return {choose_keys(tape, ops, ids_of(index), {})};
}

Value SparseKind::attend_sparsely(const LayerPass& pass, const Value& queries,
                                  std::vector<Value> keys, const Selection& chosen) const {
  Tape& tape = pass.tape;
  const SparseShape ops = trained_shape(pass);
  for (Value& part : keys) part = gather_context(pass, part);
  const auto body = [&tape, op = ops.attention, keys, chosen](const Value& asking) {
    std::vector<Value> operands = keys;
    operands.push_back(asking);
    const Value output = tape.value(asking.rows, op.heads * op.value_dim);
    std::vector<TensorId> inputs = chosen;
    inputs.push_back(asking.id);
    tape.add({"attention", op, inputs, ids_of(keys), {output.id}});
    tape.on_backward([&tape, op, operands, chosen, output] {
      std::vector<TensorId> also = chosen;
      also.insert(also.end(), {output.id, tape.gradient(output).id});
      add_backward(tape, "attention", op, operands, also);
    });
    return output;
  };
  return pass.recomputes(Selective::attention) ? tape.checkpoint(queries, body) : body(queries);
}

void SparseKind::serve_sparsely(const LayerPass& pass, const Deployment& deployment,
                                AttentionPass phase) const {
  Tape& tape = pass.tape;
  const bool decodes = phase == AttentionPass::decode;
  // The decoding kernels take only a few tokens of a sequence, so a longer draft is cut up.
  const Count new_tokens = served_rows(pass, deployment, phase) / pass.batch;
  const Count pieces = decodes ? ceil_div(new_tokens, NewTokens::few) : 1;
  const Count batch = pass.batch * pieces;
  const Count tokens = ceil_div(new_tokens, pieces);
  const SparseServing& server = deployment.software.sparse;
  const SparseShape whole = shape(pass.model, pass.layer, pass.layout.tp);
  SparseShape ops = sized(whole, batch, tokens, std::max(tokens, pass.cached_tokens + pass.tokens));
  SparseMla& attention = ops.attention;
  attention.dtype = tape.dtype();
  attention.kv_dtype = deployment.kv_dtype;
  attention.paged = server.splits_keys;
  const bool chooses_all = ceil_div(ops.choice.context, ops.choice.compression) <= ops.choice.top_k;
  const TensorId queries = tape.transient(attention.footprint().inputs);
  std::vector<TensorId> inputs = {queries};
  const bool skips_indexer = chooses_all && (!decodes || server.skips_short_indexer);
  if (pass.layer.indexer && !skips_indexer) {
    const Footprint index = ops.scores.footprint();
    inputs.push_back(
        choose_keys(tape, ops, {tape.transient(index.inputs)}, {tape.lasting(index.weights)}));
  }
  const Count rows = batch * tokens;
  const TensorId keys = tape.lasting(attention.footprint().weights);
  if (server.walks_all_slots && pass.layer.compression == 0 && pass.layer.window == 0) {
    // An empty slot takes as long as a key that is in the cache.
    attention.scattered = !chooses_all;
    attention.top_k = whole.attention.top_k;
    attention.context = std::max(attention.context, attention.top_k + tokens - 1);
  }
  // The chosen positions become addresses in the paged cache.
  if (pass.layer.indexer)
    add_unfused(pass, Fusion::index_inputs, {"index addresses"},
                tape.value(rows, 2 * attention.top_k));
  if (server.padded_heads > 0 && attention.values_in_keys &&
      attention.heads % server.padded_heads != 0) {
    const Value own{queries, rows, attention.heads * attention.head_dim};
    attention.heads = round_up(attention.heads, server.padded_heads);
    const Value padded = tape.value(rows, attention.heads * attention.head_dim);
    tape.stream("pad heads", {}, {padded});
    tape.stream("pad heads", {own}, {padded.columns(own.cols)});
    inputs.front() = padded.id;
  }
  tape.add({decodes ? "decode attention" : "prefill attention",
            attention,
            inputs,
            {keys},
            {tape.transient(attention.footprint().outputs)}});
}

Count served_rows(const LayerPass& pass, const Deployment& deployment, AttentionPass phase) {
  return pass.batch *
         (phase == AttentionPass::decode ? deployment.speculation.tokens + 1 : pass.tokens);
}

void write_cache(Tape& tape, std::string_view name, const Value& rows, Bytes bytes) {
  const auto cols = static_cast<Count>(bytes / size_of(tape.dtype()));
  tape.stream(name, {rows},
              {{tape.lasting(bytes * rows.rows), rows.rows, std::max<Count>(1, cols)}});
}

Bytes index_key_bytes(const IndexerShape& indexer) {
  return size_of(DType::fp8) * indexer.head_dim +
         size_of(DType::fp32) * ceil_div(indexer.head_dim, index_scale_group);
}

// The queries are rotated and quantised. Without a fused kernel, the rotated part is also copied
// back into its head, and the Hadamard transform is a kernel of its own.
Value index_queries(const LayerPass& pass, const Value& low) {
  const Matrix& matrix = pass.shard["index_query"];
  const Value queries = multiply(pass, matrix, low.columns(matrix.inputs));
  const Value rotated = queries.columns(pass.model.indexer.heads * pass.model.latent.rotary);
  if (!pass.fuses(Fusion::index_inputs))
    pass.tape.in_place("index rope", RowwiseKind::rope, RowwiseKind::rope, rotated);
  add_unfused(pass, Fusion::index_inputs, {"index rope"}, rotated);
  add_unfused(pass, Fusion::index_inputs, {"index hadamard"}, queries);
  pass.tape.in_place("index quantize", RowwiseKind::copy, RowwiseKind::copy, queries);
  return queries;
}

}  // namespace rooftile
