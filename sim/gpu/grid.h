#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "base/core/units.h"

namespace rooftile::gpu {

inline constexpr std::size_t grid_rank = 4;
using BlockIndex = std::array<Count, grid_rank>;

using Extents = std::array<double, grid_rank>;

// clamp(floor((scale * i + offset) / divisor), 0, most)
struct StepBound {
  Count scale = 0;
  Count offset = 0;
  Count divisor = 1;
  Count most = std::numeric_limits<Count>::max();

  [[nodiscard]] Count at(Count i) const {
    return std::clamp<Count>((scale * i + offset) / divisor, 0, most);
  }
};

// The steps [first, end) that a block's loop runs, as a function of its index along one axis.
struct StepRange {
  std::size_t axis = 0;
  Count repeat = 1;  // neighbours along the axis that run the same steps
  StepBound first;
  StepBound end;
  // In place of those: every `period` blocks, in the order of launch, are dealt evenly and in turn
  // to these numbers of steps.
  std::vector<Count> listed;
  Count period = 1;
};

inline StepRange fixed_steps(Count steps) { return {.end = {.offset = steps}}; }

// `steps` shared evenly by the `parts` blocks along `axis`.
inline StepRange split_steps(Count steps, Count parts, std::size_t axis) {
  return {.axis = axis, .first = {steps, 0, parts}, .end = {steps, steps, parts}};
}

struct Block {
  BlockIndex index{};
  Count first_step = 0;
  Count end_step = 0;

  [[nodiscard]] Count steps() const { return end_step - first_step; }
};

struct StepSummary {
  double total = 0;
  Count longest = 0;
  Count shortest = 0;
};

// A box of thread blocks. They launch with axis 0 fastest, but only `band` values of it before
// axis 1 is walked, which keeps the operands of one wave few.
struct Grid {
  BlockIndex extent{1, 1, 1, 1};
  BlockIndex origin{};
  Count band = std::numeric_limits<Count>::max();
  StepRange steps;

  [[nodiscard]] Count blocks() const { return extent[0] * extent[1] * extent[2] * extent[3]; }
  [[nodiscard]] Block block_at(Count position) const;
  [[nodiscard]] StepSummary summarize_steps() const;
  // How far along each axis a run of `count` consecutive blocks reaches, on average.
  [[nodiscard]] Extents reach(double count) const;
  // The blocks within `reach` whose loops read the same tiles of an address with these strides.
  [[nodiscard]] double sharers(const BlockIndex& stride, const Extents& reach) const;
  // The blocks along the steps' axis each run their own part of one loop, as in split-K.
  [[nodiscard]] bool splits_steps() const {
    return steps.first.scale != 0 && steps.first.at(1) == steps.end.at(0);
  }
};

}  // namespace rooftile::gpu
