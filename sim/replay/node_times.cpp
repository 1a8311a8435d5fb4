#include "sim/replay/node_times.h"

#include <algorithm>

#include "base/core/error.h"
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
        guesses_(graph.texts.size()) {
    if (setting.shaped != Treatment::recorded || std::ranges::any_of(graph.nodes, needs_model))
      time_shapes();
  }

  NodeTime time(const GraphNode& node) {
    if (node.kind == GraphNode::Kind::host || node.kind == GraphNode::Kind::join)
      return {.demand = {node.recorded.value_or(Seconds())}, .limit = "host"};
    if (node.shape != no_index) return time_shaped(node);
    const KernelGuess& guess = guess_of(node.kernel != 0 ? node.kernel : node.name);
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
    return scaled(recorded, node.blocks, guess);
  }

 private:
  struct ShapeTime {
    Cost cost;
    Seconds on_recording;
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

  [[nodiscard]] ShapeTime time_shape(const Shape& shape, Fidelity fidelity) const {
    const auto on = [&](const Machine& machine, const OwnKernels* own) {
      const auto [op, residency] = shape.on(machine, setting_.gpus);
      Cost cost = cost_with(own, op, residency, machine, at(fidelity));
      // The fits cannot tell a kernel's own ramp from the gap after it, so both count here.
      if (fidelity != Fidelity::roofline) cost.time += machine.stack.launch.graph * cost.launches;
      return cost;
    };
    try {
      return {on(setting_.target, setting_.own), setting_.shaped == Treatment::scaled
                                                     ? on(setting_.recording, nullptr).time
                                                     : Seconds()};
    } catch (const InputError& error) {
      throw InputError(graph_.file + ": " + shape.text(), error.what());
    }
  }

  void time_shapes() {
    const Fidelity fidelity = setting_.conditions.fidelity;
    std::vector<double> calls(graph_.shapes.size());
    for (const GraphNode& node : graph_.nodes) {
      if (node.shape != no_index) calls[node.shape] += node.share * node.repeats;
    }
    shapes_.resize(calls.size());
    std::vector<std::size_t> used;
    for (std::size_t shape = 0; shape < calls.size(); ++shape) {
      if (calls[shape] == 0) continue;
      used.push_back(shape);
      shapes_[shape] = time_shape(graph_.shapes[shape], std::min(fidelity, Fidelity::analytic));
    }
    if (fidelity != Fidelity::cycle) return;
    std::ranges::stable_sort(used, std::greater(), [&](std::size_t shape) {
      return shapes_[shape].cost.time * calls[shape];
    });
    used.resize(std::min(used.size(), most_engine_runs));
    for (const std::size_t shape : used)
      shapes_[shape] = time_shape(graph_.shapes[shape], fidelity);
  }

  [[nodiscard]] NodeTime time_shaped(const GraphNode& node) const {
    const KernelFamily family = family_of(graph_.shapes[node.shape].op);
    const Treatment treatment = needs_model(node) ? Treatment::simulated : setting_.shaped;
    if (treatment == Treatment::recorded) return {{*node.recorded}, {}, treatment, family};
    const auto& [cost, on_recording] = shapes_[node.shape];
    Demand demand{cost.time * node.share};
    // A recorded time has its contention in it already, and a bound has none.
    if (treatment == Treatment::scaled) {
      demand.duration = *node.recorded * (on_recording > Seconds(0) ? cost.time / on_recording : 1);
    } else if (setting_.conditions.fidelity != Fidelity::roofline) {
      demand = demand_of(graph_.shapes[node.shape].op, demand.duration, {}, setting_.target);
      demand.busy.add(cost.busy, node.share);
    }
    return {demand,
            std::min(demand.duration, cost.roofline * node.share),
            treatment,
            family,
            cost.limit,
            cost.flops * node.share,
            cost.dram_bytes * node.share};
  }

  const KernelGuess& guess_of(GraphIndex name) {
    if (!guesses_[name]) guesses_[name] = guess_kernel(graph_.text(name));
    return *guesses_[name];
  }

  NodeTime scaled(Seconds recorded, Count blocks, const KernelGuess& guess) {
    // In the order of LikelyBound.
    constexpr std::array<std::string_view, 4> limits = {"tensor", "dram", "links", "host link"};
    const Device& before = setting_.recording.device;
    const Device& after = setting_.target.device;
    // A kernel that fills at most a quarter of either chip is latency-bound, and scales with the
    // clock.
    const bool on_chip =
        guess.bound == LikelyBound::memory || guess.bound == LikelyBound::matrix_units;
    const bool is_tiny =
        on_chip && blocks > 0 && 4 * blocks <= std::min(before.sm.count, after.sm.count);
    const Seconds time = is_tiny ? recorded * (before.clock / after.clock)
                                 : proxies_.scale(recorded, guess.bound, guess.dtype);
    const std::string_view limit =
        is_tiny ? "latency" : limits.at(static_cast<std::size_t>(guess.bound));
    return {{time}, {}, Treatment::scaled, guess.family, limit};
  }

  const OperatorGraph& graph_;
  const ReplaySetting& setting_;
  ProxyKernels proxies_;
  std::vector<std::optional<KernelGuess>> guesses_;
  std::vector<ShapeTime> shapes_;
};

}  // namespace

std::vector<NodeTime> time_nodes(const OperatorGraph& graph, const ReplaySetting& setting) {
  NodeTimer timer(graph, setting);
  std::vector<NodeTime> times;
  times.reserve(graph.nodes.size());
  for (const GraphNode& node : graph.nodes) {
    NodeTime& time = times.emplace_back(timer.time(node));
    time.demand.duration *= node.repeats;
    time.demand.busy.add(Busy(time.demand.busy), node.repeats - 1);
    time.roofline *= node.repeats;
    time.flops *= node.repeats;
    time.dram_bytes *= node.repeats;
  }
  return times;
}

}  // namespace rooftile
