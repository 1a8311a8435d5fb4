#pragma once

#include <vector>

#include "sim/graph/executor.h"
#include "workloads/graph/kernel_names.h"

// A profiled collective's kernel starts when its own rank is ready and ends when the last rank's
// data has arrived, so its recorded time is a wait for peers and then the transfer.
namespace rooftile {

struct CollectiveCall {
  // The recorded time without the wait that other calls show it to have had.
  Seconds shortest;
  // Whether it has peers that the trace lacks, for which `shortest` may still include a wait.
  bool has_absent_peers = true;
};

// For each node; any but a collective has its recorded time. Where several ranks recorded a call,
// the last to arrive waited least. Calls of unknown size that run one kernel on one grid are taken
// to move the same bytes, and so to wait for as long as they outlast their median.
std::vector<CollectiveCall> collective_calls(const OperatorGraph& graph,
                                             const std::vector<KernelGuess>& guesses, Count gpus);

// Runs a graph whose collectives take only their scaled `shortest` time, and wait for the recorded
// ranks in the run. A collective's span then starts earlier by its recorded wait for those ranks,
// plus what that wait has changed by since a run of the recorded times.
std::vector<Span> execute_with_waits(const OperatorGraph& graph,
                                     const std::vector<Demand>& demands);

}  // namespace rooftile
