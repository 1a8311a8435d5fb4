#pragma once

#include "readers/traces/profile.h"

namespace rooftile {

// Adds one rank's GPU work and host calls to the graph. Recorded times give the dependencies and
// the host's durations; no node keeps its start time. Returns the rank's root node and the time of
// its first event.
std::pair<GraphIndex, Seconds> add_profile(RankProfile profile, GraphIndex rank, Trace& trace);

}  // namespace rooftile
