#include <gmock/gmock.h>

#include "tests/sim/kernel/machines.h"
#include "tests/support/files.h"

namespace rooftile::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const kernel::Tiling large_tile{
    .m = 128, .n = 256, .k = 64, .stages = 3, .split = 1, .stream_k = false};

Gemm gemm(Count m, Count n, Count k, std::string_view dtype = "bf16") {
  return {.m = m, .n = n, .k = k, .precision = parse_precision(dtype)};
}

std::vector<std::string> launch_names(const DetailedCost& detail) {
  std::vector<std::string> names;
  for (const gpu::TileProgram& launch : detail.lowering->launches) names.push_back(launch.name);
  return names;
}

TEST(Gemm, NothingBeatsThePeak) {
  const Cost cost = simulated(gemm(4096, 4096, 4096), machine_of("a100-sxm-80gb")).cost;
  // 2 x 4096^3 FLOP at 108 x 2048 FLOP a cycle and 1410 MHz
  EXPECT_NEAR(cost.roofline / microsecond, 440.7, 0.1);
  EXPECT_GT(cost.time, cost.roofline);
  EXPECT_LT(cost.time, cost.roofline * 1.4);
}

TEST(Gemm, OneRowStreamsTheWeightsOnce) {
  const Cost cost = simulated(gemm(1, 16384, 16384), fixed_machine()).cost;
  EXPECT_NEAR(cost.dram_bytes / (512 * mebibyte), 1, 0.01);
  EXPECT_NEAR(cost.roofline / microsecond, 179.0, 0.1);  // 512 MiB at 3 TB/s
  EXPECT_LT(cost.time, cost.roofline * 1.25);
  EXPECT_EQ(cost.limit, "dram");
}

TEST(Gemm, AFixedTilingStepsWhenItPassesTheSmCount) {
  const Machine machine = fixed_machine({no_power_limit});
  const auto with_tiles = [&](Count rows, Count columns) {
    return microseconds(gemm(128 * rows, 256 * columns, 8192), machine, large_tile);
  };
  EXPECT_NEAR(with_tiles(12, 11) / with_tiles(10, 11), 1, 0.03);
  EXPECT_NEAR(with_tiles(19, 7) / with_tiles(12, 11), 1.95, 0.1);
}

TEST(Gemm, StreamKFlattensThatStep) {
  const Machine machine = fixed_machine({no_power_limit});
  kernel::Tiling dealt = large_tile;
  dealt.stream_k = true;
  const Gemm op = gemm(Count{128} * 13, Count{256} * 13, 4096);
  EXPECT_LT(microseconds(op, machine, dealt), 0.85 * microseconds(op, machine, large_tile));
}

TEST(Gemm, ALongThinProductIsSplitAlongK) {
  const DetailedCost detail = simulated(gemm(64, 64, 65536), machine_of("a100-sxm-80gb"));
  EXPECT_GT(detail.lowering->tiling.split, 4);
  EXPECT_THAT(launch_names(detail), ElementsAre("gemm", "split-K sum"));
}

TEST(Gemm, ABatchIsItsProductsInOneGrid) {
  Gemm batched = gemm(1024, 1024, 1024);
  batched.batch = 64;
  const DetailedCost detail = simulated(batched, fixed_machine(), large_tile);
  EXPECT_EQ(detail.lowering->launches[0].blocks(), 64 * 8 * 4);
  EXPECT_EQ(detail.kernel.main.work.tensor_flops, arithmetic_of(batched).matrix);
}

TEST(Gemm, ASmallerL2SendsMoreToDram) {
  const auto dram_bytes = [](const char* capacity) {
    return simulated(gemm(8192, 4096, 2048), fixed_machine({capacity}), large_tile).cost.dram_bytes;
  };
  EXPECT_NEAR(dram_bytes("l2.capacity=256 MiB") / footprint_of(gemm(8192, 4096, 2048)).total(), 1,
              0.01);
  EXPECT_GT(dram_bytes("l2.capacity=4 MiB"), dram_bytes("l2.capacity=256 MiB") * 1.5);
}

TEST(Gemm, MoreStagesHideTheLatency) {
  const Machine machine = fixed_machine();
  const auto with_stages = [&](Count stages) {
    return microseconds(gemm(1024, 1024, 8192), machine,
                        {.m = 128, .n = 64, .k = 64, .stages = stages, .split = 1});
  };
  EXPECT_GT(with_stages(1), 1.7 * with_stages(2));
  EXPECT_GT(with_stages(2), 1.3 * with_stages(6));
}

TEST(Gemm, EachXcdFetchesItsOwnCopyOfSharedOperands) {
  const auto misses = [](const char* setting) {
    return simulated(gemm(4096, 4096, 2048), machine_of("mi300x", {setting}), {.m = 256, .n = 256})
        .kernel.main.traffic.read;
  };
  const gpu::LevelBytes apart = misses("l2.private_per_die=true");
  const gpu::LevelBytes together = misses("l2.private_per_die=false");
  EXPECT_GT(apart.beyond_l2, together.beyond_l2 * 2.5);
  EXPECT_NEAR(apart.dram / together.dram, 1, 0.01);
}

TEST(Gemm, MoreTensorCoresAtTheSamePowerAreNotFree) {
  const Gemm op = gemm(8192, 8192, 8192);
  const DetailedCost base = simulated(op, fixed_machine());
  EXPECT_LT(base.clock, 1700 * megahertz);
  EXPECT_NEAR((base.cost.energy / base.cost.time).value(), 700, 0.5);
  const DetailedCost doubled = simulated(op, fixed_machine({}, {"tensor.rate=2"}));
  EXPECT_LT(doubled.clock, base.clock);
  EXPECT_GT(doubled.cost.time, base.cost.time / 1.5);
}

TEST(Gemm, NarrowInputsAreQuantisedFirst) {
  const Gemm op = gemm(4096, 8192, 8192, "fp8");
  EXPECT_THAT(launch_names(simulated(op, fixed_machine())), ElementsAre("quantize", "gemm"));
  EXPECT_THAT(launch_names(simulated(op, machine_of("h100-sxm", {}, {}, "trtllm"))),
              ElementsAre("find scale", "quantize", "gemm"));
  const Machine machine = fixed_machine();
  EXPECT_NEAR(microseconds(gemm(4096, 8192, 8192), machine) / microseconds(op, machine), 1.8, 0.2);
}

TEST(Gemm, ALongProductIsSplitWhereItsLastWaveWouldBeNearlyEmpty) {
  const auto split = [](Count k) {
    const kernel::Tiling tiling{.m = 128, .n = 256, .stream_k = false};
    return cost_at(Fidelity::analytic, gemm(1024, 4352, k), fixed_machine(), tiling)
        .lowering->tiling.split;
  };
  // 136 tiles take two waves of 132 SMs whole, but only four waves of thirds.
  EXPECT_EQ(split(20480), 3);
  EXPECT_EQ(split(4096), 1);
}

TEST(Gemm, NarrowWeightsSaveTrafficButCostWidening) {
  // Narrow weights also draw less, which would buy a throttled chip a higher clock.
  const Machine machine = machine_of("a100-sxm-80gb", {no_power_limit});
  EXPECT_LT(microseconds(gemm(8, 16384, 16384, "w4a16"), machine),
            0.5 * microseconds(gemm(8, 16384, 16384), machine));
  EXPECT_GT(microseconds(gemm(4096, 4096, 4096, "w4a16"), machine, large_tile),
            microseconds(gemm(4096, 4096, 4096), machine, large_tile));
}

TEST(Gemm, Fp32RunsOnTheVectorPipeUnlessTheMatrixUnitsTakeIt) {
  const Gemm op = gemm(4096, 4096, 4096, "fp32");
  EXPECT_EQ(simulated(op, fixed_machine()).lowering->tiling.instruction, "vector");
  EXPECT_EQ(simulated(op, machine_of("mi210")).lowering->tiling.instruction, "mfma");
  EXPECT_EQ(simulated(gemm(4096, 4096, 4096, "tf32"), fixed_machine()).lowering->tiling.instruction,
            "wgmma");
}

TEST(Gemm, SparsityHalvesTheTensorWorkButNotTheTime) {
  Gemm op = gemm(4096, 4096, 4096);
  const Machine machine = machine_of("a100-sxm-80gb");
  const DetailedCost dense = simulated(op, machine, large_tile);
  op.sparse = true;
  const DetailedCost sparse = simulated(op, machine, large_tile);
  EXPECT_EQ(sparse.kernel.main.work.tensor_flops, dense.kernel.main.work.tensor_flops / 2);
  EXPECT_NEAR(dense.cost.time / sparse.cost.time, 1.6, 0.39);
}

TEST(Gemm, AMisalignedRowLosesTheCopyEngine) {
  const Machine machine = fixed_machine();
  EXPECT_EQ(simulated(gemm(4096, 4096, 4095), machine).lowering->tiling.instruction, "mma");
  EXPECT_GT(microseconds(gemm(4096, 4096, 4095), machine),
            2 * microseconds(gemm(4096, 4096, 4096), machine));
  Gemm tall = gemm(4095, 4096, 4096);
  EXPECT_EQ(simulated(tall, machine).lowering->tiling.instruction, "wgmma");
  tall.layout = Transposes::tn;
  EXPECT_EQ(simulated(tall, machine).lowering->tiling.instruction, "mma");
}

TEST(Gemm, AConvolutionFindsItsOverlappingInputsInL2) {
  Gemm op = gemm(Count{64} * 56 * 56, 256, Count{9} * 256);
  op.input_overlap = 9;
  const DetailedCost detail = simulated(op, fixed_machine(), large_tile);
  EXPECT_NEAR(detail.cost.dram_bytes / footprint_of(op).total(), 1, 0.05);
  EXPECT_GT(detail.kernel.main.traffic.read.l2, 9 * footprint_of(op).inputs);
}

TEST(Gemm, APairOfSmsSharesTheWeightsAndWritesBesideTheNextTile) {
  const DetailedCost detail = simulated(gemm(4096, 4096, 4096), machine_of("b200-sxm"), large_tile);
  const gpu::TileProgram& program = detail.lowering->launches[0];
  EXPECT_EQ(program.tensor_memory, 128 * kibibyte);
  EXPECT_EQ(program.shared_memory, 3 * 32 * kibibyte);
  EXPECT_EQ(program.groups[1].name, "writers");
}

TEST(Gemm, ATilingThatCannotRunSaysWhy) {
  const Machine machine = machine_of("a100-sxm-80gb");
  EXPECT_THAT(refusal([&] {
                simulated(gemm(4096, 4096, 4096), machine,
                          {.m = 128, .n = 256, .k = 64, .stages = 8});
              }),
              HasSubstr("384 KiB of shared memory, and an SM has 164 KiB"));
  EXPECT_THAT(refusal([&] { simulated(gemm(64, 64, 64), machine, {.instruction = "wgmma"}); }),
              HasSubstr("unknown instruction 'wgmma'"));
}

TEST(Twins, AReferenceGemmKeepsItsTilingAndResources) {
  const DetailedCost detail = simulated(
      gemm(4096, 4096, 4096), machine_of("h100-sxm", {}, {}, "reference"),
      {.instruction = "mma", .m = 128, .n = 128, .k = 32, .stages = 4, .warps = 4, .split = 1});
  const gpu::TileProgram& program = detail.lowering->launches[0];
  EXPECT_EQ(to_text(detail.lowering->tiling), "128x128x32 mma, 4 stages, 4 warps");
  EXPECT_EQ(program.shared_memory, 64 * kibibyte);
  EXPECT_EQ(gpu::blocks_per_sm(program, fixed_machine().device.sm), 2);
  EXPECT_FALSE(program.persistent);
}

}  // namespace
}  // namespace rooftile::testing
