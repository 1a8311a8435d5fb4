#include "tests/scenario/model_scenario.h"

namespace rooftile {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

schema::Result infer(const std::string& fields, const std::string& model = "llama-3-8b") {
  return testing::run_model("infer", "model: " + model + ", " + fields);
}

std::string refusal_of(const std::string& fields) {
  return testing::refusal([&] { infer(fields); });
}

TEST(Infer, StatesEveryDefault) {
  const schema::Scenario stated = infer("dtype: fp8, gpus: 4, tp: 2").scenario();
  EXPECT_EQ(stated.replicas(), 2);
  EXPECT_EQ(stated.concurrency(), 2);
  EXPECT_EQ(stated.mode(), "static");
  EXPECT_EQ(stated.weight_dtype() + stated.activation_dtype() + stated.kv_dtype(), "fp8fp8bf16");
  EXPECT_EQ(stated.memory_fraction(), 0.9);
  EXPECT_EQ(Simulator().run(stated).scenario().DebugString(), stated.DebugString());
}

TEST(Infer, DecodeReadsEveryWeightAndPrefillMultipliesByIt) {
  const schema::Result result = infer("input_tokens: 2048, output_tokens: 32, fidelity: cycle");
  const double reading_ms = 2 * 7.505e9 / 3.35e12 * 1e3;
  EXPECT_GT(result.roofline_tpot_ms(), reading_ms);
  EXPECT_LT(result.roofline_tpot_ms(), 1.05 * reading_ms);
  EXPECT_GT(result.tpot_ms(), result.roofline_tpot_ms());
  EXPECT_GT(result.roofline_ttft_ms(), 2 * 6.98e9 * 2048 / (132 * 4096 * 1.98e9) * 1e3);
  EXPECT_GT(result.ttft_ms(), result.roofline_ttft_ms());
}

TEST(Infer, RequestsBeyondMaxRunningWait) {
  const std::string load = "mode: closed, input_tokens: 64, output_tokens: 64, length_spread: 0, ";
  const schema::Result capped = infer(load + "concurrency: 32, max_running: 4");
  const schema::Result few = infer(load + "concurrency: 4");
  EXPECT_NEAR(capped.tpot_ms() / few.tpot_ms(), 1, 0.05);
  EXPECT_GT(capped.ttft_ms(), 5 * few.latency_ms());
  EXPECT_NEAR(infer("mode: offline, requests: 64, concurrency: 32, max_running: 4").duration_s(),
              infer("mode: offline, requests: 64, concurrency: 4").duration_s(), 1e-9);
  EXPECT_THAT(refusal_of("concurrency: 32, max_running: 4"), HasSubstr("a static batch runs all"));
}

TEST(Infer, EachKernelPaysTheServersOverhead) {
  const auto tpot_ms = [](const std::string& overhead) {
    return infer("calibration: none, set: [stack.serving.kernel_overhead=" + overhead +
                 ", stack.launch.graph=0us]")
        .tpot_ms();
  };
  const double by_gaps =
      infer("calibration: none, set: [stack.serving.kernel_overhead=0us, stack.launch.graph=2us]")
          .tpot_ms();
  EXPECT_NEAR(tpot_ms("2us") / by_gaps, 1, 1e-9);
  // A layer has at least four products, two norms, a rotation, attention and an activation.
  EXPECT_GT(tpot_ms("2us") - tpot_ms("0us"), 0.9 * 32 * 9 * 2e-3);
}

TEST(Infer, TheHostChecksTheGuessesOnceAPass) {
  const auto run = [](const std::string& overhead) {
    return infer("draft_tokens: 1, set: [stack.serving.draft_overhead=" + overhead + "]");
  };
  EXPECT_EQ(run("0ms").scenario().acceptance_rate(), 0.72);
  EXPECT_NEAR(run("1ms").tpot_ms() - run("0ms").tpot_ms(), 1 / 1.72, 0.02);
}

TEST(Infer, ASourceKeepsItsReleaseAndABareNameIsTheNewest) {
  const auto stack = [](const std::string& fields) { return infer(fields).scenario().stack(); };
  EXPECT_EQ(stack("stack: sglang, source: inferencemax-2025-10, length_spread: 0"), "sglang@0.5.2");
  EXPECT_EQ(stack("stack: vllm, source: mlenergy-3.0"), "vllm@0.10");
  EXPECT_EQ(stack("stack: trtllm, source: aiconfigurator-trtllm-1.0.0rc3"), "trtllm@1.1");
  EXPECT_EQ(stack("stack: sglang, source: aiconfigurator-sglang-0.5.14"), "sglang");
  EXPECT_EQ(stack("stack: vllm, source: inferencex-2026-04-28, length_spread: 0"), "vllm");
}

TEST(Infer, PollingLessOftenDelaysFirstTokens) {
  const std::string load = "mode: closed, concurrency: 4, stack: sglang, ";
  const schema::Result often = infer(load + "length_spread: 0.111");
  const schema::Result seldom = infer(load + "source: inferencex-2026-04-28");
  EXPECT_EQ(seldom.scenario().poll_passes(), 10);
  EXPECT_GT(seldom.ttft_ms(), often.ttft_ms() + often.tpot_ms());
  EXPECT_LT(seldom.ttft_ms(), often.ttft_ms() + 9 * often.tpot_ms());
  EXPECT_EQ(infer(load + "source: inferencex-2026-04-28, poll_passes: 1").ttft_ms(),
            often.ttft_ms());
}

TEST(Infer, KeepsMxWeightsNarrowWhateverTheDeviceMultipliesIn) {
  const schema::Result native = infer("device: b200, dtype: fp6, kv_dtype: mxfp8");
  EXPECT_EQ(native.scenario().activation_dtype(), "mxfp6");
  const schema::Result wider = infer("device: b200, dtype: mxfp8, kv_dtype: mxfp8");
  EXPECT_NEAR(wider.peak_memory_gib() - native.peak_memory_gib(), 6.98e9 / 4 / (1 << 30), 0.05);
  EXPECT_LT(native.tpot_ms(), wider.tpot_ms());
  const schema::Result hopper = infer("dtype: mxfp6");
  EXPECT_EQ(hopper.scenario().weight_dtype() + hopper.scenario().activation_dtype(), "mxfp6bf16");
  EXPECT_THAT(hopper.warnings(), Contains(HasSubstr("has no mxfp6 matrix units")));
}

TEST(Infer, AMemoryOfAFewHundredMebibytesIsLeftToTheModel) {
  const std::string folder = "device: " ROOFTILE_SOURCE_DIR "/examples/memories/";
  const std::string small = "dtype: fp8, tp: 8, pp: 8, output_tokens: 4, ";
  const schema::Result sram = infer(small + folder + "sram.yaml");
  EXPECT_TRUE(sram.fits());
  EXPECT_LT(sram.scenario().max_batched_tokens(), 8192);
  EXPECT_EQ(
      infer(small + folder + "sram.yaml, max_batched_tokens: 8192").scenario().max_batched_tokens(),
      8192);
  const std::string alone = folder + "sram.yaml, output_tokens: 4";
  EXPECT_THAT(testing::first_remedy(infer(alone)), HasSubstr("pp: "));
  EXPECT_TRUE(infer(alone + testing::first_remedy(infer(alone))).fits());
  EXPECT_TRUE(infer(small + "set: [hbm.capacity=2 GiB]").fits());
  // Decoding follows the memory's bandwidth.
  const double usual = infer("output_tokens: 4").tpot_ms();
  EXPECT_LT(infer(folder + "stacked.yaml, output_tokens: 4").tpot_ms(), 0.7 * usual);
  EXPECT_GT(infer(folder + "lpddr.yaml, output_tokens: 4").tpot_ms(), 3 * usual);
}

TEST(Infer, LatencyIsTheFirstTokenAndTheRest) {
  const schema::Result result = infer("concurrency: 12, output_tokens: 100");
  EXPECT_NEAR(result.latency_ms(), result.ttft_ms() + 99 * result.tpot_ms(), 1e-6);
  EXPECT_NEAR(result.output_tokens_per_s(), 1200 / result.latency_ms() * 1e3, 1e-6);
  EXPECT_NEAR(testing::part_us(result) / 1e3, result.latency_ms(), 1e-6);
  const schema::Result lone = infer("output_tokens: 1");
  EXPECT_FALSE(lone.has_tpot_ms());
  EXPECT_EQ(lone.latency_ms(), lone.ttft_ms());
}

TEST(Infer, ACallsSetUpDelaysOnlyTheFirstToken) {
  const schema::Result plain = infer("concurrency: 12");
  const schema::Result slow = infer("concurrency: 12, set: [stack.serving.call_overhead=3 ms]");
  EXPECT_NEAR(slow.ttft_ms() - plain.ttft_ms(), 3, 1e-9);
  EXPECT_DOUBLE_EQ(slow.tpot_ms(), plain.tpot_ms());
  EXPECT_DOUBLE_EQ(slow.roofline_ttft_ms(), plain.roofline_ttft_ms());
  EXPECT_NEAR(testing::part_us(slow) / 1e3, slow.latency_ms(), 1e-6);
}

TEST(Infer, ACompiledEngineTakesMemoryForEachSequenceThatItMayRun) {
  for (const std::string mode : {"offline", "closed"}) {
    const std::string load = "mode: " + mode + ", concurrency: 128, requests: 128";
    EXPECT_NEAR(infer(load).kv_capacity_gib() -
                    infer(load + ", set: [stack.serving.slot_memory=8 MiB]").kv_capacity_gib(),
                1, 1e-9)
        << mode;
  }
}

TEST(Infer, TheHostIssuesALatentLayersFurtherOperators) {
  const auto first_token = [](const std::string& operators) {
    return infer(
               "tp: 8, gpus: 16, pp: 2, input_tokens: 16, set: [stack.launch.eager=1 ms, "
               "stack.kernels.layers.latent_operators=" +
                   operators + "]",
               "deepseek-v3")
        .ttft_ms();
  };
  EXPECT_NEAR(first_token("10") - first_token("0"), 61 * 10, 1e-6);
}

TEST(Infer, ReplicasMultiplyThroughputAndLeaveLatencyAlone) {
  const schema::Result one = infer("concurrency: 8");
  const schema::Result four = infer("concurrency: 32, replicas: 4");
  EXPECT_EQ(four.latency_ms(), one.latency_ms());
  EXPECT_EQ(four.max_concurrency(), 4 * one.max_concurrency());
  EXPECT_DOUBLE_EQ(four.output_tokens_per_s(), 4 * one.output_tokens_per_s());
  EXPECT_DOUBLE_EQ(four.usd_per_million_tokens(), one.usd_per_million_tokens());
}

TEST(Infer, ARequestsCacheIsThatOfTheFullestGpu) {
  const std::string request = "input_tokens: 1000, output_tokens: 1, tp: 16";
  EXPECT_EQ(infer(request, "llama-3-70b").request_kv_bytes(), 1001 * 40'960);
  EXPECT_EQ(infer(request + ", kv_dtype: fp8", "llama-3-70b").request_kv_bytes(), 1001 * 20'480);
}

TEST(Infer, MaxConcurrencyIsTheLastBatchThatFits) {
  const Count most = infer("concurrency: 1").max_concurrency();
  EXPECT_TRUE(infer("concurrency: " + std::to_string(most)).fits());
  const schema::Result over = infer("concurrency: " + std::to_string(most + 1));
  EXPECT_FALSE(over.fits());
  EXPECT_EQ(testing::first_remedy(over), ", concurrency: " + std::to_string(most));
}

TEST(Infer, WeightsThatDoNotFitAskForMoreGpus) {
  const schema::Result result = infer("tp: 1", "llama-3-70b");
  EXPECT_EQ(result.max_concurrency(), 0);
  EXPECT_GT(result.tpot_ms(), 0);
  EXPECT_EQ(testing::first_remedy(result), ", tp: 2, gpus: 2");
}

TEST(Infer, WarnsPastTheModelsContext) {
  EXPECT_THAT(infer("input_tokens: 4000", "llama-2-7b").warnings(),
              Contains(HasSubstr("4256 tokens")));
}

TEST(Infer, OffloadedWeightsCrossTheHostLinkInEveryPass) {
  const schema::Result result = infer("offload_weights: true", "llama-3-70b");
  EXPECT_TRUE(result.fits());
  EXPECT_NEAR(result.tpot_ms() - infer("tp: 1", "llama-3-70b").tpot_ms(),
              result.host_memory_gib() * gibibyte.value() / 55e9 * 1e3, 0.1);
}

TEST(Infer, GuessesThatHoldSpeedUpDecodeAndOthersSlowIt) {
  const double plain = infer("concurrency: 1").tpot_ms();
  EXPECT_LT(infer("draft_tokens: 3, acceptance_rate: 1").tpot_ms(), plain / 2);
  EXPECT_GT(infer("draft_tokens: 3, acceptance_rate: 0, draft_model: llama-3.2-1b").tpot_ms(),
            plain);
}

TEST(Infer, APipelineLeavesALoneRequestNoFasterAndServesManyAtOnce) {
  EXPECT_NEAR(infer("pp: 4").tpot_ms() / infer("pp: 1").tpot_ms(), 1.01, 0.01);
  const std::string host = "set: [stack.serving.sequence_overhead=5us], ";
  EXPECT_NEAR(
      infer(host + "pp: 4, concurrency: 64").tpot_ms() / infer(host + "concurrency: 16").tpot_ms(),
      1.04, 0.04);
}

TEST(Infer, PromptsFillAPipelineAndDrainIt) {
  const std::string job = "pp: 4, input_tokens: 8000, output_tokens: 1, concurrency: ";
  EXPECT_NEAR(infer(job + "4").ttft_ms() / infer(job + "1").ttft_ms(), 7.0 / 4, 0.01);
}

TEST(Infer, OffloadingLeavesRoomForEveryClient) {
  EXPECT_GE(
      infer("offload_weights: true, mode: closed, concurrency: 8", "llama-3-70b").max_concurrency(),
      8);
}

TEST(Infer, WiderExpertParallelismAtEqualLoadDoesNotSlowTheExperts) {
  const auto experts_us = [](Count gpus) {
    const std::string each = std::to_string(gpus);
    return testing::part_us(infer("routing: uniform, attention_dp: " + each + ", ep: " + each +
                                      ", concurrency: " + std::to_string(8 * gpus),
                                  "deepseek-v3"),
                            "prefill experts");
  };
  EXPECT_LT(experts_us(128), 1.1 * experts_us(16));
}

TEST(Infer, TwoBatchesHideTheExpertsTraffic) {
  const std::string wide =
      "device: h200, attention_dp: 64, ep: 64, concurrency: 8192, input_tokens: 16";
  const schema::Result plain = infer(wide, "deepseek-v3");
  EXPECT_THAT(plain.warnings(), Contains(HasSubstr("beyond one node")));
  EXPECT_LT(
      testing::part_us(infer(wide + ", two_batch_overlap: true", "deepseek-v3"), "exposed ep"),
      testing::part_us(plain, "exposed ep") / 2);
  EXPECT_LT(infer(wide + ", redundant_experts: 64", "deepseek-v3").ttft_ms(), plain.ttft_ms());
}

TEST(Infer, EveryModeHasABreakdownThatSumsAndABoundBelowIt) {
  for (const std::string mode : {"static", "closed", "offline"}) {
    for (const std::string model : {"gemma-2-9b", "qwen3-next-80b-a3b", "deepseek-v3"}) {
      const schema::Result result =
          infer("tp: 2, concurrency: 8, requests: 8, mode: " + mode, model);
      EXPECT_NEAR(testing::part_us(result) / 1e3 / result.latency_ms(), 1, 1e-9);
      EXPECT_LT(result.roofline_latency_ms(), result.latency_ms());
      EXPECT_EQ(result.completed_requests(), 8);
    }
  }
}

TEST(Infer, RefusesWhatIsAmbiguousOrImpossible) {
  EXPECT_THAT(refusal_of("dp: 2"), HasSubstr("use --replicas"));
  EXPECT_THAT(refusal_of("concurrency: 4, requests: 40"), HasSubstr("use 4"));
  EXPECT_THAT(refusal_of("attention_dp: 2"), HasSubstr("use --replicas 2"));
  EXPECT_THAT(refusal_of("acceptance_rate: 0.5"), HasSubstr("--draft-tokens"));
  EXPECT_THAT(refusal_of("length_spread: 0.5"), HasSubstr("static batch"));
}

}  // namespace
}  // namespace rooftile
