// How a replay carries recorded times over to another machine.
#include "base/text/text.h"
#include "tests/readers/made_up_profile.h"

namespace rooftile::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

class ScaledTimes : public ::testing::Test {
 protected:
  void product(double length) {
    profile.product(10, 4096);
    profile.kernel(10, 18, length, 7, "xmma_gemm");
  }

  void all_reduce(double length) {
    profile.kernel(
        0, 8, length, 7, "ncclDevKernel_AllReduce",
        R"(, "Collective name": "allreduce", "In msg nelems": 64000000, "dtype": "Float", "Group size": 8)");
  }

  [[nodiscard]] schema::Result run(const std::string& fields = "") const {
    return replay(folder.write("trace.json", profile.text(0, 8)), fields);
  }

  ScratchFolder folder;
  MadeUpProfile profile;
};

TEST_F(ScaledTimes, NothingChangedGivesTheRecordingWithTheModelsOwnTimeBesideIt) {
  product(900);
  const schema::Result result = run();
  const double model = run("durations: simulated").time_us();
  EXPECT_EQ(result.scenario().durations(), "scaled");
  EXPECT_NEAR(result.time_us(), 900, 1e-6);
  EXPECT_NEAR(result.high_time_us(), 900 * std::exp(0.02), 1e-6);
  EXPECT_NEAR(result.operators(0).model_time_us(), model, 1e-6);
  EXPECT_NEAR(result.model_ratio(), model / 900, 1e-9);
  EXPECT_THAT(result.interval_basis(), HasSubstr("do not test the model"));
}

TEST_F(ScaledTimes, AChangeMovesThemByTheModelsRatio) {
  product(900);
  const double ratio =
      run("durations: simulated, device: a100").time_us() / run("durations: simulated").time_us();
  EXPECT_NEAR(run("device: a100").time_us(), 900 * ratio, 1e-6);
}

TEST_F(ScaledTimes, TheIntervalWidensWithTheChangeEvenWhereNoTimeMoves) {
  profile.kernel(0, 8, 1000, 7, "vectorized_elementwise_kernel");
  const auto width = [&](const std::string& fields) {
    const schema::Result result = run(fields);
    return std::log(result.high_time_us() / result.time_us());
  };
  const schema::Result halved = run("scale: [hbm.bandwidth=0.5]");
  EXPECT_NEAR(halved.change_factor(), 2, 0.05);
  EXPECT_NEAR(width("scale: [hbm.bandwidth=0.5]"),
              std::hypot(0.02, 0.2 * std::log(halved.change_factor())), 1e-9);
  EXPECT_LT(width("scale: [hbm.bandwidth=0.9]"), 0.04);
  EXPECT_GT(width("scale: [tensor.rate=0.5]"), 0.1);
  EXPECT_GT(width("device: h800"), 0.1);
}

TEST_F(ScaledTimes, TheModelIsTheDefaultForABoundAndForAnUnknownGpu) {
  product(900);
  EXPECT_EQ(run("fidelity: roofline").scenario().durations(), "simulated");
  const std::string file =
      folder.write("other.json", replace_all(profile.text(), "NVIDIA H100", "Acme"));
  const schema::Result unknown = replay(file, "device: h100");
  EXPECT_EQ(unknown.scenario().durations(), "simulated");
  EXPECT_FALSE(unknown.has_model_ratio());
  EXPECT_EQ(replay(file, "recorded_on: h100").scenario().durations(), "scaled");
}

TEST_F(ScaledTimes, StopAtTheTargetsRoofline) {
  product(150);
  const std::string slow = "scale: [tensor.rate=0.1]";
  EXPECT_NEAR(run(slow).time_us(), run("fidelity: roofline, " + slow).time_us(), 1e-6);
}

TEST_F(ScaledTimes, ARecordingThatBeatsTheRooflineIsKeptWithAWarning) {
  product(20);
  EXPECT_NEAR(run().time_us(), 20, 1e-6);
  EXPECT_THAT(run().warnings(), Contains(HasSubstr("faster than the roofline")));
}

TEST_F(ScaledTimes, AFewBlocksStillFeelAMuchSlowerMemory) {
  profile.kernel(0, 8, 1000, 7, "whole", R"(, "grid": [1000, 1, 1])");
  profile.kernel(10, 1009, 1000, 7, "part", R"(, "grid": [22, 1, 1])");
  const schema::Result result = run("scale: [hbm.bandwidth=0.25]");
  EXPECT_NEAR(result.operators(1).time_us(), result.operators(0).time_us() * 22 / 33, 1e-6);
}

TEST_F(ScaledTimes, ALoneRanksCollectiveKeepsItsWaitAndChangesItsTransfer) {
  all_reduce(9000);
  const double transfer = run().operators(0).model_time_us();
  const std::string slow = "scale: [fabric.link_bandwidth=0.5]";
  const double slower = run_fields(
                            "command: kernel, op: all_reduce, device: h100, stack: torch, gpus: 8, "
                            "bytes: 256e6, launch: graph, " +
                            slow)
                            .time_us();
  EXPECT_GT(slower, 1.5 * transfer);
  for (const std::string durations : {"durations: scaled", "durations: simulated"}) {
    EXPECT_NEAR(run(durations).time_us(), 9000, 1e-6);
    const schema::Result result = run(fmt::format("{}, {}", durations, slow));
    EXPECT_NEAR(result.peer_wait_us(), 9000 - transfer, 1e-6);
    EXPECT_NEAR(result.time_us(), 9000 - transfer + slower, 1);
  }
}

TEST_F(ScaledTimes, ACollectiveOfUnknownSizeWaitsForAsLongAsItOutlastsItsLike) {
  profile.kernel(0, 8, 500, 7, "cross_device_reduce_1stage");
  const std::string slow = "scale: [fabric.link_bandwidth=0.5]";
  const double each = run(slow).time_us();
  profile.kernel(10, 509, 500, 7, "cross_device_reduce_1stage");
  profile.kernel(20, 1010, 7500, 7, "cross_device_reduce_1stage");
  EXPECT_GT(each, 750);
  EXPECT_NEAR(run(slow).time_us(), 3 * each + 7000, 1e-6);
}

}  // namespace
}  // namespace rooftile::testing
