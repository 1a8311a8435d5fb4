#include "readers/compiled/lowering/steps.h"

#include <algorithm>
#include <cmath>

namespace rooftile::compiled {
namespace {

constexpr Count most_listed = 4096;
constexpr Count fewest_listed = 32;
constexpr Count checked_blocks = 6;
constexpr Count sampled_blocks = 160;
// Of the evaluator's work, for a list of steps. A longer list is sampled.
constexpr double list_budget = 4e6;

// What one tile of a block does.
struct Share {
  double steps = 0;
  bool idle = false;

  bool operator==(const Share&) const = default;
};

class StepCounter {
 public:
  StepCounter(Kernel& kernel, const Roles& roles, BlockOrder& order)
      : kernel_(kernel),
        roles_(roles),
        role_(roles.pacing()),
        order_(order),
        traced_(kernel.census(roles.block, kernel.warps())) {
    for (const gpu::Grid& grid : order.grids) positions_ += grid.blocks();
  }

  Workload count() && {
    Count period = 1;
    Count alike = positions_;
    for (const Axis& axis : order_.axes) {
      if (!varies_along(axis)) continue;
      alike = std::min(alike, axis.stride);
      period = std::min(positions_, axis.stride * axis.extent);
    }
    // A table's few odd entries would escape a sample.
    if (kernel_.control().reads_arrays) std::tie(period, alike) = std::pair{positions_, 1};
    const std::vector<Share> shares = list(period, std::min(alike, period));
    double steps = 0;
    double busy = 0;
    for (const Share& share : shares) {
      steps += share.steps / as_double(shares.size());
      busy += share.idle ? 0 : 1 / as_double(shares.size());
    }
    const double whole_steps = set_steps(shares, period);
    for (const Role& role : roles_.all) {
      // Two roles may take the tiles in turn, or one may have peeled an iteration off its loop.
      const double of_pacer = role.loops
                                  ? role.iterations(traced_) / as_double(role.per_step) /
                                        (role_.iterations(traced_) / as_double(role_.per_step))
                                  : 1;
      workload_.step_scales.push_back(of_pacer * (whole_steps > 0 ? steps / whole_steps : 1));
      workload_.end_scales.push_back(std::max(busy, 1 / as_double(positions_)) *
                                     role.tiles(traced_) / role_.tiles(traced_));
    }
    return std::move(workload_);
  }

 private:
  [[nodiscard]] double other_weight(const Census& census) const {
    return (kernel_.weight(census, role_.lead, no_loop) -
            (role_.loops ? kernel_.weight(census, role_.lead, role_.main) : 0)) /
           role_.tiles(census);
  }

  Share share_at(Count position) {
    const Census& census = kernel_.census(position % kernel_.blocks(), role_.lead + 1);
    const double other = other_weight(census);
    const double usual = other_weight(traced_);
    if (!role_.loops || role_.iterations(census) == 0) {
      const auto runs = [&](const Census& own, bool (*is_such)(const Effect&)) {
        return kernel_.runs(own, role_.lead, 0, static_cast<int>(kernel_.flow.blocks.size()),
                            is_such);
      };
      if (runs(traced_, is_global) &&
          (!runs(census, is_global) || (other < usual / 2 && !runs(census, writes_global))))
        return {.idle = true};
      if (!role_.loops) return {};
    }
    double iterations = role_.iterations(census) / role_.tiles(census);
    if (const double more = other_loops(census) - other_loops(traced_);
        std::abs(more) > usual / 10) {
      iterations +=
          more * role_.iterations(traced_) / kernel_.weight(traced_, role_.lead, role_.main);
      workload_.folds_loops = true;
    }
    return {std::max(0.0, iterations) / as_double(role_.per_step)};
  }

  // The weight of a tile's loops that are neither in the main one nor around it.
  [[nodiscard]] double other_loops(const Census& census) const {
    const Flow& flow = kernel_.flow;
    double sum = 0;
    for (int loop = 0; loop < std::ssize(flow.loops); ++loop) {
      const int parent = flow.loops[loop].parent;
      if (parent != role_.main && flow.nests(role_.main, parent) && !flow.nests(role_.main, loop))
        sum += kernel_.weight(census, role_.lead, loop);
    }
    return sum / role_.tiles(census);
  }

  bool varies_along(const Axis& axis) {
    if (!kernel_.control().varies_by_block) return false;
    for (const Count from : {Count{0}, roles_.block, positions_ - 1}) {
      const Count start = from - from / axis.stride % axis.extent * axis.stride;
      for (const Count index : {axis.extent - 1, scattered(from, axis.extent)}) {
        const Count other = start + index * axis.stride;
        if (other < positions_ && share_at(other) != share_at(start)) return true;
      }
    }
    return false;
  }

  // Where the list would be too long, each entry is one block from among those that it stands for.
  std::vector<Share> list(Count period, Count alike) {
    const Count distinct = ceil_div(period, alike);
    const double before = kernel_.evaluator.work();
    const Count trials = std::min<Count>(distinct, 4);
    for (Count i = 0; i < trials; ++i) share_at(scattered(i + most_listed, distinct) * alike);
    const double each = (kernel_.evaluator.work() - before + 1) / as_double(trials);
    const Count entries = std::min(distinct, static_cast<Count>(std::clamp<double>(
                                                 list_budget / each, fewest_listed, most_listed)));
    std::vector<Share> shares;
    for (Count i = 0; i < entries; ++i) {
      const Count first = i * distinct / entries;
      shares.push_back(
          share_at((first + scattered(i, (i + 1) * distinct / entries - first)) * alike));
    }
    return shares;
  }

  // Gives the mean number of steps. Fractions are carried from one entry to the next.
  double set_steps(const std::vector<Share>& shares, Count period) {
    std::vector<Count> listed;
    double wanted = 0;
    Count given = 0;
    const bool even =
        std::ranges::count(shares, shares.front().steps, &Share::steps) == std::ssize(shares);
    for (const Share& share : shares) {
      wanted += share.steps;
      given += listed.emplace_back(even ? std::llround(share.steps) : std::llround(wanted) - given);
    }
    Count start = 0;
    for (gpu::Grid& grid : order_.grids) {
      grid.steps = gpu::fixed_steps(listed.front());
      if (even) continue;
      const auto entry =
          static_cast<std::ptrdiff_t>(ratio(start % period, period) * as_double(listed.size()));
      grid.steps = {.listed = listed, .period = period};
      std::ranges::rotate(grid.steps.listed, grid.steps.listed.begin() + entry);
      start += grid.blocks();
    }
    return ratio(given, std::ssize(listed));
  }

  Kernel& kernel_;
  const Roles& roles_;
  const Role& role_;
  BlockOrder& order_;
  const Census& traced_;
  Count positions_ = 0;
  Workload workload_;
};

}  // namespace

// Tiles are mostly dealt round, so that the blocks at one end have one more than the others.
Count count_positions(Kernel& kernel, const Roles& roles) {
  const Role& role = roles.pacing();
  const Count blocks = kernel.blocks();
  if (role.tile_loop == no_loop) return blocks;
  const auto tiles = [&](Count block) {
    const Census& census = kernel.census(block, role.lead + 1);
    return role.iterations(census) > 0 ? std::llround(role.tiles(census)) : 0;
  };
  const Count first = tiles(0);
  const Count last = tiles(blocks - 1);
  Count low = first == last ? blocks - 1 : 0;
  Count high = first == last ? blocks : blocks - 1;
  while (high - low > 1) (tiles((low + high) / 2) == first ? low : high) = (low + high) / 2;
  bool holds = true;
  for (Count i = 0; i < checked_blocks; ++i)
    holds &= tiles(scattered(i, blocks)) == (scattered(i, blocks) < high ? first : last);
  if (holds) return std::max<Count>(1, first * high + last * (blocks - high));
  const Count sampled = std::min(blocks, sampled_blocks);
  double sum = 0;
  for (Count i = 0; i < sampled; ++i) sum += as_double(tiles(i * blocks / sampled));
  return std::max<Count>(1, std::llround(sum * ratio(blocks, sampled)));
}

Workload count_steps(Kernel& kernel, const Roles& roles, BlockOrder& order) {
  return StepCounter(kernel, roles, order).count();
}

}  // namespace rooftile::compiled
