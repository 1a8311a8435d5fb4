#include <gmock/gmock.h>

#include "tests/sim/gpu/toy_device.h"
#include "tests/support/files.h"

namespace rooftile::gpu {
namespace {

using namespace toy;
using ::testing::HasSubstr;

constexpr Flops fifty_cycles{50'000};

TEST(Pipes, AnInstructionTakesItsWorkOverTheRatePlusTheLatency) {
  EXPECT_DOUBLE_EQ(cycles(program(1, 1, {looping({mma(fifty_cycles)})})), 100 + 50 + 20);
  EXPECT_DOUBLE_EQ(cycles(program(1, 1, {looping({vector(Flops(700))})})), 100 + 7 + 4);
  EXPECT_DOUBLE_EQ(cycles(program(1, 1, {looping({special(Flops(700))})})), 100 + 70 + 4);
  EXPECT_DOUBLE_EQ(cycles(program(1, 1, {looping({shared(Bytes(1280))})})), 100 + 10 + 30);
}

TEST(Pipes, ANarrowerFormatMultipliesFaster) {
  TileProgram narrow = program(1, 1, {looping({mma(fifty_cycles)})});
  narrow.format = MathFormat::fp8;
  EXPECT_DOUBLE_EQ(cycles(narrow), 100 + 25 + 20);
}

TEST(Pipes, OperandsFromSharedMemoryCanBeTheLimit) {
  EXPECT_DOUBLE_EQ(cycles(program(1, 1, {looping({mma(fifty_cycles, Bytes(128 * 80))})})),
                   100 + 80 + 20 + 30);
}

TEST(Pipes, IntegerWorkReachesAShareOfTheVectorRate) {
  Device half = device();
  half.sm.integer_share = 0.5;
  EXPECT_DOUBLE_EQ(cycles(program(1, 1, {looping({integer(Flops(700))})}), half), 100 + 14 + 4);
}

TEST(Pipes, AnInstructionAlongsideTakesItsPipeButDoesNotHoldUpItsGroup) {
  Instruction beside = special(Flops(300));
  beside.alongside = true;
  EXPECT_DOUBLE_EQ(cycles(program(1, 1, {looping({beside, mma(fifty_cycles)})})), 100 + 50 + 20);
  EXPECT_DOUBLE_EQ(cycles(program(1, 1, {looping({beside, special(Flops(700))})})), 100 + 100 + 4);
}

TEST(Pipes, AnIssueInstructionTakesOnlyTheSchedulersSlots) {
  // 80 instructions of a warp, on four schedulers.
  const KernelStats stats = run(program(1, 1, {looping({issue(Flops(80 * 64))})}));
  EXPECT_DOUBLE_EQ(stats.cycles.value(), 100 + 20);
  EXPECT_EQ(stats.work.vector_flops, Flops(0));
}

TEST(Pipes, AllPipesShareTheSchedulersIssueSlots) {
  // Each takes 64 cycles of its own pipe: 100 vector instructions, and 20 exponentials of a warp.
  const TileProgram both =
      program(1, 1, {looping({vector(Flops(6400))}), looping({special(Flops(640))})});
  EXPECT_DOUBLE_EQ(cycles(both), 100 + 64 + 4);
  Device slow = device();
  slow.sm.issue_rate = 0.4;
  EXPECT_DOUBLE_EQ(cycles(both, slow), 100 + (100 + 20) / (4 * 0.4) + 4);
}

TEST(Pipes, OneWarpUsesOnePartition) {
  EXPECT_DOUBLE_EQ(cycles(program(1, 1, {looping({mma(fifty_cycles)}, 1)})), 100 + 4 * 50 + 20);
}

TEST(Pipes, OnlyAnAsynchronousStreamHidesTheLatency) {
  EXPECT_DOUBLE_EQ(cycles(program(1, 10, {looping({mma(fifty_cycles)})})), 100 + 10 * 70);
  WarpGroup streaming = looping({mma(fifty_cycles).signalling(0)});
  streaming.epilogue = {wait(0)};
  EXPECT_DOUBLE_EQ(cycles(program(1, 10, {streaming})), 100 + 10 * 50 + 20 + 10);
}

TEST(Pipes, GroupsContendForOnePipeButNotForTwo) {
  const WarpGroup multiplying = looping({mma(fifty_cycles)});
  EXPECT_DOUBLE_EQ(cycles(program(1, 10, {multiplying, multiplying})), 100 + 20 * 50 + 20);
  EXPECT_DOUBLE_EQ(cycles(program(1, 10, {multiplying, looping({vector(Flops(5000))})})),
                   100 + 10 * 70);
}

TEST(Pipes, OneGroupsSoftmaxHidesBehindAnothersMultiplication) {
  const WarpGroup attention = looping({mma(Flops(100'000)), special(Flops(500))});
  EXPECT_DOUBLE_EQ(cycles(program(1, 10, {attention})), 100 + 10 * (120 + 54));
  EXPECT_DOUBLE_EQ(cycles(program(1, 10, {attention, attention})), 100 + 20 * 100 + 20 + 54);
}

TEST(Barriers, APhaseWaitsForItsLastArrival) {
  EXPECT_DOUBLE_EQ(cycles(program(1, 1,
                                  {looping({vector(Flops(100)), arrive(0)}),
                                   looping({mma(fifty_cycles), arrive(0)}),
                                   looping({wait(0), special(Flops(10))})})),
                   100 + 70 + 10 + 5);
}

TEST(Barriers, ADeadlockSaysWhoWaitsForWhat) {
  WarpGroup first = looping({wait(0), arrive(1)});
  first.name = "loaders";
  const TileProgram stuck = program(1, 2, {first, looping({wait(1), arrive(0)})});
  EXPECT_THAT(rooftile::testing::refusal([&] { run(stuck); }),
              HasSubstr("loaders waits for barrier 0 at step 0, which workers signals; workers "
                        "waits for barrier 1"));
}

TEST(Stalls, EveryCycleHasItsReason) {
  const KernelStats stats =
      run(program(1, 2, {looping({load({0, {}, 1}), mma(fifty_cycles)})}), device(2));
  // One of the two SMs works.
  EXPECT_DOUBLE_EQ(stats.cycles.value(), 100 + 2 * (564 + 70));
  EXPECT_DOUBLE_EQ(stats.sm_cycles[SmState::tensor].value(), 2 * 50 / 2.0);
  EXPECT_DOUBLE_EQ(stats.sm_cycles[SmState::dispatch].value(), 100 / 2.0);
  EXPECT_DOUBLE_EQ(stats.sm_cycles[SmState::memory_wait].value(), 2 * 564 / 2.0);
  EXPECT_DOUBLE_EQ(stats.sm_cycles[SmState::dependency].value(), 2 * 20 / 2.0);
  EXPECT_DOUBLE_EQ(stats.sm_cycles[SmState::idle].value(), stats.cycles.value() / 2);
}

}  // namespace
}  // namespace rooftile::gpu
