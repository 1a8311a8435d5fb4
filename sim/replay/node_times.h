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
  // False where `recording` only stands in for an unknown machine, whose times the model cannot
  // explain.
  bool knows_recording = true;
};

struct NodeTime {
  Demand demand;
  Seconds roofline;  // 0 without a shape
  Treatment treatment = Treatment::recorded;
  KernelFamily family = KernelFamily::other;
  std::string_view limit;
  Flops flops;
  Bytes dram_bytes;
  // The model's own time on the recording machine, where it was worked out; otherwise 0.
  Seconds modelled;
  // The part of a collective's duration that is its recorded wait for peers which the run lacks.
  Seconds peer_wait;
  // Of a scaled node: the largest |log| of a ratio between the machines that it may depend on.
  double change = 0;
  // The recorded time is below the roofline of its shape on the recording machine.
  bool beats_roofline = false;
};

std::vector<NodeTime> time_nodes(const OperatorGraph& graph, const ReplaySetting& setting);

}  // namespace rooftile
