#pragma once

#include <string_view>

#include "arch/machine.h"
#include "sim/operators/collective/collective.h"

// The time of a collective at each fidelity. A group of one GPU takes none.
namespace rooftile {

struct CollectiveTime {
  Seconds time;            // the stack's fixed overhead included, except in the bound
  Bytes sent;              // by one GPU
  std::string_view limit;  // a literal, such as "scale-up links", "network" or "link latency"
  Seconds scale_up_busy;   // of the busiest link
  Seconds network_busy;
  Count events = 0;  // simulated
};

// A lower bound on the other two: the bytes that must cross the links, at their raw rates.
CollectiveTime collective_bound(const Collective& collective, const Machine& machine);

// Closed form of the same transfers that simulate_collective runs.
CollectiveTime estimate_collective(const Collective& collective, const Machine& machine);

// Event simulation of chunked transfers on shared links.
CollectiveTime simulate_collective(const Collective& collective, const Machine& machine);

}  // namespace rooftile
