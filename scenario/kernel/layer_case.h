#pragma once

#include "scenario/context.h"

namespace rooftile {

// Times one of a model's sparse attention layers on one GPU, as its stack's server runs it: the
// projections, the indexer and the attention, without the norm before and the all-reduce after.
void run_sparse_layer(const Context& context, schema::Result& result);

}  // namespace rooftile
