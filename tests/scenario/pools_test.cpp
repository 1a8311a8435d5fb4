#include "tests/scenario/model_scenario.h"
#include "workloads/serving/requests.h"

namespace rooftile {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using testing::refusal;

schema::Result infer(const std::string& fields) {
  return testing::run_model("infer", "model: llama-3-8b, " + fields);
}

schema::Result serve(const std::string& fields) {
  return testing::run_model("serve", "model: llama-3-8b, " + fields);
}

TEST(Pools, EachHasItsOwnLayoutAndTheTotalsAreOfBoth) {
  const schema::Scenario both =
      infer("prefill_replicas: 3, prefill_tp: 2, tp: 4, gpus: 14").scenario();
  EXPECT_EQ(both.mode(), "closed");
  EXPECT_EQ(both.replicas(), 5);
  EXPECT_EQ(infer("prefill_tp: 2").scenario().gpus(), 3);
  EXPECT_EQ(serve("gpus: 8, replicas: 4, prefill_replicas: 1").scenario().prefill_tp(), 2);
  EXPECT_THAT(refusal([] { infer("prefill_tp: 4, gpus: 4"); }), HasSubstr("counts both pools"));
  EXPECT_THAT(refusal([] { infer("prefill_tp: 3"); }), HasSubstr("prefill pool"));
  EXPECT_THAT(refusal([] { infer("prefill_tp: 2, mode: static"); }), HasSubstr("static batch"));
}

TEST(Pools, TheShortOneIsNamedAndGivesWhatItGivesAlone) {
  const std::string prompts = "concurrency: 128, input_tokens: 8192, output_tokens: 16, ";
  const schema::Result reading = infer(prompts + "prefill_replicas: 1");
  EXPECT_EQ(reading.short_pool(), "prefill");
  EXPECT_GT(reading.prefill_utilization(), 0.95);
  EXPECT_LT(reading.decode_utilization(), 0.2);
  EXPECT_NEAR(infer(prompts + "pool: prefill").prefill_tokens_per_s_per_gpu() /
                  reading.prefill_tokens_per_s_per_gpu(),
              1, 0.02);

  const std::string answers = "concurrency: 128, max_running: 16, input_tokens: 64, ";
  const schema::Result writing = infer(answers + "prefill_replicas: 1");
  EXPECT_EQ(writing.short_pool(), "decode");
  EXPECT_GT(writing.handover_ms(), 0.9 * writing.ttft_ms());
  EXPECT_NEAR(infer(answers + "pool: decode").decode_tokens_per_s_per_gpu() /
                  writing.decode_tokens_per_s_per_gpu(),
              1, 0.02);
  EXPECT_DOUBLE_EQ(writing.decode_tokens_per_s_per_gpu(),
                   2 * writing.output_tokens_per_s_per_gpu());
}

TEST(Pools, ACacheCrossesTheNetworkUnlessBothFitOneNode) {
  const std::string load =
      "prefill_replicas: 1, input_tokens: 4096, length_spread: 0, nic_gbps: 8, nics_per_node: 1, ";
  // 4,096 tokens of 128 KiB at 1 GB/s, less the network's efficiency.
  const double least_ms = 4096 * 131072 / 1e6;
  const schema::Result apart = infer(load + "gpus_per_node: 1, concurrency: 1");
  EXPECT_GT(apart.handover_ms(), least_ms);
  EXPECT_LT(apart.handover_ms(), 1.5 * least_ms);
  EXPECT_LT(infer(load + "concurrency: 1").handover_ms(), 5);
  EXPECT_EQ(infer(load + "gpus_per_node: 1, concurrency: 32, output_tokens: 16").short_pool(),
            "transfer");
}

TEST(Pools, ThePrefillPoolsDeviceHasItsOwnSpeedMemoryAndPrice) {
  const std::string load = "prefill_replicas: 1, concurrency: 1, input_tokens: 4096";
  const schema::Result same = infer(load);
  const schema::Result older = infer(load + ", prefill_device: a100-sxm-80gb");
  EXPECT_GT(older.ttft_ms(), 2 * same.ttft_ms());
  EXPECT_NEAR(older.tpot_ms(), same.tpot_ms(), 1e-6);
  EXPECT_LT(older.usd_per_million_tokens() * older.output_tokens_per_s(),
            same.usd_per_million_tokens() * same.output_tokens_per_s());
  const schema::Result small = infer(load + ", prefill_device: t4, dtype: fp16");
  EXPECT_FALSE(small.fits());
  EXPECT_THAT(small.advice(), Contains(HasSubstr("prefill pool")));
}

TEST(Pools, APrefillPoolAloneGivesOneTokenWhateverTheSpread) {
  const schema::Result result = infer("pool: prefill, length_spread: 0.9, concurrency: 8");
  EXPECT_EQ(result.completed_requests(), 80);
  EXPECT_DOUBLE_EQ(result.output_tokens_per_s(), result.requests_per_s());
}

TEST(Pools, ThePrefillPoolNeedsNoRoomForAnswers) {
  const schema::Result result = serve(
      "prefill_tp: 1, prefill_device: l4, max_context: 128k, output_tokens: 100000, requests: 2");
  EXPECT_TRUE(result.fits());
  EXPECT_EQ(result.completed_requests(), 2);
}

TEST(Pools, TheBreakdownSumsToTheLatency) {
  const schema::Result result = serve("prefill_tp: 2, request_rate: 10");
  double sum_us = 0;
  for (const schema::TimePart& part : result.breakdown()) sum_us += part.time_us();
  EXPECT_NEAR(sum_us / 1000, result.latency_ms(), 1e-6 * result.latency_ms());
}

TEST(Scheduler, InferAndServeAgreeOnWhatFits) {
  for (const std::string fields :
       {"input_tokens: 4000", "input_tokens: 4000, shared_prefix_tokens: 3000",
        "stack: sglang, tp: 2", "stack: trtllm, prefill_tp: 2", "device: t4"}) {
    const schema::Result clients = infer(fields + ", length_spread: 0, mode: closed");
    const schema::Result arrivals = serve(fields + ", requests: 10");
    EXPECT_EQ(clients.fits(), arrivals.fits()) << fields;
    EXPECT_EQ(clients.max_concurrency(), arrivals.max_concurrency()) << fields;
  }
}

TEST(Scheduler, DefaultsFollowTheGpuUnlessTheStackIsToldOtherwise) {
  const auto limits = [](const schema::Result& result) {
    return std::pair(result.scenario().max_batched_tokens(), result.scenario().max_running());
  };
  using Limits = std::pair<std::int64_t, std::int64_t>;
  EXPECT_EQ(limits(serve("requests: 1")), Limits(8192, 1024));
  for (const std::string device : {"a100-sxm-80gb", "l40s"})
    EXPECT_EQ(limits(serve("requests: 1, device: " + device)), Limits(2048, 256));
  const std::string offline = "mode: offline, requests: 1";
  EXPECT_EQ(infer(offline).scenario().max_batched_tokens(), 16384);
  EXPECT_EQ(infer(offline + ", device: l40s, set: [stack.serving.max_batched_tokens=100]")
                .scenario()
                .max_batched_tokens(),
            100);
}

TEST(Scheduler, SglangWorksOutItsMemoryFractionAndItsChunk) {
  const auto on = [](const std::string& device) {
    return infer("stack: sglang, device: " + device).scenario();
  };
  EXPECT_NEAR(on("h100-sxm").memory_fraction(), 0.835, 0.0015);
  EXPECT_NEAR(on("h200-sxm").memory_fraction(), 0.907, 0.0015);
  EXPECT_EQ(on("l4").max_batched_tokens(), 2048);
  EXPECT_EQ(on("b200-sxm").max_batched_tokens(), 16384);
  EXPECT_EQ(on("h100-sxm, set: [stack.serving.memory_fraction=0.7]").memory_fraction(), 0.7);
}

TEST(Scheduler, TheHostIssuesAllWhenEagerAndOnlyAttentionBetweenPiecewiseGraphs) {
  const std::string slow_host =
      "input_tokens: 256, set: [stack.launch.eager=1ms, stack.serving.uncompiled_operators=0]";
  const schema::Result graphs = infer(slow_host);
  const schema::Result eager = infer(slow_host + ", eager: true");
  EXPECT_LT(graphs.tpot_ms(), 10);
  // Each of 32 layers has a graph and attention, or its four products, two norms and more.
  EXPECT_GT(graphs.ttft_ms(), 32 * 2);
  EXPECT_LT(graphs.ttft_ms(), 32 * 4);
  EXPECT_GT(eager.ttft_ms(), 32 * 8);
  EXPECT_NEAR(eager.tpot_ms(), eager.ttft_ms(), 1);
}

TEST(Scheduler, ALongPromptsChunksOverlapInAPipelineAndSplitOverContextRanks) {
  for (const std::string mode : {"static", "closed, requests: 1"}) {
    const std::string load =
        "max_context: 128k, input_tokens: 65536, output_tokens: 2, mode: " + mode;
    const double alone = infer(load).ttft_ms();
    // Eight chunks take eight turns of a quarter each, and the last and longest three more.
    EXPECT_GT(infer(load + ", pp: 4").ttft_ms(), alone * 11 / 32) << mode;
    EXPECT_LT(infer(load + ", pp: 4").ttft_ms(), alone * 0.45) << mode;
    EXPECT_NEAR(infer(load + ", cp: 4").ttft_ms() / alone, 0.27, 0.03) << mode;
  }
}

TEST(Conversations, TheirSteadyStateIsThatOfAVeryLongRun) {
  const std::string load =
      "replicas: 2, turns: 4, think_time_s: 20, request_rate: 30, input_tokens: 512, "
      "output_tokens: 64";
  const schema::Result steady = serve(load);
  const schema::Result lengthy = serve(load + ", requests: 40000");
  EXPECT_TRUE(steady.steady_state());
  EXPECT_NEAR(steady.requests_per_s(), 30, 0.1);
  // The long run's start and end are quieter, and a twentieth of it.
  EXPECT_NEAR(steady.tpot_ms() / lengthy.tpot_ms(), 1, 0.05);
  EXPECT_NEAR(steady.prefix_hit_rate(), lengthy.prefix_hit_rate(), 0.02);
  EXPECT_NEAR(steady.capacity_requests_per_s() / lengthy.capacity_requests_per_s(), 1, 0.05);
}

TEST(Conversations, OnlyWhatFollowsASharedPrefixVaries) {
  const RequestLoad load = draw_requests({1100, 10, false, 0.5, 1000}, 100, 0);
  for (const Request& request : load.requests) EXPECT_NEAR(request.input_tokens, 1100, 50);
}

TEST(Conversations, RoutingByPrefixAndAHostTierKeepMoreOfThem) {
  const std::string load =
      "replicas: 4, turns: 6, think_time_s: 30, request_rate: 60, requests: 6000, input_tokens: "
      "512, output_tokens: 64";
  const double dealt = serve(load).prefix_hit_rate();
  const double routed = serve(load + ", router: kv_aware").prefix_hit_rate();
  EXPECT_GT(routed, dealt + 0.2);
  const std::string tight = load + ", router: kv_aware, memory_fraction: 0.4";
  const schema::Result hosted = serve(tight + ", host_cache_gib: 128");
  EXPECT_LT(serve(tight).prefix_hit_rate(), routed - 0.1);
  // The prompts have 6 x 512 + 15 x 576 tokens, of which 15 x 576 were said before.
  EXPECT_NEAR(hosted.prefix_hit_rate(), 15 * 576.0 / (6 * 512 + 15 * 576), 0.01);
  EXPECT_GT(hosted.host_hit_rate(), 0.1);
}

}  // namespace
}  // namespace rooftile
