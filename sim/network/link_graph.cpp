#include "sim/network/link_graph.h"

#include <algorithm>

namespace rooftile {
namespace {

// The receiver of `sender` among `all` GPUs or nodes, of which each `members` share an uplink.
Count reached(Count sender, Count all, Count members, Reach reach, Count shift) {
  if (reach == Reach::next) return (sender + shift) % all;
  if (reach == Reach::far) return (sender + members) % all;
  const Count first = sender / members * members;
  return first + (sender - first + 1) % std::min(members, all - first);
}

}  // namespace

Count LinkGraph::receiver_of(Count gpu, const Lane& lane) const {
  const Count size = group_.per_node;
  if (lane.leaves_node())
    return reached(gpu / size, group_.nodes, group_.spine.members, lane.reach, 1) * size +
           gpu % size;
  return gpu / size * size +
         reached(gpu % size, size, group_.pcie.members, lane.reach, group_.shifts[lane.link]);
}

std::size_t LinkGraph::link(Role role, Count lane_link, Count owner, const Link& rate) {
  const auto [entry, fresh] =
      indices_.try_emplace({role, lane_link, folded_ ? 0 : owner}, links_.size());
  if (fresh) links_.push_back(rate);
  return entry->second;
}

std::vector<Hop> LinkGraph::route(Count from, const Lane& lane) {
  const bool remote = lane.leaves_node();
  const Link& own = remote ? group_.network : group_.local;
  if (!remote && !group_.switched) return {{link(Role::to_peer, lane.link, from, own)}};

  const Uplink& uplink = remote ? group_.spine : group_.pcie;
  // An uplink is known by the first GPU behind it.
  const auto uplink_of = [&](Count gpu) {
    const Count size = group_.per_node;
    return remote ? gpu / size / uplink.members * uplink.members * size
                  : gpu - gpu % size % uplink.members;
  };
  const Count to = receiver_of(from, lane);
  // A description gives the latency from GPU to GPU, which the first link carries.
  std::vector<Hop> hops = {{link(Role::to_switch, lane.link, from, own)}};
  const Count senders = folded_                            ? sharers_of(lane, group_)
                        : uplink_of(from) != uplink_of(to) ? 1
                                                           : 0;
  if (senders > 0) {
    const Link shared{own.bandwidth * uplink.ports};
    hops.push_back({link(Role::up, lane.link, uplink_of(from), shared), senders});
    hops.push_back({link(Role::down, lane.link, uplink_of(to), shared), senders});
  }
  hops.push_back({link(Role::from_switch, lane.link, to, {own.bandwidth})});
  return hops;
}

}  // namespace rooftile
