#pragma once

#include <vector>

#include "workloads/graph/kernel_names.h"
#include "workloads/serving/inference.h"

// Finds a model's decode passes among the kernels of a trace, which has no shapes for those that a
// captured graph launched.
namespace rooftile {

struct PassOperator {
  std::string name;
  Shape shape;
};

struct FoundOperator {
  std::size_t op = 0;               // among FoundPasses::operators
  std::vector<GraphIndex> kernels;  // which together run it once
};

struct FoundPasses {
  // The pass's GEMMs, attention, experts and collectives, each distinct one once.
  std::vector<PassOperator> operators;
  std::vector<FoundOperator> found;
  // The other kernels within the passes, each with the GEMM that ran before it, as an index of
  // `operators`.
  std::vector<std::pair<GraphIndex, std::size_t>> between;
  Count passes = 0;
  // For a message where none was found: the attention calls and the GEMMs of one pass, and the
  // kernels of either kind on the rank that has most.
  Count attentions = 0;
  Count gemms = 0;
  Count traced_attentions = 0;
  Count traced_gemms = 0;
};

// A pass is found where a rank's GEMMs and decode attention come in the model's order, through all
// its layers. Projections may be fused or not, and shared experts may run before the router, after
// it, or among the routed ones. `guesses` has an entry for each node.
FoundPasses find_decode_passes(const OperatorGraph& graph, const std::vector<KernelGuess>& guesses,
                               const Model& model, const Deployment& deployment,
                               const Machine& machine, Count batch, Count context);

}  // namespace rooftile
