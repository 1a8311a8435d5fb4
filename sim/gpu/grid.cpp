#include "sim/gpu/grid.h"

namespace rooftile::gpu {
namespace {

StepSummary summarize_list(const StepRange& steps, Count blocks) {
  const Count entries = std::ssize(steps.listed);
  const Count periods = blocks / steps.period;
  const Count rest = blocks % steps.period;
  StepSummary summary{.shortest = std::numeric_limits<Count>::max()};
  for (Count i = 0; i < entries; ++i) {
    const Count first = ceil_div(i * steps.period, entries);
    const Count end = ceil_div((i + 1) * steps.period, entries);
    const Count takers = periods * (end - first) + std::clamp(rest, first, end) - first;
    if (takers == 0) continue;
    summary.total += product(takers, steps.listed[i]);
    summary.longest = std::max(summary.longest, steps.listed[i]);
    summary.shortest = std::min(summary.shortest, steps.listed[i]);
  }
  return summary;
}

}  // namespace

Block Grid::block_at(Count position) const {
  const Count plane = extent[0] * extent[1];
  const Count full_width = std::min(band, extent[0]);
  const Count in_plane = position % plane;
  const Count band_start = in_plane / (full_width * extent[1]) * full_width;
  const Count in_band = in_plane - band_start * extent[1];
  const Count width = std::min(full_width, extent[0] - band_start);
  Block block{.index = {band_start + in_band % width, in_band / width, position / plane % extent[2],
                        position / plane / extent[2]}};
  const Count along = block.index[steps.axis] / steps.repeat;
  block.first_step = steps.first.at(along);
  block.end_step = std::max(block.first_step, steps.end.at(along));
  if (!steps.listed.empty())
    block.end_step =
        steps.listed[position % steps.period * std::ssize(steps.listed) / steps.period];
  for (std::size_t axis = 0; axis < grid_rank; ++axis) block.index[axis] += origin[axis];
  return block;
}

StepSummary Grid::summarize_steps() const {
  if (!steps.listed.empty()) return summarize_list(steps, blocks());
  const bool varies = steps.first.scale != 0 || steps.end.scale != 0;
  const Count along = extent[steps.axis];
  const Count run = varies ? steps.repeat : along;
  StepSummary summary{.shortest = std::numeric_limits<Count>::max()};
  for (Count i = 0; i * run < along; ++i) {
    const Count length = std::max<Count>(0, steps.end.at(i) - steps.first.at(i));
    summary.total += product(length, std::min(run, along - i * run));
    summary.longest = std::max(summary.longest, length);
    summary.shortest = std::min(summary.shortest, length);
  }
  summary.total *= ratio(blocks(), along);
  return summary;
}

Extents Grid::reach(double count) const {
  const double x = as_double(extent[0]);
  const double y = as_double(extent[1]);
  const double z = as_double(extent[2]);
  const double mean_band = x / as_double(ceil_div(extent[0], std::min(band, extent[0])));
  const double across = std::min({x, count, std::max(mean_band, count / y)});
  return {across, std::min(y, count / across), std::clamp(count / (x * y), 1.0, z),
          std::max(1.0, count / (x * y * z))};
}

double Grid::sharers(const BlockIndex& stride, const Extents& reach) const {
  double count = 1;
  for (std::size_t axis = 0; axis < grid_rank; ++axis) {
    if (stride[axis] == 0 && (axis != steps.axis || !splits_steps())) count *= reach[axis];
  }
  return count;
}

}  // namespace rooftile::gpu
