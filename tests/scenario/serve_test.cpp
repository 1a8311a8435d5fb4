#include <fmt/format.h>

#include "base/text/text.h"
#include "tests/scenario/model_scenario.h"

namespace rooftile {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

schema::Result serve(const std::string& fields) {
  return testing::run_model("serve", "model: llama-2-7b, " + fields);
}

TEST(Serve, TimeToFirstTokenIncludesWaiting) {
  const schema::Result quiet = serve("request_rate: 0.1, requests: 100");
  const schema::Result saturated = serve("request_rate: 50, requests: 1000");
  EXPECT_GT(saturated.ttft_ms(), 10 * quiet.ttft_ms());
  EXPECT_GT(saturated.ttft_p99_ms(), saturated.ttft_p50_ms());
  EXPECT_THAT(saturated.warnings(), Contains(HasSubstr("overloaded")));
  EXPECT_THAT(quiet.warnings(), Not(Contains(HasSubstr("overloaded"))));
  EXPECT_NEAR(saturated.peak_cache_occupancy(), 1, 0.01);
  EXPECT_LT(quiet.gpu_power_w(), saturated.gpu_power_w() / 2);
}

TEST(Serve, InterTokenLatencyHasThePromptsStallsOnlyInItsTail) {
  const std::string load = "request_rate: 4, requests: 200, input_tokens: 3000, output_tokens: 50";
  for (const std::string mixes : {"true", "false"}) {
    const schema::Result busy =
        serve(fmt::format("{}, set: [stack.serving.mixes_batches={}]", load, mixes));
    EXPECT_LT(busy.itl_p50_ms(), 0.9 * busy.tpot_ms()) << mixes;
    EXPECT_GT(busy.itl_p99_ms(), 3 * busy.itl_p50_ms()) << mixes;
  }
  const schema::Result alone = serve("request_rate: 0.001, requests: 5, output_tokens: 50");
  EXPECT_NEAR(alone.itl_p50_ms() / alone.tpot_ms(), 1, 0.01);
  EXPECT_NEAR(alone.itl_p99_ms() / alone.tpot_ms(), 1, 0.01);
  EXPECT_FALSE(serve("requests: 5, output_tokens: 1").has_itl_p50_ms());
}

TEST(Serve, OverloadFollowsFromTheCapacityHoweverShortTheRun) {
  const schema::Result light = serve("gpus: 8, max_ttft_ms: 1000");
  const double capacity = light.capacity_requests_per_s();
  EXPECT_FALSE(light.overloaded());
  EXPECT_THAT(light.obstacles(), IsEmpty());
  // What a long queue drains at is the capacity.
  EXPECT_NEAR(testing::run_model("infer", "model: llama-2-7b, mode: offline, requests: 8000")
                      .requests_per_s() *
                  8 / capacity,
              1, 0.02);
  const auto at = [&](double times, const std::string& more = "") {
    return serve(
        fmt::format("gpus: 8, max_ttft_ms: 1000, request_rate: {}{}", times * capacity, more));
  };
  EXPECT_EQ(at(0.9).goodput_share(), 1);
  for (const double times : {1.03, 2.0}) {
    const schema::Result result = at(times);
    EXPECT_THAT(result.obstacles(), ElementsAre("overload"));
    EXPECT_EQ(result.goodput_share(), 0);
    EXPECT_GT(result.ttft_p50_ms(), 60000);
    EXPECT_NEAR(result.requests_per_s(), capacity, 1e-6 * capacity);
    EXPECT_TRUE(at(times, ", requests: 100").overloaded());
  }
}

TEST(Serve, ATraceIsOverloadedByItsBusiestHalf) {
  const auto served = [&](Count requests, double gap, const std::string& last_row = "") {
    std::string table = "arrival_s,input_tokens,output_tokens\n";
    for (Count row = 0; row < requests; ++row)
      table += fmt::format("{},1024,256\n", product(row, gap));
    return serve("request_trace: " + testing::ScratchFolder().write("t.csv", table + last_row));
  };
  const double capacity = serve("request_rate: 1").capacity_requests_per_s();
  EXPECT_TRUE(served(1000, 0.9 / capacity).overloaded());
  EXPECT_FALSE(served(1000, 1.1 / capacity).overloaded());
  EXPECT_FALSE(served(10, 0.001).overloaded());

  const schema::Result lull = served(1000, 0.2 / capacity, "1e5,1024,256\n");
  EXPECT_LT(lull.arrivals_per_s(), capacity);
  EXPECT_TRUE(lull.overloaded());
  EXPECT_NEAR(lull.peak_arrivals_per_s(),
              1000 / (999 * 0.2 / capacity + lull.unloaded_latency_ms() / 1000), 1e-6);
}

TEST(Serve, TheSteadyStateIsWhatAVeryLongRunComesTo) {
  for (const auto& [load, requests] :
       {std::pair{"gpus: 24, request_rate: 227", 60000},
        std::pair{"gpus: 3, request_rate: 0.6, output_tokens: 3000", 6000},
        std::pair{"gpus: 6, request_rate: 50, length_distribution: lognormal, max_context: 16k",
                  30000},
        std::pair{"replicas: 40, prefill_replicas: 15, request_rate: 300", 60000}}) {
    const schema::Result steady = serve(load);
    const schema::Result once = serve(fmt::format("{}, requests: {}", load, requests));
    EXPECT_TRUE(steady.steady_state());
    EXPECT_FALSE(once.steady_state());
    EXPECT_EQ(once.completed_requests(), requests);
    EXPECT_NEAR(steady.requests_per_s() / steady.scenario().request_rate(), 1, 1e-9) << load;
    EXPECT_NEAR(steady.latency_ms() / once.latency_ms(), 1, 0.05) << load;
    EXPECT_NEAR(steady.usd_per_million_tokens() / once.usd_per_million_tokens(), 1, 0.04) << load;
    EXPECT_NEAR(steady.gpu_power_w() / once.gpu_power_w(), 1, 0.03) << load;
    EXPECT_EQ(Simulator().run(steady.scenario()).latency_ms(), steady.latency_ms()) << load;
  }
}

TEST(Serve, RejectedRequestsMissTheirLimitsAndAreAnObstacle) {
  // Prompts of 2,000 to 6,000 tokens, of which those up to 3,840 leave room for the answer.
  const schema::Result result =
      serve("input_tokens: 4000, length_spread: 0.5, output_tokens: 256, max_ttft_ms: 1e6");
  EXPECT_NEAR(result.goodput_share(), 0.46, 0.02);
  EXPECT_NEAR(result.arrivals_per_s(), 0.46, 0.02);
  EXPECT_EQ(result.max_request_tokens(), 4096);
  EXPECT_THAT(result.obstacles(), ElementsAre("rejections"));
}

TEST(Serve, AnOfflineRunDoesNotGetShorterAsTheServerGetsLarger) {
  const auto per_gpu = [](int gpus) {
    return testing::run_model("infer",
                              fmt::format("model: llama-2-7b, mode: offline, gpus: {}", gpus))
        .output_tokens_per_s_per_gpu();
  };
  EXPECT_NEAR(per_gpu(32) / per_gpu(1), 1, 1e-6);
}

TEST(Serve, AModelWithAStateReusesASharedPrefixToo) {
  const schema::Result result = testing::run_model(
      "serve", "model: nemotron-3-nano, request_rate: 1, shared_prefix_tokens: 512");
  EXPECT_NEAR(result.prefix_hit_rate(), 0.5, 1e-6);
}

TEST(Serve, GpusThatALayoutLeavesIdleArePaidFor) {
  // Five GPUs of each node of eight hold a replica, so three idle beside the first one.
  const auto usd = [](int replicas) {
    return testing::run_model("infer",
                              fmt::format("model: llama-2-13b, tp: 5, replicas: {}", replicas))
        .usd_per_million_tokens();
  };
  EXPECT_NEAR(usd(2) / usd(1), 13.0 / 10, 1e-6);
}

TEST(Serve, GoodputCountsTheRequestsWithinBothLimits) {
  const std::string load = "request_rate: 8, requests: 200";
  const double median = serve(load).ttft_p50_ms();
  const schema::Result result = serve(load + ", max_ttft_ms: " + std::to_string(median + 1e-5));
  EXPECT_EQ(result.goodput_share(), 0.5);
  EXPECT_DOUBLE_EQ(result.goodput_requests_per_s(), result.requests_per_s() / 2);
  EXPECT_EQ(serve(load + ", max_tpot_ms: 0.1").goodput_share(), 0);
}

TEST(Serve, ATraceKeepsItsOwnTimesOrTakesARateAndItsLongRequestsAreCounted) {
  const testing::ScratchFolder folder;
  const std::string trace =
      "request_trace: " +
      folder.write("t.csv", "arrived_at,input_tokens,output_tokens\n0,10,2\n1,5000,2\n100,10,2\n");
  const schema::Result result = serve(trace);
  EXPECT_EQ(result.completed_requests(), 2);
  EXPECT_EQ(result.rejected_requests(), 1);
  EXPECT_THAT(result.warnings(),
              Contains(HasSubstr("1 of 3 requests are longer than the model's context")));
  EXPECT_NEAR(result.duration_s(), 100, 0.2);
  EXPECT_NEAR(serve(trace + ", request_rate: 0.5").duration_s(), 4, 0.2);
}

TEST(Serve, WhenEveryRequestIsRejectedItStillAnswers) {
  const schema::Result result = serve("input_tokens: 5000, requests: 10");
  EXPECT_EQ(result.rejected_requests(), 10);
  EXPECT_FALSE(result.has_latency_ms());
  EXPECT_EQ(serve("input_tokens: 5000, max_ttft_ms: 1e6").goodput_share(), 0);
}

TEST(Serve, ASharedPrefixIsComputedOnce) {
  const schema::Result result =
      serve("input_tokens: 2000, shared_prefix_tokens: 1500, burstiness: 0, requests: 100");
  EXPECT_DOUBLE_EQ(result.prefix_hit_rate(), 0.99 * 0.75);
}

TEST(Serve, DisaggregationKeepsPromptsFromStallingDecode) {
  const std::string load = "replicas: 2, request_rate: 12, input_tokens: 2000, output_tokens: 20";
  EXPECT_LT(serve(load + ", prefill_replicas: 1").tpot_p99_ms(), serve(load).tpot_p99_ms());
}

TEST(Serve, ListsEveryRequest) {
  Artifacts artifacts{.requests = ""};
  const schema::Result result = Simulator().run(serve("requests: 3").scenario(), &artifacts);
  const std::vector<std::string> lines = split(artifacts.requests.value_or(""), '\n');
  ASSERT_EQ(lines.size(), 5);
  double latency = 0;
  for (int row = 1; row <= 3; ++row) latency += std::stod(split(lines[row], ',').back());
  EXPECT_NEAR(latency / 3, result.latency_ms(), 1e-3);
}

}  // namespace
}  // namespace rooftile
