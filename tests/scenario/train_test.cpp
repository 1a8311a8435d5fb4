#include <fmt/format.h>

#include "tests/scenario/model_scenario.h"

namespace rooftile {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using testing::part_us;

schema::Result train(const std::string& fields) {
  return testing::run_model("train", "model: llama-3-8b, " + fields);
}

std::string refusal_of(const std::string& fields) {
  return testing::refusal([&] { train(fields); });
}

TEST(Train, StatesEveryDefault) {
  const schema::Scenario stated = train("gpus: 8, tp: 2").scenario();
  EXPECT_EQ(stated.dp(), 4);
  EXPECT_EQ(stated.pp() * stated.vpp() * stated.cp() * stated.ep() * stated.micro_batch(), 1);
  EXPECT_EQ(stated.zero(), 1);
  EXPECT_EQ(stated.seq(), 4096);
  EXPECT_EQ(stated.global_batch(), 32);
  EXPECT_TRUE(stated.sequence_parallel());
  EXPECT_EQ(stated.dtype() + stated.recompute() + stated.attention(), "bf16noneflash");
  EXPECT_EQ(Simulator().run(stated).scenario().DebugString(), stated.DebugString());
}

TEST(Train, RatesFollowFromTheStepTime) {
  const schema::Result result = train("gpus: 8, global_batch: 64, train_tokens: 1T");
  const double rate = 64 * 4096 / result.step_time_s();
  // 7.505e9 weights are multiplied, and attention adds half a square of scores in 32 layers.
  const double flop_per_token = 6 * 7.505e9 + 3 * 32 * 2 * 4096 * 4096.0;
  EXPECT_DOUBLE_EQ(result.tokens_per_s(), rate);
  EXPECT_NEAR(result.mfu(), flop_per_token * rate / (8 * 989.4e12), 1e-3);
  EXPECT_NEAR(result.days_without_failures(), 1e12 / rate / 86400, 1e-6);
  EXPECT_NEAR(result.joules_per_token(), 8 * result.gpu_power_w() / rate, 1e-9);
  const schema::Result priced = train("gpus: 8, global_batch: 64, set: [price.rental=3.6]");
  EXPECT_NEAR(priced.usd_per_million_tokens(), 8 * 0.001 * 1e6 / rate, 1e-9);
}

TEST(Train, StaysBehindTheRooflineOnEveryDevice) {
  for (const std::string device : {"a100-sxm-80gb", "h100-sxm", "mi300x"}) {
    const std::string job = "gpus: 16, tp: 2, zero: 3, device: " + device;
    const schema::Result result = train(job);
    EXPECT_GT(result.step_time_s(), result.roofline_step_time_s());
    EXPECT_NEAR(part_us(result) / 1e6 / result.step_time_s(), 1, 1e-9);
    EXPECT_NEAR(train(job + ", fidelity: roofline").step_time_s() / result.roofline_step_time_s(),
                1, 1e-9);
  }
}

TEST(Train, OverlapHidesMostOfTheGradientReduction) {
  const std::string job = "gpus: 8, zero: 0, global_batch: 8";
  const double blocking =
      part_us(train(job + ", set: [stack.training.overlap_data_parallel=false]"), "exposed dp");
  // 16 GB of gradients cross 450 GB/s of links to a switch that reduces.
  EXPECT_GT(blocking, 16e9 / 450e9 * 1e6);
  EXPECT_LT(part_us(train(job), "exposed dp"), blocking / 2);
}

TEST(Train, AJobThatDoesNotFitGetsItsTimeAndAdviceThatWorks) {
  for (const std::string job :
       {"zero: 1", "gpus: 8, seq: 32768", "pp: 4, global_batch: 64, schedule: gpipe"}) {
    const schema::Result result = train(job);
    EXPECT_FALSE(result.fits());
    EXPECT_GT(result.step_time_s(), 0);
    EXPECT_THAT(result.advice(0), HasSubstr("more than"));
    const std::string remedy = testing::first_remedy(result);
    const std::string kept =
        remedy.find("schedule") == std::string::npos ? job : job.substr(0, job.find(", schedule"));
    EXPECT_TRUE(train(job == "zero: 1" ? remedy.substr(2) : kept + remedy).fits()) << remedy;
  }
}

TEST(Train, WarnsOfLongSequencesMissingFormatsAndUnmeasuredFeatures) {
  EXPECT_THAT(train("seq: 200000").warnings(), Contains(HasSubstr("context of 131072")));
  EXPECT_THAT(train("dtype: fp8, device: a100").warnings(), Contains(HasSubstr("no fp8")));
  EXPECT_THAT(train("lora_rank: 8, qlora: true").warnings(),
              Contains(HasSubstr("no measured run has QLoRA")));
}

TEST(Train, FailuresCostWhatYoungsRuleSays) {
  const schema::Result result = train("gpus: 4096, train_tokens: 100T");
  const double between = 1.8e8 / 4096;
  const double saving = 14 * 8.03e9 / 4096 / 1e9;
  EXPECT_NEAR(result.checkpoint_interval_s() / std::sqrt(2 * saving * between), 1, 1e-3);
  EXPECT_NEAR(result.days_to_train() / result.days_without_failures(),
              1 + std::sqrt(2 * saving / between) + 600 / between, 1e-4);
}

TEST(Train, ReportsEachStageAndACriticalPathAsLongAsTheStep) {
  const schema::Result result = train("pp: 3, global_batch: 100, stage_layers: [12, 11, 9]");
  ASSERT_EQ(result.stages_size(), 3);
  EXPECT_EQ(result.stages(2).layers(), 9);
  EXPECT_EQ(result.peak_memory_gib(), result.stages(0).peak_memory_gib());
  double path = 0;
  for (const schema::TimePart& part : result.critical_path()) path += part.time_us();
  EXPECT_NEAR(path / 1e6 / result.step_time_s(), 1, 1e-9);
}

TEST(Train, OffloadingCostsAtLeastItsTraffic) {
  const schema::Result result = train("offload_optimizer: true, stack: megatron");
  EXPECT_NEAR(part_us(result, "exposed optimizer offload") / 1e6, 4 * 8.03e9 / 55e9, 0.01);
  EXPECT_NEAR(result.host_memory_gib(), 12 * 8.03e9 / gibibyte.value(), 0.1);
}

TEST(Train, EveryKindOfModelRunsUnderEveryKindOfSplit) {
  for (const std::string model : {"deepseek-v3", "qwen3-next-80b-a3b", "gpt-oss-20b"}) {
    for (const std::string recompute : {"none", "selective", "full"}) {
      const schema::Result result = testing::run_model(
          "train",
          fmt::format("model: {}, gpus: 128, tp: 2, pp: 2, vpp: 2, cp: 2, ep: 16, recompute: {}",
                      model, recompute));
      EXPECT_GT(result.step_time_s(), result.roofline_step_time_s());
      EXPECT_NEAR(part_us(result) / 1e6 / result.step_time_s(), 1, 1e-9);
    }
  }
}

TEST(Train, AKnownSourceSuppliesTheReleaseAndHowItRan) {
  EXPECT_EQ(train("stack: megatron, source: megatron-sc21").scenario().stack(), "megatron@2021");
  EXPECT_EQ(train("stack: megatron, source: my-lab").scenario().stack(), "megatron");
  EXPECT_EQ(train("cp: 2, source: simumax").scenario().cp_method(), "all_to_all");
  EXPECT_EQ(train("cp: 2, source: simumax, cp_method: ring").scenario().cp_method(), "ring");
}

TEST(Train, RefusalsGiveTheRuleAndTheNearestValues) {
  EXPECT_THAT(refusal_of("gpus: 8, global_batch: 60"), HasSubstr("use global_batch 56 or 64"));
  EXPECT_THAT(refusal_of("dtype: w4a16"), HasSubstr("format for inference"));
  EXPECT_THAT(refusal_of("pp: 8, vpp: 5"), HasSubstr("use vpp 4 or less"));
  EXPECT_THAT(refusal_of("vpp: 2"), HasSubstr("pp 2 or more"));
  EXPECT_THAT(refusal_of("pp: 2, stage_layers: [16, 15]"), HasSubstr("sum to the 32 layers"));
  EXPECT_THAT(refusal_of("tp: 2, cp: 6, cp_method: all_to_all"), HasSubstr("use cp 4 or 8"));
  EXPECT_THAT(refusal_of("gpus: 16, zero_group: 6"), HasSubstr("use zero_group 4 or 8"));
}

TEST(Train, DoesNotFitWhereOnlyItsTensorsWould) {
  const schema::Result roomy = train("gpus: 8");
  EXPECT_GT(roomy.needed_memory_gib(), roomy.peak_memory_gib() + 2);
  const auto with_capacity = [](double gib) {
    return train(fmt::format("gpus: 8, set: ['hbm.capacity={} GiB']", gib));
  };
  EXPECT_TRUE(with_capacity(roomy.needed_memory_gib() + 0.01).fits());
  EXPECT_FALSE(with_capacity(roomy.needed_memory_gib() - 0.01).fits());
}

TEST(Train, DefaultsAreAPractitionersAndTheStacks) {
  EXPECT_EQ(train("gpus: 4096, tp: 8").scenario().global_batch(), 1024);
  const schema::Scenario lora = train("gpus: 64, lora_rank: 8").scenario();
  EXPECT_EQ(lora.global_batch(), 128);
  EXPECT_EQ(lora.train_tokens(), 1e8);
  EXPECT_EQ(train("gpus: 8, stack: torchtitan").scenario().zero(), 3);
}

TEST(Train, WarnsOfWhatItsStackCannotRun) {
  for (const auto& [fields, warning] : std::vector<std::pair<std::string, std::string>>{
           {"pp: 2, schedule: gpipe", "nemo has no gpipe schedule"},
           {"pp: 2, dp: 2, zero: 3", "no zero 3 in a pipeline"},
           {"pp: 4, vpp: 2, global_batch: 6",
            "cannot run interleaved with 6 micro-batches on 4 stages"},
           {"tp: 16", "a tp that divides the KV heads"},
           {"dp: 2, zero: 1, stack: torchtitan", "torchtitan has no zero 1"}}) {
    EXPECT_THAT(train(fields).warnings(), Contains(HasSubstr(warning))) << fields;
  }
}

TEST(Train, RefusesRecipesThatCannotBe) {
  for (const auto& [fields, cause] : std::vector<std::pair<std::string, std::string>>{
           {"pp: 3, schedule: dualpipe", "an even number of stages"},
           {"schedule: dualpipe_v", "two stages or more"},
           {"pp: 2, vpp: 4, schedule: dualpipe", "2 chunks on each stage"},
           {"pp: 32, schedule: dualpipe_v", "use pp 17 or less"},
           {"qlora: true", "needs --lora-rank"},
           {"qlora: true, lora_rank: 8, dtype: fp8", "multiplies in 16"},
           {"optimizer: muon, lora_rank: 8", "use adam"},
           {"mtp_modules: 1", "no multi-token prediction"},
           {"wide_layers: 33", "the 32 layers"},
           {"gpus: 2, expert_tp: 2", "has no experts"},
           {"model: mixtral-8x7b, gpus: 8, ep: 8, expert_tp: 2", "use expert_tp 1"},
           {"model: mixtral-8x7b, expert_groups: 8, groups_per_token: 1", "from 2 to 8"},
           {"model: mixtral-8x7b, pp: 2, schedule: gpipe, overlap_experts: true",
            "never runs a forward pass beside"}}) {
    const std::string model = fields.starts_with("model") ? "" : "model: llama-3-8b, ";
    EXPECT_THAT(
        testing::refusal([&, &given = fields] { testing::run_model("train", model + given); }),
        HasSubstr(cause));
  }
}

TEST(Train, NodeLimitedRoutingSendsLessBetweenNodes) {
  const auto traffic = [](const std::string& groups) {
    return part_us(
        testing::run_model(
            "train",
            "model: deepseek-v3, gpus: 64, ep: 64, global_batch: 64, overlap_experts: false, " +
                groups),
        "exposed ep dispatch");
  };
  // Eight experts reach 4 (1 - (3/4)^8) of four nodes, and 8 (1 - (7/8)^8) of eight.
  EXPECT_NEAR(traffic("groups_per_token: 4") / traffic("groups_per_token: 8"), 3.6 / 5.25, 0.02);
}

}  // namespace
}  // namespace rooftile
