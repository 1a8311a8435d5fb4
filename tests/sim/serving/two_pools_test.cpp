#include <gtest/gtest.h>

#include "tests/sim/serving/ticking.h"

namespace rooftile {
namespace {

using namespace testing;

TEST(TwoPools, CachesQueueOnTheLinksAndTheFirstTokenFollowsThem) {
  Ticking ticking;
  ticking.disaggregate(1, BytesPerSecond(1), Seconds(0.5));
  const std::vector<Request> requests = {request_at(0, 5, 3), request_at(0, 5, 3)};
  EXPECT_EQ(ticking.times(requests), "6.5-8.5 11.5-13.5");
  EXPECT_EQ(ticking.run({requests}).outcomes[1].handover, Seconds(10.5));
}

TEST(TwoPools, AnAnswerOfOneTokenNeverLeavesThePrefillPool) {
  Ticking ticking;
  ticking.disaggregate(1, BytesPerSecond(1));
  EXPECT_EQ(ticking.times({request_at(0, 5, 1)}), "1-1");
}

TEST(TwoPools, APromptWaitsUntilTheOnesBeforeItHaveRoomToDecode) {
  Ticking ticking;
  ticking.server.capacity.budget = Bytes(16);
  ticking.server.capacity.sequences = 1;
  ticking.disaggregate(1, BytesPerSecond(10));
  const ServerRun run = ticking.run({std::vector(3, request_at(0, 10, 6))});
  // Each pool holds one cache. The second prompt's stays until the first has decoded, at 7 s.
  EXPECT_EQ(run.outcomes[1].started, Seconds(2));
  EXPECT_EQ(run.outcomes[1].first_token, Seconds(8));
  EXPECT_EQ(run.outcomes[2].started, Seconds(8));
}

TEST(TwoPools, OneSenderCopiesToEveryGpuOfAWiderReplica) {
  Ticking ticking;
  ticking.disaggregate(1, BytesPerSecond(5));
  ticking.deployment.layout.pp = 4;
  const TransferTimes times =
      transfer_times(ticking.server, ticking.server.prefill.value_or(PrefillPool()), Bytes(10));
  EXPECT_EQ(times.sending, Seconds(8));
  EXPECT_EQ(times.receiving, Seconds(2));
}

TEST(TwoPools, AClientsNextPromptWaitsForItsAnswer) {
  Ticking ticking;
  ticking.disaggregate(1, BytesPerSecond(5));
  ticking.server.clients = 1;
  EXPECT_EQ(ticking.times({request_at(0, 5, 3), request_at(0, 5, 3)}), "2-4 6-8");
}

TEST(TwoPools, ADecodingPoolAloneIsHandedItsCaches) {
  Ticking ticking;
  ticking.server.duty = Duty::decode;
  EXPECT_EQ(ticking.times({request_at(3, 500, 5)}), "3-7");
}

}  // namespace
}  // namespace rooftile
