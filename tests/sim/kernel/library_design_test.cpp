// What a stack says about a kernel's design shows in its program, and so in its time.
#include <gmock/gmock.h>

#include "tests/sim/kernel/machines.h"

namespace rooftile::testing {
namespace {

using ::testing::Contains;
using ::testing::Not;

const Attention long_prompt{.tokens = 16384, .heads = 32, .kv_heads = 32};
const Attention one_head{.pass = AttentionPass::decode, .tokens = 640, .heads = 1, .kv_heads = 1};

Machine with(const std::string& field) {
  return fixed_machine({no_power_limit, "stack.kernels." + field});
}

kernel::Lowering lowered(const Operator& op, const Machine& machine) {
  return *cost_at(Fidelity::analytic, op, machine).lowering;
}

std::vector<std::string> launch_names(const Operator& op, const Machine& machine) {
  std::vector<std::string> names;
  for (const gpu::TileProgram& launch : lowered(op, machine).launches) names.push_back(launch.name);
  return names;
}

Experts layer(Count tokens) {
  return {.tokens = tokens, .hidden = 1024, .ffn = 512, .experts = 8, .top_k = 2};
}

TEST(LibraryDesign, ALookupIsATripToL2) {
  const auto time = [](const std::string& field) {
    return microseconds(one_head, with(field), {.n = 64, .stages = 1, .split = 1});
  };
  EXPECT_NEAR(time("decode.lookups=3") - time("decode.lookups=0"), 3 * 0.2, 0.01);
  // With one stage, each of the ten steps waits for its own.
  EXPECT_NEAR(time("decode.looks_up_pages=true") - time("decode.looks_up_pages=false"), 10 * 0.2,
              0.2);
}

TEST(LibraryDesign, APolynomialMovesExponentialsToTheVectorPipe) {
  const auto step = [](const std::string& share) {
    const Machine machine = with("prefill.emulated_share=" + share);
    const kernel::Lowering lowering = lowered(long_prompt, machine);
    return gpu::block_work(lowering.launches[lowering.main], machine.device).per_step.busy;
  };
  const gpu::PipeCycles exact = step("0");
  const gpu::PipeCycles mixed = step("0.25");
  EXPECT_EQ(exact[gpu::Pipe::special], Cycles(128.0 * 128 / 16));
  EXPECT_EQ(mixed[gpu::Pipe::special], Cycles(96.0 * 128 / 16));
  EXPECT_EQ(mixed[gpu::Pipe::vector] - exact[gpu::Pipe::vector], Cycles(32.0 * 128 * 12 / 256));
}

TEST(LibraryDesign, TeamsThatTakeTurnsAreBoundByTheirSoftmaxes) {
  // With a quarter of the exponentials' rate, two teams' turns each take 2048 + 704 cycles, two
  // latencies and a barrier, where both their products take 2048.
  const Machine slow = fixed_machine({no_power_limit, "sm.special_rate=4"});
  for (const Fidelity fidelity : {Fidelity::analytic, Fidelity::cycle}) {
    const auto cycles = [&](Count tokens) {
      const Attention op{.tokens = tokens, .heads = 1, .kv_heads = 1, .causal = false};
      return cost_at(fidelity, op, slow).kernel.main.cycles.value();
    };
    EXPECT_NEAR((cycles(8192) - cycles(4096)) / 32 / (2 * (2048 + 704 + 2 * 4 + 30)), 1, 0.005);
  }
}

TEST(LibraryDesign, LongestBlocksFirstLeaveAShorterTail) {
  const Attention op{.tokens = 8192, .heads = 8, .kv_heads = 8};
  EXPECT_LT(microseconds(op, with("prefill.orders_heads=true")),
            0.9 * microseconds(op, with("prefill.orders_heads=false")));
}

TEST(LibraryDesign, NarrowLoadsLeaveAPassBoundByLatency) {
  const auto appending = [](const std::string& width) {
    const Machine machine = with("prefill.prepare_width=" + width);
    return gpu::simulate(lowered(long_prompt, machine).launches.front(), machine.device,
                         machine.device.clock, {})
        .cycles;
  };
  // 256 MiB are read and written. With 2 B each, an SM's threads have 4 KiB in flight for a trip of
  // 900 cycles. With wide loads, DRAM moves 1350 B a cycle.
  EXPECT_GT(appending("2B"), Cycles(900) * (256 * mebibyte / (132 * 4 * kibibyte)));
  EXPECT_NEAR(appending("64B") / (512 * mebibyte / BytesPerCycle(1350)), 1, 0.05);
}

TEST(LibraryDesign, AnUntunedExpertKernelTakesItsHeightFromTheTokens) {
  const Machine machine = with("experts.tile_tokens=[32, 96, 512]");
  EXPECT_EQ(lowered(layer(32), machine).tiling.m, 16);
  EXPECT_EQ(lowered(layer(33), machine).tiling.m, 32);
  EXPECT_EQ(lowered(layer(513), machine).tiling.m, 128);
}

TEST(LibraryDesign, SortingAndTransposingAreLaunchesOfTheirOwn) {
  EXPECT_THAT(launch_names(layer(64), with("experts.sorts_in_one_block=true")), Contains("sort"));
  EXPECT_THAT(launch_names(layer(64), fixed_machine()), Not(Contains("sort")));
  Attention op{.pass = AttentionPass::decode, .batch = 4, .tokens = 64, .heads = 8, .kv_heads = 2};
  const Machine transposing = with("decode.transposes_heads=true");
  EXPECT_THAT(launch_names(op, transposing), Contains("transpose queries"));
  op.batch = 1;  // whose other order is a view
  EXPECT_THAT(launch_names(op, transposing), Not(Contains("transpose queries")));
}

TEST(LibraryDesign, APaddedTileDrawsOnlyForItsRealRows) {
  const auto energy = [](Count m) {
    const auto at = [&](const std::string& per_flop) {
      const Machine machine = fixed_machine({no_power_limit, "power.tensor_energy=" + per_flop});
      return cost_at(Fidelity::analytic, Gemm{.m = m, .n = 128, .k = 1024}, machine,
                     {.m = 128, .n = 128, .split = 1})
          .cost.energy;
    };
    return (at("2 pJ/FLOP") - at("1 pJ/FLOP")).value() * 1e12;
  };
  EXPECT_NEAR(energy(1), 2 * 128 * 1024, 1);
  EXPECT_NEAR(energy(128), 128 * 2 * 128 * 1024, 1);
}

TEST(LibraryDesign, ATileThatWrapsRoundTheEdgeLoadsWholeRowsFromL2) {
  const auto traffic = [](const std::string& wraps) {
    return cost_at(Fidelity::analytic, Gemm{.m = 16, .n = 128, .k = 1024},
                   with("gemm.wraps_edges=" + wraps), {"wgmma", 128, 128, 64, 3, 4, 1, false})
        .kernel.main.traffic.read;
  };
  EXPECT_EQ(traffic("false").l2, Bytes((16 + 128) * 2048));
  EXPECT_EQ(traffic("true").l2, Bytes((128 + 128) * 2048));
  EXPECT_EQ(traffic("true").dram, traffic("false").dram);
}

TEST(LibraryDesign, PackedWeightsPayDramNothingForShortRows) {
  const auto time = [](const std::string& packs, const std::string& overhead) {
    const Machine machine =
        fixed_machine({no_power_limit, "stack.kernels.gemm.packs_weights=" + packs,
                       "hbm.run_overhead=" + overhead});
    return cost_at(Fidelity::analytic, Gemm{.m = 8, .n = Count{132} * 128, .k = 65536}, machine,
                   {"wgmma", 64, 128, 64, 6, 4, 1, false})
        .cost.time;
  };
  // A step takes 128 B of each row.
  EXPECT_NEAR(time("false", "32 B") / time("false", "0 B"), 1.25, 0.01);
  EXPECT_NEAR(time("true", "32 B") / time("true", "0 B"), 1, 0.001);
}

TEST(LibraryDesign, AFewRowsStreamThinSlabsOfTheWeights) {
  const Machine machine =
      fixed_machine({"stack.kernels.gemm.gemv_rows=4", "stack.kernels.gemm.min_tile_n=128",
                     "stack.kernels.gemm.max_split_k=1"});
  const auto width = [&](Count m) {
    return lowered(Gemm{.m = m, .n = 1024, .k = 4096}, machine).tiling.n;
  };
  EXPECT_LE(width(4), 64);
  EXPECT_EQ(width(5), 128);
}

TEST(LibraryDesign, ASplitsTermsAreFetchedAFewAtATime) {
  const auto time = [](const std::string& at_once) {
    return microseconds(Gemm{.m = 64, .n = 64, .k = 4096}, with("gemm.summed_at_once=" + at_once),
                        {.m = 64, .n = 64, .split = 8});
  };
  EXPECT_NEAR(time("2") - time("8"), 3 * 0.2, 0.01);
  EXPECT_EQ(time("8"), time("0"));
}

}  // namespace
}  // namespace rooftile::testing
