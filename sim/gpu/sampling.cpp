#include "sim/gpu/sampling.h"

#include <cmath>

namespace rooftile::gpu {
namespace {

constexpr Count fewest_waves = 3;
// A shortened loop's second half gives its pace, and must lie well past the pipeline's fill.
constexpr double fewest_steps = 32;

double instructions_of(const BlockWork& work, double blocks, double steps) {
  // The 1s are the loop's branch and the block's dispatch.
  return (work.per_block.instructions + 1) * blocks + (work.per_step.instructions + 1) * steps;
}

// Listed steps may follow no pattern, so the sample grows from `least` waves until its blocks are
// about as long as the grid's.
Count typical_waves(const Grid& grid, Count wave, double mean_steps, Count least) {
  constexpr double tolerance = 0.2;
  constexpr Count most_blocks = 50'000;
  if (grid.steps.listed.empty()) return least;
  double steps = 0;
  Count waves = 1;
  for (; (waves + 1) * wave <= std::min(grid.blocks(), most_blocks); ++waves) {
    const double expected = mean_steps * product(waves - 1, wave);
    if (waves >= least && std::abs(steps - expected) <= tolerance * expected) break;
    for (Count i = 0; i < wave; ++i) steps += as_double(grid.block_at(waves * wave + i).steps());
  }
  return std::max(waves, least);
}

}  // namespace

bool SamplingPlan::skips_blocks() const {
  return std::any_of(grids.begin(), grids.end(), [](const GridPlan& g) { return g.skipped > 0; });
}

SamplingPlan plan_everything(const TileProgram& program, const BlockWork& work, Count wave) {
  SamplingPlan plan{.wave = wave};
  for (const Grid& grid : program.grids) {
    const Count whole = grid.blocks() - (&grid == &program.grids.back() ? program.dealt_blocks : 0);
    const double steps = grid.summarize_steps().total;
    plan.grids.push_back({.blocks = whole, .steps = steps * ratio(whole, grid.blocks())});
    plan.instructions += instructions_of(work, as_double(grid.blocks()), steps);
  }
  return plan;
}

void skip_waves(const TileProgram& program, const BlockWork& work, double budget,
                SamplingPlan& plan) {
  const double affordable = budget / plan.instructions;
  if (affordable >= 1) return;
  for (std::size_t i = 0; i < plan.grids.size(); ++i) {
    GridPlan& grid = plan.grids[i];
    const StepSummary steps = program.grids[i].summarize_steps();
    const Count waves = grid.blocks / plan.wave;
    const Count head =
        typical_waves(program.grids[i], plan.wave, grid.steps / as_double(grid.blocks),
                      std::max(fewest_waves, static_cast<Count>(as_double(waves) * affordable)));
    // Uneven blocks end raggedly, which takes a further wave to show.
    const Count tail = steps.longest - steps.shortest > 1 ? 1 : 0;
    if (waves <= head + tail) continue;
    grid.sample_end = head * plan.wave;
    grid.skipped = (waves - head - tail) * plan.wave;
    plan.instructions -= instructions_of(work, as_double(grid.skipped),
                                         grid.steps * ratio(grid.skipped, grid.blocks));
  }
}

void shorten_loops(const TileProgram& program, double budget, double longest_stride,
                   SamplingPlan& plan) {
  double steps = 0;
  for (const Grid& grid : program.grids) steps += grid.summarize_steps().total;
  const double per_slot =
      steps / as_double(std::max(program.blocks(), program.dealt_blocks > 0 ? plan.wave : 0));
  const double stride =
      std::min({plan.instructions / budget, per_slot / fewest_steps, longest_stride});
  // A small saving is not worth the error.
  if (stride < 1.25) return;
  plan.loop_stride = stride;
  plan.instructions /= stride;
}

}  // namespace rooftile::gpu
