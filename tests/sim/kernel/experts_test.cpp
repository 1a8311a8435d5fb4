#include <gmock/gmock.h>

#include <numeric>

#include "sim/operators/experts/routing.h"
#include "tests/sim/kernel/machines.h"
#include "tests/support/files.h"

namespace rooftile::testing {
namespace {

Experts layer(Count tokens, std::string_view routing, Count ep = 1) {
  return {.tokens = tokens,
          .hidden = 4096,
          .ffn = 1024,
          .experts = 256,
          .top_k = 8,
          .ep = ep,
          .routing = parse_routing(routing)};
}

TEST(Routing, BalancedDealsEvenly) {
  EXPECT_THAT(expert_loads(layer(64, "balanced", 8)).tokens, ::testing::Each(2));
  EXPECT_EQ(expert_loads(layer(64, "balanced", 8)).tokens.size(), 32);
  EXPECT_EQ(expert_loads(layer(2, "balanced")).tokens.size(), 16);
}

TEST(Routing, UniformTouchesTheExpectedNumberOfExperts) {
  // 256 x (1 - (1 - 8 / 256)^32)
  EXPECT_NEAR(as_double(expert_loads(layer(32, "uniform")).tokens.size()), 163.3, 5);
}

TEST(Routing, SkewKeepsTheTotalAndOverloadsOneGpu) {
  const ExpertLoads whole = expert_loads(layer(4096, "power_law_1.2"));
  EXPECT_EQ(std::accumulate(whole.tokens.begin(), whole.tokens.end(), Count{0}), 4096 * 8);
  EXPECT_GT(whole.tokens.front(), 10 * 128);
  EXPECT_LE(whole.tokens.front(), 4096);
  EXPECT_GT(expert_loads(layer(4096, "power_law_1.2", 32)).total, 2 * 4096 * 8 / 32);
}

TEST(Routing, TheMeanGpuHasLessThanTheBusiest) {
  const ExpertLoads few = expert_loads(layer(4, "uniform", 32));
  // 256 x (1 - (1 - 8 / 256)^4) = 30.5 experts over 32 GPUs, and 32 assignments.
  EXPECT_NEAR(few.usual_experts * as_double(few.tokens.size()), 30.5 / 32, 0.15);
  EXPECT_DOUBLE_EQ(few.usual_tokens * as_double(few.total), 1);
  EXPECT_EQ(expert_loads(layer(4096, "uniform", 32)).usual_experts, 1);
  EXPECT_EQ(expert_loads(layer(4096, "balanced", 32)).usual_tokens, 1);
}

TEST(Routing, AnUnknownOneIsRefused) {
  EXPECT_THAT(refusal([] { parse_routing("unifrom"); }),
              ::testing::HasSubstr("did you mean 'uniform'"));
}

TEST(Experts, ASmallBatchReadsOnlyTheExpertsThatItTouches) {
  const Bytes expert(product(3, 4096, 1024, 2));
  const Cost cost = simulated(layer(4, "balanced"), fixed_machine()).cost;
  EXPECT_NEAR(cost.dram_bytes / expert, 32, 0.5);
  EXPECT_LT(cost.time, cost.roofline * 1.35);
}

TEST(Experts, ALargeBatchIsBoundByTheTensorCores) {
  const Cost cost = simulated(layer(65536, "uniform"), fixed_machine()).cost;
  // 6 x 65536 x 8 x 4096 x 1024 FLOP at 132 x 4096 FLOP a cycle and 2000 MHz
  EXPECT_NEAR(cost.roofline / millisecond, 12.20, 0.01);
  EXPECT_NEAR(cost.time / cost.roofline, 1.9, 0.5);
}

TEST(Experts, TheBusiestGpuIsSlowerUnderSkew) {
  const Machine machine = fixed_machine();
  EXPECT_GT(microseconds(layer(16384, "power_law_1.2", 32), machine),
            1.7 * microseconds(layer(16384, "balanced", 32), machine));
}

TEST(Rowwise, StreamsAtMemorySpeedUnlessItsArraysAreCached) {
  const Machine machine = fixed_machine();
  const Cost adam = simulated(Rowwise{RowwiseKind::adam, 16384, 16384}, machine).cost;
  EXPECT_NEAR(adam.dram_bytes / Bytes(product(30, 16384, 16384)), 1, 1e-3);
  EXPECT_NEAR(adam.time / adam.roofline, 1.18, 0.12);
  const Rowwise norm{RowwiseKind::rmsnorm, 2048, 4096};
  const Cost cached = cost_at(Fidelity::cycle, norm, machine, {}, {1, 1, 1}).cost;
  EXPECT_EQ(cached.dram_bytes, Bytes(0));
  EXPECT_LT(cached.time, simulated(norm, machine).cost.time * 0.8);
}

}  // namespace
}  // namespace rooftile::testing
