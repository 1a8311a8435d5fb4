#include "study/search/training_launcher.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/study/questions.h"

namespace rooftile::testing {
namespace {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

std::string launcher_of(const std::string& fields) {
  const ResolvedScenario resolved =
      simulator().resolve(question_of("command: train, device: h100-sxm, " + fields).scenario);
  return training_launcher(simulator().models().get(resolved.scenario.model()),
                           simulator().context_of(resolved).machine, resolved.scenario);
}

schema::SearchResult search_train(const std::string& fields) {
  return searched("command: search train, " + fields);
}

TEST(TrainingLauncher, GivesMegatronTheLayoutAndWhatTheStackOverlaps) {
  const std::string layout =
      "model: llama-3-70b, gpus: 64, tp: 4, pp: 4, vpp: 5, dtype: fp8, global_batch: 128";
  EXPECT_THAT(launcher_of(layout),
              AllOf(HasSubstr("--nnodes 8 "), HasSubstr("--tensor-model-parallel-size 4 "),
                    HasSubstr("--num-virtual-stages-per-pipeline-rank 5 "),
                    HasSubstr("--global-batch-size 128 "), HasSubstr("--fp8-param-gather"),
                    HasSubstr("--tp-comm-overlap"), HasSubstr("--grad-reduce-in-bf16")));
  EXPECT_THAT(launcher_of(layout + ", stack: megatron"),
              Not(AnyOf(HasSubstr("--fp8-param-gather"), HasSubstr("--tp-comm-overlap"),
                        HasSubstr("--overlap-grad-reduce"))));
}

TEST(TrainingLauncher, SpellsOutUnevenStagesWithTheirPredictionModule) {
  EXPECT_THAT(
      launcher_of("model: deepseek-v3, gpus: 256, pp: 4, vpp: 2, ep: 64, recompute: selective"),
      AllOf(HasSubstr("'Et*7|t*8|t*8|t*8|t*8|t*8|t*8|t*6mL'"), HasSubstr("--mtp-num-layers 1 "),
            HasSubstr("--expert-tensor-parallel-size 1 "),
            HasSubstr("--overlap-moe-expert-parallel-comm"),
            HasSubstr("--recompute-modules mla_up_proj")));
}

TEST(TrainingLauncher, GivesTorchtitanItsShardsAndAPipelinesWholeBatch) {
  EXPECT_THAT(launcher_of("model: llama-3-8b, stack: torchtitan, gpus: 64, pp: 2, vpp: 4, "
                          "zero_group: 8, global_batch: 256"),
              AllOf(HasSubstr("shard_degree 8 "), HasSubstr("replicate_degree 4 "),
                    HasSubstr("schedule Interleaved1F1B "), HasSubstr("layers_per_stage 4 "),
                    HasSubstr("first_stage_less_layers 0 "), HasSubstr("local_batch_size 8 ")));
}

TEST(TrainingLauncher, IsEmptyForWhatTheStackCannotRun) {
  EXPECT_EQ(launcher_of("model: llama-3-8b, pp: 2, schedule: zero_bubble"), "");
  EXPECT_EQ(launcher_of("model: llama-3-8b, stack: nanotron"), "");
}

TEST(TrainingLauncher, AvoidsWhatTheStacksOwnChecksRefuse) {
  const std::string model = "model: llama-3-8b, gpus: 16, ";
  EXPECT_EQ(launcher_of(model + "optimizer: muon, zero: 2"), "");
  EXPECT_EQ(launcher_of(model + "optimizer: muon, optimizer_dtype: bf16"), "");
  EXPECT_THAT(launcher_of(model + "dtype: fp8, wide_layers: 2"), HasSubstr("recipe tensorwise"));
  EXPECT_THAT(launcher_of(model + "dtype: fp8_block, offload_optimizer: true"),
              Not(HasSubstr("--fp8-param-gather")));
  EXPECT_THAT(launcher_of(model + "stack: torchtitan, dtype: fp32"), HasSubstr("param float32"));
  EXPECT_THAT(launcher_of("model: qwen3-30b-a3b, stack: torchtitan, gpus: 32, pp: 2, ep: 8, "
                          "schedule: dualpipe_v, recompute: full"),
              HasSubstr("no-pipeline_parallel_expert_parallel_overlap"));
}

TEST(TrainingSearch, MeetsADeadlineWithAScheduleThatItsStackLacks) {
  EXPECT_GT(search_train(
                "model: llama-3-8b, pp: 2, schedule: zero_bubble, max_days: 30, train_tokens: 1e10")
                .best_size(),
            0);
}

TEST(TrainingSearch, RanksOnlyWhatItsStackCanLaunch) {
  for (const std::string stack : {"megatron", "torchtitan"}) {
    const schema::SearchResult found =
        search_train("model: llama-3-8b, gpus: 16, global_batch: 16, stack: " + stack);
    ASSERT_EQ(found.best_size(), 5);
    for (const schema::Result& best : found.best())
      EXPECT_THAT(best.launcher(), HasSubstr("torchrun"));
  }
}

TEST(TrainingSearch, KeepsAGivenScheduleThatItsStackLacksAndSaysSo) {
  const schema::SearchResult found =
      search_train("model: llama-3-8b, gpus: 8, pp: 2, global_batch: 16, schedule: zero_bubble");
  EXPECT_FALSE(found.best(0).has_launcher());
  EXPECT_THAT(found.warnings(), Contains(HasSubstr("nemo has no zero_bubble schedule")));
}

TEST(TrainingSearch, KeepsTheBatchOfAHugeJobWithinSixteenMillionTokens) {
  EXPECT_EQ(search_train("model: llama-3-8b, gpus: 16384, seq: 8192, tp: 8, pp: 1, cp: 1")
                .scenario()
                .global_batch(),
            2048);
}

}  // namespace
}  // namespace rooftile::testing
