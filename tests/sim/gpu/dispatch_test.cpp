#include <gmock/gmock.h>

#include <set>

#include "tests/sim/gpu/toy_device.h"
#include "tests/support/files.h"

namespace rooftile::gpu {
namespace {

using namespace toy;
using ::testing::HasSubstr;

TileProgram computing(Count blocks, Count steps = 10) {
  return program(blocks, steps, {looping({mma(Flops(80'000))})});
}

TEST(Occupancy, TheScarcestResourceDecides) {
  TileProgram kernel = computing(1);
  kernel.shared_memory = Bytes(0);
  EXPECT_EQ(blocks_per_sm(kernel, device().sm), 4);
  kernel.groups[0].warps = 10;
  EXPECT_EQ(blocks_per_sm(kernel, device().sm), 3);
  kernel.registers = 30 * kibibyte;
  EXPECT_EQ(blocks_per_sm(kernel, device().sm), 2);
  kernel.shared_memory = 33 * kibibyte;
  EXPECT_EQ(blocks_per_sm(kernel, device().sm), 1);
  kernel.shared_memory = 65 * kibibyte;
  EXPECT_THAT(rooftile::testing::refusal([&] { run(kernel); }),
              HasSubstr("needs 65 KiB of shared memory, and an SM has 64 KiB"));
}

TEST(Waves, OneBlockPastTheSmCountCostsAWholeWave) {
  EXPECT_DOUBLE_EQ(cycles(computing(1)), 1100);
  EXPECT_DOUBLE_EQ(cycles(computing(4)), 1100);
  EXPECT_DOUBLE_EQ(cycles(computing(5)), 2200);
  EXPECT_DOUBLE_EQ(cycles(computing(5), device(5)), 1100);
}

TEST(Waves, EverySmGetsABlockBeforeAnyGetsTwo) {
  TileProgram small = computing(4);
  small.shared_memory = kibibyte;
  std::set<std::size_t> used;
  for (const BlockSpan& span : run(small).timeline) used.insert(span.sm);
  EXPECT_EQ(used.size(), 4);
}

TEST(Waves, ResidentBlocksFillEachOthersLatency) {
  TileProgram paired = computing(8);
  paired.shared_memory = 32 * kibibyte;
  EXPECT_DOUBLE_EQ(cycles(paired), 100 + 20 * 80 + 20);
}

TEST(Waves, APersistentBlockLoadsAheadAndIsDispatchedOnce) {
  TileProgram kernel = pipeline(3, 4, 4, Cycles(980));
  const double fill = 100 + 564 + 10;
  EXPECT_DOUBLE_EQ(cycles(kernel, device(1)), 3 * (fill + 4000));
  kernel.persistent = true;
  EXPECT_DOUBLE_EQ(cycles(kernel, device(1)), fill + 3 * 4000);
}

TEST(Waves, StreamKDealsTheLastWaveOverEverySm) {
  TileProgram kernel = computing(6, 20);
  EXPECT_DOUBLE_EQ(cycles(kernel), 2 * 2100);
  kernel.dealt_blocks = 2;
  kernel.groups[0].epilogue = {vector(Flops(600)).only(Pieces::merging)};
  EXPECT_DOUBLE_EQ(cycles(kernel), 2100 + 1100 + 10);
  EXPECT_DOUBLE_EQ(run(kernel).work.tensor_flops.value(), 6 * 20 * 80'000);
}

TEST(Grid, BandsVisitEveryBlockOnce) {
  const Grid grid{.extent = {5, 3, 2, 2}, .band = 2};
  std::set<BlockIndex> seen;
  for (Count position = 0; position < grid.blocks(); ++position)
    seen.insert(grid.block_at(position).index);
  EXPECT_EQ(seen.size(), 60);
  EXPECT_EQ(grid.block_at(2).index, (BlockIndex{0, 1, 0, 0}));
  EXPECT_EQ(grid.block_at(6).index, (BlockIndex{2, 0, 0, 0}));
  EXPECT_EQ(grid.block_at(13).index, (BlockIndex{4, 1, 0, 0}));
}

TEST(Grid, SplitStepsCoverTheLoop) {
  const Grid grid{.extent = {2, 1, 3, 1}, .steps = split_steps(10, 3, 2)};
  EXPECT_EQ(grid.block_at(2).first_step, grid.block_at(0).end_step);
  EXPECT_EQ(grid.block_at(5).end_step, 10);
  const StepSummary summary = grid.summarize_steps();
  EXPECT_EQ(summary.total, 20);
  EXPECT_EQ(summary.shortest, 3);
  EXPECT_EQ(summary.longest, 4);
}

TEST(Grid, ListedStepsAreDealtEvenlyOverEachPeriod) {
  const Grid grid{.extent = {5, 2, 1, 1}, .steps = {.listed = {1, 7}, .period = 4}};
  std::vector<Count> steps(10);
  for (Count position = 0; position < 10; ++position)
    steps[position] = grid.block_at(position).steps();
  EXPECT_EQ(steps, (std::vector<Count>{1, 1, 7, 7, 1, 1, 7, 7, 1, 1}));
  EXPECT_EQ(grid.summarize_steps().total, 34);
  EXPECT_EQ(grid.summarize_steps().shortest, 1);
}

TEST(Dispatch, NoMoreBlocksRunAtOnceThanTheProgramHasSlots) {
  TileProgram kernel = computing(12);
  EXPECT_DOUBLE_EQ(cycles(kernel), 3 * 1100);
  kernel.slots = 3;
  EXPECT_DOUBLE_EQ(cycles(kernel), 4 * 1100);
}

TEST(Dispatch, ALastPartialWaveCanBeSpreadOverTheSms) {
  // Two blocks on each SM, which never wait for each other, and three blocks more.
  TileProgram kernel = program(11, 1, {looping({scalar(Cycles(1000))})});
  kernel.shared_memory = 32 * kibibyte;
  const auto most_on_an_sm = [&] {
    std::array<int, 4> blocks{};
    for (const BlockSpan& span : run(kernel).timeline) ++blocks.at(span.sm);
    return std::ranges::max(blocks);
  };
  EXPECT_EQ(most_on_an_sm(), 4);
  kernel.spreads_tail = true;
  EXPECT_EQ(most_on_an_sm(), 3);
  EXPECT_EQ(run(kernel).timeline.size(), 11);
}

TEST(Extrapolation, IsExactForEvenWavesAndSaysHowMuchItSkipped) {
  const TileProgram kernel = computing(4 * 100'000 + 1);
  const KernelStats stats = simulate(kernel, device(), toy::clock);
  EXPECT_NEAR(stats.cycles.value(), 100'001 * 1100.0, 1e-3);
  EXPECT_GT(stats.extrapolated_share, 0.99);
  EXPECT_LT(stats.events, 100'000);
  EXPECT_EQ(run(computing(40)).extrapolated_share, 0);
}

TEST(Extrapolation, SamplesPastFirstBlocksThatAreUnlikeTheRest) {
  // All blocks read the same tiles, and the first quarter of them only the first one.
  TileProgram kernel = program(8000, 1, {looping({load({0, {}, 1})})});
  kernel.grids[0].steps = {.listed = {1, 100, 100, 100}, .period = 8000};
  kernel.buffers[0].size = tile * 100;
  EXPECT_NEAR(simulate(kernel, device(), toy::clock).cycles.value() / cycles(kernel), 1, 0.02);
}

TEST(Extrapolation, ShortensALoopOfAnyLength) {
  const KernelStats stats =
      simulate(pipeline(4, 100'000'000, 4, Cycles(980)), device(), toy::clock);
  EXPECT_NEAR(stats.cycles.value(), 1e11, 1e5);
  EXPECT_NEAR(stats.traffic.dram() / tile, 4e8, 1);
  EXPECT_LT(stats.events, 5'000'000);
}

TEST(Extrapolation, WithoutItAHugeRunIsRefused) {
  EXPECT_THAT(rooftile::testing::refusal([] { run(computing(1'000'000, 1'000'000)); }),
              HasSubstr("limit without extrapolation"));
}

}  // namespace
}  // namespace rooftile::gpu
