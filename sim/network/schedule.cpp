#include "sim/network/schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace rooftile {
namespace {

using enum CollectiveKind;

// The most chunks in flight in a ring, and in a pipelined chain. More would hide no more latency.
constexpr double most_ring_chunks = 8;
constexpr double most_chain_chunks = 64;

Count chunks_of(Bytes bytes, Bytes chunk, double most) {
  return static_cast<Count>(std::clamp(std::ceil(bytes / chunk), 1.0, most));
}

Bytes others_share(Bytes bytes, Count ranks) { return bytes * ratio(ranks - 1, ranks); }

// `bytes` in each of `steps`, spread over all local links.
Schedule local_steps(const Group& group, Bytes bytes, Count steps) {
  Schedule schedule{.starting = group.shifts.size(), .steps = steps};
  for (Count link = 0; link < group.local_links(); ++link) {
    schedule.lanes.push_back({link, bytes / group.local_links(), schedule.lanes.size()});
  }
  return schedule;
}

// `bytes` for each other GPU of the node, in each of `steps`.
Schedule to_all_peers(const Group& group, Bytes bytes, Count steps) {
  const Count near = std::min(group.per_node, group.pcie.members);
  if (near == group.per_node)
    return local_steps(group, bytes * (near - 1) * group.forwarding, steps);
  return {.lanes = {{.link = 0,
                     .bytes = bytes * (group.per_node - near),
                     .next = 0,
                     .reach = Reach::far},
                    {.link = 0, .bytes = bytes * (near - 1), .next = 1, .reach = Reach::near}},
          .starting = 2,
          .steps = steps};
}

Schedule ring(const Collective& collective, const Group& group, Bytes chunk) {
  const Count laps = collective.kind == all_reduce ? 2 : 1;
  Schedule schedule{.starting = static_cast<std::size_t>(group.per_node),
                    .steps = laps * (group.gpus - 1)};
  if (group.nodes == 1) {
    schedule = local_steps(group, others_share(collective.bytes, group.gpus) / group.local_hops,
                           laps * group.local_hops);
  } else {
    // One ring leaves the node at each GPU, so every GPU stands once at every place of a ring.
    const Bytes part = collective.bytes / group.gpus / group.per_node;
    for (Count place = 0; place + 1 < group.per_node; ++place) {
      schedule.lanes.push_back({place % group.local_links(), part, schedule.lanes.size() + 1});
    }
    schedule.lanes.push_back({network_link, part, 0});
  }
  schedule.chunks = chunks_of(schedule.lanes[0].bytes, chunk, most_ring_chunks);
  return schedule;
}

struct Leg {
  bool local;
  Bytes bytes;
  Count hops;
};

// Each chunk takes the legs in turn, with one chain for each local link.
Schedule chain(std::vector<Leg> legs, const Group& group, Bytes buffer, Bytes chunk) {
  std::erase_if(legs,
                [&](const Leg& leg) { return (leg.local ? group.per_node : group.nodes) == 1; });
  const Count links = group.local_links();
  Schedule schedule{.starting = group.shifts.size(),
                    .steps = std::ssize(legs),
                    .chunks = chunks_of(buffer / group.per_node, chunk, most_chain_chunks)};
  for (const Leg& leg : legs) {
    for (Count link = 0; link < links; ++link) {
      schedule.lanes.push_back({leg.local ? link : network_link, leg.bytes / links,
                                (schedule.lanes.size() + links) % (legs.size() * links), leg.hops});
    }
  }
  return schedule;
}

// Inside the nodes, and across them rail by rail, so that one buffer's worth leaves each node.
std::vector<Leg> two_levels(const Collective& collective, Algorithm algorithm, const Group& group) {
  const Bytes bytes = collective.bytes;
  const Count hops =
      algorithm == Algorithm::hierarchical
          ? group.nodes - 1
          : static_cast<Count>(std::bit_width(static_cast<std::uint64_t>(group.nodes - 1)));
  const Leg inside{true, others_share(bytes, group.per_node), group.local_hops};
  const Leg across{false, others_share(bytes, group.nodes) / group.per_node, hops};
  const Leg there_and_back{false, 2 * across.bytes, 2 * hops};
  if (algorithm == Algorithm::in_switch) {
    // An all-gather's multicast brings each GPU the whole buffer, and a reduction reads all of it.
    if (collective.kind != all_reduce) return {{true, bytes, 1}};
    // The switch reads every GPU's whole buffer, and then copies each one's sums to all.
    return {{true, bytes, 1}, there_and_back, {true, bytes / group.per_node, 1}};
  }
  if (collective.kind == all_reduce) return {inside, there_and_back, inside};
  return collective.kind == all_gather ? std::vector{across, inside} : std::vector{inside, across};
}

Schedule direct(const Collective& collective, const Group& group) {
  if (collective.kind == send_recv) {
    return {.lanes = {{group.nodes > 1 ? network_link : 0, collective.bytes}}, .starting = 1};
  }
  const Bytes part = collective.bytes / group.gpus;
  Schedule schedule;
  if (group.per_node > 1) schedule = to_all_peers(group, part, 1);
  const Count pod = std::min(group.nodes, group.spine.members);
  for (const auto& [nodes, reach] :
       {std::pair(group.nodes - pod, Reach::far), {pod - 1, Reach::near}}) {
    if (nodes > 0)
      schedule.lanes.push_back({.bytes = part * (nodes * group.per_node), .reach = reach});
  }
  schedule.starting = schedule.lanes.size();
  return schedule;
}

}  // namespace

Bytes Schedule::sent() const {
  Bytes total;
  for (const Lane& lane : lanes) total += lane.bytes * rounds();
  return total;
}

Count Schedule::hops() const {
  if (!is_chain()) return steps * lanes[0].hops;
  Count total = 0;
  for (std::size_t lane = 0; lane < lanes.size(); lane += starting) total += lanes[lane].hops;
  return total;
}

bool can_run(Algorithm algorithm, CollectiveKind kind, const Group& group) {
  if (kind == all_to_all || kind == send_recv) return algorithm == Algorithm::direct;
  switch (algorithm) {
    case Algorithm::ring:
      return true;
    case Algorithm::tree:
      // All-gather and reduce-scatter have a tree only with one GPU per node.
      return kind == all_reduce || (kind != broadcast && group.per_node == 1);
    case Algorithm::hierarchical:
      return group.nodes > 1 && kind != broadcast;
    case Algorithm::in_switch:
      return group.switched && group.per_node > 1 &&
             (kind == all_reduce || (kind != broadcast && group.nodes == 1));
    case Algorithm::one_shot:
    case Algorithm::two_shot:
      return kind == all_reduce && group.nodes == 1;
    default:
      return false;
  }
}

Schedule schedule_of(const Collective& collective, Algorithm algorithm, const Group& group,
                     Bytes chunk) {
  const Bytes bytes = collective.bytes;
  if (collective.kind == broadcast) {
    return chain(
        {{false, bytes / group.per_node, group.nodes - 1}, {true, bytes, group.local_hops}}, group,
        bytes, chunk);
  }
  switch (algorithm) {
    case Algorithm::ring:
      return ring(collective, group, chunk);
    case Algorithm::one_shot:
      return to_all_peers(group, bytes, 1);
    case Algorithm::two_shot:
      return to_all_peers(group, bytes / group.gpus, 2);
    case Algorithm::direct:
      return direct(collective, group);
    default:
      return chain(two_levels(collective, algorithm, group), group, bytes, chunk);
  }
}

Count sharers_of(const Lane& lane, const Group& group) {
  const bool remote = lane.leaves_node();
  const Count members = (remote ? group.spine : group.pcie).members;
  if (lane.reach == Reach::near || (remote ? group.nodes : group.per_node) <= members) return 0;
  // Of those that send to the next in rank order, only the last behind an uplink crosses it.
  return (lane.reach == Reach::far ? members : 1) * (remote ? group.per_node : 1);
}

LinkLoad load_of(const Schedule& schedule, const Group& group) {
  // Lanes are dealt to the links from the first on, so none is busier than that.
  Bytes local;
  Bytes network;
  Bytes pcie;
  Bytes spine;
  for (const Lane& lane : schedule.lanes) {
    if (!lane.leaves_node() && lane.link != 0) continue;
    (lane.leaves_node() ? network : local) += lane.bytes;
    (lane.leaves_node() ? spine : pcie) += lane.bytes * sharers_of(lane, group);
  }
  return {
      std::max(local, pcie / group.pcie.ports) * schedule.rounds() / group.local.bandwidth,
      std::max(network, spine / group.spine.ports) * schedule.rounds() / group.network.bandwidth};
}

}  // namespace rooftile
