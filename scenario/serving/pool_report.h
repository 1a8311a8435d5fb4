#pragma once

#include "scenario/context.h"
#include "sim/serving/steady_state.h"

// The figures of a server's pools.
namespace rooftile {

// Puts `phase` before the name of each part that is a kernel's.
RunTime by_phase(std::string_view phase, RunTime run);

// `work` is what `replicas` of the pool did in `duration`.
void report_pool_cost(const RunTime& work, Count replicas, Seconds duration, const Machine& machine,
                      const Layout& layout, double tokens_per_s, schema::Result& result);
// Adds the costs of another pool, which has `share` of all the GPUs.
void add_pool_cost(const schema::Result& pool, double share, schema::Result& result);

// The tokens of each GPU of a pool that only runs prompts, or only decodes.
void report_pool_rates(const Server& server, const Observation& observation,
                       schema::Result& result);
// How near to its capacity each such pool runs, and which of two has less.
void report_pool_use(const Server& server, const Saturation& saturation, schema::Result& result);

}  // namespace rooftile
