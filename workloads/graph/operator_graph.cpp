#include "workloads/graph/operator_graph.h"

#include <fmt/format.h>

#include <utility>

#include "base/core/error.h"
#include "base/schema/fields.h"
#include "base/schema/scenario.pb.h"
#include "base/text/text.h"
#include "sim/kernel/reuse.h"
#include "workloads/model/layout.h"

namespace rooftile {
namespace {

constexpr std::size_t most_nodes = 1 << 25;

Collective on_nodes(const Collective& op, const Shape& shape, Count gpus, Count gpus_per_node) {
  if (op.kind == CollectiveKind::host_copy) return {op.kind, op.bytes};
  const Count size = op.kind == CollectiveKind::send_recv ? 2 : op.gpus > 0 ? op.gpus : gpus;
  const Count stride = shape.rank_stride;
  const Layout layout{.copies = std::max(gpus, size * stride), .gpus_per_node = gpus_per_node};
  const Bytes bytes = std::max(Bytes(1), op.bytes * (shape.bytes_per_rank ? size : 1));
  if (!shape.ends || size > 2 || op.routed) {
    Collective placed = layout.over(size, stride, op.kind, bytes);
    placed.routed = op.routed;
    return placed;
  }
  Collective pair =
      layout.between(shape.ends->first / stride, shape.ends->second / stride, stride, bytes);
  pair.kind = op.kind;
  return pair;
}

}  // namespace

schema::Scenario Shape::fields() const {
  schema::Scenario all;
  all.ParseFromString(stated);
  if (stated.empty()) write_operator(op, all);
  return all;
}

std::string Shape::text() const {
  std::vector<std::string> words;
  for (const FieldValue& value : list_fields(fields(), 4)) {
    const bool is_bare = value.path == "op" || value.path == "dtype";
    if (value.path != "kv_cache")
      words.push_back(is_bare ? value.text : value.path + "=" + value.text);
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::pair<Operator, Residency> Shape::on(const Machine& machine, Count gpus) const {
  if (const auto* collective = std::get_if<Collective>(&op))
    return {on_nodes(*collective, *this, gpus, machine.system.gpus_per_node), {}};
  Operator own = op;
  if (!stated.empty()) {
    schema::Scenario given = fields();
    default_to_library(given, machine.stack.kernels);
    own = read_operator(given);
  }
  // A trace does not say which tensor is which. Inputs are mostly what the last operator wrote.
  const double kept =
      kernel::surviving_share(footprint_of(own).total(), machine.device.lasting_cache());
  return {own, residency.value_or(Residency{kept, 0, kept})};
}

// The groups that share a node interleave their ranks, so a group's ranks lie as many apart.
Shape shape_of(const Collective& op, Count gpus_per_node) {
  if (op.gpus_per_node == op.gpus) return {op};
  Shape shape{op, op.groups_per_node * op.node_stride};
  if (op.gpus == 2 && shape.rank_stride < gpus_per_node) shape.ends = {0, gpus_per_node};
  return shape;
}

GraphIndex OperatorGraph::add(const GraphNode& node) {
  if (nodes.size() == most_nodes)
    throw InputError(
        file, fmt::format("has more than {} nodes; replay fewer ranks or steps", most_nodes));
  nodes.push_back(node);
  return static_cast<GraphIndex>(nodes.size() - 1);
}

GraphIndex OperatorGraph::add(GraphNode node, std::string name, std::optional<Shape> shape) {
  node.name = static_cast<GraphIndex>(texts.size());
  texts.push_back(std::move(name));
  node.shape = shape ? static_cast<GraphIndex>(shapes.size()) : no_index;
  if (shape) shapes.push_back(std::move(*shape));
  return add(node);
}

void OperatorGraph::follow(GraphIndex earlier, GraphIndex later) {
  if (earlier != no_index) edges.emplace_back(earlier, later);
}

std::string OperatorGraph::label(GraphIndex node) const {
  const std::string& name = text(nodes[node].name);
  return fmt::format("node {}{} of rank {}", ids.empty() ? std::to_string(node) : ids[node],
                     name.empty() ? "" : " (" + in_quotes(name) + ")", nodes[node].rank);
}

void GraphChain::append(const OperatorGraph& part, double repeats, const std::string& prefix) {
  if (part.nodes.empty()) return;
  const auto first = static_cast<GraphIndex>(whole_.nodes.size());
  std::vector<bool> waits(part.nodes.size());
  std::vector<bool> is_awaited(part.nodes.size());
  for (const auto& [earlier, later] : part.edges) {
    whole_.follow(first + earlier, first + later);
    is_awaited[earlier] = waits[later] = true;
  }
  const std::vector<GraphIndex> before = std::exchange(tails_, {});
  for (GraphNode node : part.nodes) {
    std::optional<Shape> shape;
    if (node.shape != no_index) shape = part.shapes[node.shape];
    if (shape && shape->ends)
      shape->ends = {rank_, rank_ + shape->ends->second - shape->ends->first};
    node.rank = static_cast<GraphIndex>(rank_);
    node.repeats *= static_cast<GraphIndex>(repeats);
    const GraphIndex id = whole_.add(node, prefix + part.text(node.name), std::move(shape));
    if (!is_awaited[id - first]) tails_.push_back(id);
    if (waits[id - first]) continue;
    if (before.empty()) heads_.push_back(id);
    for (const GraphIndex earlier : before) whole_.follow(earlier, id);
  }
}

}  // namespace rooftile
