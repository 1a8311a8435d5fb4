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
    even_out_edges();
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
    std::vector<std::tuple<Family, Word, Word>> lines;
    for (const auto& [family, first] : Footprints(prober_.at(0))) {
      if (may_look_ahead(family)) continue;
      const std::optional<Word> second = address(family, stride);
      const std::optional<Word> third = address(family, 2 * stride);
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
        return address(family, index * stride).value_or(expected) == expected;
      });
    };
    if (holds(limit - 1) && holds(limit / 2)) return limit;
    Count good = 2;
    Count bad = 4;
    for (; bad < limit - 1 && holds(bad); bad *= 2) good = bad;
    bad = std::min(bad, limit - 1);
    // Runs are mostly a power of two long.
    if (holds(bad - 1)) return holds(bad) ? limit : bad;
    while (bad - good > 1) (holds((good + bad) / 2) ? good : bad) = (good + bad) / 2;
    return bad;
  }

  void compare_neighbours(const Family& family) {
    Pattern& pattern = order_.patterns[family];
    for (Axis& axis : order_.axes) {
      // Along an axis from the first block, or else from the traced one, which runs every family.
      Count from = 0;
      Count to = axis.stride;
      if (!address(family, from) || !address(family, to)) {
        from = traced_;
        const bool is_first = traced_ / axis.stride % axis.extent == 0;
        to = is_first ? traced_ + axis.stride : traced_ - axis.stride;
      }
      const std::optional<Word> other = to < positions_ ? address(family, to) : std::nullopt;
      if (!other) continue;
      const auto delta = static_cast<Count>(*other - *address(family, from));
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

  // The first and the last blocks along each axis may be partly masked, and every block is given
  // the mean.
  void even_out_edges() {
    const Footprints traced = prober_.at(traced_, true);
    for (const Axis& axis : order_.axes) {
      if (band_ > 0 && axis.stride == 1) continue;
      const Count first = traced_ - traced_ / axis.stride % axis.extent * axis.stride;
      Count last = first + (axis.extent - 1) * axis.stride;
      Count extent = axis.extent;
      if (band_ > 0 && axis.stride == band_ * order_.grids.front().extent[1]) {
        extent = order_.grids.front().extent[0];
        last = (axis.extent - 1) * axis.stride + (extent - 1) % band_;
      }
      if (last >= positions_) last = first;
      const Count inner = traced_ != first && traced_ != last ? traced_
                          : axis.extent > 2 ? first + axis.extent / 2 * axis.stride
                                            : first;
      for (const auto& [family, own] : traced) {
        if (own.bytes == 0) continue;
        const auto part = [&, key = family, whole = own.bytes](Count position) {
          const Footprints& all = prober_.at(position, true);
          return all.contains(key) && all.at(key).bytes > 0 ? all.at(key).bytes / whole : 1;
        };
        order_.patterns[family].filled *=
            (part(first) + part(last) + as_double(extent - 2) * part(inner)) / as_double(extent);
      }
    }
  }

  Kernel& kernel_;
  const Roles& roles_;
  Prober prober_;
  Count positions_;
  Count traced_;
  Count band_ = 0;
  BlockOrder order_;
};

}  // namespace

BlockOrder find_block_order(Kernel& kernel, const Roles& roles, Count positions) {
  return OrderFinder(kernel, roles, positions).find();
}

}  // namespace rooftile::compiled
