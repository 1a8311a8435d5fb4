#include <gmock/gmock.h>

#include "arch/machine_description.h"
#include "tests/support/files.h"

namespace rooftile {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using testing::refusal;
using Texts = std::vector<std::string>;

MachineDescription changed(const Texts& set, const Texts& scale = {},
                           const std::string& device = "h100-sxm") {
  return describe_machine({.device = device, .set = set, .scale = scale});
}

// A derived change is in brackets. The area, the prices and what follows on the chip have their
// own tests.
Texts paths_of(const MachineDescription& described) {
  const auto elsewhere = {
      "dies.", "price.", "l2.", "power.", "hbm.price", "hbm.latency", "sm.bytes_in_flight"};
  Texts paths;
  for (const FieldChange& change : described.changes) {
    const auto begins = [&](const char* start) { return change.path.starts_with(start); };
    if (change.derived && std::ranges::any_of(elsewhere, begins)) continue;
    paths.push_back(change.derived ? "(" + change.path + ")" : change.path);
  }
  return paths;
}

TEST(Overrides, EveryDeviceHasThePathsOfTheInterface) {
  for (const std::string& name : builtin_names(Kind::device)) {
    for (const std::string path :
         {"sm.count", "l2.capacity", "l2.bandwidth", "clock", "tensor.rate", "power.limit",
          "hbm.bandwidth", "hbm.stacks", "hbm.capacity", "fabric.bandwidth"}) {
      EXPECT_THAT(paths_of(changed({}, {path + "=2"}, name)), IsSupersetOf({path})) << name;
    }
  }
}

TEST(Overrides, AServersHostCostsFollowItsBuildUnlessSetForAll) {
  const auto overhead = [](const std::string& device, const Texts& set) {
    return describe_machine({.device = device, .stack = "vllm", .set = set})
        .machine.stack.serving.sequence_overhead;
  };
  const Texts for_hopper = {"stack.serving.when.wgmma.sequence_overhead=1 s"};
  EXPECT_EQ(overhead("h100-sxm", for_hopper), Seconds(1));
  EXPECT_EQ(overhead("b200-sxm", for_hopper), overhead("b200-sxm", {}));
  EXPECT_NE(overhead("h100-sxm", {}), overhead("b200-sxm", {}));
  EXPECT_EQ(overhead("h100-sxm", {"stack.serving.sequence_overhead=0.5 s"}), Seconds(0.5));
  // The target's entry wins, wherever it stands.
  const Texts for_cdna = {"stack.serving.when.gfx942.sequence_overhead=0.25 s",
                          "stack.serving.when.mfma.sequence_overhead=0.75 s"};
  EXPECT_EQ(overhead("mi300x", for_cdna), Seconds(0.25));
  EXPECT_EQ(overhead("mi355x", for_cdna), Seconds(0.75));
}

TEST(Overrides, ScalingAStacksFieldScalesItsCases) {
  const auto scaled = [](const Texts& scale) {
    return describe_machine({.device = "h100-sxm", .stack = "vllm", .scale = scale}).machine.stack;
  };
  const Stack base = scaled({});
  const Stack twice =
      scaled({"stack.serving.sequence_overhead=2", "stack.kernels.decode.overhead=2"});
  EXPECT_DOUBLE_EQ(twice.serving.sequence_overhead / base.serving.sequence_overhead, 2);
  EXPECT_DOUBLE_EQ(twice.kernels.for_format(DType::bf16, false).decode.overhead /
                       base.kernels.for_format(DType::bf16, false).decode.overhead,
                   2);
}

TEST(Overrides, ReplacingOneCaseReportsNoChangeOfAnother) {
  EXPECT_THAT(
      paths_of(describe_machine(
          {.device = "h100-sxm", .stack = "vllm", .set = {"stack.serving.sequence_overhead=1us"}})),
      ElementsAre("stack.serving.sequence_overhead"));
}

TEST(Overrides, AServersBuildIsNoFormat) {
  for (const std::string name : {"fp8", "wgmma+fp8"}) {
    EXPECT_THAT(refusal([&] { changed({"stack.serving.when." + name + ".request_overhead=1ms"}); }),
                HasSubstr("one matrix instruction"));
  }
}

TEST(Overrides, TotalsAreForTheWholeDevice) {
  const Device device =
      changed({"l2.capacity=64 MB", "l2.bandwidth=30 TB/s", "power.limit=1kW"}, {}, "mi300x")
          .machine.device;
  EXPECT_EQ(device.l2.capacity, 64 * mebibyte);
  EXPECT_EQ(device.l2.bandwidth, BytesPerSecond(30e12));
  EXPECT_EQ(device.power.limit, Watts(1000));
}

TEST(Overrides, TheOtherFormatsFollowTheTensorRate) {
  const Device device = changed({"tensor.rate=8192"}).machine.device;
  EXPECT_EQ(device.math_rate(MathFormat::fp8), FlopsPerCycle(16384));
  EXPECT_EQ(device.math_rate(MathFormat::tf32), FlopsPerCycle(4096));
}

TEST(Overrides, TheRatedClockFollowsTheTopClock) {
  const MachineDescription described = changed({}, {"clock=0.5"});
  EXPECT_THAT(paths_of(described), ElementsAre("clock", "(rated_clock)"));
  EXPECT_DOUBLE_EQ(described.machine.device.rated_clock / megahertz, 915);
}

TEST(Overrides, BandwidthChangesThePinRate) {
  const MachineDescription described = changed({"hbm.bandwidth=6.4 TB/s"});
  EXPECT_THAT(paths_of(described), ElementsAre("(hbm.pin_rate)", "hbm.bandwidth"));
  EXPECT_DOUBLE_EQ(described.device.fields.hbm().pin_rate(), 10e9);
  const FieldChange& change =
      *std::ranges::find(described.changes, "hbm.bandwidth", &FieldChange::path);
  EXPECT_EQ(change.before, "3.35 TB/s");
  EXPECT_EQ(change.after, "6.4 TB/s");
}

TEST(Overrides, StacksBringBandwidthCapacityChannelsAndPower) {
  const Device before = changed({}).machine.device;
  const MachineDescription described = changed({"hbm.stacks=10"});
  const Device& after = described.machine.device;
  EXPECT_THAT(paths_of(described), ElementsAre("hbm.stacks", "(hbm.bandwidth)", "(hbm.capacity)"));
  EXPECT_DOUBLE_EQ(after.hbm.bandwidth / before.hbm.bandwidth, 2);
  EXPECT_DOUBLE_EQ(after.hbm.capacity / before.hbm.capacity, 2);
  EXPECT_EQ(after.hbm.channels, 2 * before.hbm.channels);
  EXPECT_GT(after.power.idle, before.power.idle);
}

TEST(Overrides, AMemoryTypeBringsItsStandardsFigures) {
  const MachineDescription described = changed({"hbm.type=HBM4"});
  EXPECT_THAT(paths_of(described),
              IsSupersetOf({"hbm.type", "(hbm.bandwidth)", "(hbm.capacity)", "(hbm.energy)"}));
  EXPECT_DOUBLE_EQ(described.machine.device.hbm.bandwidth.value(), 5 * 2048 * 8e9 / 8);
  EXPECT_EQ(described.machine.device.hbm.capacity, 5 * 36 * gibibyte);
  EXPECT_THAT(changed({"hbm.type=hbm3"}).changes, IsEmpty());
}

TEST(Overrides, WhatIsSetWinsOverWhatWouldFollowInAnyOrder) {
  for (const Texts& set :
       {Texts{"hbm.capacity=96GB", "hbm.stacks=8"}, Texts{"hbm.stacks=8", "hbm.capacity=96GB"}}) {
    EXPECT_EQ(changed(set).machine.device.hbm.capacity, 96 * gibibyte);
  }
}

TEST(Overrides, FabricBandwidthIsSharedAmongTheLinks) {
  const MachineDescription described = changed({"fabric.bandwidth=900 GB/s"});
  EXPECT_THAT(paths_of(described), ElementsAre("(fabric.link_bandwidth)", "fabric.bandwidth"));
  EXPECT_DOUBLE_EQ(described.device.fields.fabric().link_bandwidth(), 50e9);
}

TEST(Overrides, CountsRoundToWhatTheDiesAllow) {
  EXPECT_EQ(changed({}, {"sm.count=1.2"}).machine.device.sm.count, 158);
  EXPECT_EQ(changed({}, {"sm.count=1.2"}, "mi300x").machine.device.sm.count, 368);
  EXPECT_EQ(changed({"sm.count=1"}, {}, "mi300x").machine.device.sm.count, 8);
  EXPECT_THAT(paths_of(changed({"dies.count=5"})),
              ElementsAre("dies.count", "(sm.count)", "(hbm.energy)"));
}

TEST(Overrides, ScalingSeesWhatWasSet) {
  EXPECT_EQ(
      changed({"sm.count=100"}, {"sm.count=2", "device.sm.count=1.5x"}).machine.device.sm.count,
      300);
}

TEST(Overrides, ReachTheSystemAndTheStack) {
  const MachineDescription described =
      changed({"system.gpus_per_node=72", "stack.kernels.gemm.tile_sizes=[64, 128]"});
  EXPECT_THAT(paths_of(described),
              ElementsAre("system.gpus_per_node", "(system.scale_out.nics_per_node)",
                          "stack.kernels.gemm.tile_sizes"));
  EXPECT_EQ(described.system.fields.scale_out().nics_per_node(), 72);
  EXPECT_EQ(described.machine.system.gpus_per_node, 72);
  EXPECT_THAT(described.machine.stack.kernels.for_format(DType::bf16).gemm.tile_sizes,
              ElementsAre(64, 128));
}

TEST(Overrides, ErrorsNameTheFlagAndTheCure) {
  const auto refusal_of = [](const Texts& set, const Texts& scale = {}) {
    return refusal([&] { changed(set, scale); });
  };
  EXPECT_THAT(refusal_of({"hbm.bandwith=1 TB/s"}),
              AllOf(HasSubstr("--set"), HasSubstr("'hbm.bandwidth'?")));
  EXPECT_THAT(refusal_of({"sm.count"}), HasSubstr("lacks '='"));
  EXPECT_THAT(refusal_of({"hbm.bandwidth=4.8"}), HasSubstr("write the unit"));
  EXPECT_THAT(refusal_of({"power.limit=10 W"}), HasSubstr("--set: power.limit"));
  EXPECT_THAT(refusal_of({"l3.capacity=1 GB"}), HasSubstr("--set: lacks l3.bandwidth"));
  EXPECT_THAT(refusal_of({}, {"clock=-1"}), HasSubstr("--scale: clock"));
  EXPECT_THAT(refusal_of({}, {"clock=twice"}), HasSubstr("not a number"));
}

}  // namespace
}  // namespace rooftile
