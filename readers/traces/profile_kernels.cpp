#include "readers/traces/profile_kernels.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.h"
#include "base/text/text.h"
#include "workloads/graph/kernel_names.h"

namespace rooftile {
namespace {

// For each call, the innermost operator on its thread that holds it, or none.
std::vector<GraphIndex> operators_of_calls(RankProfile& profile) {
  std::vector<ProfiledEvent>& operators = profile.operators;
  std::ranges::stable_sort(operators, [](const ProfiledEvent& a, const ProfiledEvent& b) {
    return a.start < b.start || (a.start == b.start && a.end > b.end);
  });
  std::map<GraphIndex, std::vector<GraphIndex>> open;  // by thread
  const auto open_at = [&](GraphIndex thread, Seconds time) -> std::vector<GraphIndex>& {
    std::vector<GraphIndex>& stack = open[thread];
    while (!stack.empty() && operators[stack.back()].end < time) stack.pop_back();
    return stack;
  };
  std::vector<GraphIndex> found;
  found.reserve(profile.calls.size());
  GraphIndex next = 0;
  for (const ProfiledEvent& call : profile.calls) {
    for (; next < std::ssize(operators) && operators[next].start <= call.start; ++next)
      open_at(operators[next].lane, operators[next].start).push_back(next);
    const std::vector<GraphIndex>& stack = open_at(call.lane, (call.start + call.end) / 2);
    found.push_back(stack.empty() ? no_index : stack.back());
  }
  return found;
}

// The operator's shape, unless the kernel only prepares its operands.
GraphIndex shape_for(const KernelGuess& guess, GraphIndex shape, Trace& trace) {
  if (shape == no_index) return no_index;
  Shape own = trace.shapes[shape];
  if (std::holds_alternative<Collective>(own.op) != (guess.family == KernelFamily::communication))
    return no_index;
  if (std::holds_alternative<Rowwise>(own.op)) return shape;
  if (guess.rearranges) return no_index;
  auto* gemm = std::get_if<Gemm>(&own.op);
  if (gemm == nullptr || gemm->precision.weight != DType::fp32 || guess.dtype != DType::tf32)
    return shape;
  gemm->precision = parse_precision("tf32");
  return trace.add_shape(own);
}

// An operator's kernels share its time as they did in the recording, and take the longest one's
// shape.
void share_operators(const std::vector<GraphIndex>& operators, GraphIndex first, std::size_t count,
                     Trace& trace) {
  std::vector<Seconds> totals(count);
  std::vector<const GraphNode*> longest(count);
  const auto each_shaped = [&](auto visit) {
    for (std::size_t at = 0; at < operators.size(); ++at) {
      GraphNode& node = trace.nodes[first + at];
      if (operators[at] != no_index && node.shape != no_index &&
          !std::holds_alternative<Collective>(trace.shapes[node.shape].op))
        visit(node, operators[at]);
    }
  };
  // The added nanosecond gives a share to kernels that were recorded with no duration.
  each_shaped([&](const GraphNode& node, GraphIndex op) {
    totals[op] += *node.recorded + nanosecond;
    if (longest[op] == nullptr || *node.recorded > *longest[op]->recorded) longest[op] = &node;
  });
  each_shaped([&](GraphNode& node, GraphIndex op) {
    node.share = (*node.recorded + nanosecond) / totals[op];
    node.shape = longest[op]->shape;
  });
}

}  // namespace

GraphIndex add_kernels(RankProfile& profile, const std::vector<GraphIndex>& launches,
                       GraphIndex rank, Trace& trace) {
  const std::vector<GraphIndex> callers = operators_of_calls(profile);
  const auto first = static_cast<GraphIndex>(trace.nodes.size());
  // The guess and the short name for each kernel name, which is parsed once.
  std::unordered_map<GraphIndex, std::pair<KernelGuess, GraphIndex>> parsed;
  std::map<GraphIndex, Count> collectives_seen;  // so far, by group
  std::vector<GraphIndex> operators;
  for (std::size_t at = 0; at < profile.work.size(); ++at) {
    const GpuEvent& work = profile.work[at];
    const GraphIndex op =
        operators.emplace_back(launches[at] != no_index ? callers[launches[at]] : no_index);
    const ProfiledEvent& source = work.shape == no_index && op != no_index
                                      ? profile.operators[op]
                                      : static_cast<const ProfiledEvent&>(work);
    const auto [entry, fresh] = parsed.try_emplace(work.name);
    auto& [guess, short_name] = entry->second;
    if (fresh) {
      guess = guess_kernel(trace.text(work.name));
      short_name = trace.add_text(short_kernel_name(trace.text(work.name)));
    }
    const bool communicates = guess.family == KernelFamily::communication;
    GraphNode node{.kind = work.is_kernel ? GraphNode::Kind::kernel : GraphNode::Kind::copy,
                   .launched = launches[at] != no_index || profile.calls.empty(),
                   .rank = rank,
                   .name = op == no_index || communicates ? short_name : profile.operators[op].name,
                   .kernel = work.name,
                   .stream = work.lane,
                   .shape = work.is_kernel ? shape_for(guess, source.shape, trace) : no_index,
                   .recorded = work.end - work.start,
                   .blocks = work.blocks};
    if (node.shape != no_index && communicates &&
        std::get<Collective>(trace.shapes[node.shape].op).kind != CollectiveKind::send_recv) {
      node.rendezvous = trace.add_text(
          fmt::format("{}#{}", trace.text(source.group), collectives_seen[source.group]++));
    }
    trace.add(node);
    if (!work.is_kernel) continue;
    schema::TraceCounts& counts = trace.counts;
    counts.set_nccl_kernels(counts.nccl_kernels() +
                            (trace.text(work.name).starts_with("nccl") ? 1 : 0));
    counts.set_kernels_without_launch(counts.kernels_without_launch() +
                                      (launches[at] != no_index ? 0 : 1));
  }
  share_operators(operators, first, profile.operators.size(), trace);
  return first;
}

void keep_matching_rendezvous(Trace& trace) {
  const auto group_of = [&](const GraphNode& node) {
    const std::string& rendezvous = trace.text(node.rendezvous);
    return rendezvous.substr(0, rendezvous.rfind('#'));
  };
  // The sequence of collectives, by group and rank.
  std::map<std::string, std::map<GraphIndex, std::vector<CollectiveKind>>> recorded;
  for (const GraphNode& node : trace.nodes) {
    if (node.rendezvous != 0)
      recorded[group_of(node)][node.rank].push_back(
          std::get<Collective>(trace.shapes[node.shape].op).kind);
  }
  std::map<std::string, bool> matches;
  for (const auto& [group, ranks] : recorded) {
    const auto& first = ranks.begin()->second;
    const bool same =
        std::ranges::all_of(ranks, [&](const auto& rank) { return rank.second == first; });
    // Without their groups' names, the collectives of two streams cannot be told apart.
    matches[group] = same && ranks.size() > 1 && !group.empty();
    if (group.empty() && ranks.size() > 1) {
      trace.warnings.emplace_back(
          "the trace does not name its collectives' groups, so the ranks do not wait for each "
          "other there");
    } else if (!same) {
      throw InputError(trace.file,
                       fmt::format("the ranks recorded different collectives in group {}, so who "
                                   "waits for whom is unknown; profile the same steps on every "
                                   "rank, or name one rank's file",
                                   in_quotes(group)));
    }
  }
  for (GraphNode& node : trace.nodes) {
    if (node.rendezvous != 0 && !matches[group_of(node)]) node.rendezvous = 0;
  }
}

}  // namespace rooftile
