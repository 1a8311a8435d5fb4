#include "sim/network/collective.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/schema/fields.h"
#include "base/schema/kernel_library.pb.h"
#include "sim/network/plan.h"
#include "sim/network/transfers.h"
#include "tests/support/files.h"

namespace rooftile {
namespace {

using enum CollectiveKind;

constexpr Bytes megabyte{1e6};

// A library with no costs of its own, but for those in `fields`.
KernelLibrary library_with(const std::string& fields = "") {
  schema::KernelLibrary library;
  for (const std::string& text :
       {std::string(
            "chunk: 1 MiB, channel_rate: 1e7, simple: {efficiency: 1}, send: {efficiency: 1}"),
        fields}) {
    merge_fields(parse_document("collectives: {" + text + "}", "test"), library);
  }
  return {library, "mma", ""};
}

// Nodes of 8 with 25 GB/s of network for each GPU, and 50 GB/s to a switch or 64 GB/s to each peer.
Machine machine_with(Topology topology, Seconds latency = {}) {
  const bool mesh = topology == Topology::mesh;
  Machine machine;
  machine.device.clock = Hertz(1e20);  // so that copies take no time
  machine.stack.kernels = library_with();
  machine.device.fabric = {mesh ? 7 : 1, BytesPerSecond(mesh ? 448e9 : 50e9)};
  machine.system = {.gpus_per_node = 8,
                    .scale_up = {topology, latency},
                    .scale_out = {8, BytesPerSecond(25e9), 5 * latency}};
  return machine;
}

void expect_time(const Collective& collective, const Machine& machine, double microseconds) {
  EXPECT_NEAR(estimate_collective(collective, machine).time / microsecond, microseconds, 1e-6);
  EXPECT_NEAR(simulate_collective(collective, machine).time / microsecond, microseconds, 1e-6);
}

TEST(Collective, LinksAreShared) {
  const Collective reduce{all_reduce, 100 * megabyte, 8, 8};
  const Machine machine = machine_with(Topology::switched, microsecond);
  EXPECT_DOUBLE_EQ(collective_bound(reduce, machine).time / millisecond, 3.5);
  EXPECT_EQ(collective_bound(reduce, machine).sent, 175 * megabyte);
  // Chunks hide every hop's latency but the last.
  expect_time(reduce, machine, 3501);
  EXPECT_EQ(simulate_collective(reduce, machine).limit, "scale-up links");
}

// Cards without peer-to-peer copies, `peers` of them under each PCIe switch.
Machine staged_machine(Count peers, Seconds latency = {}) {
  Machine machine = machine_with(Topology::tree, latency);
  machine.device.fabric.peer_to_peer = false;
  machine.system.scale_up.peers = peers;
  machine.system.scale_up.staged_efficiency = 0.5;
  machine.system.host.memory_bandwidth = BytesPerSecond(100e9);
  return machine;
}

TEST(Collective, WithoutPeerToPeerEveryKindGoesThroughTheHost) {
  const Machine machine = staged_machine(1);
  expect_time({all_reduce, 100 * megabyte, 8, 8}, machine, 7000);
  for (const CollectiveKind kind : {all_gather, reduce_scatter, all_to_all})
    expect_time({kind, 100 * megabyte, 8, 8}, machine, 3500);
  const Collective send{send_recv, 100 * megabyte, 2, 8};
  expect_time(send, staged_machine(1, microsecond), 4002);
  EXPECT_EQ(estimate_collective(send, machine).limit, "host link");
}

TEST(Collective, StagedTransfersShareUplinksAndTheHostsMemory) {
  const Collective reduce{all_reduce, 100 * megabyte, 8, 8};
  expect_time(reduce, staged_machine(4), 4 * 7000);
  Machine machine = staged_machine(1);
  machine.system.host.memory_bandwidth = BytesPerSecond(10e9);
  expect_time(reduce, machine, 2 * 175e6 / 10e3);
  // A lone pair has all eight cards' shares of the memory.
  expect_time({all_reduce, 100 * megabyte, 2, 8}, machine, 2 * 100e6 / 40e3);
}

TEST(Collective, AServersOwnAllReduceNeedsPeerToPeer) {
  Machine machine = staged_machine(1, microsecond);
  machine.stack.kernels = library_with("one_shot: {efficiency: 1}");
  const Collective reduce{all_reduce, Bytes(1024), 2, 8};
  EXPECT_EQ(plan_collective(reduce, machine).algorithm, Algorithm::ring);
  machine.device.fabric.peer_to_peer = true;
  EXPECT_EQ(plan_collective(reduce, machine).algorithm, Algorithm::one_shot);
}

TEST(Collective, EachKindSendsItsOwnShare) {
  const Machine machine = machine_with(Topology::switched);
  for (const CollectiveKind kind : {all_gather, reduce_scatter, all_to_all}) {
    expect_time({kind, 100 * megabyte, 8, 8}, machine, 1750);
  }
  expect_time({send_recv, 100 * megabyte, 2, 2}, machine, 2000);
  expect_time({send_recv, 100 * megabyte, 2, 1}, machine, 4000);
  expect_time({all_reduce, 100 * megabyte, 1, 1}, machine, 0);
}

TEST(Collective, AMeshIsNotASwitch) {
  Machine machine = machine_with(Topology::mesh);
  expect_time({send_recv, 64 * megabyte, 2, 2}, machine, 1000);
  // A group of g sends (g - 1) / g of the buffer twice, over g - 1 links.
  for (const Count gpus : {2, 4, 8}) {
    expect_time({all_reduce, 64 * megabyte, gpus, gpus}, machine, 2000.0 / gpus);
  }
  machine.system.gpus_per_node = 2;
  expect_time({all_reduce, 64 * megabyte, 2, 2}, machine, 1000);
}

TEST(Collective, ASmallMessagePaysEveryHopAndTheStacksOverhead) {
  Machine machine = machine_with(Topology::switched, microsecond);
  machine.stack.kernels = library_with("overhead: 6 us");
  const Collective reduce{all_reduce, Bytes(4000), 8, 8};
  expect_time(reduce, machine, 6 + 14 * (1 + 0.01));
  EXPECT_EQ(simulate_collective(reduce, machine).limit, "link latency");
}

TEST(Collective, EfficiencySlowsAllButTheBound) {
  Machine machine = machine_with(Topology::switched);
  machine.system.scale_up.efficiency = 0.5;
  const Collective reduce{all_reduce, 100 * megabyte, 8, 8};
  expect_time(reduce, machine, 7000);
  EXPECT_DOUBLE_EQ(collective_bound(reduce, machine).time / millisecond, 3.5);
}

TEST(Collective, GroupsShareTheNicsBesideTheirGpus) {
  Machine machine = machine_with(Topology::switched);
  expect_time({all_reduce, 100 * megabyte, 2, 1, 1}, machine, 4000);
  expect_time({all_reduce, 100 * megabyte, 2, 1, 8}, machine, 4000);
  machine.system.scale_out.nics_per_node = 4;
  expect_time({all_reduce, 100 * megabyte, 2, 1, 1}, machine, 4000);
  expect_time({all_reduce, 100 * megabyte, 2, 1, 8}, machine, 8000);
}

TEST(Collective, RingsAcrossNodesUseEveryNic) {
  const Machine machine = machine_with(Topology::mesh);
  const CollectiveTime taken = simulate_collective({all_gather, 3200 * megabyte, 32, 8}, machine);
  EXPECT_NEAR(taken.time / millisecond, 3100.0 / 200, 0.3);
  EXPECT_EQ(taken.limit, "network");
  // Three quarters of an exchange leave the node, through one NIC for each GPU.
  expect_time({all_to_all, 100 * megabyte, 32, 8}, machine, 3000);
}

TEST(Collective, ABroadcastStreamsTheBufferOnce) {
  expect_time({broadcast, 100 * megabyte, 8, 8}, machine_with(Topology::switched, microsecond),
              2007);
}

TEST(Collective, ASwitchThatReducesNearlyHalvesTheTraffic) {
  Machine machine = machine_with(Topology::switched);
  machine.stack.kernels = library_with("algorithms: [in_switch], in_switch: {efficiency: 1}");
  expect_time({all_reduce, 100 * megabyte, 8, 8}, machine, 3500);
  machine.system.scale_up.reduction_efficiency = 1;
  expect_time({all_reduce, 100 * megabyte, 8, 8}, machine, 2250);
  expect_time({all_reduce, 100 * megabyte, 2, 2}, machine, 2000);
}

TEST(Collective, ATreesLatencyGrowsWithTheLogarithmOfTheNodes) {
  Machine machine = machine_with(Topology::switched, microsecond);
  machine.stack.kernels = library_with("algorithms: [tree]");
  expect_time({all_reduce, Bytes(1e-6), 8192, 8}, machine, 2 * 7 + 2 * 10 * 5);
}

TEST(Collective, ReducingInsideEachNodeFirstHalvesTwoNodesNetworkTraffic) {
  Machine machine = machine_with(Topology::mesh);
  machine.stack.kernels = library_with("algorithms: [hierarchical]");
  const CollectiveTime taken = simulate_collective({all_reduce, 8000 * megabyte, 16, 8}, machine);
  EXPECT_DOUBLE_EQ(taken.network_busy / millisecond, 40);
  EXPECT_NEAR(taken.time / millisecond, 40, 1);
}

TEST(Collective, TheLibraryMovesThroughItsProtocolsAsMessagesGrow) {
  Machine machine = machine_with(Topology::switched, microsecond);
  machine.stack.kernels = library_with(
      "overhead: 5 us, ll: {efficiency: 0.5}, ll128: {efficiency: 0.92, sync: 1 us}, simple: "
      "{sync: 3 us},"
      "one_shot: {efficiency: 1, max_bytes: 4 KiB}, two_shot: {efficiency: 1, overhead: 2 us, "
      "max_bytes: 64 KiB}");
  std::vector<std::string_view> chosen;
  for (const double bytes : {1e3, 5e4, 1e5, 2e6, 1e8})
    chosen.push_back(name_of(plan_collective({all_reduce, Bytes(bytes), 8, 8}, machine).protocol));
  EXPECT_EQ(chosen,
            (std::vector<std::string_view>{"one_shot", "two_shot", "ll", "ll128", "simple"}));
  expect_time({all_reduce, Bytes(1000), 8, 8}, machine, 1 + 7 * 0.02);
}

TEST(Collective, FastProtocolsKeepToTheGroupsAndLinksThatTheyServe) {
  const auto protocol_on = [](Topology topology, Count gpus) {
    Machine machine = machine_with(topology, microsecond);
    machine.stack.kernels = library_with(
        "overhead: 50 us, ll128: {efficiency: 0.92}, simple: {sync: 3 us}, "
        "one_shot: {efficiency: 1, max_gpus: 4}");
    return name_of(plan_collective({all_reduce, Bytes(1000), gpus, gpus}, machine).protocol);
  };
  EXPECT_EQ(protocol_on(Topology::switched, 4), "one_shot");
  EXPECT_EQ(protocol_on(Topology::switched, 8), "ll128");
  EXPECT_EQ(protocol_on(Topology::tree, 2), "one_shot");
  EXPECT_EQ(protocol_on(Topology::tree, 4), "simple");
}

TEST(Collective, AChoiceThatCannotRunNamesThoseThatCan) {
  const Collective gather{.kind = all_gather,
                          .bytes = megabyte,
                          .gpus = 8,
                          .gpus_per_node = 8,
                          .algorithm = Algorithm::in_switch};
  EXPECT_NE(testing::refusal([&] {
              plan_collective(gather, machine_with(Topology::switched));
            }).find("algorithm ring"),
            std::string::npos);
}

TEST(Collective, OversubscriptionSlowsExchangesButSparesRingsOfNeighbours) {
  Machine machine = machine_with(Topology::switched);
  machine.system.scale_out.nodes_per_pod = 4;
  machine.system.scale_out.oversubscription = 4;
  expect_time({all_gather, 100 * megabyte, 8, 1}, machine, 3500);
  expect_time({all_gather, 100 * megabyte, 8, 1, 1, 4}, machine, 4 * 3500);
  // Half of each buffer goes to the other pod, at a quarter of the rate.
  expect_time({all_to_all, 100 * megabyte, 8, 1}, machine, 8000);
}

TEST(Collective, ATreesUplinkSlowsExchangesButNotRings) {
  const Machine machine = machine_with(Topology::tree);
  expect_time({all_gather, 100 * megabyte, 8, 8}, machine, 1750);
  // Four GPUs send half of their buffers through one link.
  expect_time({all_to_all, 100 * megabyte, 8, 8}, machine, 4000);
}

Machine torus(Seconds latency = {}) {
  Machine machine = machine_with(Topology::torus, latency);
  machine.device.fabric = {4, BytesPerSecond(200e9)};
  machine.system.gpus_per_node = 256;
  machine.system.scale_up.wraps_from = 8;
  return machine;
}

TEST(Collective, ATorusUsesEveryAxisAndBothWaysWhereItWraps) {
  expect_time({all_gather, 64 * megabyte, 64, 64}, torus(), 63.0 / 200 * 1000);
  expect_time({all_gather, 16 * megabyte, 16, 16}, torus(), 15.0 / 100 * 1000);
  // 32 chips send half of their buffers across the 16 links that cut the torus in two.
  expect_time({all_to_all, 50 * megabyte, 64, 64}, torus(), 1000);
}

TEST(Collective, AllRanksQueueOnTheUplinksThatTheyShare) {
  const auto time_of_all = [](const Collective& collective, const Machine& machine) {
    const Group group = real_group(collective, machine);
    const Schedule schedule = schedule_of(collective, Algorithm::direct, group, mebibyte);
    return run_transfers(schedule, group, Ranks::all).time / microsecond;
  };
  // Four nodes each send 50 MB over one link of 25 GB/s, and four cards over one of 50 GB/s.
  Machine pods = machine_with(Topology::switched);
  pods.system.scale_out.nodes_per_pod = 4;
  pods.system.scale_out.oversubscription = 4;
  const Collective across{all_to_all, 100 * megabyte, 8, 1};
  EXPECT_GE(time_of_all(across, pods), 8000);
  EXPECT_GE(time_of_all({all_to_all, 100 * megabyte, 8, 8}, machine_with(Topology::tree)), 4000);
  pods.system.scale_out.oversubscription = 1;
  EXPECT_LT(time_of_all(across, pods), 8000);
  // A shared link slows the transfers, and adds nothing to what a GPU sends.
  EXPECT_EQ(
      estimate_collective({all_to_all, 8 * megabyte, 8, 8}, machine_with(Topology::tree)).sent,
      7 * megabyte);
}

TEST(Collective, SendsToOnePeerMoveAWindowInEachRoundTrip) {
  Machine machine = machine_with(Topology::switched, microsecond);
  machine.stack.kernels = library_with("peer_window: 100000");
  // 100 kB in 10 us is 10 GB/s, however many ranks do so. Three peers would fill the NIC's 25.
  expect_time({send_recv, 100 * megabyte, 2, 1}, machine, 10'005);
  expect_time({send_recv, 100 * megabyte, 16, 1}, machine, 10'005);
  expect_time({all_to_all, 100 * megabyte, 4, 1}, machine, 3005);
  expect_time({send_recv, 100 * megabyte, 2, 2}, machine, 2001);
}

TEST(Collective, TheLowLatencyProtocolWaitsForEachSliceOfItsBuffer) {
  Machine machine = machine_with(Topology::switched, microsecond);
  machine.stack.kernels = library_with("channels: 1, ll: {efficiency: 1}");
  // Ten slices of 64 KiB take ten round trips, and the last one's way there.
  expect_time({.kind = all_gather,
               .bytes = Bytes(2 * 10 * 65'536),
               .gpus = 2,
               .algorithm = Algorithm::ring,
               .protocol = ProtocolKind::ll},
              machine, 105);
}

TEST(Collective, ARacksRingsUseOneNicForEachChannel) {
  Machine machine = machine_with(Topology::switched);
  machine.device.fabric.bandwidth = BytesPerSecond(1e15);
  const Collective gather{all_gather, 160 * megabyte, 16, 8};
  expect_time(gather, machine, 750);
  machine.stack.kernels = library_with("channels: 2");
  expect_time(gather, machine, 4 * 750);
}

TEST(Collective, ASwitchGathersInOneHopAndATreeIsAChainWithinANode) {
  Machine machine = machine_with(Topology::switched);
  machine.system.scale_up.reduction_efficiency = 1;
  machine.stack.kernels = library_with("in_switch: {efficiency: 1}");
  for (const CollectiveKind kind : {all_gather, reduce_scatter})
    expect_time({.kind = kind,
                 .bytes = 100 * megabyte,
                 .gpus = 8,
                 .gpus_per_node = 8,
                 .algorithm = Algorithm::in_switch},
                machine, 2000);
  expect_time(
      {.bytes = 100 * megabyte, .gpus = 8, .gpus_per_node = 8, .algorithm = Algorithm::tree},
      machine, 3500);
}

TEST(Collective, StallsAndTheFirstRoundSlowASwitchButNotARing) {
  Machine machine = machine_with(Topology::switched);
  machine.system.scale_up.reduction_efficiency = 1;
  Collective gather{.kind = all_gather,
                    .bytes = 96 * megabyte,
                    .gpus = 8,
                    .gpus_per_node = 8,
                    .algorithm = Algorithm::in_switch};
  machine.stack.kernels = library_with("in_switch: {efficiency: 1}, stall_share: 0.125");
  expect_time(gather, machine, 2 * 1920);
  // In a node of 16, rounds of 8 x 6 MB make the first one a quarter of this buffer.
  machine.system.gpus_per_node = 16;
  machine.stack.kernels = library_with("in_switch: {efficiency: 1, fill_bytes: 6e6}");
  expect_time(gather, machine, 1920);
  Collective wider = gather;
  wider.gpus = wider.gpus_per_node = 16;
  expect_time(wider, machine, 1.25 * 1920);
  gather.algorithm = Algorithm::ring;
  machine.stack.kernels = library_with("stall_share: 0.125");
  expect_time(gather, machine, 1680);
}

TEST(Collective, OneRankStandsForAll) {
  for (const Machine& machine : {machine_with(Topology::switched, microsecond),
                                 machine_with(Topology::mesh, microsecond), torus(microsecond)}) {
    for (const Collective& collective :
         {Collective{all_reduce, megabyte, 8, 8}, Collective{all_reduce, 100 * megabyte, 12, 4},
          Collective{all_gather, megabyte, 16, 8}, Collective{all_to_all, megabyte, 16, 8},
          Collective{broadcast, 100 * megabyte, 16, 8}}) {
      const Group group = real_group(collective, machine);
      for (int index = 0; index <= static_cast<int>(Algorithm::direct); ++index) {
        const auto algorithm = static_cast<Algorithm>(index);
        if (!can_run(algorithm, collective.kind, group)) continue;
        const Schedule schedule = schedule_of(collective, algorithm, group, mebibyte);
        const TransferTime one = run_transfers(schedule, group, Ranks::one_per_class);
        const TransferTime all = run_transfers(schedule, group, Ranks::all);
        EXPECT_NEAR(one.time / all.time, 1, 0.01) << name_of(algorithm);
        EXPECT_EQ(one.events * collective.gpus, all.events);
      }
    }
  }
}

TEST(Collective, LongRingsAreExtrapolatedFromFewEvents) {
  const Machine machine = machine_with(Topology::switched, microsecond);
  for (const Bytes bytes : {megabyte, 1000 * megabyte, 100'000 * megabyte}) {
    const Collective reduce{all_reduce, bytes, 1024, 8};
    const Group group = real_group(reduce, machine);
    const TransferTime whole = run_transfers(schedule_of(reduce, Algorithm::ring, group, mebibyte),
                                             group, Ranks::one_per_class);
    EXPECT_NEAR(simulate_collective(reduce, machine).time / whole.time, 1, 0.01);
    EXPECT_LT(simulate_collective({all_reduce, bytes, 131'072, 8}, machine).events, 30'000);
  }
}

RC_GTEST_PROP(Collective, NothingBeatsTheBoundAndTheClosedFormStaysNear, ()) {
  const auto within = [](Count least, Count most) {
    return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
  };
  Machine machine = machine_with(static_cast<Topology>(within(0, 3)), within(0, 2) * microsecond);
  machine.device.fabric.links = within(1, 7);
  machine.system.scale_up.reduction_efficiency = as_double(within(0, 1));
  machine.system.scale_out.oversubscription = as_double(within(1, 4));
  if (within(0, 1) == 1) {
    machine.stack.kernels = library_with(
        "algorithms: [tree, in_switch, hierarchical], in_switch: {efficiency: 1}, one_shot: "
        "{efficiency: 1}, two_shot: {efficiency: 1}");
  }
  const Count per_node = within(1, 8);
  const Collective collective{static_cast<CollectiveKind>(within(0, 5)),
                              Bytes(Count{1} << within(0, 34)),
                              per_node * within(per_node == 1 ? 2 : 1, 40), per_node, within(1, 8)};
  const Seconds bound = collective_bound(collective, machine).time;
  const Seconds estimated = estimate_collective(collective, machine).time;
  const Seconds simulated = simulate_collective(collective, machine).time;
  RC_ASSERT(bound / estimated <= 1 + 1e-9);
  RC_ASSERT(bound / simulated <= 1 + 1e-9);
  RC_ASSERT(std::abs(estimated / simulated - 1) < 0.2);
}

}  // namespace
}  // namespace rooftile
