// The model that runs is the one that a server would load, in the memory that it would leave.

#include <fmt/format.h>

#include <fstream>

#include "base/text/text.h"
#include "tests/scenario/model_scenario.h"

namespace rooftile {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::refusal;
using testing::run_model;
using testing::ScratchFolder;

// Llama 3 8B with further keys, as the field `model` or another.
std::string llama(const ScratchFolder& folder, const std::string& keys,
                  const std::string& field = "model") {
  const std::string text = "{" + keys + R"(, "model_type": "llama", "hidden_size": 4096,
      "num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8,
      "intermediate_size": 14336, "vocab_size": 128256})";
  return fmt::format("{}: {}", field, std::string(folder.write(field + ".json", text)));
}

double part_gib(const schema::Result& result, std::string_view name) {
  for (const schema::MemoryPart& part : result.memory()) {
    if (part.name() == name) return part.size_gib();
  }
  return -1;
}

TEST(Checkpoint, ItsFormatsAreTheDefaultsOfAServerButNotOfATrainer) {
  const ScratchFolder folder;
  const std::string model = llama(
      folder, R"("quantization_config": {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8"})");
  const schema::Result served = run_model("infer", model);
  EXPECT_EQ(served.scenario().kv_dtype(), "fp8");
  EXPECT_EQ(served.tpot_ms(),
            run_model("infer", "model: llama-3-8b, dtype: fp8, kv_dtype: fp8").tpot_ms());
  EXPECT_EQ(run_model("infer", model + ", kv_dtype: bf16").scenario().kv_dtype(), "bf16");
  EXPECT_EQ(run_model("train", model).scenario().dtype(), "bf16");
  EXPECT_EQ(run_model("train", "model: deepseek-v3").scenario().dtype(), "fp8_block");
  EXPECT_EQ(run_model("train", llama(folder, R"("dtype": "float32")")).scenario().dtype(), "bf16");
}

TEST(Checkpoint, ExemptMatricesTakeTheirOwnTime) {
  const ScratchFolder folder;
  const schema::Result mixed = run_model(
      "infer",
      llama(folder, R"("quantization_config": {"quant_method": "fp8", "ignore": ["self_attn"]})"));
  const auto time = [](const std::string& dtype, std::string_view part) {
    return testing::part_us(run_model("infer", "model: llama-3-8b, dtype: " + dtype), part);
  };
  EXPECT_NEAR(testing::part_us(mixed, "decode qkv") / time("bf16", "decode qkv"), 1, 0.01);
  EXPECT_NEAR(testing::part_us(mixed, "decode mlp_up") / time("fp8", "decode mlp_up"), 1, 0.01);
}

TEST(Checkpoint, WithoutUnitsForItsFormatOnlyTheWeightsAreNarrow) {
  for (const std::string dtype : {"fp8", "fp8_block", "nvfp4"}) {
    const schema::Result result =
        run_model("infer", "model: llama-3-8b, device: a100-sxm-80gb, dtype: " + dtype);
    EXPECT_EQ(result.scenario().weight_dtype(), dtype);
    EXPECT_EQ(result.scenario().activation_dtype(), "bf16");
    EXPECT_THAT(result.warnings(), ::testing::Contains(HasSubstr("multiplies in bf16")));
  }
}

TEST(Checkpoint, AnUnknownFormatIsRefusedUnlessOneIsNamed) {
  const ScratchFolder folder;
  const std::string model =
      llama(folder, R"("quantization_config": {"quant_method": "aqlm", "kv_cache_scheme": "q2"})");
  EXPECT_THAT(refusal([&] { run_model("infer", model); }),
              AllOf(HasSubstr("model.json:1"), HasSubstr("'aqlm'"), HasSubstr("--dtype")));
  EXPECT_THAT(refusal([&] { run_model("serve", model + ", dtype: w4a16, request_rate: 1"); }),
              HasSubstr("--kv-dtype"));
  EXPECT_TRUE(run_model("infer", model + ", dtype: w4a16, kv_dtype: fp8").fits());
}

TEST(Checkpoint, ADraftSharesTheVocabularyAndKeepsItsOwnFormat) {
  EXPECT_THAT(refusal([] {
                run_model("infer", "model: llama-3-8b, draft_model: qwen3-0.6b, draft_tokens: 2");
              }),
              HasSubstr("vocabulary of 151936"));
  const ScratchFolder folder;
  const std::string model = llama(folder, R"("quantization_config": {"quant_method": "fp8"})");
  const double both = part_gib(
      run_model("infer", model + ", draft_model: llama-3.2-1b, draft_tokens: 2"), "weights");
  EXPECT_NEAR(both - part_gib(run_model("infer", model), "weights"),
              Bytes(2 * 1'235'814'400.0) / gibibyte, 1e-9);
}

// The right answers are from the logs that llm-d-incubation/llm-d-planner publishes.
TEST(CacheRoom, IsWhatVllmLeaves) {
  const auto room = [](const std::string& fields) {
    return run_model("infer", "memory_fraction: 0.95, " + fields).kv_capacity_gib();
  };
  EXPECT_NEAR(room("model: llama-3-8b"), 58.11, 0.15);
  EXPECT_NEAR(room("model: llama-3-8b, tp: 4"), 67.44, 0.15);
  EXPECT_NEAR(room("model: llama-3-8b, pp: 2"), 65.63, 0.15);
  EXPECT_NEAR(room("model: llama-3-70b, dtype: fp8, tp: 2"), 37.28, 0.2);
  EXPECT_NEAR(room("model: qwen3-30b-a3b"), 15.41, 0.15);
  EXPECT_NEAR(room("model: mixtral-8x7b, tp: 2"), 28.44, 0.3);
}

TEST(CacheRoom, IsWithinAGibibyteOfEveryLoggedStartUp) {
  SKIP_WITHOUT_SHARED();
  const auto folder = testing::shared_path("samples/recent/memory");
  std::ifstream log(folder / "vllm.csv");
  int rows = 0;
  for (std::string line; std::getline(log, line);) {
    const std::vector<std::string> cell = split(line, ',');
    if (cell[0] == "device") continue;
    const auto file = folder / "models" / (cell[2] + ".json");
    const schema::Result result =
        run_model("infer", fmt::format("model: {}, dtype: {}, tp: {}, pp: {}, memory_fraction: {}",
                                       exists(file) ? file.string() : cell[2], cell[3], cell[5],
                                       cell[6], cell[7]));
    EXPECT_NEAR(result.kv_capacity_gib(), std::stod(cell[12]), 1) << line;
    ++rows;
  }
  EXPECT_GE(rows, 31);
}

TEST(CacheRoom, DoesNotDependOnTheLoad) {
  for (const std::string stack : {"vllm", "sglang", "trtllm"}) {
    const std::string fields = "model: qwen3-30b-a3b, tp: 2, stack: " + stack;
    const double room = run_model("infer", fields).kv_capacity_gib();
    EXPECT_GT(room, 30) << stack;
    EXPECT_EQ(run_model("infer", fields + ", concurrency: 900").kv_capacity_gib(), room) << stack;
    const std::string lengthy = fields + ", input_tokens: 20000, output_tokens: 4";
    EXPECT_EQ(run_model("serve", lengthy + ", request_rate: 1, requests: 2").kv_capacity_gib(),
              run_model("infer", lengthy).kv_capacity_gib())
        << stack;
  }
}

TEST(Graphs, AStackWithRetiredFieldsOpensAndKeepsItsLimit) {
  const ScratchFolder folder;
  const std::string stack = folder.write(
      "old.yaml",
      "{extends: vllm, serving: {max_graph_tokens: 0}, timing: {constant_weights: [gemm, moe]}}");
  EXPECT_GT(run_model("infer", "model: llama-3.2-1b, stack: " + stack).tpot_ms(),
            1.2 * run_model("infer", "model: llama-3.2-1b").tpot_ms());
}

TEST(Layers, TheRetiredLatentOverheadOpensAndChangesNothing) {
  const ScratchFolder folder;
  const std::string stack =
      folder.write("old.yaml", "{extends: vllm, kernels: {layers: {latent_overhead: 124 us}}}");
  const std::string calibration = folder.write(
      "lab.yaml",
      "values: [{stack: vllm, path: kernels.when.wgmma.layers.latent_overhead, value: 124 us}]");
  const std::string empty = folder.write("empty.yaml", "values: []");
  const std::string run = "model: deepseek-v3, tp: 8, output_tokens: 2, ";
  const double usual = run_model("infer", run + "stack: vllm").tpot_ms();
  EXPECT_EQ(run_model("infer", run + "stack: " + stack).tpot_ms(), usual);
  EXPECT_EQ(run_model("infer", run + "calibration: " + calibration).tpot_ms(),
            run_model("infer", run + "calibration: " + empty).tpot_ms());
}

TEST(Graphs, AreCapturedUpToTheRunningBatchUnlessALimitIsGiven) {
  const std::string fields =
      "model: llama-3.2-1b, concurrency: 520, input_tokens: 8, output_tokens: 2";
  const auto tpot = [&](const std::string& limit) {
    const std::string graphs = limit.empty() ? "" : ", stack.serving.max_graph_tokens=" + limit;
    return run_model("infer", fields + ", set: [stack.serving.sequence_overhead=5us" + graphs + "]")
        .tpot_ms();
  };
  EXPECT_EQ(tpot(""), tpot("520"));
  EXPECT_GT(tpot("512"), 1.2 * tpot("520"));
}

}  // namespace
}  // namespace rooftile
