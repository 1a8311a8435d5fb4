#include "workloads/pipeline/pipeline.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/schema/fields.h"
#include "base/schema/scenario.pb.h"
#include "workloads/pipeline/layer_split.h"

namespace rooftile {
namespace {

using ::testing::ElementsAre;

std::string order_of(const PipelineSchedule& schedule, const Pipeline& pipeline, Count stage) {
  std::string order;
  for (const PipelineStep& step : schedule.order(pipeline, stage))
    order += "FBW"[static_cast<int>(step.direction)];
  return order;
}

TEST(Pipeline, EachScheduleHasItsOwnOrder) {
  EXPECT_EQ(order_of(gpipe(), {3, 1, 4}, 1), "FFFFBBBB");
  EXPECT_EQ(order_of(one_forward_one_backward(), {3, 1, 4}, 1), "FFBFBFBB");
  EXPECT_EQ(order_of(zero_bubble(), {3, 1, 4}, 1), "FFBFBWFBWBWW");
}

// A pair is written (FB), and the chunk nearer the loss in lower case.
std::string pairs_of(const PipelineSchedule& schedule, const Pipeline& pipeline, Count stage) {
  std::string order;
  bool open = false;
  for (const PipelineStep& step : schedule.order(pipeline, stage)) {
    if (step.paired) order += '(';
    order += (step.chunk == 0 ? "FBW" : "fbw")[static_cast<int>(step.direction)];
    if (std::exchange(open, step.paired)) order += ')';
  }
  return order;
}

TEST(Pipeline, DualPipeFillsPairsAndDrainsWithItsWeightGradients) {
  EXPECT_EQ(pairs_of(dualpipe_v(), {2, 2, 4, true}, 0), "FFFfbwf(Fb)w(fB)Wbw(fB)WbwBWBW");
  EXPECT_EQ(pairs_of(dualpipe_v(), {2, 2, 4, true}, 1), "FfFfFbw(fB)W(Fb)w(fB)WbwBWbBwW");
  // Twice the stages with twice the micro-batches are the V and its mirror image.
  EXPECT_EQ(pairs_of(dualpipe(), {4, 2, 8, true}, 1), pairs_of(dualpipe_v(), {2, 2, 4, true}, 1));
  EXPECT_EQ(order_of(dualpipe(), {4, 2, 8}, 3), order_of(dualpipe(), {4, 2, 8}, 0));
  EXPECT_EQ(dualpipe().live_activations({16, 2, 120}, 5).kept, 17);
}

TEST(Pipeline, PairsOf1F1BNeedOneMoreWarmUpStep) {
  EXPECT_EQ(pairs_of(one_forward_one_backward(), {1, 1, 3, true}, 0), "F(FB)(FB)B");
  EXPECT_EQ(pairs_of(one_forward_one_backward(), {2, 1, 4, true}, 0), "FFF(FB)BBB");
  EXPECT_EQ(one_forward_one_backward().paired_steps({2, 1, 4, true}, 0), 1);
}

TEST(Pipeline, TheSchemaOffersExactlyTheSchedulesThatThereAre) {
  std::set<std::string> names;
  for (const PipelineSchedule* schedule : pipeline_schedules()) {
    for (const Count chunks : {1, 2})
      EXPECT_EQ(&schedule_named(*names.insert(schedule_name(*schedule, chunks)).first), schedule);
  }
  const auto& choices =
      rules_of(*schema::Scenario::descriptor()->FindFieldByName("schedule")).choices();
  EXPECT_EQ(names, std::set<std::string>(choices.begin(), choices.end()));
}

RC_GTEST_PROP(Pipeline, LiveActivationsAreTheMostThatTheOrderKeeps, ()) {
  const auto within = [](Count least, Count most) {
    return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
  };
  const Pipeline drawn{within(1, 6), within(1, 3), within(1, 20), within(0, 1) == 1};
  const Count stage = within(0, drawn.stages - 1);
  for (const PipelineSchedule* schedule : pipeline_schedules()) {
    Pipeline pipeline = drawn;
    pipeline.pairs &= schedule->can_pair();
    if (schedule->fixed_chunks() > 0) pipeline.chunks = schedule->fixed_chunks();
    if (schedule == &dualpipe()) pipeline.stages += pipeline.stages % 2;
    Count kept = 0;
    Count most = 0;
    for (const PipelineStep& step : schedule->order(pipeline, stage)) {
      if (step.direction == Direction::forward) most = std::max(most, ++kept);
      if (step.direction == Direction::backward) --kept;
    }
    RC_ASSERT(kept == 0);
    RC_ASSERT(schedule->live_activations(pipeline, stage).kept == most);
  }
}

TEST(Pipeline, StagesNeedNotBeEqual) {
  EXPECT_THAT(deal_layers(32, 4), ElementsAre(8, 8, 8, 8));
  EXPECT_THAT(deal_layers(30, 4), ElementsAre(7, 8, 8, 7));
  EXPECT_THAT(deal_layers(31, 4), ElementsAre(8, 8, 8, 7));
  EXPECT_THAT(deal_layers(2, 4), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(deal_work(16, 4, 3.9), ElementsAre(5, 5, 5, 1));
}

}  // namespace
}  // namespace rooftile
