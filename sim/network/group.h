#pragma once

#include <limits>
#include <vector>

#include "arch/machine.h"
#include "sim/operators/collective/collective.h"

namespace rooftile {

struct Link {
  BytesPerSecond bandwidth;
  Seconds latency;
};

// Neighbours that reach the others through one shared link: the cards under a PCIe switch, or the
// nodes of a pod.
struct Uplink {
  Count members = std::numeric_limits<Count>::max();
  double ports = 1;  // its rate, in multiples of one GPU's own link
};

// Where the GPUs of one collective lie, and their links.
struct Group {
  Count gpus = 1;
  Count per_node = 1;
  Count nodes = 1;
  bool switched = true;
  bool staged = false;  // through host memory, where there is no peer-to-peer access
  // For each local link that a GPU can use at once, the peer's rank offset within the node.
  std::vector<Count> shifts;
  Count local_hops = 0;  // for a part to reach every GPU of the node
  Link local;            // the port to the switch, or the link to one peer
  Link network;          // its share of the node's NICs
  Uplink pcie;
  Uplink spine;
  // How many times its own bytes the busiest link of a torus forwards when all send to all.
  double forwarding = 1;

  [[nodiscard]] Count local_links() const { return std::ssize(shifts); }
};

// The group with its links' raw bandwidths and no latency.
Group ideal_group(const Collective& collective, const Machine& machine);
// The group with its links' achievable bandwidths and their latencies.
Group real_group(const Collective& collective, const Machine& machine);

}  // namespace rooftile
