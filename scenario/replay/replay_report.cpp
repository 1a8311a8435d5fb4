#include "scenario/replay/replay_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "scenario/model_run.h"

namespace rooftile {
namespace {

// In the orders of Treatment and KernelFamily.
constexpr std::array<const char*, 3> treatment_names = {"simulated", "scaled", "recorded"};
constexpr std::array<const char*, 5> family_labels = {"gemm", "attention", "communication", "other",
                                                      "no launch"};
constexpr std::size_t most_operators = 1000;

// A node's elapsed time. Unless contention slowed it, this is its exact duration, without the
// rounding error of end - start.
Seconds taken(const NodeTime& time, const Span& span) {
  return span.start + time.demand.duration == span.end ? time.demand.duration
                                                       : span.end - span.start;
}

struct Tally {
  Count kernels = 0;
  Seconds recorded;
  Seconds modelled;
  Part part;

  void add(const GraphNode& node, const NodeTime& time, const Span& span) {
    kernels += node.repeats;
    recorded += node.recorded.value_or(Seconds()) * node.repeats;
    modelled += time.modelled;
    part.add(taken(time, span), time.roofline, time.limit);
    part.calls += node.repeats;
    part.flops += time.flops;
    part.dram_bytes += time.dram_bytes;
  }

  schema::ReplayedKernels& write(const std::string& name, schema::ReplayedKernels& to) const {
    to.set_name(name);
    to.set_kernels(kernels);
    to.set_recorded_time_us(recorded / microsecond);
    to.set_time_us(part.time / microsecond);
    if (part.flops > Flops(0)) {
      to.set_flop(part.flops.value());
      to.set_dram_bytes(part.dram_bytes.value());
    }
    return to;
  }
};

struct RankTally : Tally {
  std::vector<Span> spans;
};

// The span from the first start to the last end, and the time within it in which any span is
// active.
std::pair<Span, Seconds> extent_of(std::vector<Span>& spans) {
  std::ranges::sort(spans, {}, &Span::start);
  Seconds until = spans.front().start;
  Seconds busy;
  for (const Span& span : spans) {
    busy += std::max(span.end, until) - std::max(span.start, until);
    until = std::max(until, span.end);
  }
  return {{spans.front().start, until}, busy};
}

void report_ranks(std::map<GraphIndex, RankTally>& ranks, schema::Result& result) {
  std::vector<Span> extents;
  Seconds busy;
  for (auto& [rank, tally] : ranks) {
    const auto [extent, own] = extent_of(tally.spans);
    extents.push_back(extent);
    busy += own / as_double(ranks.size());
    schema::ReplayedRank& line = *result.add_ranks();
    line.set_rank(rank);
    line.set_kernel_count(tally.kernels);
    line.set_recorded_time_us(tally.recorded / microsecond);
    line.set_time_us(tally.part.time / microsecond);
    line.set_span_us((extent.end - extent.start) / microsecond);
  }
  const auto [start, end, cause] = extent_of(extents).first;
  result.set_span_us((end - start) / microsecond);
  result.set_idle_share(end > start ? std::max(0.0, 1 - busy / (end - start)) : 0);
}

using OperatorKey = std::tuple<GraphIndex, GraphIndex, Treatment>;  // its name and shape

void report_operators(const Trace& trace, const std::map<OperatorKey, Tally>& operators,
                      schema::Result& result) {
  std::vector<const std::pair<const OperatorKey, Tally>*> longest;
  RunTime run{.time = result.time_us() * microsecond};
  for (const auto& entry : operators) {
    longest.push_back(&entry);
    RunTime own;
    own.parts[trace.text(std::get<0>(entry.first))] = entry.second.part;
    run.add(own);
  }
  write_parts(run, *result.mutable_breakdown());
  const auto size = [](auto* entry) {
    return std::max(entry->second.part.time, entry->second.recorded);
  };
  std::ranges::stable_sort(longest, std::greater(), size);
  longest.resize(std::min(longest.size(), most_operators));
  for (const auto* entry : longest) {
    const auto& [name, shape, treatment] = entry->first;
    schema::ReplayedKernels& line = entry->second.write(trace.text(name), *result.add_operators());
    if (shape != no_index) line.set_shape(trace.shapes[shape].text());
    if (entry->second.modelled > Seconds(0))
      line.set_model_time_us(entry->second.modelled / microsecond);
    line.set_treatment(treatment_names.at(static_cast<std::size_t>(treatment)));
    line.set_limit(std::string(entry->second.part.main_limit()));
  }
}

// What the prediction owes to the recording, and how the model alone compares with that.
void report_evidence(const Trace& trace, const std::vector<NodeTime>& times,
                     schema::Result& result) {
  Seconds modelled;
  Seconds recorded;
  Seconds scaled;
  Seconds changed;
  Seconds waiting;
  for (std::size_t at = 0; at < times.size(); ++at) {
    const GraphNode& node = trace.nodes[at];
    const NodeTime& time = times[at];
    if (node.kind != GraphNode::Kind::kernel) continue;
    waiting += time.peer_wait;
    if (time.treatment == Treatment::scaled) {
      scaled += time.demand.duration;
      changed += time.demand.duration * time.change;
    }
    if (time.modelled == Seconds(0) || time.family == KernelFamily::communication) continue;
    modelled += time.modelled;
    recorded += *node.recorded * node.repeats;
  }
  if (recorded > Seconds(0)) result.set_model_ratio(modelled / recorded);
  if (scaled > Seconds(0)) result.set_change_factor(std::exp(changed / scaled));
  if (waiting > Seconds(0)) result.set_peer_wait_us(waiting / microsecond);
}

}  // namespace

void report_replay(const Trace& trace, const std::vector<NodeTime>& times,
                   const std::vector<Span>& spans, schema::Result& result) {
  Tally all;
  std::array<Seconds, treatment_names.size()> treated{};
  std::array<Tally, family_labels.size()> families;
  std::map<OperatorKey, Tally> operators;
  std::map<GraphIndex, RankTally> ranks;
  for (std::size_t at = 0; at < trace.nodes.size(); ++at) {
    const GraphNode& node = trace.nodes[at];
    if (node.kind != GraphNode::Kind::kernel) continue;
    const NodeTime& time = times[at];
    const std::size_t family =
        node.launched ? static_cast<std::size_t>(time.family) : families.size() - 1;
    for (Tally* tally :
         {&all, &families.at(family), &operators[{node.name, node.shape, time.treatment}],
          static_cast<Tally*>(&ranks[node.rank])})
      tally->add(node, time, spans[at]);
    ranks[node.rank].spans.push_back(spans[at]);
    treated.at(static_cast<std::size_t>(time.treatment)) += taken(time, spans[at]);
  }
  if (all.kernels == 0) throw InputError(trace.file, "has no work for a GPU");
  result.set_kernel_count(all.kernels);
  result.set_recorded_time_us(all.recorded / microsecond);
  result.set_time_us(all.part.time / microsecond);
  const auto share = [&](Treatment treatment) {
    const Seconds time = treated.at(static_cast<std::size_t>(treatment));
    return all.part.time > Seconds(0) ? time / all.part.time : 0;
  };
  result.set_simulated_share(share(Treatment::simulated));
  result.set_scaled_share(share(Treatment::scaled));
  for (std::size_t family = 0; family < families.size(); ++family) {
    if (families[family].kernels > 0)
      families[family].write(family_labels[family], *result.add_families());
  }
  report_evidence(trace, times, result);
  report_operators(trace, operators, result);
  report_ranks(ranks, result);
}

void draw_replay(const Trace& trace, const std::vector<NodeTime>& times,
                 const std::vector<Span>& spans, Timeline& timeline) {
  for (std::size_t at = 0; at < trace.nodes.size(); ++at) {
    const GraphNode& node = trace.nodes[at];
    const bool on_host = node.kind == GraphNode::Kind::host;
    if (node.kind == GraphNode::Kind::join || (on_host && !timeline.is_full_detail()) ||
        !timeline.keeps(spans[at].start))
      continue;
    const std::string& stream = trace.text(node.stream);
    const std::string& name = trace.text(node.name != 0 ? node.name : node.kernel);
    timeline.add(
        fmt::format("rank {}", node.rank),
        on_host          ? "host"
        : stream.empty() ? "GPU"
                         : "stream " + stream,
        {{spans[at].start, spans[at].end, name.empty() ? "host work" : name,
          on_host ? "host" : family_labels.at(static_cast<std::size_t>(times[at].family))}});
  }
}

}  // namespace rooftile
