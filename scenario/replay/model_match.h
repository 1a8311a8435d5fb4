#pragma once

#include "readers/traces/trace.h"
#include "scenario/context.h"

namespace rooftile {

// The trace, with the shapes of the scenario's model on the kernels of its decode passes that have
// none. Empty without a model. It reports what it matched, and refuses a model that the trace
// cannot be of. `recording` is the machine that ran the trace.
std::optional<Trace> match_model(const Context& context, const Machine& recording,
                                 schema::Result& result);

}  // namespace rooftile
