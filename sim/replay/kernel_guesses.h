#pragma once

#include <vector>

#include "workloads/graph/kernel_names.h"
#include "workloads/graph/operator_graph.h"

namespace rooftile {

// What each node is likely to be, from its name and its neighbours on its rank. A server runs some
// attention kernels for prompts and for decoding alike, and many GEMMs' names have no tile, so a
// name alone does not say whether the memory bounds a kernel.
std::vector<KernelGuess> guess_kernels(const OperatorGraph& graph);

}  // namespace rooftile
