#include "sim/network/group.h"

#include <algorithm>
#include <cmath>

namespace rooftile {
namespace {

constexpr Count usual_tree_peers = 4;

Count gpus_under_a_switch(const ScaleUp& up) { return up.peers > 0 ? up.peers : usual_tree_peers; }

// The group takes a block of the torus that is as near a cube as its size allows.
void wire_torus(const Fabric& fabric, const ScaleUp& up, Group& group) {
  group.local.bandwidth = fabric.bandwidth / fabric.links;
  Count stride = 1;
  double distance = 0;
  for (Count axes = std::max<Count>(1, fabric.links / 2); axes > 0; --axes) {
    const Count rest = group.per_node / stride;
    Count length = std::llround(std::ceil(std::pow(rest, 1.0 / axes) - 1e-9));
    while (rest % length != 0) ++length;
    if (length == 1) break;
    const bool wraps = length >= up.wraps_from;
    group.shifts.push_back(stride);
    if (wraps) group.shifts.push_back(group.per_node - stride);
    group.local_hops += length - 1;
    distance = std::max(distance, ratio(length, wraps ? 8 : 4));
    stride *= length;
  }
  // Each link across the middle of the longest axis carries `distance` buffers.
  group.forwarding = std::max(
      1.0, distance * as_double(group.local_links()) * ratio(group.per_node, group.per_node - 1));
}

void wire_node(const Fabric& fabric, const ScaleUp& up, Group& group) {
  const Count size = group.per_node;
  group.switched = size == 1 || up.topology == Topology::switched || up.topology == Topology::tree;
  if (!group.switched && up.topology == Topology::torus) return wire_torus(fabric, up, group);
  group.local_hops = size - 1;
  if (!group.switched) {
    group.local.bandwidth =
        fabric.bandwidth / std::max(up.peers > 0 ? up.peers : fabric.links, size - 1);
    for (Count shift = 1; shift < size; ++shift) group.shifts.push_back(shift);
    return;
  }
  group.local.bandwidth = fabric.bandwidth;
  group.shifts = {1};
  if (up.topology == Topology::tree) group.pcie.members = gpus_under_a_switch(up);
}

// The GPUs of a node that send at the same time, in this group and in others.
Count active_gpus(const Collective& collective, const System& system, const Group& group) {
  return std::min(system.gpus_per_node, group.per_node * collective.groups_per_node);
}

// Without peer-to-peer copies, the sender writes to host memory and the receiver reads from there.
// The path is then the same whoever the peer is, and the GPUs under a PCIe switch share its uplink.
void wire_host(const Collective& collective, const Machine& machine, Group& group) {
  const System& system = machine.system;
  const ScaleUp& up = system.scale_up;
  const Count active = active_gpus(collective, system, group);
  group.local.bandwidth =
      up.topology == Topology::tree
          ? machine.device.fabric.bandwidth / std::min(active, gpus_under_a_switch(up))
          : system.host.link_bandwidth;
  group.staged = true;
  group.shifts = {1};
  group.local_hops = group.per_node - 1;
}

Count nodes_in_a_pod(const Collective& collective, const ScaleOut& out) {
  return std::max<Count>(1, out.nodes_per_pod / collective.node_stride);
}

void wire_network(const Collective& collective, const System& system, Group& group) {
  // A group reaches the NICs beside its own GPUs, at least one, and shares them with other groups.
  const ScaleOut& out = system.scale_out;
  const BytesPerSecond all = out.nic_bandwidth * out.nics_per_node;
  const BytesPerSecond near =
      std::max(out.nic_bandwidth, all * ratio(group.per_node, system.gpus_per_node));
  group.network.bandwidth = std::min(near, all / collective.groups_per_node) / group.per_node;
  const Count pod = nodes_in_a_pod(collective, out);
  group.spine = {pod, product(pod, group.per_node) / out.oversubscription};
}

}  // namespace

Group ideal_group(const Collective& collective, const Machine& machine) {
  const System& system = machine.system;
  const Count most = std::min({collective.gpus, collective.gpus_per_node, system.gpus_per_node});
  // Ranks that do not fill their nodes are spread evenly over them.
  const Count nodes = ceil_div(collective.gpus, most);
  Group group{
      .gpus = collective.gpus, .per_node = ceil_div(collective.gpus, nodes), .nodes = nodes};
  if (machine.device.fabric.peer_to_peer) {
    wire_node(machine.device.fabric, system.scale_up, group);
  } else {
    wire_host(collective, machine, group);
  }
  wire_network(collective, system, group);
  return group;
}

Group real_group(const Collective& collective, const Machine& machine) {
  const ScaleUp& up = machine.system.scale_up;
  const ScaleOut& out = machine.system.scale_out;
  const CollectiveKernels& library = machine.stack.kernels.collectives();
  Group group = ideal_group(collective, machine);
  const Count pod = group.spine.members;
  group.local = {group.local.bandwidth * up.efficiency, up.latency};
  group.network = {group.network.bandwidth * out.efficiency * library.network_efficiency,
                   out.latency + library.network_latency +
                       (group.nodes > pod ? out.spine_latency / pod : Seconds(0))};
  if (!group.staged) return group;
  // A transfer is two trips over PCIe, and two passes through the host's memory.
  const System& system = machine.system;
  const BytesPerSecond memory =
      system.host.memory_bandwidth *
      ratio(system.gpus_per_node, 2 * active_gpus(collective, system, group));
  group.local = {std::min(group.local.bandwidth * up.staged_efficiency, memory), 2 * up.latency};
  // The NICs cannot reach the GPUs' memory either.
  group.network = {std::min(group.network.bandwidth, group.local.bandwidth),
                   group.network.latency + group.local.latency};
  return group;
}

}  // namespace rooftile
