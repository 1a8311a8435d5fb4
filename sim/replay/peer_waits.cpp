#include "sim/replay/peer_waits.h"

#include <algorithm>
#include <map>

#include "base/text/text.h"

namespace rooftile {
namespace {

struct Rendezvous {
  Seconds shortest;
  Count ranks = 0;
};

std::map<GraphIndex, Rendezvous> recorded_rendezvous(const OperatorGraph& graph) {
  std::map<GraphIndex, Rendezvous> all;
  for (const GraphNode& node : graph.nodes) {
    if (node.rendezvous == 0 || node.shape == no_index || node.recorded <= Seconds(0) ||
        family_of(graph.shapes[node.shape].op) != KernelFamily::communication)
      continue;
    Rendezvous& own = all[node.rendezvous];
    own.shortest = own.ranks++ == 0 ? *node.recorded : std::min(own.shortest, *node.recorded);
  }
  return all;
}

// How long each node stood ready, with its predecessors ended, before it started.
std::vector<Seconds> waits_in(const OperatorGraph& graph, const std::vector<Span>& spans) {
  std::vector<Seconds> waits(spans.size());
  std::ranges::transform(spans, waits.begin(), &Span::start);
  for (const auto& [earlier, later] : graph.edges) {
    const GraphNode& node = graph.nodes[later];
    const bool is_launch = graph.nodes[earlier].kind == GraphNode::Kind::host;
    const Seconds ready = spans[earlier].end + (is_launch ? node.launch_delay : node.gap);
    waits[later] = std::min(waits[later], spans[later].start - ready);
  }
  return waits;
}

}  // namespace

std::vector<CollectiveCall> collective_calls(const OperatorGraph& graph,
                                             const std::vector<KernelGuess>& guesses, Count gpus) {
  const std::map<GraphIndex, Rendezvous> rendezvous = recorded_rendezvous(graph);
  std::vector<CollectiveCall> calls(graph.nodes.size());
  std::map<std::pair<GraphIndex, Count>, std::vector<std::size_t>> alike;  // by kernel and grid
  for (std::size_t at = 0; at < calls.size(); ++at) {
    const GraphNode& node = graph.nodes[at];
    calls[at].shortest = node.recorded.value_or(Seconds());
    if (node.shape == no_index) {
      // One of NCCL's kernels serves every size, so without its grid no two calls are known alike.
      if (node.kind == GraphNode::Kind::kernel && node.kernel != 0 &&
          guesses[at].family == KernelFamily::communication &&
          (node.blocks > 0 || !contains(graph.text(node.kernel), "ccl")))
        alike[{node.kernel, node.blocks}].push_back(at);
      continue;
    }
    const auto* op = std::get_if<Collective>(&graph.shapes[node.shape].op);
    const auto found = rendezvous.find(node.rendezvous);
    const Count ranks = found != rendezvous.end() ? found->second.ranks : 1;
    calls[at].has_absent_peers = op != nullptr && op->kind != CollectiveKind::host_copy &&
                                 ranks < (op->kind == CollectiveKind::send_recv ? 2
                                          : op->gpus > 0                        ? op->gpus
                                                                                : gpus);
    if (op != nullptr && found != rendezvous.end())
      calls[at].shortest = std::min(calls[at].shortest, found->second.shortest);
  }
  for (auto& [kernel, nodes] : alike) {
    const auto middle = nodes.begin() + std::ssize(nodes) / 2;
    std::ranges::nth_element(nodes, middle, {}, [&](std::size_t at) { return calls[at].shortest; });
    const Seconds median = calls[*middle].shortest;
    for (const std::size_t at : nodes) calls[at].shortest = std::min(calls[at].shortest, median);
  }
  return calls;
}

std::vector<Span> execute_with_waits(const OperatorGraph& graph,
                                     const std::vector<Demand>& demands) {
  std::vector<Span> spans = execute(graph, demands);
  const std::map<GraphIndex, Rendezvous> rendezvous = recorded_rendezvous(graph);
  if (rendezvous.empty()) return spans;
  std::vector<Demand> recorded = demands;
  std::vector<std::size_t> collectives;
  for (std::size_t at = 0; at < recorded.size(); ++at) {
    const GraphNode& node = graph.nodes[at];
    if (node.recorded <= Seconds(0)) continue;
    const auto found = rendezvous.find(node.rendezvous);
    if (found != rendezvous.end()) collectives.push_back(at);
    recorded[at] = {(found != rendezvous.end() ? found->second.shortest : *node.recorded) *
                    node.repeats};
  }
  const std::vector<Seconds> before = waits_in(graph, execute(graph, recorded));
  const std::vector<Seconds> after = waits_in(graph, spans);
  for (const std::size_t at : collectives) {
    const GraphNode& node = graph.nodes[at];
    const Seconds wait = *node.recorded * node.repeats - recorded[at].duration;
    spans[at].start -= std::max(Seconds(0), wait + after[at] - before[at]);
  }
  return spans;
}

}  // namespace rooftile
