// Built-in kernels, with the fields that say what is known of a measured one.
#include <gmock/gmock.h>

#include "base/text/text.h"
#include "scenario/kernel/kernel.h"
#include "scenario/simulator.h"
#include "tests/support/files.h"

namespace rooftile {
namespace {

// From "field=value field=value", with the reference stack on an unfitted H100.
DetailedCost known_cost(const std::string& fields, Fidelity fidelity = Fidelity::cycle) {
  static const Simulator simulator;
  schema::Scenario scenario;
  const std::string common = "command=kernel device=h100-sxm stack=reference calibration=none ";
  for (const std::string& field : split(common + fields, ' ')) {
    const std::size_t equals = field.find('=');
    set_field(scenario, field.substr(0, equals), field.substr(equals + 1), "");
  }
  ResolvedScenario resolved = simulator.resolve(scenario);
  return time_kernel(read_kernel_case(resolved.scenario, *resolved.description),
                     resolved.description->machine, fidelity)
      .detail;
}

gpu::TileProgram known_program(const std::string& fields) {
  const kernel::Lowering lowering = *known_cost(fields, Fidelity::analytic).lowering;
  return lowering.launches[lowering.main];
}

Count known_occupancy(const std::string& fields) {
  static const Sm sm = describe_machine({.device = "h100-sxm"}).machine.device.sm;
  return gpu::blocks_per_sm(known_program(fields), sm);
}

const std::string known_prefill =
    "op=attention_prefill seq=8192 heads=32 kv_heads=8 head_dim=64 tile_m=128 tile_n=64 stages=3 "
    "warps=8";
const std::string known_gemm =
    "op=gemm m=4096 n=4096 k=4096 instruction=wgmma tile_m=128 tile_n=256 tile_k=64 stages=4 "
    "warps=8 split_k=1";

TEST(KnownKernel, HasTheOccupancyOfItsRecordedResources) {
  EXPECT_EQ(known_occupancy(known_prefill), 2);
  // 155 registers are allotted as 160, and 65536 / (160 x 256) is under 2.
  EXPECT_EQ(known_program(known_prefill + " registers=155").registers, Bytes(4 * 160 * 256));
  EXPECT_EQ(known_occupancy(known_prefill + " registers=155"), 1);
  EXPECT_GT(known_cost(known_prefill + " registers=155").cost.time,
            known_cost(known_prefill).cost.time * 1.2);

  const std::string small = known_prefill + " registers=32 shared_bytes=49152";
  EXPECT_EQ(known_occupancy(small), 4);
  EXPECT_EQ(known_occupancy(small + " blocks_per_sm=3"), 3);
  EXPECT_EQ(known_occupancy("op=softmax rows=4096 cols=4096 warps=4 registers=64"), 8);
}

TEST(KnownKernel, LaunchesTheRecordedBand) {
  for (const std::string& kernel :
       {known_gemm, known_prefill,
        std::string("op=attention_decode batch=8 context=4096 heads=32 kv_heads=8")}) {
    EXPECT_EQ(known_program(kernel + " group_m=3").grids.front().band, 3) << kernel;
  }
}

TEST(KnownKernel, SharesAnOperandWithinItsCluster) {
  // A step reads 128 rows of A and 256 of B, of which a pair of blocks shares the latter.
  const auto l2_reads = [](const std::string& fields) {
    return known_cost(fields, Fidelity::analytic).kernel.main.work.read;
  };
  EXPECT_NEAR(l2_reads(known_gemm + " cluster_m=2") / l2_reads(known_gemm + " cluster_m=1"),
              256.0 / 384, 1e-9);
  EXPECT_LT(l2_reads(known_prefill + " cluster_m=2"), l2_reads(known_prefill) * 0.55);
  EXPECT_THAT(testing::refusal([] { known_cost(known_gemm + " cluster_m=16"); }),
              ::testing::HasSubstr("at most 8 blocks"));
}

}  // namespace
}  // namespace rooftile
