#include <gmock/gmock.h>

#include <fmt/format.h>
#include "base/files/file.h"
#include "base/text/text.h"
#include "scenario/simulator.h"
#include "tests/support/files.h"
#include "tests/support/fixed.h"

namespace rooftile::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

schema::Result time_kernel_with(const std::string& fields, Artifacts* artifacts = nullptr) {
  schema::Scenario scenario;
  merge_fields(parse_document("{command: kernel, calibration: none, " + fields + "}", "test"),
               scenario);
  return Simulator().run(scenario, artifacts);
}

schema::Result run_program(const std::string& text, const std::string& fields = on_fixed_machine) {
  const ScratchFolder folder;
  return time_kernel_with("program: " + folder.write("p.yaml", text) + ", " + fields);
}

std::string example_with(const std::string& old, const std::string& now) {
  const std::string text = read_text_file(ROOFTILE_SOURCE_DIR "/examples/program.yaml", mebibyte);
  EXPECT_THAT(text, HasSubstr(old));
  return replace_all(text, old, now);
}

TEST(ProgramFile, ADumpedKernelRunsAsItDid) {
  for (const std::string device :
       {"device: a100", "device: b200", "device: mi300x", "device: tpu-v5e"}) {
    for (const std::string op :
         {"op: gemm, m: 1000, n: 3000, k: 2000", "op: gemm, m: 16, n: 512, k: 8192, dtype: fp8",
          "op: gemm, m: 1500, n: 1500, k: 4096, stream_k: true",
          "op: attention_prefill, seq: 1000, heads: 8, window: 300",
          "op: attention_backward, seq: 512, heads: 4",
          "op: attention_decode, lengths: [100, 9000], heads: 8, kv_heads: 1",
          "op: moe, tokens: 64, hidden: 512, ffn: 256, experts: 8, top_k: 2",
          "op: softmax, rows: 100, cols: 3000"}) {
      Artifacts artifacts{.program = ""};
      const double direct =
          time_kernel_with(fmt::format("{}, {}", device, op), &artifacts).time_us();
      EXPECT_NEAR(run_program(*artifacts.program, device).time_us() / direct, 1, 1e-3)
          << device << op;
    }
  }
}

TEST(ProgramFile, EditsChangeItsTime) {
  const schema::Result plain = run_program(example_with("lag: 4", "lag: 4"));
  EXPECT_EQ(plain.flop(), product(2, 4096, 4096, 4096));
  EXPECT_GT(plain.time_us(), plain.roofline_time_us());
  EXPECT_GT(run_program(example_with("lag: 4", "lag: 1")).time_us(), 1.5 * plain.time_us());
  EXPECT_GT(run_program(example_with("stride: [64]", "stride: [64, 2048]")).dram_bytes(),
            2 * plain.dram_bytes());
}

TEST(ProgramFile, ADeadlockSaysWhoWaitsForWhat) {
  for (const std::string fidelity : {"cycle", "analytic"}) {
    EXPECT_THAT(refusal([&] {
                  run_program(example_with("lag: 4", "lag: 0"),
                              "device: h100, fidelity: " + fidelity);
                }),
                AllOf(HasSubstr("loader waits for barrier 1 at step 0, which multiplier signals"),
                      HasSubstr("multiplier waits for barrier 0 at step 0, which loader signals")));
  }
  EXPECT_THAT(refusal([] { run_program(example_with("wait, barrier: 0", "wait, barrier: 5")); }),
              HasSubstr("barrier 5 at step 0, which nothing signals"));
}

TEST(ProgramFile, RefusesASlipWithItsLine) {
  for (const auto& [old, now, cause] : std::vector<std::array<std::string, 3>>{
           {"buffer: c", "buffer: d", "p.yaml:28: unknown buffer"},
           {"op: store", "op: stor", "p.yaml:28"},
           {"wait, barrier: 0", "wait", "p.yaml:24: wait needs a barrier"},
           {"192 KiB", "1 MiB", "shared memory"},
           {", steps: 64", "", "p.yaml:6: needs either steps"},
           {", tile: 16 KiB", "", "p.yaml:11: lacks"},
           {"version: 1", "version: 2", "p.yaml:3"}}) {
    EXPECT_THAT(refusal([text = example_with(old, now)] { run_program(text); }), HasSubstr(cause));
  }
}

std::string with_parameters(const std::string& old = "stages: 4",
                            const std::string& now = "stages: 4") {
  const std::string text =
      read_text_file(ROOFTILE_SOURCE_DIR "/examples/binding/product.yaml", mebibyte);
  EXPECT_THAT(text, HasSubstr(old));
  return replace_all(text, old, now);
}

TEST(ProgramFile, ParametersStandForTheirNumbers) {
  EXPECT_EQ(run_program(with_parameters()).time_us(),
            run_program(example_with("lag: 4", "lag: 4")).time_us());
  const std::string arguments = on_fixed_machine + ", arg: [M=2k + 1, k=n // 4]";
  EXPECT_EQ(run_program(with_parameters(), arguments).flop(), product(2, 2176, 4096, 1024));
  EXPECT_EQ(run_program(with_parameters("[down, across]", "[cdiv(m, 128), across]")).flop(),
            product(2, 4096, 4096, 4096));
  const std::string listed = with_parameters("steps: steps}", "listed_steps: 'steps // [1, 2]'}");
  EXPECT_EQ(run_program(listed).flop(), product(2, 4096, 4096, 3072));
}

TEST(ProgramFile, RefusesABadParameterWithItsPlace) {
  for (const auto& [text, argument, cause] : std::vector<std::array<std::string, 3>>{
           {with_parameters(), "tile_n=0", "p.yaml:11: across: 'cdiv(n, tile_n)': divides by zero"},
           {with_parameters(), "m=0", "p.yaml:18: blocks"},
           {with_parameters(), "tile=64", "--arg: unknown parameter 'tile'"},
           {with_parameters(), "m=down", "is defined by itself"},
           {with_parameters(), "m=1, M=2", "--arg m: is given twice"},
           {with_parameters("lag: stages", "lag: stage"), "", "p.yaml:30: lag: 'stage': unknown"},
           {with_parameters("steps: steps}", "steps: cdiv(k, 64)}"), "", "YAML needs quotes"},
           {example_with("lag: 4", "lag: 2 + 2"), "", "p.yaml:18"},
           {example_with("lag: 4", "lag: 4"), "m=1", "has no parameters"}}) {
    const std::string fields = fmt::format("{}, arg: [{}]", on_fixed_machine, argument);
    EXPECT_THAT(refusal([&, own = text] { run_program(own, fields); }), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace rooftile::testing
