#pragma once

#include "readers/compiled/lowering/dependences.h"

// A section's events, cut where the warps must wait. Within a phase the pipes work side by side.
namespace rooftile::compiled {

using Events = std::vector<const Event*>;

struct Phase {
  Events events;         // in the order of the code
  std::set<Need> needs;  // which it waits for first
  int iteration = 0;     // counts the iterations of loops that are written out
};

// Loads move up as far as their addresses allow, as an assembler would move them.
std::vector<Phase> cut_phases(const Events& events, const Listing& listing,
                              const Dependences& dependences);

// A product that its warps do not wait for.
bool is_asynchronous_product(const Event& event, const Listing& listing);

// The least time of some events in one warp: the longest chain of dependent instructions, or the
// time that it takes to issue them all.
Cycles latency_of(const Events& events, const Listing& listing, const Device& device,
                  Cycles of_product);

}  // namespace rooftile::compiled
