#include "workloads/layers/expert_traffic.h"

#include <algorithm>

#include "sim/operators/experts/routing.h"

namespace rooftile {
namespace {

using enum CollectiveKind;

Count busiest_rows(const Pass& pass, Count sent) {
  if (pass.routing.kind == Routing::Kind::balanced) return sent;
  const ExpertShape& experts = pass.model.experts;
  return expert_loads({.tokens = sent / experts.top_k * pass.layout.ep,
                       .experts = experts.count,
                       .top_k = experts.top_k,
                       .ep = pass.layout.ep,
                       .routing = pass.routing})
      .total;
}

// A stack that deduplicates sends a token once to each GPU or node. The others send every row by an
// all-to-all, and a copy kernel then sorts them for the receiver.
Value exchange_rows(const Pass& pass, CollectiveKind kind, const Value& from, Count arriving) {
  Tape& tape = pass.tape;
  const Layout& layout = pass.layout;
  const Training& software = pass.software;
  const ExpertShape& experts = pass.model.experts;
  const bool narrow = kind == dispatch && software.deduplicates_tokens && software.narrow_dispatch;
  const DType dtype = narrow ? pass.formats.mlp.activation : tape.dtype();
  const Value to = tape.value(arriving, from.cols, dtype);
  const Count rows = std::max(from.rows, arriving);
  Collective op = layout.over(layout.ep, layout.expert_tp, all_to_all,
                              size_of(dtype) * product(rows, from.cols));
  if (software.deduplicates_tokens) {
    const RoutedTokens routed{.tokens = ceil_div(rows, experts.top_k),
                              .hidden = from.cols,
                              .dtype = dtype,
                              .experts = experts.count,
                              .top_k = experts.top_k,
                              .groups = pass.expert_groups,
                              .groups_per_token = pass.groups_per_token};
    op.kind = kind;
    op.bytes = routed.bytes();
    op.routed = routed;
  }
  tape.add({.name = "ep " + std::string(name_of(op.kind)),
            .op = op,
            .inputs = {from.id},
            .outputs = {to.id},
            .moves_tokens = true});
  return software.deduplicates_tokens
             ? to
             : tape.rowwise("permute", RowwiseKind::copy, {to.id}, tape.value_like(to));
}

// The GPUs that split an expert each need the rows of all, and each has a partial sum of the
// results.
Value share_rows(const Pass& pass, CollectiveKind kind, const Value& from, Count arriving) {
  Tape& tape = pass.tape;
  const Value to = tape.value(arriving, from.cols);
  tape.add({.name = "expert_tp " + std::string(name_of(kind)),
            .op = pass.layout.over(pass.layout.expert_tp, 1, kind,
                                   std::max(tape.size(from), tape.size(to))),
            .inputs = {from.id},
            .outputs = {to.id}});
  return to;
}

using Move = Value (*)(const Pass&, CollectiveKind, const Value&, Count);

Value both_ways(const Pass& pass, Move move, CollectiveKind there, CollectiveKind back,
                const Value& input, Count rows) {
  const Value output = move(pass, there, input, rows);
  pass.tape.on_backward([&pass, move, back, input, output] {
    pass.tape.add_gradient(input, move(pass, back, pass.tape.gradient(output), input.rows));
  });
  return output;
}

}  // namespace

Value dispatch_rows(const Pass& pass, const Value& sorted) {
  const Layout& layout = pass.layout;
  Value rows = sorted;
  if (layout.ep > 1)
    rows = both_ways(pass, exchange_rows, dispatch, combine, rows, busiest_rows(pass, rows.rows));
  if (layout.expert_tp == 1) return rows;
  return both_ways(pass, share_rows, all_gather, reduce_scatter, rows,
                   rows.rows * layout.expert_tp);
}

Value combine_rows(const Pass& pass, const Value& results, Count rows) {
  const Layout& layout = pass.layout;
  Value own = results;
  if (layout.expert_tp > 1)
    own = both_ways(pass, share_rows, reduce_scatter, all_gather, own, own.rows / layout.expert_tp);
  return layout.ep > 1 ? both_ways(pass, exchange_rows, combine, dispatch, own, rows) : own;
}

}  // namespace rooftile
