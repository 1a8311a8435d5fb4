#include "study/search/search_run.h"
#include "study/search/server_launcher.h"
#include "tests/study/questions.h"

namespace rooftile::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string small = "command: search infer, model: llama-3-8b, ";

TEST(SearchInfer, ScreeningKeepsUpWithRunningEveryLoad) {
  const schema::Result best = searched(small + "tp: 1, pp: 1, max_tpot_ms: 20").best().at(0);
  EXPECT_EQ(best.scenario().mode(), "closed");
  for (const Count clients : {16, 32, 64, 96, 128, 192}) {
    schema::Scenario other =
        question_of("command: infer, model: llama-3-8b, mode: closed").scenario;
    other.set_concurrency(clients);
    const schema::Result result = simulator().run(other);
    EXPECT_TRUE(result.tpot_ms() > 20 ||
                result.output_tokens_per_s() < 1.02 * best.output_tokens_per_s())
        << clients;
  }
}

TEST(SearchInfer, BalancesTwoPoolsWithinTheGpusAllowed) {
  const schema::SearchResult found =
      searched(small + "disaggregate: true, max_gpus: 12, input_tokens: 4096, max_tpot_ms: 15");
  const schema::Result& best = found.best().at(0);
  EXPECT_TRUE(best.scenario().has_prefill_replicas());
  EXPECT_GT(best.prefill_utilization(), 0.7);
  for (const schema::Result& point : found.best()) {
    EXPECT_LE(point.scenario().gpus(), 12);
    EXPECT_EQ(simulator().run(point.scenario()).tpot_ms(), point.tpot_ms());
  }
}

TEST(SearchInfer, TwoPoolsMayBeShortOfPromptsOrOfClients) {
  const std::string pools = small + "prefill_tp: 1, tp: 1, pp: 1, max_gpus: 3, top: 2, ";
  for (const std::string load :
       {"input_tokens: 7000, output_tokens: 4", "concurrency: 1", "concurrency: 2000"})
    EXPECT_GT(searched(pools + load).best().at(0).output_tokens_per_s(), 0) << load;
  EXPECT_THAT(refusal([&] { searched(pools + "output_tokens: 1"); }), HasSubstr("--pool prefill"));
}

TEST(SearchInfer, KeepsToTheReplicasGivenWithOnePoolOrTwo) {
  const schema::SearchResult found = searched(small + "disaggregate: true, gpus: 8, replicas: 2");
  ASSERT_FALSE(found.best().empty());
  for (const schema::Result& point : found.best()) {
    EXPECT_EQ(point.scenario().replicas(), 2);
    EXPECT_LE(point.scenario().gpus(), 8);
  }
}

TEST(SearchInfer, AddsTheClientsThatAreThinking) {
  const std::string talk =
      small + "tp: 1, pp: 1, turns: 5, input_tokens: 64, max_tpot_ms: 9, top: 2, think_time_s: ";
  const auto clients = [&](const std::string& pause) {
    return searched(talk + pause).best().at(0).scenario().concurrency();
  };
  // An answer takes about 2.3 s, and four of five are followed by a pause.
  EXPECT_GT(clients("6"), 2 * clients("0"));
}

TEST(SearchInfer, TriesDraftsWhereAModelOrTheUserOffersThem) {
  const std::string fields = small + "tp: 1, pp: 1";
  EXPECT_FALSE(searched(fields).best().rbegin()->scenario().has_draft_tokens());
  EXPECT_EQ(searched(fields + ", acceptance_rate: 0.9").best().rbegin()->scenario().draft_tokens(),
            3);
}

TEST(SearchInfer, NamesTheLimitThatNothingKeepsAndTheNearestMiss) {
  const schema::SearchResult found = searched(small + "max_tpot_ms: 0.1, max_ttft_ms: 1000");
  EXPECT_TRUE(found.best().empty());
  EXPECT_THAT(found.advice(), ElementsAre(HasSubstr("--max-tpot-ms 0.1; the nearest")));
  EXPECT_NEAR(
      found.nearest_miss().tpot_ms() / searched(small + "top: 2").best().rbegin()->tpot_ms(), 1,
      0.02);
}

schema::Scenario resolved(const std::string& fields) {
  return simulator()
      .run(question_of("command: infer, model: mixtral-8x7b, concurrency: 64, requests: 64, " +
                       fields)
               .scenario)
      .scenario();
}

TEST(Launcher, TranslatesTheLayoutIntoEachServersTerms) {
  const schema::Scenario pools =
      resolved("attention_dp: 4, ep: 4, prefill_tp: 2, kv_dtype: fp8, draft_tokens: 2");
  EXPECT_THAT(server_launcher("vllm", pools, {}),
              AllOf(HasSubstr("--tensor-parallel-size 2"), HasSubstr("--data-parallel-size 4"),
                    HasSubstr("--max-num-seqs 16"), HasSubstr(R"("num_speculative_tokens": 2)")));
  EXPECT_THAT(
      server_launcher("sglang", pools, {2}),
      AllOf(HasSubstr("--tp-size 4"), HasSubstr("--dp-size 4"), HasSubstr("--nnodes 2"),
            HasSubstr("--max-running-requests 64"), HasSubstr("--disaggregation-mode prefill"),
            HasSubstr("--speculative-num-draft-tokens 3")));
  EXPECT_THAT(server_launcher("trtllm", pools, {}),
              AllOf(HasSubstr("--tp_size 4"), HasSubstr("enable_attention_dp: true"),
                    HasSubstr("--max_batch_size 16"), Not(HasSubstr("Not expressed"))));
  EXPECT_THAT(server_launcher("trtllm", resolved("mode: closed, tp: 2, attention_dp: 2"), {}),
              HasSubstr("Not expressed"));
}

TEST(Launcher, CountsHostsAndHoldsTheLongestPrompt) {
  const schema::Scenario pools = resolved("tp: 8, prefill_tp: 8");
  EXPECT_THAT(server_launcher("sglang", pools, {72, 2}),
              AllOf(HasSubstr("--nnodes 2"), HasSubstr("--nnodes 4")));
  const std::string turns = "tp: 2, turns: 4, input_tokens: 4000, output_tokens: 1000, ";
  EXPECT_THAT(server_launcher("trtllm", resolved(turns + "length_spread: 0.25"), {}),
              HasSubstr("--max_num_tokens 23750"));
  EXPECT_THAT(server_launcher("trtllm", resolved(turns + "length_distribution: lognormal"), {}),
              HasSubstr("enable_chunked_prefill: true"));
  EXPECT_THAT(
      server_launcher("vllm", resolved("tp: 2, draft_tokens: 1"), {.has_predictors = false}),
      HasSubstr("what drafts"));
}

TEST(Launcher, AUsersTextStaysOneWord) {
  schema::Scenario scenario = resolved("tp: 2, draft_tokens: 1");
  scenario.set_model("my $(models)/it's/config.json");
  scenario.set_draft_model("a\"\nEND\n`b`");
  EXPECT_THAT(server_launcher("sglang", scenario, {}),
              HasSubstr(R"(MODEL='my $(models)/it'\''s')"));
  EXPECT_THAT(server_launcher("trtllm", scenario, {}),
              HasSubstr(R"(speculative_model: "a\"\nEND\n`b`")"));
}

}  // namespace
}  // namespace rooftile::testing
