#pragma once

#include <deque>
#include <optional>
#include <span>

#include "sim/graph/graph_timer.h"
#include "workloads/training/training_memory.h"

namespace rooftile {

using WorkId = std::size_t;

// A piece of a step as it runs alone: graphs that follow each other, and their time.
struct Work {
  RunTime run;
  std::vector<OperatorGraph> graphs;

  void add(const GraphTimer& timer, const Dataflow& flow, Bytes elsewhere = {});
  void add(const RunTime& pause, GraphNode::Kind kind = GraphNode::Kind::host);
};

// The update of one rank's parameters, with the step's fixed cost.
Work optimizer_work(const StageParameters& parameters, const TrainingJob& job,
                    const GraphTimer& timer);

// Some stages of a pipeline, whose passes take each of them `busy`.
struct BusyStages {
  Seconds busy;
  Count count = 1;
};

// How much later than the busiest stage's mean rank the last of the job's is.
RunTime wait_for_late_ranks(std::span<const BusyStages> stages, const TrainingJob& job,
                            const GraphTimer& timer);

// The distinct pieces of a training step, each timed once and as if it ran alone.
class StepWork {
 public:
  StepWork(const TrainingPlan& plan, const TrainingJob& job, const GraphTimer& timer);

  [[nodiscard]] const RunTime& operator[](WorkId id) const { return pieces_[id].run; }
  [[nodiscard]] const std::vector<OperatorGraph>& graphs(WorkId id) const {
    return pieces_[id].graphs;
  }

  [[nodiscard]] static WorkId block(std::size_t block, Direction direction) {
    return 3 * block + static_cast<std::size_t>(direction);
  }
  // Empty if the block has no traffic to hide behind another micro-batch.
  [[nodiscard]] std::optional<WorkId> paired(std::size_t block) const { return paired_[block]; }
  WorkId wait(const RunTime& pause);
  [[nodiscard]] WorkId pass_overhead() const { return pass_overhead_; }
  WorkId optimizer(Count stage);
  WorkId collective(std::string_view over, const Collective& op);

 private:
  WorkId add(Work work);

  const TrainingPlan& plan_;
  const TrainingJob& job_;
  const GraphTimer& timer_;
  std::deque<Work> pieces_;
  WorkId pass_overhead_ = 0;
  std::vector<std::optional<WorkId>> paired_;
  std::map<StageParameters, WorkId> optimizers_;
  std::map<std::pair<std::string_view, Collective>, WorkId> collectives_;
};

}  // namespace rooftile
