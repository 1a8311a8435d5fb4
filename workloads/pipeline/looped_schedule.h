#pragma once

#include "workloads/pipeline/pipeline.h"

namespace rooftile {

// Megatron-LM's placement, in which the model loops round the stages once for each chunk. A stage
// warms up with forward steps, then alternates, and ends with the backward steps that are left.
class LoopedSchedule : public PipelineSchedule {
 public:
  // Interleaving needs whole rounds.
  [[nodiscard]] bool is_regular(const Pipeline& pipeline) const final {
    return pipeline.chunks == 1 || pipeline.micro_batches % pipeline.stages == 0;
  }
  [[nodiscard]] Count parts(const Pipeline& pipeline) const final {
    return pipeline.stages * pipeline.chunks;
  }
  [[nodiscard]] Count part_on(const Pipeline& pipeline, Count stage, Count chunk) const final {
    return chunk * pipeline.stages + stage;
  }

 protected:
  // The fewest forward steps after which the first backward one is ready without a wait.
  static Count warmup_steps(const Pipeline& pipeline, Count stage);
  static std::vector<PipelineStep> alternating(const Pipeline& pipeline, Count warmup);

  // From the end of a forward step until the later stages have brought its gradient back.
  static Seconds round_trip(const Pipeline& pipeline, const StageView& view);
  // What is left of the first and the last round trip when the stage alternates.
  static Seconds alternating_idle(const Pipeline& pipeline, const StageView& view);
  // The stage's time with `idle` between its first and last step, and `deferred` after its last
  // send.
  static Seconds time_with(const Pipeline& pipeline, const StageView& view, Seconds idle,
                           Seconds deferred = {});
};

}  // namespace rooftile
