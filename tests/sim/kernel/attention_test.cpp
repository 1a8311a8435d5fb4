#include <gtest/gtest.h>

#include "tests/sim/kernel/machines.h"

namespace rooftile::testing {
namespace {

Attention attention(AttentionPass pass, Count batch, Count tokens) {
  return {.pass = pass, .batch = batch, .tokens = tokens, .heads = 32, .kv_heads = 8};
}

const gpu::TileProgram& main_launch(const DetailedCost& detail) {
  return detail.lowering->launches[detail.lowering->main];
}

double steps_of(const Attention& op, const kernel::Tiling& tiling) {
  const DetailedCost detail = cost_at(Fidelity::analytic, op, fixed_machine(), tiling);
  double steps = 0;
  for (const gpu::Grid& grid : main_launch(detail).grids) steps += grid.summarize_steps().total;
  return steps;
}

TEST(Prefill, WithoutAMaskEveryQueryMeetsEveryKey) {
  for (const AttentionPass pass : {AttentionPass::prefill, AttentionPass::backward}) {
    Attention op = attention(pass, 1, 1024);
    op.causal = false;
    EXPECT_EQ(steps_of(op, {.m = 64, .n = 128}), 32 * 16 * 8);
    EXPECT_EQ(arithmetic_of(op).matrix,
              Flops(product(pass == AttentionPass::prefill ? 4 : 10, 32, 128, 1024, 1024)));
  }
}

TEST(Backward, NarrowAtomicsHalveTheSumsAndNeedNoConversion) {
  const Attention op = attention(AttentionPass::backward, 1, 1024);
  const DetailedCost wide = cost_at(Fidelity::analytic, op, fixed_machine());
  const DetailedCost narrow =
      cost_at(Fidelity::analytic, op, fixed_machine(), {.known = {.narrow_atomics = true}});
  const auto added = [](const DetailedCost& cost) {
    return gpu::block_work(main_launch(cost), fixed_machine().device).per_step.written;
  };
  EXPECT_EQ(added(wide), 2 * added(narrow));
  EXPECT_EQ(wide.lowering->launches.back().name, "convert gradients");
  EXPECT_EQ(narrow.lowering->launches.back().name, "attention_backward");
}

TEST(Decode, TheClosedFormHoldsALookedUpCopyBehindTheWarpsVectorWork) {
  const Machine machine = machine_of("h200-sxm",
                                     {no_power_limit, "stack.kernels.decode.widen_flops=13",
                                      "stack.kernels.decode.min_packed_heads=8"},
                                     {}, "trtllm");
  Attention op = attention(AttentionPass::decode, 33, 4096);
  op.kv_dtype = DType::fp8;
  const kernel::Tiling tiling{.split = 1, .known = {.blocks_per_sm = 1}};
  EXPECT_NEAR(cost_at(Fidelity::analytic, op, machine, tiling).cost.time /
                  simulated(op, machine, tiling).cost.time,
              1, 0.03);
}

TEST(Prefill, SkipsTheTilesThatTheMaskHides) {
  Attention op = attention(AttentionPass::prefill, 1, 1024);
  EXPECT_EQ(steps_of(op, {.m = 128, .n = 128}), 32 * (8 * 9 / 2));
  op.window = 129;
  EXPECT_EQ(steps_of(op, {.m = 128, .n = 128}), 32 * (1 + 7 * 2));
}

TEST(Prefill, CountsOnlyTheVisibleScores) {
  Attention op = attention(AttentionPass::prefill, 1, 4);
  EXPECT_EQ(arithmetic_of(op).matrix.value(), 10 * 4 * 32 * 128);
  op.window = 2;
  EXPECT_EQ(arithmetic_of(op).matrix.value(), 7 * 4 * 32 * 128);
}

TEST(Prefill, TheSoftmaxWeighsMoreWithSmallHeads) {
  const Machine machine = fixed_machine();
  const auto efficiency = [&](Count head_dim) {
    Attention op = attention(AttentionPass::prefill, 2, 8192);
    op.head_dim = head_dim;
    const Cost cost = simulated(op, machine).cost;
    return cost.roofline / cost.time;
  };
  EXPECT_LT(efficiency(64), 0.85 * efficiency(128));
  EXPECT_NEAR(efficiency(128), 0.55, 0.15);
}

TEST(Prefill, UnfusedSendsTheScoresThroughDram) {
  const Machine machine = machine_of("a100-sxm-80gb");
  Attention op = attention(AttentionPass::prefill, 1, 4096);
  const Cost flash = simulated(op, machine).cost;
  op.fused = false;
  const Cost unfused = simulated(op, machine).cost;
  const Bytes scores(product(2, 32, 4096, 4096));
  EXPECT_NEAR(unfused.dram_bytes / scores, 4, 0.3);
  EXPECT_LT(flash.dram_bytes, scores / 4);
  EXPECT_GT(unfused.time, 2 * flash.time);
}

TEST(Backward, DoesFiveProductsToTheForwardsTwo) {
  for (const char* device : {"a100-sxm-80gb", "h100-sxm", "mi300x"}) {
    const Machine machine = machine_of(device);
    const Cost forward = simulated(attention(AttentionPass::prefill, 2, 8192), machine).cost;
    const Cost backward = simulated(attention(AttentionPass::backward, 2, 8192), machine).cost;
    EXPECT_DOUBLE_EQ(backward.roofline / forward.roofline, 2.5);
    EXPECT_NEAR(backward.time / forward.time, 2.8, 0.9) << device;
  }
}

TEST(Decode, ReadsTheCacheOnceAtNearlyMemorySpeed) {
  const Machine machine = fixed_machine();
  Attention op = attention(AttentionPass::decode, 64, 8192);
  const Cost wide = simulated(op, machine).cost;
  EXPECT_NEAR(wide.dram_bytes / (2 * gibibyte), 1, 0.01);
  EXPECT_LT(wide.time, wide.roofline * 1.2);
  op.kv_dtype = DType::fp8;
  EXPECT_NEAR(simulated(op, machine).cost.dram_bytes / gibibyte, 1, 0.02);
  op.window = 1024;
  EXPECT_NEAR(simulated(op, machine).cost.dram_bytes / (128 * mebibyte), 1, 0.05);
}

TEST(Decode, OneLongSequenceIsSplitToFillTheDevice) {
  const Machine machine = fixed_machine();
  const Attention op = attention(AttentionPass::decode, 1, 65536);
  const DetailedCost split = simulated(op, machine);
  EXPECT_GE(main_launch(split).blocks(), 100);
  EXPECT_EQ(split.lowering->launches.back().name, "combine splits");
  EXPECT_GT(microseconds(op, machine, {.split = 1}), 4 * (split.cost.time / microsecond));
}

TEST(Decode, AMixedBatchReadsItsSumAndWaitsForItsLongest) {
  const Machine machine = fixed_machine();
  const Attention even = attention(AttentionPass::decode, 8, 4096);
  Attention mixed = attention(AttentionPass::decode, 1, 25600);
  mixed.lengths = {1024, 1024, 1024, 25600, 1024, 1024, 1024, 1024};
  EXPECT_EQ(footprint_of(mixed).total(), footprint_of(even).total());
  EXPECT_EQ(steps_of(mixed, {.n = 64, .split = 1}), steps_of(even, {.n = 64, .split = 1}));
  EXPECT_GT(microseconds(mixed, machine, {.split = 1}),
            3 * microseconds(even, machine, {.split = 1}));
}

TEST(Latent, EveryHeadReadsOneSharedRow) {
  const Attention op{.pass = AttentionPass::decode,
                     .batch = 128,
                     .tokens = 8192,
                     .heads = 16,
                     .kv_heads = 1,
                     .head_dim = 576,
                     .value_dim = 512};
  const Bytes cache(product(128, 8192, 576, 2));
  EXPECT_EQ(footprint_of(op).weights, cache);
  EXPECT_EQ(arithmetic_of(op).matrix.value(), product(2, 128, 8192, 16, 576 + 512));
  EXPECT_NEAR(simulated(op, fixed_machine()).cost.dram_bytes / cache, 1, 0.03);
}

}  // namespace
}  // namespace rooftile::testing
