#include "sim/replay/node_times.h"

#include <algorithm>
#include <cmath>

#include "base/core/error.h"
#include "sim/replay/kernel_guesses.h"
#include "sim/replay/peer_waits.h"
#include "sim/replay/proxy_kernels.h"

namespace rooftile {
namespace {

// The cycle engine runs the shapes that take longest, and the closed form any others.
constexpr std::size_t most_engine_runs = 400;

class NodeTimer {
 public:
  NodeTimer(const OperatorGraph& graph, const ReplaySetting& setting)
      : graph_(graph),
        setting_(setting),
        proxies_(setting.recording, setting.target, at(Fidelity::analytic),
                 std::max<Count>(2, setting.gpus)),
        guesses_(guess_kernels(graph)),
        calls_(collective_calls(graph, guesses_, setting.gpus)) {
    if (setting.shaped != Treatment::recorded || std::ranges::any_of(graph.nodes, needs_model))
      time_shapes();
  }

  NodeTime time(std::size_t index) {
    const GraphNode& node = graph_.nodes[index];
    if (node.kind == GraphNode::Kind::host || node.kind == GraphNode::Kind::join)
      return {.demand = {node.recorded.value_or(Seconds())}, .limit = "host"};
    if (node.shape != no_index) return time_shaped(node, calls_[index]);
    const KernelGuess& guess = guesses_[index];
    const Seconds recorded = node.recorded.value_or(Seconds());
    const bool has_work = node.flops > Flops(0) || node.bytes > Bytes(0);
    if (has_work && (setting_.shaped == Treatment::simulated || recorded == Seconds(0))) {
      const Busy busy{.dram = proxies_.time_for({}, node.bytes),
                      .sms = proxies_.time_for(node.flops, {})};
      const Demand demand{std::max(busy.dram, busy.sms), busy, true};
      return {demand, {}, Treatment::simulated, guess.family, "its FLOP or bytes"};
    }
    if (setting_.shaped == Treatment::recorded)
      return {{recorded}, {}, Treatment::recorded, guess.family};
    const Seconds working = calls_[index].shortest;
    NodeTime time = scaled(working, node.blocks, guess);
    time.change = change_of(time.demand.duration, working, guess.bound);
    time.peer_wait = recorded - working;
    time.demand.duration += time.peer_wait;
    return time;
  }

 private:
  struct ShapeTime {
    Cost cost;
    Cost on_recording;  // all zero where it is not needed
  };

  // Whether a node has a shape but no recorded time, as in a synthetic trace.
  static bool needs_model(const GraphNode& node) {
    return node.shape != no_index && node.recorded.value_or(Seconds()) == Seconds(0);
  }

  [[nodiscard]] kernel::Conditions at(Fidelity fidelity) const {
    kernel::Conditions conditions = setting_.conditions;
    conditions.fidelity = fidelity;
    return conditions;
  }

  [[nodiscard]] ShapeTime time_shape(const Shape& shape, Fidelity fidelity,
                                     bool is_recorded) const {
    const auto on = [&](const Machine& machine, const OwnKernels* own) {
      const auto [op, residency] = shape.on(machine, setting_.gpus);
      Cost cost = cost_with(own, op, residency, machine, at(fidelity));
      // The fits cannot tell a kernel's own ramp from the gap after it, so both count here.
      if (fidelity != Fidelity::roofline) cost.time += machine.stack.launch.graph * cost.launches;
      return cost;
    };
    try {
      const Cost cost = on(setting_.target, setting_.own);
      if (!is_recorded) return {cost};
      if (&setting_.recording == &setting_.target && setting_.own == nullptr) return {cost, cost};
      // A simulated time needs the recording machine only for a collective's wait.
      if (setting_.shaped != Treatment::scaled && !std::holds_alternative<Collective>(shape.op))
        return {cost};
      return {cost, on(setting_.recording, nullptr)};
    } catch (const InputError& error) {
      throw InputError(graph_.file + ": " + shape.text(), error.what());
    }
  }

  void time_shapes() {
    const Fidelity fidelity = setting_.conditions.fidelity;
    std::vector<double> calls(graph_.shapes.size());
    std::vector<bool> is_recorded(calls.size());
    for (const GraphNode& node : graph_.nodes) {
      if (node.shape == no_index) continue;
      calls[node.shape] += node.share * node.repeats;
      if (!needs_model(node)) is_recorded[node.shape] = true;
    }
    shapes_.resize(calls.size());
    std::vector<std::size_t> used;
    for (std::size_t shape = 0; shape < calls.size(); ++shape) {
      if (calls[shape] == 0) continue;
      used.push_back(shape);
      shapes_[shape] = time_shape(graph_.shapes[shape], std::min(fidelity, Fidelity::analytic),
                                  is_recorded[shape]);
    }
    if (fidelity != Fidelity::cycle) return;
    std::ranges::stable_sort(used, std::greater(), [&](std::size_t shape) {
      return shapes_[shape].cost.time * calls[shape];
    });
    used.resize(std::min(used.size(), most_engine_runs));
    for (const std::size_t shape : used)
      shapes_[shape] = time_shape(graph_.shapes[shape], fidelity, is_recorded[shape]);
  }

  NodeTime time_shaped(const GraphNode& node, const CollectiveCall& call) {
    const Operator& op = graph_.shapes[node.shape].op;
    const Treatment treatment = needs_model(node) ? Treatment::simulated : setting_.shaped;
    if (treatment == Treatment::recorded) return {{*node.recorded}, {}, treatment, family_of(op)};
    const auto& [cost, on_recording] = shapes_[node.shape];
    const bool is_bound = setting_.conditions.fidelity == Fidelity::roofline;
    NodeTime time{.demand = {cost.time * node.share},
                  .treatment = treatment,
                  .family = family_of(op),
                  .limit = cost.limit,
                  .flops = cost.flops * node.share,
                  .dram_bytes = cost.dram_bytes * node.share};
    if (!needs_model(node) && setting_.knows_recording)
      time.modelled = on_recording.time * node.share;
    if (call.has_absent_peers && time.modelled > Seconds(0) && !is_bound)
      time.peer_wait = std::max(Seconds(0), call.shortest - time.modelled);
    // A recorded time has its contention in it already, and a bound has none.
    if (treatment == Treatment::scaled) {
      scale_shaped(node, call.shortest - time.peer_wait, time);
    } else if (!is_bound) {
      time.demand = demand_of(op, time.demand.duration, {}, setting_.target);
      time.demand.busy.add(cost.busy, node.share);
    }
    time.demand.duration += time.peer_wait;
    time.roofline = std::min(time.demand.duration, cost.roofline * node.share);
    return time;
  }

  // A kernel that was faster than the model can be scaled to below the target's roofline, so it
  // stops there. One that was recorded below its roofline does less than its shape says, by that
  // ratio.
  void scale_shaped(const GraphNode& node, Seconds working, NodeTime& time) {
    const auto& [cost, on_recording] = shapes_[node.shape];
    const Seconds least = on_recording.roofline * node.share;
    time.beats_roofline = working < least;
    time.demand.duration =
        std::max(working * (on_recording.time > Seconds(0) ? cost.time / on_recording.time : 1),
                 time.beats_roofline ? working * (cost.roofline / on_recording.roofline)
                                     : cost.roofline * node.share);
    time.change = change_of(
        time.demand.duration, working,
        time.family == KernelFamily::communication ? LikelyBound::links : LikelyBound::memory);
  }

  // A kernel on the chip may be bound by something else than the model thinks, so a change in the
  // rate of either the matrix units or the memory counts, even where it moves no time.
  double change_of(Seconds predicted, Seconds recorded, LikelyBound bound) {
    const auto apart = [](Seconds a, Seconds b) {
      return a > Seconds(0) && b > Seconds(0) ? std::abs(std::log(a / b)) : 0;
    };
    if (bound == LikelyBound::links || bound == LikelyBound::host_link)
      return apart(predicted, recorded);
    if (!chip_change_) {
      chip_change_ = std::max(
          apart(proxies_.scale(millisecond, LikelyBound::memory, DType::bf16), millisecond),
          apart(proxies_.scale(millisecond, LikelyBound::matrix_units, DType::bf16), millisecond));
    }
    return std::max(*chip_change_, apart(predicted, recorded));
  }

  NodeTime scaled(Seconds recorded, Count blocks, const KernelGuess& guess) {
    // In the order of LikelyBound.
    constexpr std::array<std::string_view, 4> limits = {"tensor", "dram", "links", "host link"};
    const Device& before = setting_.recording.device;
    const Device& after = setting_.target.device;
    // A kernel that fills at most a quarter of either chip is latency-bound, and scales with the
    // clock. A quarter of the SMs can nearly fill the memory's bandwidth, though, so it takes no
    // less than its part of that quarter of the stand-in's time.
    const bool on_chip =
        guess.bound == LikelyBound::memory || guess.bound == LikelyBound::matrix_units;
    const double part = 4 * ratio(blocks, std::min(before.sm.count, after.sm.count));
    const Seconds by_clock = recorded * (before.clock / after.clock);
    const Seconds by_proxy = proxies_.scale(recorded, guess.bound, guess.dtype);
    const bool is_small = on_chip && blocks > 0 && part <= 1;
    const bool is_tiny = is_small && by_clock >= by_proxy * part;
    const Seconds time = is_tiny ? by_clock : by_proxy * (is_small ? part : 1);
    const std::string_view limit =
        is_tiny ? "latency" : limits.at(static_cast<std::size_t>(guess.bound));
    return {{time}, {}, Treatment::scaled, guess.family, limit};
  }

  const OperatorGraph& graph_;
  const ReplaySetting& setting_;
  ProxyKernels proxies_;
  std::vector<KernelGuess> guesses_;
  std::vector<CollectiveCall> calls_;
  std::optional<double> chip_change_;
  std::vector<ShapeTime> shapes_;
};

}  // namespace

std::vector<NodeTime> time_nodes(const OperatorGraph& graph, const ReplaySetting& setting) {
  NodeTimer timer(graph, setting);
  std::vector<NodeTime> times;
  times.reserve(graph.nodes.size());
  for (const GraphNode& node : graph.nodes) {
    NodeTime& time = times.emplace_back(timer.time(times.size()));
    time.demand.duration *= node.repeats;
    time.demand.busy.add(Busy(time.demand.busy), node.repeats - 1);
    time.roofline *= node.repeats;
    time.modelled *= node.repeats;
    time.peer_wait *= node.repeats;
    time.flops *= node.repeats;
    time.dram_bytes *= node.repeats;
  }
  return times;
}

}  // namespace rooftile
