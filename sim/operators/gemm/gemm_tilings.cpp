#include "sim/operators/gemm/gemm_tilings.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "sim/gpu/power.h"

namespace rooftile::kernel {
namespace {

// How many tilings get a closer look, and how much slower than the best one of them may look.
struct Breadth {
  std::size_t finalists;
  double hopeless;
};
constexpr Breadth usual_breadth{3, 1.15};
// The rough times rank unusual shapes less well, so a menu that has grown gets a wider look.
constexpr Breadth grown_breadth{10, 1.6};
// A kernel this long runs at the clock that the power limit allows.
constexpr Seconds long_kernel{500e-6};
// Tiles are a cache line deep, or deeper until a stage is this large, so that barriers stay rare.
constexpr Bytes line{128};
constexpr Bytes least_stage = 16 * kibibyte;

struct Candidate {
  Count m, n, k, stages, warps, split;
  bool stream_k;
  Cycles cost;
};

// One side of a tile, and how many tiles cover that side of the problem.
struct Edge {
  Count size;
  Count tiles;
};

// The usual room keeps a second tile of sums, or spare registers. A larger tile can be worth both.
Bytes most_sums(const GemmProblem& problem) {
  const Sm& sm = problem.target.device.sm;
  return std::min(problem.unit.room_for_sums() * problem.library.growth,
                  problem.unit.sums_in_tensor_memory() ? sm.tensor_memory : sm.registers * 0.75);
}

class Screening {
 public:
  Screening(const GemmProblem& problem, Stretch stretch)
      : problem_(problem),
        op_(problem.op),
        unit_(problem.unit),
        device_(problem.target.device),
        sm_(device_.sm),
        library_(problem.library),
        wanted_(problem.target.wanted),
        dram_(op_.footprint().weights * (1 - problem.target.residency.weights) /
              (device_.hbm.bandwidth / device_.clock)),
        latency_((problem.target.residency.weights < 1 ? device_.hbm.latency
                                                       : device_.last_cache().latency) *
                 device_.clock),
        per_flop_(1 / unit_.rate()),
        room_for_sums_(stretch.fills_sums ? most_sums(problem) : unit_.room_for_sums()),
        is_narrow_(problem.copy_width() < 1),
        deeper_(stretch.deeper),
        breadth_(library_.growth > 1 ? grown_breadth : usual_breadth) {
    best_.reserve(breadth_.finalists);
  }

  Shortlist run() && {
    const std::vector<Count> columns =
        sizes(wanted_.n, op_.n, library_.min_tile_n, library_.max_tile_n);
    const std::vector<Count> rows =
        sizes(wanted_.m, op_.m, library_.min_tile_m, library_.max_tile_m);
    // Large tiles first: they usually win, and then most small ones are refused on sight.
    for (auto m = rows.rbegin(); m != rows.rend(); ++m) {
      const Edge row{*m, problem_.row_tiles(*m)};
      for (auto n = columns.rbegin(); n != columns.rend(); ++n) {
        const bool fits = problem_.held_sums(*m, *n) <= room_for_sums_ && unit_.fits(*m, *n);
        const bool last_resort = best_.empty() && m + 1 == rows.rend() && n + 1 == columns.rend();
        if (fits || last_resort) consider(row, {*n, ceil_div(op_.n, *n)});
      }
    }
    const auto tiling_of = [&](const Candidate& c) {
      return Tiling{unit_.name(), c.m, c.n, c.k, c.stages, c.warps, c.split, c.stream_k};
    };
    Shortlist list;
    list.fastest.reserve(best_.size());
    const Cycles most = best_.front().cost * breadth_.hopeless;
    for (const Candidate& c : best_) {
      if (c.cost <= most) list.fastest.push_back(tiling_of(c));
    }
    if (thriftiest_->cost <= most &&
        thriftiest_->cost > long_kernel * gpu::reference_clock(device_))
      list.thriftiest = tiling_of(*thriftiest_);
    return list;
  }

 private:
  struct StepCost {
    Cycles on_sm;
    Cycles in_l2;  // of the whole device
  };

  // The menu's edges, up to the first that covers `extent` and can be an instruction's long side.
  [[nodiscard]] std::vector<Count> sizes(Count wanted, Count extent, Count least,
                                         Count most) const {
    if (wanted > 0) return {wanted};
    std::vector<Count> result;
    result.reserve(library_.tile_sizes.size() + 1);
    for (const Count size : library_.tile_sizes) {
      // The older kernels that take misaligned rows come in powers of two.
      if (is_narrow_ && !std::has_single_bit(static_cast<std::size_t>(size)) &&
          size != library_.tile_sizes.front())
        continue;
      const Count edge =
          round_up(std::clamp(size, std::min(least, most), most), unit_.short_edge());
      const bool is_long = edge % unit_.long_edge() == 0;
      if (!result.empty() && (edge == result.back() || (result.back() >= extent && !is_long)))
        continue;
      result.push_back(edge);
      if (edge >= extent && is_long) return result;
    }
    if (result.back() < unit_.long_edge() && most >= library_.tile_sizes.back())
      result.push_back(unit_.long_edge());
    return result;
  }

  void consider(Edge row, Edge column) {
    const Count tiles = row.tiles * column.tiles;
    // No arrangement of these tiles can beat their work, or their operands, shared over every SM.
    const TileProduct unit_step = problem_.step_of({.m = row.size, .n = column.size, .k = 1});
    const Cycles per_k = std::max(Flops(product(2, row.size, column.size)) * per_flop_,
                                  fetched(unit_step) / sm_.port_bandwidth);
    if (!best_.empty() && per_k * product(tiles, op_.k) >
                              best_.front().cost * breadth_.hopeless * as_double(sm_.count))
      return;

    Tiling tiling{.m = row.size, .n = column.size};
    const Bytes sums = problem_.held_sums(row.size, column.size);
    tiling.warps = wanted_.warps > 0 ? wanted_.warps : warps_for(sums);
    tiling.k = wanted_.k > 0
                   ? wanted_.k
                   : depth_for(problem_.stage_bytes({.m = row.size, .n = column.size, .k = 1}));
    tiling.stages =
        wanted_.stages > 0 ? wanted_.stages : stages_for(problem_.stage_bytes(tiling), sums);
    const Count steps = ceil_div(op_.k, tiling.k);
    const StepCost cost = step_cost(tiling, tiles);

    if (wanted_.split > 0 || wanted_.stream_k.value_or(false)) {
      const Count split = std::clamp<Count>(wanted_.split, 1, steps);
      return add(tiling, cost, tiles, steps, split, split == 1 && wanted_.stream_k.value_or(false));
    }
    add(tiling, cost, tiles, steps, 1, false);
    if (const Count split = split_for(tiles, steps); split > 1)
      add(tiling, cost, tiles, steps, split, false);
    // With many waves there is little tail to gain, and dealt blocks share operands only in L2.
    const Count dealt = blocks_to_deal(tiles, sm_.count);
    const bool stay_cached =
        fetched(unit_step) * as_double(op_.k) * std::sqrt(as_double(dealt)) < device_.l2.capacity;
    if (wanted_.stream_k.value_or(library_.stream_k) && tiles < 4 * sm_.count && steps >= 8 &&
        dealt > 0 && stay_cached) {
      add(tiling, cost, tiles, steps, 1, true);
    }
  }

  // The split that fills one wave. Or, where the pieces stay long, the one that leaves the least of
  // a few waves idle.
  [[nodiscard]] Count split_for(Count tiles, Count steps) const {
    constexpr Count long_piece = 64;
    Count best = std::max<Count>(1, std::min({sm_.count / tiles, steps / 2, library_.max_split_k}));
    const auto length = [&](Count split) {
      return ratio(ceil_div(tiles * split, sm_.count), split);
    };
    const Count most =
        tiles < 4 * sm_.count ? std::min(steps / long_piece, library_.max_split_k) : 1;
    for (Count split = best + 1; split <= most; ++split) {
      if (length(split) < 0.9 * length(best)) best = split;
    }
    return best;
  }

  [[nodiscard]] Bytes fetched(const TileProduct& step) const {
    return (step.left * std::min(step.m, op_.m) + step.right * std::min(step.n, op_.n)) * step.k;
  }

  // A warp for each partition, or as many more as it takes to hold the sums.
  [[nodiscard]] Count warps_for(Bytes sums) const {
    if (library_.warps > 0) return library_.warps;
    if (unit_.sums_in_tensor_memory()) return sm_.partitions;
    const Bytes held =
        fp32_size * 0.75 * product(sm_.max_registers_per_thread, sm_.warp_size, sm_.partitions);
    return sm_.partitions * static_cast<Count>(std::ceil(sums / held));
  }

  [[nodiscard]] Count depth_for(Bytes per_k) const {
    const Count unit = unit_.depth();
    const Count whole = round_up(op_.k, unit);
    const Bytes most = sm_.shared_capacity / (sm_.copy == CopyPath::registers ? 1
                                              : deeper_ > 1                   ? 2
                                                                              : 3);
    const auto per_line = static_cast<Count>(line / problem_.step_of({}).left);
    Count depth = round_up(per_line, unit);
    while (per_k * depth < least_stage && depth < std::min(whole, 4 * per_line)) depth *= 2;
    depth *= deeper_;
    while (per_k * depth > most && depth >= 2 * unit) depth /= 2;
    return std::min({depth, whole, round_up(library_.max_tile_k, unit)});
  }

  [[nodiscard]] Count stages_for(Bytes stage, Bytes sums) const {
    if (sm_.copy == CopyPath::registers) {
      const auto spare = static_cast<Count>((sm_.registers * 0.8 - sums) / stage);
      return std::clamp<Count>(1 + spare, 1, std::min<Count>(3, library_.max_stages));
    }
    auto stages = static_cast<Count>(sm_.shared_capacity / stage);
    // Two resident blocks hide each other's ends, which is worth more than a deeper pipeline.
    if (!unit_.specialized() && stages >= 6 && sums <= room_for_sums_ / 2) stages /= 2;
    return std::clamp<Count>(stages, 1, library_.max_stages);
  }

  [[nodiscard]] StepCost step_cost(const Tiling& tiling, Count tiles) const {
    const TileProduct step = problem_.step_of(tiling);
    const Bytes bytes = fetched(step);
    const Bytes filled =
        unit_.specialized() ? Bytes(0) : problem_.stage_bytes(tiling) / problem_.copy_width();
    const Cycles math =
        std::max(Flops(product(2, unit_.padded_area(tiling.m, tiling.n), tiling.k)) * per_flop_,
                 (unit_.operand_traffic(step, tiling.warps) + filled) / sm_.shared_bandwidth);
    const Cycles beside =
        problem_.conversion_flops(tiling) / sm_.vector_rate + library_.step_latency;
    const bool shares_sm = 2 * problem_.stage_bytes(tiling) * tiling.stages <= sm_.shared_capacity;
    const Cycles computing = unit_.specialized() ? std::max(math, beside)
                             : shares_sm
                                 ? std::max(math, (math + beside + 2 * sm_.shared_latency) / 2)
                                 : math + beside + 2 * sm_.shared_latency;
    const double multicast = unit_.cluster() > 1 ? 0.7 : 1;
    // The blocks of a lone wave all wait for the same misses.
    const Cycles window =
        tiles <= sm_.count ? latency_ * (bytes * multicast / sm_.bytes_in_flight) : Cycles(0);
    return {
        std::max({computing, bytes / sm_.port_bandwidth, window,
                  (latency_ + math) / as_double(tiling.stages)}),
        bytes * multicast * (1 - device_.l2.merged_share) / (device_.l2.bandwidth / device_.clock)};
  }

  // A rough time, which only has to rank the best few among the first.
  void add(const Tiling& tiling, StepCost step, Count tiles, Count steps, Count split,
           bool stream_k) {
    const Count waves = ceil_div(tiles * split, sm_.count);
    const double all_steps = product(tiles, steps);
    const double steps_per_sm =
        stream_k ? all_steps / as_double(sm_.count) : product(waves, ceil_div(steps, split));
    const Cycles write =
        Bytes(product(std::min(tiling.m, op_.m), std::min(tiling.n, op_.n))) / sm_.port_bandwidth;
    const Cycles ends = (3 * write + sm_.dispatch_latency + library_.block_latency) *
                        as_double(unit_.sums_in_tensor_memory() ? 1 : waves);
    const Cycles merge = stream_k    ? 12 * write + 4 * device_.l2.latency * device_.clock
                         : split > 1 ? 6 * write + 2 * device_.launch_latency * device_.clock
                                     : Cycles(0);
    const Cycles computing = step.on_sm * steps_per_sm;
    const Cycles fetching = step.in_l2 * all_steps;
    // The lesser terms break the ties among tilings that one resource limits alike.
    const Cycles cost = std::max({computing, fetching, dram_}) + 0.05 * (computing + fetching) +
                        ends + merge + 2 * latency_;
    const Candidate candidate{tiling.m,     tiling.n, tiling.k, tiling.stages,
                              tiling.warps, split,    stream_k, cost};
    if (!thriftiest_ || fetching < least_fetching_ ||
        (fetching == least_fetching_ && cost < thriftiest_->cost)) {
      thriftiest_ = candidate;
      least_fetching_ = fetching;
    }
    if (best_.size() == breadth_.finalists && cost >= best_.back().cost) return;
    if (best_.size() == breadth_.finalists) best_.pop_back();
    const auto place =
        std::find_if(best_.begin(), best_.end(), [&](const Candidate& c) { return cost < c.cost; });
    best_.insert(place, candidate);
  }

  const GemmProblem& problem_;
  const Gemm& op_;
  const MatrixUnit& unit_;
  const Device& device_;
  const Sm& sm_;
  const GemmKernels& library_;
  const Tiling& wanted_;
  Cycles dram_;
  Cycles latency_;
  decltype(Cycles() / Flops(1)) per_flop_;
  Bytes room_for_sums_;
  bool is_narrow_;
  Count deeper_;
  Breadth breadth_;
  std::vector<Candidate> best_;
  std::optional<Candidate> thriftiest_;
  Cycles least_fetching_;
};

}  // namespace

Shortlist promising_tilings(const GemmProblem& problem, Stretch stretch) {
  return Screening(problem, stretch).run();
}

}  // namespace rooftile::kernel
