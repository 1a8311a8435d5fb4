// Measured rows that are timed from the code and the launches that kernels/measure saved.
#include <gmock/gmock.h>

#include "base/files/file.h"
#include "base/text/text.h"
#include "readers/measurements/measurements.h"
#include "scenario/kernel/kernel.h"
#include "scenario/simulator.h"
#include "sim/kernel/analytic.h"
#include "tests/support/files.h"

namespace rooftile {
namespace {

using ::testing::HasSubstr;

const std::filesystem::path stored = std::filesystem::path(ROOFTILE_SOURCE_DIR) / "tests/formats";

// The example copies 8 MiB from its input to a scratch array, and from there to its result.
class Twin : public ::testing::Test {
 protected:
  static constexpr double array_bytes = 1024 * 8192;

  Twin() { folder_.write("twins.jsonl", example_); }

  [[nodiscard]] schema::Scenario row(const std::string& twin = "softmax-copies") const {
    const std::string table =
        folder_.write("rows.csv",
                      "device,stack,calibration,op,dtype,rows,cols,cache,twin\n"
                      "h100-sxm,reference,none,softmax,bf16,1024,4096,cold," +
                          twin + "\n");
    return parse_measurements(read_text_file(table, mebibyte), table).rows.at(0).scenario;
  }

  [[nodiscard]] std::string refusal_with(const std::string& from, const std::string& to) const {
    EXPECT_THAT(example_, HasSubstr(from));
    const testing::ScratchFolder other;
    other.write("twins.jsonl", replace_all(example_, from, to));
    schema::Scenario scenario = row();
    scenario.set_twin(other.path() / "softmax-copies");
    return refusal_of(scenario);
  }

  [[nodiscard]] std::string refusal_of(const schema::Scenario& scenario) const {
    return testing::refusal([&] { static_cast<void>(simulator_.run(scenario)); });
  }

  const std::string example_ = read_text_file(stored / "twins/twins.jsonl", mebibyte);
  testing::ScratchFolder folder_;
  Simulator simulator_;
};

TEST_F(Twin, RunsItsLaunchesAndKeepsItsOperatorsBound) {
  const schema::Result twin = simulator_.run(row());
  const schema::Result built_in = simulator_.run(row("none"));
  ASSERT_EQ(twin.breakdown_size(), 3);
  EXPECT_EQ(twin.breakdown(0).name(), "first");
  EXPECT_EQ(twin.breakdown(1).name(), "second");
  EXPECT_EQ(twin.kernel().blocks(), 1024);
  EXPECT_EQ(twin.scenario().op(), "softmax");
  EXPECT_EQ(twin.roofline_time_us(), built_in.roofline_time_us());
  EXPECT_NE(built_in.breakdown(0).name(), "first");
}

TEST_F(Twin, FindsInTheCacheWhatAnEarlierLaunchOrCallLeft) {
  const auto dram_reads = [&](const char* cache) {
    schema::Scenario scenario = row();
    scenario.set_cache(cache);
    ResolvedScenario resolved = simulator_.resolve(scenario);
    const KernelCase kernel = read_kernel_case(resolved.scenario, *resolved.description);
    const kernel::Lowering lowering =
        *time_kernel(kernel, resolved.description->machine, Fidelity::analytic).detail.lowering;
    std::vector<double> shares;
    for (const gpu::TileProgram& launch : lowering.launches) {
      const kernel::AnalyticLaunch estimate(launch, resolved.description->machine.device);
      shares.push_back(estimate.counts().traffic.read.dram.value() / array_bytes);
    }
    return shares;
  };
  const auto near = [](double share) { return ::testing::DoubleNear(share, 0.01); };
  EXPECT_THAT(dram_reads("cold"), ::testing::ElementsAre(near(1), near(0)));
  EXPECT_THAT(dram_reads("warm"), ::testing::ElementsAre(near(0), near(0)));
}

TEST_F(Twin, IsReadOnceForEachDeviceUntilItsFileChanges) {
  const auto reading = [&](const std::string& change) {
    schema::Scenario scenario = row();
    scenario.add_set(change);
    ResolvedScenario resolved = simulator_.resolve(scenario);
    return read_kernel_case(resolved.scenario, *resolved.description).twin;
  };
  const auto first = reading("sm.count=66");
  EXPECT_EQ(reading("sm.count=66"), first);
  EXPECT_NE(reading("sm.count=33"), first);
  folder_.write("twins.jsonl", replace_all(example_, "[1024]", "[512]"));
  EXPECT_EQ(simulator_.run(row()).kernel().blocks(), 512);
}

TEST_F(Twin, NamesThePlaceAndTheCauseOfBadInput) {
  EXPECT_THAT(refusal_of(row("other")), HasSubstr("no record named 'other'"));
  EXPECT_THAT(refusal_of(row("rows")), HasSubstr("twins.jsonl:1: 'rows' is not a twin"));
  EXPECT_THAT(refusal_of(row("sub/softmax-copies")), HasSubstr("sub/twins.jsonl.gz: is missing"));
  EXPECT_THAT(refusal_with(R"("main":1}})", R"("ma)"), HasSubstr("twins.jsonl:2: is no record"));
  EXPECT_THAT(refusal_with(R"("version":1)", R"("version":2)"), HasSubstr("version 2 is not one"));
  EXPECT_THAT(refusal_with(R"("main":1)", R"("main":2)"), HasSubstr("main launch is 2"));
  EXPECT_THAT(refusal_with(R"("array":3)", R"("array":4)"), HasSubstr("index of an array is 4"));
  EXPECT_THAT(refusal_with(R"("offset":16)", R"("offset":17)"),
              HasSubstr("pointer's offset is 17"));
  EXPECT_THAT(refusal_with(R"("cluster":[1])", R"("cluster":[0])"), HasSubstr("cluster is 0"));
  EXPECT_THAT(refusal_with(R"("hex":"00)", R"("hex":"0)"), HasSubstr("pairs of the digits"));
  EXPECT_THAT(refusal_with("[64,16]", "[64]"), HasSubstr("number of box edges is 1"));
  EXPECT_THAT(refusal_with(R"(,"values":[0])", ""), HasSubstr("rows.cu:3"));
  schema::Scenario on_amd = row();
  on_amd.set_device("mi300x");
  EXPECT_THAT(refusal_of(on_amd), HasSubstr("was compiled for sm_90a"));
}

TEST_F(Twin, IsNotNeededByATableThatDescribesDesigns) {
  const MeasurementSet set = read_measurements({stored / "measurements/designs.csv"});
  EXPECT_THAT(set.notes, ::testing::ElementsAre(HasSubstr("prefetch")));
  ASSERT_EQ(set.rows.size(), 2);
  for (const Measurement& measured : set.rows) {
    EXPECT_EQ(measured.error, "");
    EXPECT_THAT(simulator_.run(measured.scenario).kernel().tiling(), HasSubstr("4 stages"));
  }
}

}  // namespace
}  // namespace rooftile
