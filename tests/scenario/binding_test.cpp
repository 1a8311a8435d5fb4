#include <gmock/gmock.h>

#include <fmt/format.h>
#include <thread>

#include "base/files/file.h"
#include "base/schema/message_text.h"
#include "base/text/text.h"
#include "scenario/bindings/argument_template.h"
#include "scenario/bindings/stack_bindings.h"
#include "scenario/simulator.h"
#include "tests/support/files.h"
#include "tests/support/fixed.h"

namespace rooftile::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// The stack's line 3 names it, and line 4 has its operator.
const std::string product_binding = R"(
  mine:
    op: gemm
    when: m >= 128
    let: {depth: 4}
    program: kernels/product.yaml
    arg: {m: m, n: n, k: k, stages: depth}
    weights: [b]
    outputs: [c]
)";

// It reads `bytes` of the array kv, and writes a little.
const std::string reading_program = R"(
parameters: {bytes: 1M, tile: 16k, blocks: 'cdiv(bytes, tile)'}
launches:
  read:
    grids: [{blocks: [blocks], steps: 1}]
    buffers:
      kv: {size: blocks * tile, tile: tile}
      out: {size: blocks * 32, tile: 32}
    groups:
      all:
        warps: 4
        loop: [{op: load, buffer: kv, stride: [1]}, {op: store, buffer: out, stride: [1]}]
)";

const std::string square = "op: gemm, m: 4096, n: 4096, k: 4096";
const std::string inference =
    "command: infer, model: llama-3-8b, input_tokens: 2048, output_tokens: 4, concurrency: 2";
const std::string training = "command: train, model: llama-3-8b, gpus: 8, seq: 1024";

class Bindings : public ::testing::Test {
 protected:
  Bindings() {
    folder_.write("kernels/product.yaml",
                  read_text_file(ROOFTILE_SOURCE_DIR "/examples/binding/product.yaml", mebibyte));
    folder_.write("kernels/read.yaml", reading_program);
  }

  std::string stack(const std::string& bindings, const std::string& name = "stack.yaml",
                    const std::string& parent = fixed_stack) {
    return folder_.write(name, fmt::format("extends: '{}'\nbindings:{}", parent, bindings));
  }

  std::string stack_with(const std::string& old, const std::string& now) {
    EXPECT_THAT(product_binding, HasSubstr(old));
    return stack(replace_all(product_binding, old, now));
  }

  static schema::Scenario scenario_of(const std::string& stack, const std::string& fields) {
    schema::Scenario scenario;
    scenario.set_command("kernel");
    scenario.set_device(fixed_gpu);
    scenario.set_stack(stack);
    scenario.set_fidelity("analytic");
    merge_fields(parse_document("{" + fields + "}", "test"), scenario);
    return scenario;
  }

  static schema::Result run(const std::string& stack, const std::string& fields,
                            Artifacts* artifacts = nullptr) {
    return Simulator().run(scenario_of(stack, fields), artifacts);
  }

  // The binding that ran a lone kernel.
  static std::string taker(const std::string& stack, const std::string& fields) {
    const schema::Result result = run(stack, fields);
    for (const schema::BindingUse& use : result.bindings()) {
      if (use.shapes() > 0) return use.name();
    }
    return "library";
  }

  ScratchFolder folder_;
};

TEST_F(Bindings, ALoneOperatorTakesTheTimeAndEnergyOfItsProgram) {
  const std::string program = folder_.path() / "kernels/product.yaml";
  for (const std::string method : {"fidelity: analytic", "fidelity: cycle"}) {
    const schema::Result bound =
        run(stack(product_binding), "op: gemm, m: 2048, n: 1024, k: 8192, cache: cold, " + method);
    const schema::Result alone = run(
        fixed_stack, fmt::format("program: {}, arg: [m=2048, n=1024, k=8k], {}", program, method));
    EXPECT_DOUBLE_EQ(bound.time_us(), alone.time_us());
    EXPECT_DOUBLE_EQ(bound.energy_j(), alone.energy_j());
    EXPECT_THAT(bound.bindings(0).files(), ElementsAre(program));
    EXPECT_THAT(bound.warnings(), Not(Contains(HasSubstr("binding"))));
  }
}

TEST_F(Bindings, OtherShapesAndOperatorsKeepTheLibrarysKernels) {
  const std::string own = stack(product_binding);
  const std::string small = "op: gemm, m: 16, n: 4096, k: 4096";
  EXPECT_EQ(run(own, small).time_us(), run(fixed_stack, small).time_us());
  EXPECT_THAT(run(own, small).warnings(), Contains(HasSubstr("its condition does not hold")));
  EXPECT_THAT(run(own, "op: softmax, rows: 64, cols: 64").bindings(), IsEmpty());
  EXPECT_THAT(run(own, "op: all_reduce, bytes: 1 MB").bindings(), IsEmpty());
}

TEST_F(Bindings, AVariantIsTakenOnlyByABindingThatNamesIt) {
  for (const auto& [variant, named] : std::vector<std::pair<std::string, std::string>>{
           {"dtype: fp16", "dtype == fp16"},
           {"dtype: w4a16", "weight_dtype == int4"},
           {"dtype: fp8", "dtype == fp8 and not narrow_input"},
           {"dtype: fp8, narrow_input: true", "dtype == fp8 and narrow_input"},
           {"layout: tn", "layout == tn"},
           {"batch: 2", "batch == 2"},
           {"sparse: true", "sparse"},
           {"accumulates: true", "accumulates"},
           {"input_overlap: 9", "input_overlap > 1"}}) {
    const std::string fields = fmt::format("{}, {}", square, variant);
    EXPECT_THAT(run(stack(product_binding), fields).warnings(),
                Contains(HasSubstr("would have to name " + named.substr(0, named.find(' ')))));
    EXPECT_EQ(taker(stack_with("m >= 128", named), fields), "mine") << variant;
  }
  EXPECT_EQ(taker(stack_with("m >= 128", "dtype == fp8"), square + ", dtype: fp8"), "library");
  // To be named outside the condition is enough, but not for a format.
  EXPECT_EQ(taker(stack_with("m: m,", "m: m * batch,"), square + ", batch: 2"), "mine");
  EXPECT_EQ(
      taker(stack_with("depth: 4", "depth: 4 if dtype == bf16 else 3"), square + ", dtype: fp16"),
      "library");
}

TEST_F(Bindings, AttentionKeepsThePassThatFillsItsCacheAndTellsMixedBatchesApart) {
  const auto reading = [&](const std::string& tokens) {
    return stack(fmt::format(R"(
  paged:
    op: attention_decode
    program: kernels/read.yaml
    arg: {{bytes: {} * heads * 512}}
    weights: [kv]
    outputs: [out]
)",
                             tokens));
  };
  const std::string decode =
      "op: attention_decode, heads: 8, set: [stack.kernels.decode.prepare=cache], ";
  const std::string mixed = decode + "lengths: [1024, 7168], batch: 2, cache: cold";
  const schema::Result even =
      run(reading("batch * context"), decode + "context: 4096, batch: 4, cache: cold");
  EXPECT_EQ(even.breakdown(0).name(), "append to cache");
  EXPECT_EQ(even.breakdown(1).name(), "read");
  EXPECT_EQ(taker(reading("batch * context"), mixed), "library");
  EXPECT_EQ(taker(reading("context"), decode + "context: 64, window: 16"), "library");
  EXPECT_EQ(taker(reading("context"), decode + "context: 64, kv_heads: 2"), "library");
  EXPECT_EQ(taker(reading("context"), decode + "context: 64, kv_cache: false"), "paged");
  EXPECT_DOUBLE_EQ(run(reading("sum(lengths)"), mixed).time_us(), even.time_us());
}

TEST_F(Bindings, TheTokensOfEachExpertStandForTheRouting) {
  const std::string own = stack(R"(
  experts:
    op: moe
    when: tokens < 64 and len(expert_tokens) == 4 and sum(expert_tokens) == 32
    program: kernels/read.yaml
    arg: {bytes: 4 * 6 * hidden * ffn}
    weights: [kv]
    outputs: [out]
)");
  EXPECT_EQ(taker(own,
                  "op: moe, tokens: 32, hidden: 512, ffn: 256, experts: 8, top_k: 2, ep: 2, "
                  "routing: balanced"),
            "experts");
}

TEST_F(Bindings, AFilesOwnComeFirstAndItsPathsStartFromIt) {
  stack(product_binding);
  const std::string own =
      replace_all(replace_all(replace_all(product_binding, "mine", "large"), "128", "4096"),
                  "kernels/", "../kernels/");
  const std::string child = stack(own, "team/child.yaml", "../stack.yaml");
  EXPECT_EQ(taker(child, square), "large");
  EXPECT_EQ(taker(child, "op: gemm, m: 512, n: 512, k: 512"), "mine");
  EXPECT_EQ(taker(stack("\n  large: {when: false}", "off.yaml", child), square), "mine");
  const double deep = run(child, square).time_us();
  EXPECT_GT(run(stack("\n  large: {let: {depth: 1}}", "one.yaml", child), square).time_us(),
            1.3 * deep);
  EXPECT_GT(run(child, square + ", set: [stack.bindings.large.let.depth.value=1]").time_us(),
            1.3 * deep);
  schema::Stack whole = describe_machine({fixed_gpu, "", child}).stack->fields;
  whole.clear_extends();
  const std::string copy = folder_.write("team/copy/c.yaml", to_yaml(whole, true));
  EXPECT_EQ(run(copy, square).time_us(), deep);
}

TEST_F(Bindings, SeveralLaunchesRunInTurnAndEachMayHaveACondition) {
  const std::string own = stack(R"(
  split:
    op: gemm
    let: {ways: 4 if k > 4096 else 1}
    weights: [b]
    temporaries: [c, kv]
    outputs: [out]
    launches:
      parts: {program: kernels/product.yaml, arg: {m: m * ways, n: n, k: k // ways}}
      sum: {when: ways > 1, program: kernels/read.yaml, arg: {bytes: 2 * ways * m * n}}
)");
  const auto names = [&](const std::string& depth) {
    const schema::Result result = run(own, "op: gemm, m: 128, n: 1024, cache: cold, k: " + depth);
    std::vector<std::string> all;
    for (const schema::TimePart& part : result.breakdown()) all.push_back(part.name());
    return all;
  };
  EXPECT_THAT(names("16k"), ElementsAre("product", "read", "launch"));
  EXPECT_THAT(names("1k"), ElementsAre("product", "launch"));
}

TEST_F(Bindings, EachArrayIsCachedAsItsRoleIs) {
  const Simulator simulator;
  const ResolvedScenario resolved = simulator.resolve(scenario_of(stack(product_binding), square));
  const kernel::Lowering* lowering =
      resolved.machine_costs->bindings()->find(Gemm{1, 512, 512, 512}, {0.25, 0.5, 0.75});
  std::vector<double> shares;
  for (const gpu::Buffer& buffer : lowering->launches.at(0).buffers)
    shares.push_back(buffer.resident);
  EXPECT_THAT(shares, ElementsAre(0.25, 0.5, 0.75));
  const std::string small = "op: gemm, m: 1024, n: 1024, k: 1024, cache: ";
  EXPECT_LT(run(stack(product_binding), small + "warm").dram_bytes(),
            run(stack(product_binding), small + "cold").dram_bytes() / 10);
}

TEST_F(Bindings, AKernelThatDoesTooLittleIsFlaggedAndHeldToTheRoofline) {
  const std::string lazy = stack_with("k: k,", "k: k // 8,");
  const schema::Result result = run(lazy, square + ", launch: none");
  EXPECT_THAT(result.warnings(), Contains(HasSubstr("does only 12% of the matrix FLOP of gemm")));
  EXPECT_DOUBLE_EQ(result.time_us(), result.roofline_time_us());
  double parts = 0;
  for (const schema::TimePart& part : result.breakdown()) parts += part.time_us();
  EXPECT_NEAR(parts, result.time_us(), 1e-6);
  const schema::Result step = run(lazy, training);
  EXPECT_THAT(step.warnings(), Contains(HasSubstr("of the matrix FLOP")));
  for (const schema::TimePart& part : step.breakdown())
    EXPECT_GE(part.time_us() * (1 + 1e-9), part.roofline_us()) << part.name();
  EXPECT_THAT(run(stack("\n  n: {op: gelu, program: kernels/read.yaml, outputs: [out], "
                        "arg: {bytes: rows * cols}}"),
                  "op: gelu, rows: 4096, cols: 4096")
                  .warnings(),
              Contains(HasSubstr("moves only 25% of the bytes")));
}

TEST_F(Bindings, ASlowerKernelSlowsEveryKindOfRun) {
  const std::string fast = stack(product_binding, "fast.yaml");
  const std::string slow = stack_with("depth: 4", "depth: 1");
  const schema::Result prompt = run(slow, inference);
  EXPECT_GT(prompt.ttft_ms(), 1.3 * run(fast, inference).ttft_ms());
  EXPECT_DOUBLE_EQ(prompt.tpot_ms(), run(fixed_stack, inference).tpot_ms());
  EXPECT_EQ(prompt.bindings(0).shapes(), 4);  // the four products of a layer
  EXPECT_THAT(prompt.unmeasured(), Contains("a bound kernel"));
  EXPECT_THAT(prompt.interval_basis(), HasSubstr("widened for a bound kernel"));

  Artifacts artifacts{.graph = ""};
  const schema::Result step = run(slow, training, &artifacts);
  EXPECT_LT(step.tokens_per_s(), 0.9 * run(fast, training).tokens_per_s());
  EXPECT_THAT(step.bindings(0).unnamed_fields(), Contains("layout"));

  const std::string replay = "command: replay, trace: " + folder_.write("g.csv", *artifacts.graph);
  const schema::Result replayed = run(slow, replay);
  EXPECT_GT(replayed.time_us(), 1.1 * run(fast, replay).time_us());
  EXPECT_GT(replayed.bindings(0).shapes(), 0);

  const std::string serving = "command: serve, model: llama-3-8b, requests: 20, output_tokens: 4";
  EXPECT_GT(run(slow, serving).ttft_ms(), 1.2 * run(fast, serving).ttft_ms());
}

TEST_F(Bindings, TheRooflineIsTheOperatorsOwn) {
  const std::string bound = inference + ", fidelity: roofline";
  EXPECT_EQ(run(stack_with("depth: 4", "depth: 1"), bound).latency_ms(),
            run(fixed_stack, bound).latency_ms());
}

TEST_F(Bindings, OneThatMatchesNothingIsWarnedOfAndChangesNothing) {
  const schema::Result result =
      run(stack("\n  n: {op: gelu, program: kernels/read.yaml, outputs: [out], when: rows * cols}"),
          inference);
  EXPECT_THAT(result.warnings(), Contains("the binding 'n' matched nothing: this run has no gelu"));
  EXPECT_THAT(result.unmeasured(), IsEmpty());
  EXPECT_EQ(result.latency_ms(), run(fixed_stack, inference).latency_ms());
}

TEST_F(Bindings, TheLibrarysMeasurementsDoNotCoverABoundKernel) {
  const std::string fields = square + ", device: h100-sxm";
  const std::string uncovered = "no measurement covers this case";
  EXPECT_THAT(run("torch", fields).warnings(), Not(Contains(HasSubstr(uncovered))));
  EXPECT_THAT(run(stack(product_binding, "t.yaml", "torch"), fields).warnings(),
              Contains(HasSubstr(uncovered)));
}

TEST_F(Bindings, RunsThatShareKernelsEachReportTheirOwn) {
  const std::string own = stack(product_binding);
  const std::array fields = {inference, training, inference, square};
  const Simulator shared;
  std::array<std::string, 4> answers;
  {
    std::vector<std::jthread> threads;
    threads.reserve(fields.size());
    for (std::size_t i = 0; i < fields.size(); ++i)
      threads.emplace_back(
          [&, i] { answers[i] = to_json(shared.run(scenario_of(own, fields[i]))); });
  }
  for (std::size_t i = 0; i < fields.size(); ++i)
    EXPECT_EQ(answers[i], to_json(run(own, fields[i])));
}

TEST_F(Bindings, CodeNeedsConsentEvenWhereNoShapeWouldReachIt) {
  const std::string own = stack_with("program: kernels/product.yaml", "code: kernel.py");
  EXPECT_THAT(refusal([&] { run(own, "op: gelu, rows: 8, cols: 8"); }),
              AllOf(HasSubstr("kernel.py"), HasSubstr("--run-code")));
  EXPECT_EQ(Simulator()
                .resolve_machine(scenario_of(own, square))
                .description->stack->fields.bindings_size(),
            1);
}

TEST_F(Bindings, ASlipIsRefusedWithItsLine) {
  for (const auto& [old, now, cause] : std::vector<std::array<std::string, 3>>{
           {"  mine:", "  -", "stack.yaml:2: bindings are keyed by name"},
           {"op: gemm", "op: gem", "stack.yaml:4: unknown operator"},
           {"op: gemm", "op: all_reduce", "stack.yaml:4: all_reduce is communication"},
           {"op: gemm", "op: conv2d", "stack.yaml:4: conv2d is another way to write gemm"},
           {"k: k, ", "", "stack.yaml:4: 'mine' never uses k"},
           {"    weights: [b]\n", "", "stack.yaml:4: 'mine' needs a line like 'weights"},
           {"[b]", "[w]", "unknown array 'w'"},
           {"m >= 128", "rows > 1", "stack.yaml:5: when: 'rows > 1': unknown name"},
           {"depth: 4", "m: 4", "stack.yaml:6: m: '4': m already has a meaning"},
           {"depth: 4", "depth: min(4, k)", "stack.yaml:6: let needs one value for 'k)'"},
           {"depth: 4", "depth: 4 // (m - n)",
            "stack.yaml:6: depth: '4 // (m - n)': divides by zero, in the binding 'mine', for "
            "gemm"},
           {"depth: 4", "depth: 0", "deadlocks"},
           {"depth: 4", "depth: 40", "shared memory"},
           {"product.yaml", "absent.yaml", "stack.yaml:7"},
           {"    program: kernels/product.yaml\n", "", "needs either code or program"},
           {"    weights", "    grid: 4\n    weights", "stack.yaml:9: grid: is for code"},
           {"stages:", "stage:", "unknown parameter 'stage'"}}) {
    const std::string text = replace_all(product_binding, old, now);
    EXPECT_THAT(refusal([&] { run(stack(text), square); }), HasSubstr(cause));
  }
  EXPECT_THAT(refusal([&] { run(stack(product_binding), square + ", tile_m: 64"); }),
              HasSubstr("--tile-m: chooses among the library's kernels"));
}

TEST(ArgumentTemplate, FillsInNumbersAndTypesAndLeavesTheRest) {
  expressions::Definitions names;
  names.define("m", {"100", ""});
  names.define("dtype", {"'fp16'", ""});
  names.define("lengths", {"3, 4", ""});
  for (const auto& [text, filled] : std::vector<std::pair<std::string, std::string>>{
           {"N = cdiv(m, 8)", "N=13"},
           {"a=dtype[m, max(m, 2)]:strides[2 * m, 1]", "a=fp16[100,100]:strides[200,1]"},
           {"b=torch.int8[m]:in[m, m // 2]", "b=torch.int8[100]:in[m,50]"},
           {"b=bf16[m]:in[qkv]", "b=bf16[100]:in[qkv]"},
           {"s=int32[len(lengths)]:[lengths]", "s=int32[2]:[3,4]"},
           {"t=int32[m]:range", "t=int32[100]:range"},
           {"t=int32[m]:@a:b[m].csv", "t=int32[100]:@a:b[m].csv"},
           {"scale=1e-5", "scale=1e-5"},
           {"T=tl.float16", "T=tl.float16"},
           {"bias=None", "bias=None"},
           {"ACT='relu' if m in [100] else 'gelu'", "ACT=relu"}}) {
    EXPECT_EQ(ArgumentTemplate(text, "", names.names(), true).filled(names.lookup()), filled);
  }
}

}  // namespace
}  // namespace rooftile::testing
