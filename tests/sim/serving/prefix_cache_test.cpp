#include <gtest/gtest.h>

#include "tests/sim/serving/ticking.h"

namespace rooftile {
namespace {

using namespace testing;

// Prompts of whole blocks of 10 tokens and 5 more, 100 s apart.
RequestLoad prompts_of(const std::vector<std::vector<Count>>& prompts, Count answer = 1) {
  RequestLoad load{.block_tokens = 10};
  for (const std::vector<Count>& blocks : prompts) {
    load.requests.push_back({Seconds(100) * std::ssize(load.requests), 10 * std::ssize(blocks) + 5,
                             answer, static_cast<std::uint32_t>(load.block_ids.size()),
                             static_cast<std::uint32_t>(blocks.size())});
    load.block_ids.insert(load.block_ids.end(), blocks.begin(), blocks.end());
  }
  return load;
}

TEST(PrefixCache, RunningRequestsHoldOneCopyOfWhatTheyShare) {
  Ticking ticking;
  RequestLoad load = prompts_of({{1, 2, 3}, {1, 2, 3}, {1, 2, 4}}, 20);
  load.requests[1].arrival = load.requests[2].arrival = Seconds(4);
  // Four blocks, and each one's 5 tokens and answer. The second is one pass behind, and the third
  // three.
  const ServerRun run = ticking.run(load);
  EXPECT_EQ(run.peak_cache, Bytes(40 + 25 + 24 + 22));
  EXPECT_EQ(run.outcomes[1].shared_tokens, 30);
  ticking.deployment.software.prefix_caching = false;
  EXPECT_GT(ticking.run(load).peak_cache, Bytes(3 * 35));
}

TEST(PrefixCache, EachCopyOfAttentionHoldsItsOwn) {
  PrefixCache cache({.per_token = Bytes(1)}, 10, 2, {});
  const std::vector<Count> blocks = {7, 8};
  for (const double held : {20, 40, 40}) {
    cache.hold(blocks);
    EXPECT_EQ(cache.held(), Bytes(held));
  }
  for (const double held : {40, 20, 0}) {
    cache.release(blocks);
    EXPECT_EQ(cache.held(), Bytes(held));
  }
}

TEST(PrefixCache, ARunningAnswerEvictsIdleBlocksFromTheEnd) {
  Ticking ticking;
  ticking.server.capacity.budget = Bytes(50);
  RequestLoad load = prompts_of({{1, 2, 3}, {}, {1, 2, 3}});
  EXPECT_EQ(ticking.run(load).outcomes[2].cached_tokens, 30);
  load.requests[1].output_tokens = 30;
  EXPECT_EQ(ticking.run(load).outcomes[2].cached_tokens, 10);
}

TEST(PrefixCache, EvictedBlocksComeBackFromTheHostOverItsLink) {
  Ticking ticking;
  ticking.server.capacity.budget = Bytes(40);
  ticking.server.capacity.host_link = BytesPerSecond(20);
  const RequestLoad load = prompts_of({{1, 2, 3}, {4, 5, 6}, {1, 2, 3}});
  EXPECT_EQ(ticking.run(load).outcomes[2].first_token, Seconds(204));
  ticking.server.capacity.host = Bytes(30);
  const Outcome outcome = ticking.run(load).outcomes[2];
  EXPECT_EQ(outcome.host_tokens, 30);
  EXPECT_EQ(outcome.first_token, Seconds(200 + 1.5 + 1));
  ticking.server.capacity.host = Bytes(20);
  EXPECT_EQ(ticking.run(load).outcomes[2].host_tokens, 20);
}

TEST(PrefixCache, ARecurrentModelResumesOnlyWhereAStateWasSaved) {
  Ticking ticking;
  ticking.server.capacity.cache.state = Bytes(7);
  const ServerRun run = ticking.run(prompts_of({{1, 2, 3}, {1, 2, 3, 4}, {1, 2, 5}, {1, 2, 6}}));
  EXPECT_EQ(run.outcomes[1].cached_tokens, 30);  // the end of the first
  EXPECT_EQ(run.outcomes[2].cached_tokens, 0);
  EXPECT_EQ(run.outcomes[3].cached_tokens, 20);  // where the third left the known blocks
}

TEST(PrefixCache, TheRouterFollowsAPrefixUntilItsReplicaIsTooBusy) {
  Ticking ticking;
  ticking.server.replicas = 2;
  RequestLoad load = prompts_of(std::vector(12, std::vector<Count>{1, 2}));
  EXPECT_EQ(ticking.run(load).outcomes[1].cached_tokens, 0);
  ticking.server.router = RouterKind::kv_aware;
  for (Request& request : std::span(load.requests).subspan(1)) request.arrival = Seconds(100);
  // Nine that wait count as 36.
  const ServerRun run = ticking.run(load);
  EXPECT_EQ(run.outcomes[9].replica, 0);
  EXPECT_EQ(run.outcomes[10].replica, 1);
}

TEST(Conversations, EachTurnFindsAllThatWasSaid) {
  const RequestLoad load = draw_requests({48, 16, false, 0, 32, 3}, 6, 0);
  EXPECT_EQ(load.requests[2].input_tokens, 32 + 3 * 16 + 2 * 16);
  EXPECT_FALSE(load.requests[3].continues);
  Ticking ticking;
  ticking.server.clients = 1;
  std::vector<int> found;
  for (const Outcome& outcome : ticking.run(load).outcomes) found.push_back(outcome.cached_tokens);
  EXPECT_EQ(found, std::vector({0, 64, 96, 32, 64, 96}));
}

}  // namespace
}  // namespace rooftile
