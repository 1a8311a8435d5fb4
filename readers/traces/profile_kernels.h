#pragma once

#include "readers/traces/profile.h"

namespace rooftile {

// Adds a node for each of the profile's `work`, in that order, with the name and the shape of the
// operator that launched it. `launches` has each one's call. Returns the first node.
GraphIndex add_kernels(RankProfile& profile, const std::vector<GraphIndex>& launches,
                       GraphIndex rank, Trace& trace);

// Keeps the rendezvous of each named process group that several ranks recorded, and drops the
// others. Throws if a group's ranks recorded different collectives.
void keep_matching_rendezvous(Trace& trace);

}  // namespace rooftile
