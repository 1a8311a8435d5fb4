#pragma once

#include "sim/cost/operator_cost.h"
#include "sim/graph/executor.h"
#include "workloads/graph/kernel_names.h"

namespace rooftile {

// Where a node's time comes from.
enum class Treatment { simulated, scaled, recorded };

struct ReplaySetting {
  const Machine& recording;
  const Machine& target;
  kernel::Conditions conditions;
  Treatment shaped = Treatment::simulated;  // for nodes with a shape; `recorded` is for all
  Count gpus = 1;                           // of the whole job
  const OwnKernels* own = nullptr;          // on the target; the recording ran the library's
};

struct NodeTime {
  Demand demand;
  Seconds roofline;  // 0 without a shape
  Treatment treatment = Treatment::recorded;
  KernelFamily family = KernelFamily::other;
  std::string_view limit;
  Flops flops;
  Bytes dram_bytes;
};

std::vector<NodeTime> time_nodes(const OperatorGraph& graph, const ReplaySetting& setting);

}  // namespace rooftile
