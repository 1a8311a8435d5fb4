#pragma once

#include <map>

#include "workloads/training/training.h"

// What a rank's optimizer keeps, and what it does in a step.
namespace rooftile {

// The parameters of one rank of a stage, after ZeRO has sharded what it may.
struct StageParameters {
  Bytes weights;
  double gradients = 0;
  double owned = 0;  // whose optimizer state it keeps
  // The matrices among those that Muon updates: how many there are of each shorter and longer side.
  std::map<std::pair<Count, Count>, double> by_muon;

  auto operator<=>(const StageParameters&) const = default;
};

StageParameters stage_parameters(const TrainingPlan& plan, const TrainingJob& job, Count stage);

// Adam's two moments or Muon's one, and an fp32 master copy of narrower weights.
Bytes optimizer_state(const StageParameters& parameters, const TrainingJob& job);

Dataflow optimizer_graph(const StageParameters& parameters, const TrainingJob& job);

}  // namespace rooftile
