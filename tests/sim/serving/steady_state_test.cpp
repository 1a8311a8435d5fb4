#include "sim/serving/steady_state.h"

#include <gtest/gtest.h>

#include "tests/sim/serving/ticking.h"

namespace rooftile {
namespace {

using namespace testing;

// Requests of one prompt token and 20 passes, of which a replica runs five at once.
struct Steady : Ticking {
  Lengths lengths{1, 20};

  Steady() { server.capacity.sequences = 5; }

  [[nodiscard]] RequestMix mix() const {
    return mix_of(draw_requests(lengths, 4096, 0), server.capacity);
  }

  [[nodiscard]] Saturation saturation() {
    return with_timer([&](PassTimer& passes) { return saturate(server, mix(), passes); });
  }

  [[nodiscard]] double capacity() { return saturation().capacity_of(server).value(); }

  // With the time of the passes that were booked.
  [[nodiscard]] std::pair<ServerRun, Seconds> at(double rate, double burstiness) {
    const Saturation known = saturation();
    return with_timer([&](PassTimer& passes) {
      const Traffic traffic{lengths, PerSecond(rate), burstiness};
      ServerRun run = run_steady_state(server, traffic, mix(), known, Effort::full, passes).run;
      return std::pair(std::move(run), passes.take_total().time);
    });
  }
};

double completed_per_second(const ServerRun& run) {
  return product(run.outcomes.size(), run.weight) / run.duration.value();
}

double mean_wait(const ServerRun& run) {
  Seconds sum;
  for (const Outcome& outcome : run.outcomes) sum += outcome.started - outcome.sent;
  return sum.value() / as_double(run.outcomes.size());
}

TEST(Saturation, TheCapacityIsThatOfTheScarcestResource) {
  Steady steady;
  EXPECT_NEAR(steady.capacity(), 5.0 / 20, 1e-3);
  EXPECT_NEAR(steady.saturation().latency.value(), 20, 0.1);
  EXPECT_EQ(steady.saturation().unloaded_latency, Seconds(20));
  steady.server.replicas = 7;
  EXPECT_NEAR(steady.capacity(), 7 * 5.0 / 20, 7e-3);

  // Two requests of 21 tokens fill the cache.
  steady.server.replicas = 1;
  steady.deployment.software.admission = Admission::whole;
  steady.server.capacity.budget = Bytes(50);
  EXPECT_NEAR(steady.capacity(), 2.0 / 20, 1e-3);

  // A pass takes 10 tokens of prompts.
  steady.lengths = {40, 1};
  steady.server.capacity.budget = Bytes(1000);
  EXPECT_NEAR(steady.capacity(), 10.0 / 40, 1e-3);
}

TEST(Saturation, LengthsThatVaryCountByTheirMean) {
  Steady steady;
  steady.lengths = {1, 20, true, 1};
  EXPECT_NEAR(steady.capacity() * steady.mix().output_tokens, 5, 0.05);
  EXPECT_NEAR(steady.mix().variability, 1, 0.25);
}

TEST(Saturation, OfTwoPoolsAndTheLinksBetweenThemTheShortestCounts) {
  Steady steady;
  steady.lengths = {40, 21};
  steady.server.replicas = 2;
  steady.disaggregate(1, BytesPerSecond(1000));
  EXPECT_NEAR(steady.capacity(), 10.0 / 40, 1e-3);
  steady.server.replicas = 1;
  steady.disaggregate(4, BytesPerSecond(1000));
  EXPECT_NEAR(steady.capacity(), 5.0 / 20, 2e-3);
  // The links of the one receiver are scarcer than those of the four senders, and then the reverse.
  steady.disaggregate(4, BytesPerSecond(1));
  EXPECT_NEAR(steady.capacity(), 1.0 / 40, 1e-6);
  steady.server.replicas = 6;
  EXPECT_NEAR(steady.capacity(), 4 * 1.0 / 40, 1e-6);
}

TEST(Saturation, RejectedRequestsAreNotInTheMix) {
  Steady steady;
  steady.server.capacity.context = 100;
  const RequestLoad load{{{{}, 10, 10}, {{}, 95, 10}, {{}, 70, 30}, {{}, 5000, 1}}};
  const RequestMix mix = mix_of(load, steady.server.capacity);
  EXPECT_EQ(mix.accepted_share, 0.5);
  EXPECT_EQ(mix.input_tokens, 40);
  steady.server.capacity.context = 0;
  EXPECT_EQ(steady.server.capacity.max_request_tokens(), 1000);
}

TEST(SteadyState, LeavesOutTheRampUpAndTheDrain) {
  // Each request has the replica to itself for 20 of every 50 seconds.
  const auto [run, booked] = Steady().at(1.0 / 50, 0);
  EXPECT_NEAR(completed_per_second(run), 1.0 / 50, 1e-12);
  EXPECT_NEAR(booked / run.duration, 0.4, 1e-3);
}

TEST(SteadyState, ALoneSlotQueuesAsPollaczekAndKhinchineSay) {
  Steady steady;
  steady.server.capacity.sequences = 1;
  // With Poisson arrivals and equal service times S, the mean wait is S u / (2 (1 - u)).
  EXPECT_NEAR(mean_wait(steady.at(0.5 / 20, 1).first), 10, 1);
}

TEST(SteadyState, AFewReplicasStandForAMillion) {
  Steady steady;
  steady.server.replicas = 1000000;
  const ServerRun run = steady.at(200000, 1).first;
  EXPECT_LE(run.replicas, 16);
  EXPECT_NEAR(completed_per_second(run), 200000, 1e-3);
  EXPECT_LT(mean_wait(run), 1);
}

TEST(SteadyState, AnOverloadedServerRunsAtCapacityAndItsWaitsAreThoseAfterAnHour) {
  Steady steady;
  steady.deployment.software.step_overhead = 0.1 * millisecond;
  const double capacity = 5 / (20 * 1e-4);
  for (const double times : {1.02, 2.0, 1000.0}) {
    const auto [run, booked] = steady.at(times * capacity, 1);
    EXPECT_NEAR(completed_per_second(run) / capacity, 1, 0.005) << times;
    EXPECT_NEAR(booked / run.duration, 1, 0.005) << times;
    EXPECT_NEAR(mean_wait(run), 3600 * (1 - 1 / times), 10) << times;
  }
}

}  // namespace
}  // namespace rooftile
