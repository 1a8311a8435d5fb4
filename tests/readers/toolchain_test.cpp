#include "readers/compiled/toolchain/toolchain.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/core/interrupt.h"
#include "readers/compiled/toolchain/process.h"
#include "tests/support/files.h"

namespace rooftile::compiled {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::refusal;

// The PATH has only a python3 that counts its runs, and answers for a kernel f(x, n, TILE), which
// imports helper.py.
class StandInPython : public ::testing::Test {
 protected:
  void SetUp() override {
    const std::string answer = R"({"entries": [{"name": "f", "constants": ["TILE"], "slots": [
        {"name": "x", "kind": "POINTER", "size": 8}, {"name": "n", "size": 4, "parameter": 1},
        {"name": "scratch", "kind": "SCRATCH", "size": 8, "parameter": 2}]}],
        "threads": 128, "cluster": 2, "scratch": 256, "exact": ["TILE"],
        "dependencies": [{"path": ")" +
                               folder.write("helper.py", "A = 1") + R"("}]})";
    script("echo run >> '" + runs_file + "'\necho '" + answer + "' > \"$4\"");
    setenv("PATH", (folder.path() / "bin").c_str(), 1);
    unsetenv("CUDA_HOME");
  }
  void TearDown() override { setenv("PATH", old_path.c_str(), 1); }

  void script(const std::string& text) const {
    fs::permissions(folder.write("bin/python3", "#!/bin/sh\n" + text), fs::perms::owner_all);
  }

  [[nodiscard]] Count runs() const { return std::ranges::count(content_of(runs_file), '\n'); }

  // A toolchain of its own, as a new process has.
  PreparedKernel prepare(const std::vector<std::string>& arguments) {
    request.arguments = arguments;
    return Toolchain({.covers_all = true}, folder.path() / "cache").prepare(request, device);
  }

  const std::string old_path = std::getenv("PATH");
  const testing::ScratchFolder folder;
  const std::string runs_file = folder.path() / "runs";
  KernelRequest request{.file = folder.write("kernel.py", "pass"), .grid = {3, 5}};
  Device device{.name = "chip", .target = "sm_90a"};
  const std::vector<std::string> usual = {"x=fp32[64]", "n=32", "TILE=16"};
};

TEST_F(StandInPython, RunsOnlyWithConsent) {
  request.arguments = usual;
  const auto with = [&](const Consent& consent) {
    return Toolchain(consent, {}).prepare(request, device);
  };
  EXPECT_THAT(refusal([&] { with({}); }), AllOf(HasSubstr("kernel.py"), HasSubstr("--run-code")));
  EXPECT_THAT(refusal([&] { with({.named = {folder.path() / "helper.py"}}); }),
              HasSubstr("--run-code"));
  EXPECT_EQ(runs(), 0);
  with({.named = {folder.path() / "." / "kernel.py"}});
  EXPECT_EQ(runs(), 1);
  request.file = folder.write("kernel.cu", "");
  EXPECT_THAT(refusal([&] { with({}); }), HasSubstr("--run-code"));
}

TEST_F(StandInPython, GivesEachProgramItsClusterAndScratch) {
  const Launch launch = prepare(usual).launch;
  EXPECT_EQ(launch.grid, (Dimensions{6, 5, 1}));
  EXPECT_EQ(launch.cluster, (Dimensions{2, 1, 1}));
  EXPECT_EQ(launch.arrays.at(1).size, Bytes(30 * 256));
}

TEST_F(StandInPython, RunsOnceForEachSpecialisation) {
  const auto compiles = [&](const std::vector<std::string>& arguments) {
    const Count before = runs();
    prepare(arguments);
    return runs() > before;
  };
  EXPECT_TRUE(compiles(usual));
  EXPECT_FALSE(compiles({"x=fp32[7,9]", "n=4800", "TILE=16"}));
  EXPECT_TRUE(compiles({"x=fp32[64]", "n=32", "TILE=32"}));
  EXPECT_TRUE(compiles({"x=fp32[64]", "n=33", "TILE=16"}));
  EXPECT_FALSE(compiles({"x=fp32[64]", "n=35", "TILE=16"}));
  EXPECT_TRUE(compiles({"x=fp32[64]", "n=1", "TILE=16"}));
  EXPECT_TRUE(compiles({"x=fp16[64]", "n=32", "TILE=16"}));
  EXPECT_TRUE(compiles({"x=fp32[512M]", "n=32", "TILE=16"}));
  EXPECT_TRUE(compiles({"x=fp32[64]:in[x,1]", "n=32", "TILE=16"}));
  EXPECT_FALSE(compiles(usual));
  device.target = "gfx942";
  EXPECT_TRUE(compiles(usual));
}

TEST_F(StandInPython, RunsAgainAfterAnyInputChanges) {
  request.arguments = usual;
  const Toolchain lasting({.covers_all = true}, {});
  EXPECT_THAT(lasting.prepare(request, device).inputs,
              ::testing::ElementsAre(folder.path() / "helper.py"));
  folder.write("helper.py", "A = 2");
  static_cast<void>(lasting.prepare(request, device));
  EXPECT_EQ(runs(), 2);
  prepare(usual);
  folder.write("helper.py", "A = 3");
  prepare(usual);
  folder.write("kernel.py", "more");
  prepare(usual);
  EXPECT_EQ(runs(), 5);
}

TEST_F(StandInPython, RunsAgainIfTheCacheIsDamaged) {
  prepare(usual);
  for (const auto& file : fs::directory_iterator(folder.path() / "cache"))
    fs::resize_file(file, fs::file_size(file) / 2);
  EXPECT_EQ(prepare(usual).name, "f");
  EXPECT_EQ(runs(), 2);
}

TEST_F(StandInPython, SaysWhatIsMissing) {
  script("echo 'Segmentation fault' >&2; exit 1");
  EXPECT_THAT(refusal([&] { prepare(usual); }), HasSubstr("without an answer:\nSegmentation"));
  fs::remove(folder.path() / "bin/python3");
  EXPECT_THAT(refusal([&] { prepare(usual); }), HasSubstr("pip install triton"));
  request = {.file = folder.write("a.cu", ""), .grid = {1}, .block = {32}};
  EXPECT_THAT(refusal([&] { prepare({}); }), HasSubstr("Install the CUDA Toolkit"));
  request.file = folder.write("a.ptx", ".entry f() {}");
  EXPECT_THAT(refusal([&] { prepare({}); }), HasSubstr("needs ptxas"));
}

TEST_F(StandInPython, RefusesWhatDoesNotApply) {
  const auto refused = [&] { return refusal([&] { prepare(usual); }); };
  device.target = "";
  EXPECT_THAT(refused(), HasSubstr("--set target="));
  device.target = "sm_90; ls";
  EXPECT_THAT(refused(), HasSubstr("is no target like"));
  device.target = "gfx942";
  request.grid = {1, 2, 3, 4};
  EXPECT_THAT(refused(), HasSubstr("--grid: takes X[,Y[,Z]]"));
  request.block = {32};
  EXPECT_THAT(refused(), HasSubstr("Triton takes --warps"));
  request.file = "a.cu";
  EXPECT_THAT(refused(), HasSubstr("is for NVIDIA's GPUs"));
  request.file = "a.cpp";
  EXPECT_THAT(refused(), HasSubstr("takes a .py"));
  EXPECT_EQ(runs(), 0);
}

TEST(CompilerRun, PassesArgumentsWithoutAShell) {
  const TemporaryFolder folder;
  const std::string word = "a b $HOME \"c\" `d`";
  EXPECT_EQ(run_program(find_program("printf"), {"%s", word}, folder).output, word);
  EXPECT_FALSE(run_program(find_program("false"), {}, folder).succeeded);
}

TEST(CompilerRun, EndsWithItsChildrenAtTheLimit) {
  const TemporaryFolder folder;
  const std::vector<std::string> script = {"-c", "(sleep 0.4; touch \"$TMPDIR/late\") & sleep 60"};
  EXPECT_THAT(refusal([&] { run_program("/bin/sh", script, folder, 50 * millisecond); }),
              HasSubstr("stopped at the limit of 50 ms"));
  std::this_thread::sleep_for(std::chrono::milliseconds(700));
  EXPECT_FALSE(fs::exists(folder / "late"));
}

TEST(CompilerRun, CanBeInterrupted) {
  const TemporaryFolder folder;
  const InterruptCheck check([] { throw Interrupted("stopped"); });
  EXPECT_THROW(run_program(find_program("sleep"), {"60"}, folder), Interrupted);
}

}  // namespace
}  // namespace rooftile::compiled
