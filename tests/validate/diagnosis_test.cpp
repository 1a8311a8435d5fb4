#include "validate/accuracy/diagnosis.h"

#include <gmock/gmock.h>

#include <deque>
#include <functional>

#include "validate/accuracy/ranking.h"

namespace rooftile {
namespace {

// Six rows of 10 to 60 us, in which attention has shares that do not follow their length.
std::optional<schema::Diagnosis> diagnosis_of(const std::function<double(double, double)>& truth) {
  std::deque<TimeShares> shares;
  std::vector<TimedRow> rows;
  for (const double tenths : {1, 2, 3, 4, 5, 6}) {
    const double attention = tenths == 3 ? 0.05 : 0.7 - tenths / 10;
    shares.push_back({{"attention", attention}, {"mlp", 1 - attention}});
    rows.push_back({.measured = truth(10 * tenths, attention) * microsecond,
                    .predicted = 10 * tenths * microsecond,
                    .shares = &shares.back()});
  }
  return diagnose(rows);
}

TEST(Diagnosis, NamesThePartThatTookLonger) {
  const schema::Diagnosis found =
      diagnosis_of([](double time, double attention) { return time * (1 + attention); }).value();
  EXPECT_EQ(found.part(), "attention");
  EXPECT_NEAR(found.factor(), 2, 1e-9);
  EXPECT_NEAR(found.remaining_percent(), 0, 1e-6);
}

TEST(Diagnosis, OfPartsThatGrowTogetherNamesTheLargest) {
  std::deque<TimeShares> shares;
  std::vector<TimedRow> rows;
  for (const double dram : {0.9, 0.1, 0.7, 0.3, 0.8}) {
    shares.push_back({{"attention_out", dram / 10}, {"work limited by dram", dram}});
    rows.push_back(
        {.measured = Seconds(1 + dram / 2), .predicted = Seconds(1), .shares = &shares.back()});
  }
  EXPECT_EQ(diagnose(rows).value().part(), "work limited by dram");
}

TEST(Diagnosis, TellsAFixedTimeFromAllPartsAlike) {
  const schema::Diagnosis fixed =
      diagnosis_of([](double time, double) { return time + 5; }).value();
  EXPECT_EQ(fixed.part(), "a fixed time");
  EXPECT_NEAR(fixed.added_us(), 5, 1e-9);
  const schema::Diagnosis all =
      diagnosis_of([](double time, double) { return time * 1.25; }).value();
  EXPECT_EQ(all.part(), "all parts alike");
  EXPECT_NEAR(all.factor(), 1.25, 1e-9);
  EXPECT_NEAR(all.mean_percent(), 20, 1e-9);
}

TEST(Diagnosis, SaysNothingOfScatterOrOfSmallErrors) {
  EXPECT_FALSE(diagnosis_of([](double time, double) { return time * 1.01; }));
  EXPECT_FALSE(diagnosis_of([](double time, double) {
    return time * (time == 10 || time == 40 || time == 60 ? 1.1 : 0.9);
  }));
}

TEST(Diagnosis, TakesARateAsATimeAndPassesOverMemory) {
  const schema::Scenario scenario;
  EXPECT_EQ(timed_row(scenario, "output_tokens_per_s", 4, 8).value().measured, Seconds(0.25));
  EXPECT_EQ(timed_row(scenario, "tpot_ms", 250, 8).value().measured, Seconds(0.25));
  EXPECT_FALSE(timed_row(scenario, "peak_memory_gib", 4, 8));
}

class Configurations : public ::testing::Test {
 protected:
  void add(Count m, Count tile, double predicted, double measured) {
    scenarios_.emplace_back().set_m(m);
    scenarios_.back().set_tile_m(tile);
    rows.push_back({&scenarios_.back(), Seconds(measured), Seconds(predicted)});
  }

  std::vector<TimedRow> rows;

 private:
  std::deque<schema::Scenario> scenarios_;
};

TEST_F(Configurations, AreRankedWithinEachProblem) {
  add(1, 16, 1, 12);  // chosen, and a fifth slower than the next
  add(1, 32, 2, 10);
  add(1, 64, 3, 30);
  add(2, 16, 5, 5);
  add(2, 32, 6, 7);
  add(3, 16, 1, 99);  // has no rival
  const schema::Ranking ranking = rank_configurations(rows).value();
  EXPECT_EQ(ranking.problems(), 2);
  EXPECT_EQ(ranking.rows(), 5);
  EXPECT_NEAR(ranking.rank_correlation(), (0.5 + 1) / 2, 1e-9);
  EXPECT_NEAR(ranking.best_found_percent(), 50, 1e-9);
  EXPECT_NEAR(ranking.mean_regret_percent(), 10, 1e-9);
  EXPECT_NEAR(ranking.worst_regret_percent(), 20, 1e-9);
}

TEST(Ranking, ComparesLayoutsOfEquallyManyGpusWhateverTheirStacksSettings) {
  std::vector<schema::Scenario> layouts(3);
  layouts[0].set_tp(4);
  layouts[1].set_pp(4);
  layouts[1].add_set("stack.training.overlap_pipeline=true");
  layouts[2].set_tp(2);
  const schema::Ranking ranking = rank_configurations({{layouts.data(), Seconds(1), Seconds(1)},
                                                       {&layouts[1], Seconds(2), Seconds(2)},
                                                       {&layouts[2], Seconds(3), Seconds(3)}})
                                      .value();
  EXPECT_EQ(ranking.rows(), 2);
}

TEST_F(Configurations, CountTiesAndRepeatsByTheirMean) {
  add(1, 16, 1, 9);
  add(1, 16, 1, 11);
  EXPECT_FALSE(rank_configurations(rows));
  add(1, 32, 1, 14);
  const schema::Ranking ranking = rank_configurations(rows).value();
  EXPECT_NEAR(ranking.mean_regret_percent(), 20, 1e-9);
  EXPECT_EQ(ranking.rank_correlation(), 0);
}

}  // namespace
}  // namespace rooftile
