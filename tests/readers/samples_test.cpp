// Real traces, against the counts in their README.
#include "base/files/file.h"
#include "base/text/text.h"
#include "tests/readers/made_up_profile.h"

namespace rooftile::testing {
namespace {

// The cells of the README's rows whose file ends so.
std::vector<std::vector<std::string>> listed(std::string_view ending) {
  std::vector<std::vector<std::string>> rows;
  for (const std::string& line :
       split(read_text_file(shared_path("samples/README.md"), mebibyte), '\n')) {
    std::vector<std::string> cells = split(line, '|');
    for (std::string& cell : cells) cell = trim(cell);
    if (cells.size() > 8 && cells[1].ends_with(ending))
      rows.emplace_back(cells.begin() + 1, cells.end());
  }
  return rows;
}

std::string kineto(const std::string& name) { return shared_path("samples/kineto/" + name); }

TEST(Samples, ProfilesHaveTheirCountsAndTheirSpansFollowFromDependencies) {
  SKIP_WITHOUT_SHARED();
  ASSERT_GE(listed(".json.gz").size(), 7);
  for (const auto& row : listed(".json.gz")) {
    SCOPED_TRACE(row[0]);
    const schema::Result result = replay(kineto(row[0]), "device: a100, durations: recorded");
    const schema::TraceCounts& counts = result.trace_counts();
    const std::vector<double> found = {
        as_double(counts.events()),       as_double(result.kernel_count()),
        result.recorded_time_us(),        counts.kernel_union_us(),
        as_double(counts.nccl_kernels()), as_double(counts.kernels_without_launch()),
        as_double(counts.operators()),    as_double(counts.operators_with_dims())};
    for (std::size_t at = 0; at < found.size(); ++at)
      EXPECT_NEAR(found[at], std::stod(row[at + 1]), found[at] * 1e-6);
    EXPECT_NEAR(result.span_us() / result.recorded_span_us(), 1, 0.03);
  }
}

TEST(Samples, ChakraFilesHaveTheirCounts) {
  SKIP_WITHOUT_SHARED();
  ASSERT_GE(listed(".et").size(), 14);
  for (const auto& row : listed(".et")) {
    const schema::TraceCounts counts =
        replay(shared_path("samples/chakra/" + row[0]), "device: mi300x").trace_counts();
    EXPECT_EQ(fmt::format("{} {} {} {}, {} {} {}", counts.nodes(), counts.ctrl_deps(),
                          counts.data_deps(), counts.absent_ctrl_deps(), counts.absent_data_deps(),
                          counts.duration_us(), counts.comm_bytes()),
              fmt::format("{} {}", row[1], fmt::join(row.begin() + 3, row.begin() + 8, " ")));
  }
}

TEST(Samples, SimulatedProductsSumToTheRecordedOnes) {
  SKIP_WITHOUT_SHARED();
  for (const char* name : {"h100-qwen1.5-0.5b.json.gz", "b200-llm-rank0-of-8.json.gz"}) {
    double simulated = 0;
    double recorded = 0;
    const schema::Result result = replay(kineto(name), "fidelity: cycle, durations: simulated");
    for (const schema::ReplayedKernels& each : result.operators()) {
      if (each.name() != "aten::mm" && each.name() != "aten::addmm") continue;
      EXPECT_EQ(each.treatment(), "simulated");
      simulated += each.time_us();
      recorded += each.recorded_time_us();
    }
    EXPECT_NEAR(simulated / recorded, 1, 0.15) << name;
  }
}

// Attention is left out: the two libraries' kernels differ too much. docs/traces.md has the
// figures.
TEST(Samples, OneVendorsTracePredictsTheOthers) {
  SKIP_WITHOUT_SHARED();
  for (const auto& [from, to] : {std::pair{"h100", "mi300x"}, std::pair{"mi300x", "h100"}}) {
    const std::string model = "-qwen1.5-0.5b.json.gz";
    const schema::Result predicted = replay(
        kineto(from + model), fmt::format("device: {}, fidelity: cycle, durations: simulated", to));
    const schema::Result recorded = replay(kineto(to + model));
    for (const int family : {0, 2})
      EXPECT_NEAR(
          predicted.families(family).time_us() / recorded.families(family).recorded_time_us(), 1,
          0.2)
          << to;
  }
}

TEST(Samples, TheIntervalOfScaledTimesHoldsTheOtherVendorsRecording) {
  SKIP_WITHOUT_SHARED();
  for (const auto& [from, to] : {std::pair{"h100", "mi300x"}, std::pair{"mi300x", "h100"}}) {
    const std::string model = "-qwen1.5-0.5b.json.gz";
    const schema::Result predicted = replay(kineto(from + model), fmt::format("device: {}", to));
    const schema::Result recorded = replay(kineto(to + model));
    // The traces differ in the work that was queued before them, so only launched kernels count.
    double launched = 0;
    double truth = 0;
    for (const int family : {0, 1, 2}) {
      launched += predicted.families(family).time_us();
      truth += recorded.families(family).recorded_time_us();
    }
    EXPECT_GT(truth / launched, predicted.low_time_us() / predicted.time_us()) << to;
    EXPECT_LT(truth / launched, predicted.high_time_us() / predicted.time_us()) << to;
  }
}

TEST(Samples, OtherProfilersFilesHaveTheirCountsAndSpans) {
  SKIP_WITHOUT_SHARED();
  for (const auto& [file, device, kernels, sum] :
       {std::tuple{"nsys-t4-power-iteration.sqlite", "t4", 300, 91401.609},
        std::tuple{"rocprofv3-mi350x-training.json", "mi350x", 200, 11034.955}}) {
    const schema::Result result =
        replay(shared_path(std::string("samples/recent/profiles/") + file));
    EXPECT_EQ(result.scenario().device(), device);
    EXPECT_EQ(result.kernel_count(), kernels);
    EXPECT_NEAR(result.recorded_time_us(), sum, 1e-3);
    EXPECT_NEAR(result.span_us() / result.recorded_span_us(), 1, 0.01);
  }
}

TEST(Samples, ACapturedDecodeStepIsMatchedToItsModelAndNoOther) {
  SKIP_WITHOUT_SHARED();
  const std::string file = kineto("mi300x-qwen3-8b-graph-decode.json.gz");
  const schema::ModelMatch match =
      replay(file, "model: qwen3-8b, batch: 32, context: 1025").model_match();
  EXPECT_EQ(match.passes(), 1);
  EXPECT_GT(match.matched_share(), 0.9);
  EXPECT_TRUE(match.unmatched_operators().empty());
  EXPECT_THAT(refusal([&] { replay(file, "model: llama-3-8b, batch: 32"); }),
              ::testing::HasSubstr("does not fit"));
}

}  // namespace
}  // namespace rooftile::testing
