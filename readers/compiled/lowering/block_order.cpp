#include "readers/compiled/lowering/block_order.h"

#include <algorithm>

namespace rooftile::compiled {
namespace {

// An axis of the grid, made of neighbouring axes on which the same families are shared.
struct Merged {
  Count extent = 1;
  std::set<Family> shared;
};

class OrderFinder {
 public:
  OrderFinder(Kernel& kernel, const Roles& roles, Count positions)
      : kernel_(kernel),
        roles_(roles),
        prober_(kernel, roles, positions),
        positions_(positions),
        traced_(roles.block) {}

  BlockOrder find() && {
    for (Count stride = 1; stride < positions_;) {
      const Count limit = ceil_div(boundary_after(stride), stride);
      order_.axes.push_back({run_length(stride, limit), stride});
      // A ragged last run ends with the hardware's axis.
      stride = std::min(stride * order_.axes.back().extent, boundary_after(stride));
    }
    for (const auto& [family, footprint] : Footprints(prober_.at(traced_)))
      compare_neighbours(family);
    make_grids(merge_axes());
    for (const Axis& axis : order_.axes) {
      if (band_ == 0 || axis.stride > 1) even_out_edges(axis);
    }
    sample_masks();
    return std::move(order_);
  }

 private:
  // The end of the hardware's axis that `stride` lies in. A persistent kernel's tiles run on.
  [[nodiscard]] Count boundary_after(Count stride) const {
    const Dimensions& grid = kernel_.launch.grid;
    for (const Count end : {grid[0], grid[0] * grid[1]}) {
      if (end > stride && end < kernel_.blocks()) return end;
    }
    return positions_;
  }

  std::optional<Word> address(const Family& family, Count position) {
    const Footprints& all = prober_.at(position);
    const auto found = all.find(family);
    if (found == all.end()) return std::nullopt;
    // Each block of a multicast asks for its own part of one tile.
    const Count in_cluster =
        found->second.multicast ? position % kernel_.blocks() % kernel_.cluster()[0] : 0;
    return in_cluster > 0 ? address(family, position - in_cluster) : found->second.address;
  }

  // Outside its main loop, a persistent block may be loading for its next tile.
  [[nodiscard]] bool may_look_ahead(const Family& family) const {
    return positions_ > kernel_.blocks() && !family.writes && roles_.pacing().loops &&
           std::ranges::none_of(roles_.all, [&](const Role& role) {
             return role.main != no_loop && kernel_.flow.nests(family.loop, role.main);
           });
  }

  // A family whose addresses neither stay nor grow evenly follows a table, and has no say.
  Count run_length(Count stride, Count limit) {
    if (limit <= 2) return limit;
    // The line through the traced block, since the first ones may have nothing to do.
    const Count origin = traced_ - traced_ % boundary_after(stride) + traced_ % stride;
    const auto along = [&](const Family& family, Count index) {
      return address(family, origin + index * stride);
    };
    std::vector<std::tuple<Family, Word, Word>> lines;
    for (const auto& [family, first] : Footprints(prober_.at(origin))) {
      if (may_look_ahead(family)) continue;
      const std::optional<Word> second = along(family, 1);
      const std::optional<Word> third = along(family, 2);
      if (!second || !third) continue;
      if (*third - *second == *second - first.address) {
        lines.emplace_back(family, first.address, *second - first.address);
      } else if (*second == first.address || *third == first.address) {
        return 2;
      }
    }
    const auto holds = [&](Count index) {
      return std::ranges::all_of(lines, [&](const auto& line) {
        const auto& [family, first, delta] = line;
        const Word expected = first + delta * index;
        return along(family, index).value_or(expected) == expected;
      });
    };
    if (holds(limit - 1) && holds(limit / 2)) return limit;
    Count good = 2;
    Count bad = 4;
    for (; bad < limit - 1 && holds(bad); bad *= 2) good = bad;
    bad = std::min(bad, limit - 1);
    // Runs are mostly a power of two long.
    if (holds(bad - 1)) good = bad - 1;
    while (bad - good > 1) (holds((good + bad) / 2) ? good : bad) = (good + bad) / 2;
    // The next run must start as this one did, or the break was only the end of a clamp.
    const bool repeats = 2 * bad >= limit || std::ranges::all_of(lines, [&](const auto& line) {
                           const auto& [family, first, delta] = line;
                           const std::optional<Word> start = along(family, bad);
                           const std::optional<Word> next = along(family, bad + 1);
                           return !start || !next || (*next == *start) == (delta == 0);
                         });
    return repeats && !holds(bad) ? bad : limit;
  }

  void compare_neighbours(const Family& family) {
    Pattern& pattern = order_.patterns[family];
    for (Axis& axis : order_.axes) {
      // The traced block runs every family, and is the least likely to lie at an edge.
      const Count index = traced_ / axis.stride % axis.extent;
      std::optional<Word> other = index > 0 ? address(family, traced_ - axis.stride) : std::nullopt;
      if (!other && index + 1 < axis.extent && traced_ + axis.stride < positions_)
        other = address(family, traced_ + axis.stride);
      if (!other) continue;
      const auto delta = static_cast<Count>(*other - *address(family, traced_));
      if (delta == 0) axis.shared.insert(family);
      if (pattern.delta == 0) pattern.delta = std::abs(delta);
    }
  }

  std::vector<Merged> merge_axes() {
    std::vector<Merged> merged;
    Count inner = 1;
    for (std::size_t index = 0; index < order_.axes.size(); ++index) {
      const Axis& axis = order_.axes[index];
      const Count end = index + 1 < order_.axes.size() ? order_.axes[index + 1].stride : positions_;
      if (merged.size() == 2 && axis.shared == merged[0].shared && band_ == 0 &&
          end % merged[1].extent == 0) {
        band_ = merged[0].extent;
        merged[0].extent = end / merged[1].extent;
      } else if (merged.empty() || (band_ > 0 && merged.size() == 2) ||
                 (axis.shared != merged.back().shared && merged.size() < gpu::grid_rank)) {
        inner = axis.stride;
        merged.push_back({ceil_div(end, inner), axis.shared});
      } else {
        merged.back().extent = ceil_div(end, inner);
        std::erase_if(merged.back().shared,
                      [&](const Family& family) { return !axis.shared.contains(family); });
      }
    }
    return merged;
  }

  // What does not fill the outermost axis evenly makes further, smaller grids.
  void make_grids(const std::vector<Merged>& merged) {
    gpu::Grid whole;
    if (band_ > 0) whole.band = band_;
    for (std::size_t axis = 0; axis < merged.size(); ++axis) {
      whole.extent.at(axis) = merged[axis].extent;
      for (const Family& family : merged[axis].shared) order_.patterns[family].shared.set(axis);
    }
    Count left = positions_;
    for (std::size_t axis = std::max<std::size_t>(merged.size(), 1); axis-- > 0;) {
      whole.extent.at(axis) = 1;
      gpu::Grid own = whole;
      own.extent.at(axis) = left / whole.blocks();
      left -= own.blocks();
      if (own.blocks() > 0) order_.grids.push_back(own);
      whole.origin.at(axis) = own.extent.at(axis);
    }
  }

  // It comes to its stores, but they are all masked.
  bool is_masked(Count position) {
    bool stores = false;
    for (const auto& [family, own] : prober_.at(position, true)) {
      if (family.writes && own.bytes > 0) return false;
      stores |= family.writes;
    }
    return stores;
  }

  // The blocks of an axis that are not masked whole. Those come last, where a grid is too large.
  Count live_blocks(const Axis& axis, Count first, Count last) {
    if (!is_masked(last) || is_masked(first)) return axis.extent;
    Count live = 0;
    Count masked = axis.extent - 1;
    while (masked - live > 1) {
      const Count middle = (live + masked) / 2;
      (is_masked(first + middle * axis.stride) ? masked : live) = middle;
    }
    return masked;
  }

  // The first and the last blocks along each axis may be partly masked, and every block is given
  // the mean.
  void even_out_edges(const Axis& axis) {
    const Count first = traced_ - traced_ / axis.stride % axis.extent * axis.stride;
    Count last = first + (axis.extent - 1) * axis.stride;
    if (last >= positions_) last = first;
    Count live = live_blocks(axis, first, last);
    Count extent = axis.extent;
    if (live < extent) {
      has_masked_tail_ |= order_.axes.size() == 1;
      last = first + (live - 1) * axis.stride;
    } else if (band_ > 0 && axis.stride == band_ * order_.grids.front().extent[1]) {
      live = extent = order_.grids.front().extent[0];
      last = (axis.extent - 1) * axis.stride + (extent - 1) % band_;
    }
    const Count middle =
        std::min(last, first + (std::min(live, axis.extent) - 1) / 2 * axis.stride);
    const Count inner = traced_ != first && traced_ != last ? traced_ : middle;
    for (const auto& [family, own] : Footprints(prober_.at(traced_, true))) {
      if (own.bytes == 0) continue;
      // A prefetch that is masked in a short loop says nothing of the block's tiles.
      const auto part = [&, key = family, whole = own.bytes](Count position) {
        const Footprints& all = prober_.at(position, true);
        return all.contains(key) && all.at(key).bytes > 0 ? all.at(key).bytes / whole : 1;
      };
      order_.patterns[family].filled *=
          (part(first) + part(last) + as_double(live - 2) * part(inner)) / as_double(extent);
    }
  }

  // Masks that do not follow the edges, such as a triangle's, show in inner blocks. Then the mean
  // comes from a sample.
  void sample_masks() {
    constexpr Count checked = 4;
    constexpr Count sampled = 64;
    const Footprints traced = prober_.at(traced_, true);
    const auto is_inner = [&](Count position) {
      return std::ranges::all_of(order_.axes, [&](const Axis& axis) {
        const Count index = position / axis.stride % axis.extent;
        return axis.extent <= 2 || (index > 0 && index < axis.extent - 1);
      });
    };
    bool differs = false;
    for (Count i = 0; i < checked && band_ == 0 && !has_masked_tail_; ++i) {
      if (!is_inner(scattered(i, positions_))) continue;
      for (const auto& [family, own] : prober_.at(scattered(i, positions_), true))
        differs |= family.writes && traced.contains(family) && own.bytes != traced.at(family).bytes;
    }
    if (!differs) return;
    std::map<Family, std::pair<double, double>> sums;
    for (Count i = 0; i < std::min(sampled, positions_); ++i) {
      const Count position = positions_ <= sampled ? i : scattered(i, positions_);
      const bool masked = is_masked(position);
      for (const auto& [family, own] : prober_.at(position, true))
        sums[family] = {sums[family].first + own.bytes,
                        sums[family].second + (own.bytes > 0 || masked ? 1 : 0)};
    }
    for (const auto& [family, own] : traced) {
      if (const auto [bytes, count] = sums[family]; own.bytes > 0 && bytes > 0)
        order_.patterns[family].filled = bytes / count / own.bytes;
    }
  }

  Kernel& kernel_;
  const Roles& roles_;
  Prober prober_;
  Count positions_;
  Count traced_;
  Count band_ = 0;
  bool has_masked_tail_ = false;
  BlockOrder order_;
};

}  // namespace

BlockOrder find_block_order(Kernel& kernel, const Roles& roles, Count positions) {
  return OrderFinder(kernel, roles, positions).find();
}

}  // namespace rooftile::compiled
