#include <gmock/gmock.h>

#include "arch/machine_description.h"
#include "base/schema/calibration.pb.h"
#include "base/schema/message_text.h"
#include "tests/support/files.h"

namespace rooftile {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::refusal;
using testing::ScratchFolder;

Device device_named(const std::string& name, const Calibrations& calibrations = {}) {
  return describe_machine({.device = name}, calibrations).machine.device;
}

std::string refusal_of_file(const std::string& text) {
  const ScratchFolder folder;
  return refusal([&] { device_named(folder.write("chip.yaml", text)); });
}

schema::Calibration calibration_from(const std::string& text) {
  schema::Calibration calibration;
  merge_fields(parse_document(text, "lab.yaml"), calibration);
  return calibration;
}

TEST(Builtins, AllLoad) {
  for (const std::string& name : builtin_names(Kind::device))
    EXPECT_EQ(device_named(name).name, name);
  for (const std::string& name : builtin_names(Kind::system)) {
    EXPECT_EQ(describe_machine({.device = "h100", .system = name}).machine.system.name, name);
  }
  for (const std::string& name : builtin_names(Kind::stack)) {
    EXPECT_EQ(describe_machine({.device = "h100", .stack = name}).machine.stack.name, name);
  }
}

TEST(Builtins, AnswerToAliasesAndSuggestThemselves) {
  EXPECT_EQ(device_named("H100").name, "h100-sxm");
  EXPECT_EQ(device_named("A100_SXM_80GB").name, "a100-sxm-80gb");
  EXPECT_THAT(refusal([] { device_named("h100-smx"); }), HasSubstr("did you mean 'h100-sxm'"));
}

// Dense TFLOP/s, and GB/s of memory and of the links in one direction.
TEST(Builtins, PeaksDerivedFromTheStructureMatchTheDatasheets) {
  struct Datasheet {
    const char* name;
    double tf32, bf16, int8, fp8, memory, links;
  };
  for (const Datasheet& sheet : {Datasheet{"a100-sxm-80gb", 156, 312, 624, 0, 2039, 300},
                                 Datasheet{"h100-sxm", 494.5, 989, 1979, 1979, 3350, 450},
                                 Datasheet{"mi300x", 653.7, 1307.4, 2614.9, 2614.9, 5300, 448}}) {
    SCOPED_TRACE(sheet.name);
    const Device device = device_named(sheet.name);
    const auto peak = [&](DType dtype) {
      return device.peak(device.math_format(dtype), device.rated_clock).value() / 1e12;
    };
    EXPECT_NEAR(peak(DType::tf32) / sheet.tf32, 1, 0.001);
    EXPECT_NEAR(peak(DType::bf16) / sheet.bf16, 1, 0.001);
    EXPECT_NEAR(peak(DType::fp16) / sheet.bf16, 1, 0.001);
    EXPECT_NEAR(peak(DType::int8) / sheet.int8, 1, 0.001);
    // Without the hardware, fp8 is widened.
    EXPECT_NEAR(peak(DType::fp8) / (sheet.fp8 > 0 ? sheet.fp8 : sheet.bf16), 1, 0.001);
    EXPECT_NEAR(device.hbm.bandwidth.value() / 1e9, sheet.memory, 0.5);
    EXPECT_NEAR(device.fabric.bandwidth.value() / 1e9, sheet.links, 0.5);
  }
  EXPECT_NEAR(device_named("h100-sxm").hbm.capacity.value(), 85.0e9, 0.05e9);
}

TEST(Extends, TakesWhatAFileLeavesOutFromItsParents) {
  const ScratchFolder folder;
  folder.write("lib/node.yaml", "extends: hgx-h100\ngpus_per_node: 72\n");
  folder.write("lib/wide.yaml", "extends: h100\nsystem: node.yaml\nhbm: {stacks: 6}\n");
  const MachineDescription described =
      describe_machine({.device = folder.write(
                            "next.json", R"({"Extends": "lib/wide.yaml", "sm": {"count": 144}})")});
  const Device& device = described.machine.device;
  EXPECT_THAT(described.device.provenance.lineage, ElementsAre("next", "wide", "h100-sxm"));
  EXPECT_EQ(device.sm.count, 144);
  EXPECT_EQ(Bytes(described.device.fields.l2().capacity()), 50 * mebibyte);
  EXPECT_NEAR(device.hbm.bandwidth.value(), 3.35e12 * 6 / 5, 1);
  EXPECT_EQ(described.machine.system.gpus_per_node, 72);
}

TEST(Extends, RefusesACircleAndAnUnknownParent) {
  EXPECT_THAT(refusal_of_file("extends: chip.yaml\n"), HasSubstr("circle"));
  EXPECT_THAT(refusal_of_file("\nextends: h100-smx\n"),
              HasSubstr("chip.yaml:2: extends: unknown device"));
  EXPECT_THAT(refusal_of_file("extends: [h100, mi300x]\n"), HasSubstr("one name"));
}

TEST(DescriptionFiles, ErrorsNameTheFileTheLineAndTheField) {
  EXPECT_THAT(refusal_of_file("extends: mi300x\nsm:\n  count: 300\n"),
              AllOf(HasSubstr("chip.yaml:3: sm.count"), HasSubstr("use 304")));
  EXPECT_THAT(refusal_of_file("extends: h100\npower: {limit: 60 W}\n"),
              HasSubstr("chip.yaml:2: power.limit"));
  EXPECT_THAT(refusal_of_file("extends: h100\nhbm: {type: hbm9}\n"),
              HasSubstr("chip.yaml:2: hbm.type"));
  EXPECT_THAT(refusal_of_file("extends: h100\nhbm: {bandwidth: 4 TB/s, pin_rate: 9 Gb/s}\n"),
              HasSubstr("disagrees"));
  EXPECT_THAT(refusal_of_file("Version: 2\nextends: h100\n"),
              HasSubstr("chip.yaml:1: version '2'"));
  EXPECT_THAT(refusal_of_file("clock: 1 GHz\n"),
              AllOf(HasSubstr("lacks system"), HasSubstr("extends")));
}

TEST(Calibration, HoldsForWhatItNamesAndForWhatExtendsThat) {
  const ScratchFolder folder;
  const schema::Calibration own =
      calibration_from("values: [{device: h100-sxm, path: hbm.efficiency, value: 0.6}]");
  const auto efficiency = [&](const std::string& name) {
    return device_named(name, {.own = &own}).hbm.efficiency;
  };
  EXPECT_EQ(efficiency("h100-sxm"), 0.6);
  EXPECT_EQ(efficiency(folder.write("child.yaml", "extends: h100-sxm\n")), 0.6);
  EXPECT_EQ(efficiency(folder.write("own.yaml", "extends: h100-sxm\nhbm.efficiency: 0.7\n")), 0.7);
  EXPECT_EQ(efficiency("mi300x"), device_named("mi300x").hbm.efficiency);
}

TEST(Calibration, TheUsersGoesOverTheShippedAndOverridesOverBoth) {
  const auto shipped = calibration_from(
      "values: [{stack: generic, path: launch.graph, value: 1 us}, {stack: generic, path: "
      "launch.eager, value: 7 us}]");
  const auto own = calibration_from("values: [{stack: generic, path: launch.graph, value: 2 us}]");
  const Stack stack =
      describe_machine({.device = "h100", .scale = {"stack.launch.graph=2"}}, {&shipped, &own})
          .machine.stack;
  EXPECT_DOUBLE_EQ(stack.launch.graph / microsecond, 4);
  EXPECT_DOUBLE_EQ(stack.launch.eager / microsecond, 7);
}

TEST(Calibration, AServersHostCostHoldsForEveryBuild) {
  const auto own =
      calibration_from("values: [{stack: vllm, path: serving.sequence_overhead, value: 1 s}]");
  const Machine machine =
      describe_machine({.device = "h100", .stack = "vllm"}, {nullptr, &own}).machine;
  EXPECT_EQ(machine.stack.serving.sequence_overhead, Seconds(1));
}

TEST(Calibration, TheShippedOneSkipsAFileThatBorrowsABuiltinsName) {
  const ScratchFolder folder;
  const auto shipped =
      calibration_from("values: [{device: h100-sxm, path: hbm.efficiency, value: 0.6}]");
  const MachineDescription plain = describe_machine({.device = "h100-sxm"});
  const std::string copy = folder.write("h100-sxm.yaml", to_yaml(plain.device.fields));
  EXPECT_EQ(device_named(copy, {.shipped = &shipped}).hbm.efficiency,
            plain.machine.device.hbm.efficiency);
}

}  // namespace
}  // namespace rooftile
