#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/units.h"

// A pipeline cuts a model into parts. Each stage holds some of them as its chunks, and a schedule
// says which, and in what order the stage works on them.
namespace rooftile {

// A schedule that splits the backward pass leaves the weights' gradients for a step of their own.
enum class Direction { forward, backward, weights };

struct PipelineStep {
  Direction direction;
  Count chunk;
  Count micro_batch;
  // A forward step runs together with the backward step after it, its weights' gradients included.
  bool paired = false;
};

struct Pipeline {
  Count stages = 1;
  Count chunks = 1;  // on each stage
  Count micro_batches = 1;
  bool pairs = false;  // forward steps with backward ones, where the schedule can
};

// The most that a stage holds at once, in chunks of one micro-batch.
struct LiveActivations {
  Count kept = 0;           // from a forward step for its backward one
  Count deferred = 0;       // from a backward step for its weights' gradients
  bool keeps_head = false;  // otherwise the loss's backward pass follows its forward one at once
  // Of `kept`, those of the chunk nearest the loss. Without it, all chunks have as many.
  std::optional<Count> late;
};

// What all of a stage's chunks take for one micro-batch, and what data parallelism adds once.
struct StageLoad {
  Seconds forward;
  Seconds backward;
  Seconds weights;
  Seconds opening;   // before its first forward step can end
  Seconds within;    // spread over its steps
  Seconds closing;   // after its last step
  Seconds blocking;  // inside that step, so that the earlier stages wait too

  [[nodiscard]] Seconds all() const { return forward + backward + weights; }
};

// One stage among the others. `before` and `after` sum the stages of lower and of higher number.
struct StageView {
  Count stage;
  const StageLoad& own;
  const StageLoad& before;
  const StageLoad& after;
  const StageLoad& first;
  Seconds latency;  // of a send that the sender does not wait for
};

class PipelineSchedule {
 public:
  virtual ~PipelineSchedule() = default;

  // As the field `schedule` spells it.
  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual bool splits_backward() const = 0;
  // The chunks on each stage, or 0 if the schedule takes any number.
  [[nodiscard]] virtual Count fixed_chunks() const { return 0; }
  // Whether its implementations take so many stages, chunks and micro-batches.
  [[nodiscard]] virtual bool is_regular(const Pipeline& pipeline) const = 0;
  // Whether a search should try several chunks on each stage.
  [[nodiscard]] virtual bool gains_from_chunks() const { return true; }
  [[nodiscard]] virtual bool can_pair() const { return false; }
  [[nodiscard]] virtual Count paired_steps(const Pipeline& /*pipeline*/, Count /*stage*/) const {
    return 0;
  }

  // The placement. A part may lie on two stages, which then share the micro-batches between them.
  [[nodiscard]] virtual Count parts(const Pipeline& pipeline) const = 0;
  [[nodiscard]] virtual Count part_on(const Pipeline& pipeline, Count stage, Count chunk) const = 0;

  // A further round of as many micro-batches as there are stages must add the same steps again.
  [[nodiscard]] virtual std::vector<PipelineStep> order(const Pipeline& pipeline,
                                                        Count stage) const = 0;
  [[nodiscard]] virtual LiveActivations live_activations(const Pipeline& pipeline,
                                                         Count stage) const = 0;
  // The closed form: the time until the last gradient, if this stage sets the pace.
  [[nodiscard]] virtual Seconds time_paced_by(const Pipeline& pipeline,
                                              const StageView& view) const = 0;
};

const PipelineSchedule& one_forward_one_backward();
const PipelineSchedule& gpipe();
const PipelineSchedule& zero_bubble();
const PipelineSchedule& dualpipe();
const PipelineSchedule& dualpipe_v();

inline std::vector<const PipelineSchedule*> pipeline_schedules() {
  return {&one_forward_one_backward(), &gpipe(), &zero_bubble(), &dualpipe(), &dualpipe_v()};
}

// 1F1B with several chunks has a name of its own.
inline std::string schedule_name(const PipelineSchedule& schedule, Count chunks) {
  return std::string(&schedule == &one_forward_one_backward() && chunks > 1 ? "interleaved"
                                                                            : schedule.name());
}

inline const PipelineSchedule& schedule_named(std::string_view name) {
  for (const PipelineSchedule* schedule : pipeline_schedules()) {
    if (schedule->name() == name) return *schedule;
  }
  return one_forward_one_backward();
}

}  // namespace rooftile
