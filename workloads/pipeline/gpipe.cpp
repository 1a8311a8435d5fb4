// GPipe: every forward step, and then every backward one.
#include <algorithm>

#include "workloads/pipeline/looped_schedule.h"

namespace rooftile {
namespace {

class GPipe final : public LoopedSchedule {
 public:
  [[nodiscard]] std::string_view name() const override { return "gpipe"; }
  [[nodiscard]] bool splits_backward() const override { return false; }
  // Memory is what limits it, and chunks do nothing for that.
  [[nodiscard]] bool gains_from_chunks() const override { return false; }

  [[nodiscard]] std::vector<PipelineStep> order(const Pipeline& pipeline,
                                                Count /*stage*/) const override {
    return alternating(pipeline, pipeline.micro_batches * pipeline.chunks);
  }

  [[nodiscard]] LiveActivations live_activations(const Pipeline& pipeline,
                                                 Count /*stage*/) const override {
    return {.kept = pipeline.micro_batches * pipeline.chunks, .keeps_head = true};
  }

  // Nothing fills the one round trip between the two halves.
  [[nodiscard]] Seconds time_paced_by(const Pipeline& pipeline,
                                      const StageView& view) const override {
    return time_with(pipeline, view, round_trip(pipeline, view));
  }
};

}  // namespace

const PipelineSchedule& gpipe() {
  static const GPipe schedule;
  return schedule;
}

}  // namespace rooftile
