#include "sim/serving/server.h"

#include <gtest/gtest.h>

#include "tests/sim/serving/ticking.h"

namespace rooftile {
namespace {

using namespace testing;

TEST(Server, ANewRequestJoinsTheRunningBatchAtItsNextPass) {
  Ticking ticking;
  const std::vector<Request> requests = {request_at(0, 5, 100), request_at(50.5, 5, 3)};
  EXPECT_EQ(ticking.times(requests), "1-100 52-54");
  ticking.deployment.software.schedules_ahead = true;
  EXPECT_EQ(ticking.times(requests), "1-100 53-55");
}

TEST(Server, APromptIsCutToWhatDecodingLeavesOrGoesFirstAndWhole) {
  Ticking ticking;
  const std::vector<Request> requests = {request_at(0, 5, 10), request_at(1, 28, 2)};
  EXPECT_EQ(ticking.times(requests), "1-10 5-6");
  ticking.deployment.software.mixes_batches = false;
  EXPECT_EQ(ticking.times(requests), "1-13 4-5");
  ticking.deployment.software.chunked_prefill = false;
  EXPECT_EQ(ticking.times(requests), "1-11 2-3");
}

TEST(Server, APromptWaitsForOneOnEachCopyOfAttentionOrUntilItsTimeIsUp) {
  Ticking ticking;
  ticking.deployment.layout.attention_dp = 2;
  ticking.deployment.software.balance_passes = 20;
  std::vector<Request> requests = {request_at(0, 5, 100), request_at(0, 5, 100),
                                   request_at(9.5, 5, 3)};
  EXPECT_EQ(ticking.times(requests), "1-100 1-100 31-33");
  requests.push_back(request_at(14.5, 5, 3));
  EXPECT_EQ(ticking.times(requests), "1-100 1-100 16-18 16-18");
  // A copy that has nothing to decode loses nothing by running the prompt.
  EXPECT_EQ(ticking.times({request_at(0, 5, 100), request_at(9.5, 5, 3)}), "1-100 11-13");
}

TEST(Server, ARequestIsSeenAtTheNextPoll) {
  Ticking ticking;
  ticking.deployment.software.poll_passes = 10;
  // Polls follow each pass with prompts, at 1, 12 and 13, and then every tenth pass.
  EXPECT_EQ(ticking.times({request_at(0, 5, 100), request_at(2.5, 2, 3), request_at(9.5, 2, 3),
                           request_at(11.5, 5, 3), request_at(34.5, 5, 3)}),
            "1-100 12-14 12-14 13-15 44-46");
  // An idle server does nothing but poll.
  EXPECT_EQ(ticking.times({request_at(0, 5, 3), request_at(5, 5, 3)}), "1-3 6-8");
}

TEST(Server, AFullCachePreemptsTheNewestUnlessWholeRequestsWereReserved) {
  Ticking ticking;
  ticking.server.capacity.budget = Bytes(20);
  const std::vector<Request> requests = {request_at(0, 2, 12), request_at(0, 2, 12)};
  EXPECT_EQ(ticking.times(requests), "1-12 1-16");
  EXPECT_EQ(ticking.run({requests}).outcomes[1].preemptions, 1);
  ticking.deployment.software.admission = Admission::whole;
  EXPECT_EQ(ticking.times(requests), "1-12 13-24");
}

TEST(Server, WhatCanNeverRunIsRejectedWithItsReason) {
  Ticking ticking;
  ticking.server.capacity.context = 2000;
  const ServerRun run =
      ticking.run({{request_at(0, 2000, 1), request_at(0, 999, 2), request_at(0, 999, 1)}});
  EXPECT_EQ(run.outcomes[0].fate, Fate::beyond_context);
  EXPECT_EQ(run.outcomes[1].fate, Fate::beyond_cache);
  EXPECT_EQ(run.outcomes[2].fate, Fate::completed);
}

TEST(Server, APrefixIsReusedUntilNewerOnesPushItOut) {
  Ticking ticking;
  // The third request takes 46 bytes while it runs, which leaves room for one idle block.
  ticking.server.capacity.budget = Bytes(60);
  const RequestLoad load{{{Seconds(0), 35, 1, 0, 3},
                          {Seconds(10), 35, 1, 3, 3},
                          {Seconds(20), 45, 1, 6, 4},
                          {Seconds(30), 35, 1, 0, 3}},
                         {1, 2, 3, 1, 2, 4, 5, 6, 7, 8},
                         10};
  const ServerRun run = ticking.run(load);
  EXPECT_EQ(run.outcomes[1].cached_tokens, 20);
  EXPECT_EQ(run.outcomes[1].finished, Seconds(12));
  EXPECT_EQ(run.outcomes[3].cached_tokens, 10);
}

TEST(Server, TheRouterAvoidsTheBusyReplica) {
  Ticking ticking;
  ticking.server.replicas = 2;
  ticking.server.capacity.sequences = 1;
  const std::vector<Request> requests = {request_at(0, 1, 50), request_at(0, 1, 2),
                                         request_at(10, 1, 2)};
  EXPECT_EQ(ticking.times(requests), "1-50 1-2 11-12");
  ticking.server.router = RouterKind::round_robin;
  EXPECT_EQ(ticking.times(requests), "1-50 1-2 51-52");
}

TEST(Server, TheRouterCountsAWaitingRequestAsFourRunningOnes) {
  Ticking ticking;
  ticking.server.replicas = 2;
  // Replica 0 keeps three long requests, and the short ones of replica 1 have ended by 10 s.
  std::vector<Request> requests;
  for (int pair = 0; pair < 3; ++pair)
    requests.insert(requests.end(), {request_at(0, 1, 100), request_at(0, 1, 2)});
  requests.insert(requests.end(), 2, request_at(10.5, 1, 2));
  const ServerRun run = ticking.run({requests});
  EXPECT_EQ(run.outcomes[6].replica, 1);
  EXPECT_EQ(run.outcomes[7].replica, 0);
}

TEST(Server, AnExpectedAnswerKeepsItsRoomAndSoDoesAShareOfTheOthers) {
  Ticking ticking;
  ticking.deployment.software.admission = Admission::expected;
  // At 10 s the first holds 15 tokens, and 0.691 of its remaining 90 are set aside. The second
  // needs 5 + 20, and each a spare page and token.
  const std::vector<Request> requests = {request_at(0, 5, 100), request_at(10, 5, 20)};
  ticking.server.capacity.budget = Bytes(107);
  EXPECT_EQ(ticking.times(requests), "1-100 11-30");
  ticking.server.capacity.budget = Bytes(106);
  EXPECT_GT(ticking.run({requests}).outcomes[1].started, Seconds(10));
}

TEST(AnswerReserve, FallsWithEachPassAndRisesAtAPreemption) {
  AnswerReserve reserve;
  EXPECT_DOUBLE_EQ(reserve.share_at(0), 0.7);
  EXPECT_DOUBLE_EQ(reserve.share_at(300), 0.399);
  EXPECT_DOUBLE_EQ(reserve.share_at(5000), 0.098);
  reserve.correct(5000, 460, 999, 2);
  EXPECT_DOUBLE_EQ(reserve.share_at(5000), 0.5);
}

TEST(Server, AConversationsNextTurnFollowsItsAnswerAfterAPause) {
  Ticking ticking;
  Request next = request_at(7, 9, 2);
  next.continues = true;
  EXPECT_EQ(ticking.times({request_at(0, 5, 3), next, request_at(1, 5, 1)}), "1-3 11-12 2-2");
}

TEST(Server, GuessesThatHoldSavePasses) {
  Ticking ticking;
  ticking.deployment.speculation = {3, 1};
  EXPECT_EQ(ticking.times({request_at(0, 5, 41)}), "1-11");
}

void draw_software(Serving& software) {
  const auto either = [] { return drawn_within(0, 1) == 1; };
  software.request_overhead = Seconds(drawn_within(0, 2));
  software.schedules_ahead = either();
  software.max_batched_tokens = drawn_within(1, 64);
  software.chunked_prefill = either();
  software.mixes_batches = either();
  software.admission = static_cast<Admission>(drawn_within(0, 2));
}

RC_GTEST_PROP(Server, EveryRequestEndsAndTheCacheNeverOverflows, ()) {
  Ticking ticking;
  draw_software(ticking.deployment.software);
  ticking.deployment.layout = {
      .copies = drawn_within(1, 3), .pp = drawn_within(1, 2), .attention_dp = drawn_within(1, 2)};
  ticking.deployment.speculation = {drawn_within(0, 2), 0.7};
  Server& server = ticking.server;
  server.capacity = {{Bytes(1), Bytes(drawn_within(0, 2)), drawn_within(1, 80),
                      Bytes(drawn_within(0, 9)), drawn_within(1, 16)},
                     Bytes(drawn_within(60, 900)),
                     drawn_within(1, 20),
                     drawn_within(0, 1) * 110};
  server.capacity.host = Bytes(drawn_within(0, 1) * 200);
  server.capacity.host_link = BytesPerSecond(50);
  server.replicas = drawn_within(1, 3);
  server.router = static_cast<RouterKind>(drawn_within(0, 2));
  server.clients = drawn_within(0, 1) * drawn_within(1, 30);
  if (const Count prefilling = drawn_within(0, 2); prefilling > 0)
    ticking.disaggregate(prefilling, BytesPerSecond(100));
  RequestLoad load =
      draw_requests({40, 40, false, 0.95, drawn_within(0, 1) * 30, drawn_within(1, 3), Seconds(5)},
                    60, drawn_within(0, 1000));
  draw_arrivals(load, ratio(drawn_within(1, 100), 100), as_double(drawn_within(0, 3)), 0);
  const ServerRun run = ticking.run(load);
  RC_ASSERT(run.peak_cache / server.capacity.budget <= 1 + 1e-9);
  for (std::size_t index = 0; index < run.outcomes.size(); ++index) {
    const Outcome& outcome = run.outcomes[index];
    const Count length = load.requests[index].input_tokens + load.requests[index].output_tokens;
    const bool fits = server.capacity.cache.in_pages(length) <= server.capacity.budget &&
                      (server.capacity.context == 0 || length <= server.capacity.context);
    RC_ASSERT(outcome.fate != Fate::pending);
    RC_ASSERT((outcome.fate == Fate::completed) == fits);
    RC_ASSERT(!fits ||
              (outcome.sent < outcome.first_token && outcome.first_token <= outcome.finished));
  }
}

RC_GTEST_PROP(Server, LittlesLawHoldsForClients, ()) {
  Ticking ticking;
  draw_software(ticking.deployment.software);
  ticking.per_flop = 100 * nanosecond;
  ticking.server.clients = drawn_within(1, 6);
  if (drawn_within(0, 1) == 1) ticking.disaggregate(1, BytesPerSecond(100));
  const ServerRun run =
      ticking.run(draw_requests({20, 20, false, 0.5}, 50 * ticking.server.clients, 0));
  Seconds in_flight;
  for (const Outcome& outcome : run.outcomes) in_flight += outcome.finished - outcome.sent;
  // Only the last round falls short.
  const double mean = in_flight / run.duration / as_double(ticking.server.clients);
  RC_ASSERT(mean > 0.97 && mean < 1 + 1e-9);
}

}  // namespace
}  // namespace rooftile
