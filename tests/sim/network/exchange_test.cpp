#include "sim/network/exchange.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/schema/fields.h"
#include "base/schema/kernel_library.pb.h"
#include "tests/support/files.h"

namespace rooftile {
namespace {

using enum CollectiveKind;

// Nodes of 8 GPUs with 100 SMs at 1 GHz. Each has 50 GB/s and 1 us to a switch, and 25 GB/s and
// 5 us to other nodes.
Machine machine_with(const std::string& kernels, const std::string& ways = "low_latency") {
  schema::KernelLibrary library;
  merge_fields(parse_document("collectives: {send: {efficiency: 1}, exchanges: [" + ways +
                                  "], low_latency: {" + kernels + "}}",
                              "test"),
               library);
  Machine machine;
  machine.device.clock = Hertz(1e9);
  machine.device.sm.count = 100;
  machine.stack.kernels = {library, "mma", ""};
  machine.device.fabric = {1, BytesPerSecond(50e9)};
  machine.system = {.gpus_per_node = 8,
                    .scale_up = {Topology::switched, microsecond},
                    .scale_out = {8, BytesPerSecond(25e9), 5 * microsecond}};
  return machine;
}

// A megabyte of 200 tokens, each of which goes to as many GPUs as it can.
Collective exchange(CollectiveKind kind, Count gpus, Count top_k, Count experts = 64) {
  const RoutedTokens routed{200, 2500, DType::bf16, experts, top_k, 1, 1, true};
  return {
      .kind = kind, .bytes = routed.bytes(), .gpus = gpus, .gpus_per_node = 8, .routed = routed};
}

double time_us(const Collective& op, const std::string& kernels) {
  return estimate_collective(op, machine_with(kernels)).time / microsecond;
}

TEST(Exchange, ATokenIsSentOnceForEachExpertGpuOrNode) {
  EXPECT_NEAR(time_us(exchange(dispatch, 4, 8), "copies: expert"), 8 * 0.75 * 20, 0.2);
  EXPECT_NEAR(time_us(exchange(dispatch, 4, 8), "copies: gpu"), 3 * 20, 0.2);
  // Half of eight copies leave the node, or only one.
  EXPECT_NEAR(time_us(exchange(dispatch, 16, 8), "copies: gpu"), 5 + 4 * 40, 0.2);
  EXPECT_NEAR(time_us(exchange(dispatch, 16, 2), "copies: node"), 5 + 40, 0.2);
  EXPECT_NEAR(time_us(exchange(dispatch, 16, 8), "copies: node"), 5 + 7 * 20, 0.2);
}

TEST(Exchange, FlagsTakeTripsOverTheLinks) {
  const std::string flags =
      "overhead: 2 us, trips: 3, combine_trips: 4, sync: 0.5 us, network_trips: 2";
  EXPECT_NEAR(time_us(exchange(dispatch, 4, 8), flags), 60 + 2 + 3 + 1.5, 0.2);
  EXPECT_NEAR(time_us(exchange(combine, 4, 8), flags), 60 + 2 + 7 + 1.5, 0.2);
  EXPECT_NEAR(time_us(exchange(dispatch, 16, 8), flags), 160 + 2 + 3 + 3.5 + 10, 0.2);
}

TEST(Exchange, FewSmsTakeTheirTokensOneAfterAnother) {
  const std::string few = "sms: 20, channel_sms: 2, sm_rate: 1 B/cycle, token_trips: 3";
  EXPECT_NEAR(time_us(exchange(dispatch, 4, 8), few), 20 * 3 + 4 * 50, 1e-6);
  EXPECT_NEAR(time_us(exchange(combine, 4, 8), few), 4 * 50, 1e-6);
  EXPECT_NEAR(time_us(exchange(dispatch, 4, 2, 4), "sm_for_each_expert: true, token_trips: 3"),
              50 * 3, 0.01);
}

TEST(Exchange, KernelsThatCannotCarryItGiveWayOrRefuse) {
  const Collective op = exchange(dispatch, 16, 8);
  for (const std::string limit : {"max_tokens: 199", "crosses_nodes: false"}) {
    EXPECT_THAT(testing::refusal([&] { time_us(op, limit); }), ::testing::HasSubstr("no kernels"));
    EXPECT_EQ(plan_exchange(op, machine_with(limit, "low_latency, all_to_all"), estimate_collective)
                  .kernels,
              "all_to_all");
  }
}

TEST(Exchange, TheRoutersGroupsLimitTheNodesThatATokenReaches) {
  const RoutedTokens routed{.experts = 256, .top_k = 2, .groups = 8, .groups_per_token = 4};
  EXPECT_DOUBLE_EQ(routed.places_reached(8), 4 * (1 - 0.75 * 0.75));
  EXPECT_EQ(routed.places_reached(1), 1);
}

RC_GTEST_PROP(Exchange, IsNeverFasterThanItsBound, ()) {
  Collective op = exchange(dispatch, Count{2} << *rc::gen::inRange(0, 6), *rc::gen::inRange(1, 11));
  if (op.routed) op.routed->spread = *rc::gen::arbitrary<bool>();
  const std::string copies = *rc::gen::element<std::string>("expert", "gpu", "node");
  const Machine machine = machine_with("copies: " + copies, "low_latency, all_to_all");
  RC_ASSERT(collective_bound(op, machine).time <=
            simulate_collective(op, machine).time * (1 + 1e-9));
}

}  // namespace
}  // namespace rooftile
