// The whole program but for CUDA, on the emulated GPU.
#include "kernels/host/command.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "kernels/host/errors.h"
#include "kernels/host/kernel_cases.h"
#include "tests/kernels/emulated_gpu.h"
#include "tests/kernels/temporary_folder.h"

namespace rooftile::measure {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

Cases small_softmax(Gpu& gpu) {
  const Kernel kernel = rowwise_kernel(gpu, {.shape = {RowwiseOp::softmax, 2, 64}});
  return {{label(kernel.row), [&gpu, kernel] { return burst_rows(gpu, kernel); }}};
}

Cases wrong_gemm(Gpu& gpu) {
  Kernel kernel = gemm_kernel(gpu, {.shape = {1, 8, 32, 16}, .tiling = 5});
  kernel.problem.expected = gemm_problem({1, 8, 32, 16, Layout::nn}, Dtype::bf16).expected;
  return {{"", [&gpu, kernel] { return burst_rows(gpu, kernel); }}};
}

class Command : public testing::Test {
 protected:
  int run(const std::vector<std::string>& arguments) {
    out.str("");
    log.str("");
    return run_command(arguments, suite, in, out, log);
  }

  void remove_gpu() {
    suite.open_gpu = [](int) -> std::unique_ptr<Gpu> { throw std::runtime_error("no GPU"); };
  }

  Suite suite{.open_gpu = [](int) { return std::make_unique<EmulatedGpu>(); },
              .benchmarks = {{"wrong", "fails its check", wrong_gemm},
                             {"softmax", "passes", small_softmax},
                             {"absent", "cannot run",
                              [](Gpu&) { return Cases{unsupported_case("no NCCL")}; }}}};
  TemporaryFolder folder;
  std::istringstream in;
  std::ostringstream out;
  std::ostringstream log;
};

TEST_F(Command, WritesRowsAndPropertiesUnderTheCardsName) {
  EXPECT_EQ(run({"--out", folder.path() + "/new/run", "--only=softmax,absent"}), 0);
  EXPECT_THAT(folder.read("new/run/rowwise.csv"),
              EndsWith("\n1,emulated-gpu-80gb,reference,softmax,bf16,2,64,1,,,,,"
                       "cold,graph,burst,500,0,15,1980,,rooftile-measure\n"));
  EXPECT_THAT(folder.read("new/run/properties.json"), HasSubstr("\"sm_count\": 132"));
  EXPECT_THAT(log.str(), HasSubstr("rows=2 cols=64 warps=1: warm 500 us, cold 500 us\n"));
}

TEST_F(Command, LeavesOutAWrongKernelAndKeepsTheRest) {
  EXPECT_EQ(run({"--out", folder.path(), "--device", "mine"}), 1);
  EXPECT_EQ(folder.read("gemm.csv"), "");
  EXPECT_THAT(folder.read("rowwise.csv"), HasSubstr("1,mine,reference"));
  EXPECT_THAT(log.str(), HasSubstr("1 measured, 1 skipped, 1 failed"));
  EXPECT_THAT(log.str(), HasSubstr("Left out: wrong: row 0 from column 0 is off by"));
}

TEST_F(Command, ServesCasesAsLinesOfJsonUntilTheGpuFaults) {
  suite.benchmarks.push_back(
      {"faulty", "",
       [](Gpu&) { return Cases{{"", []() -> std::vector<Row> { throw GpuFault("lost"); }}}; }});
  in.str("2\n1\n0\n3\n1\n");
  EXPECT_EQ(run({"--worker"}), 0);
  std::istringstream text(out.str());
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) {
    lines.push_back(line);
  }
  EXPECT_THAT(
      lines,
      testing::ElementsAre(
          HasSubstr(R"({"benchmark":"absent","label":"","variant":"","patience_s":10})"),
          R"({"status":"skipped","reason":"no NCCL"})",
          HasSubstr(R"({"status":"measured","rows":[{"file":"rowwise.csv","cells":{"stack")"),
          HasSubstr(R"({"status":"failed","reason":"row 0)"),
          R"({"status":"faulted","reason":"lost"})"));
  EXPECT_EQ(run({"--worker", "--cases", "2"}), 0);
  EXPECT_THAT(out.str(), EndsWith("no NCCL\"}\n"));
  EXPECT_EQ(run({"--worker", "--cases", "9"}), 2);
}

TEST_F(Command, FailsWhenNothingCouldBeMeasured) {
  EXPECT_EQ(run({"--out", folder.path(), "--only", "absent"}), 1);
}

TEST_F(Command, ListsAndHelpsWithoutAGpu) {
  remove_gpu();
  EXPECT_EQ(run({"--list"}), 0);
  EXPECT_THAT(out.str(), HasSubstr("softmax             passes\n"));
  EXPECT_EQ(run({"--help"}), 0);
  EXPECT_THAT(out.str(), HasSubstr("--out DIR"));
}

TEST_F(Command, SaysThatThereIsNoGpuAndWritesNothing) {
  remove_gpu();
  EXPECT_EQ(run({"--out", folder.path() + "/run"}), 1);
  EXPECT_EQ(log.str(), "rooftile-measure: no GPU\n");
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(Command, NamesWhatIsWrongWithItsInput) {
  folder.write("file", "");
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{}, "--out DIR is required"},
      {{"--out"}, "--out needs a value"},
      {{"--out", "--list"}, "--out needs a value"},
      {{"--list=yes"}, "--list takes no value"},
      {{"--devcie", "x"}, "the nearest is '--device'"},
      {{"--list", "--only", "wrong,sofmax"}, "'sofmax'; the nearest is 'softmax'"},
      {{"--list", "--gpu", "-1"}, "not '-1'"},
      {{"--list", "--gpu", "1x"}, "not '1x'"},
      {{"--list", "--gpu", "99999999999"}, "not '99999999999'"},
      {{"--out", folder.path() + "/file"}, "cannot make the folder"},
  };
  for (const auto& [arguments, message] : cases) {
    EXPECT_EQ(run(arguments), 2) << message;
    EXPECT_THAT(log.str(), HasSubstr(message));
  }
}

}  // namespace
}  // namespace rooftile::measure
