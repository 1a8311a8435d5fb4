// 1F1B, and with several chunks Megatron-LM's interleaved schedule.
#include <algorithm>

#include "workloads/pipeline/looped_schedule.h"

namespace rooftile {
namespace {

class OneForwardOneBackward final : public LoopedSchedule {
 public:
  [[nodiscard]] std::string_view name() const override { return "1f1b"; }
  [[nodiscard]] bool splits_backward() const override { return false; }
  [[nodiscard]] bool can_pair() const override { return true; }
  [[nodiscard]] Count paired_steps(const Pipeline& pipeline, Count stage) const override {
    return pipeline.pairs ? pipeline.micro_batches * pipeline.chunks - warmup_steps(pipeline, stage)
                          : 0;
  }

  [[nodiscard]] std::vector<PipelineStep> order(const Pipeline& pipeline,
                                                Count stage) const override {
    return alternating(pipeline, warmup_steps(pipeline, stage));
  }

  [[nodiscard]] LiveActivations live_activations(const Pipeline& pipeline,
                                                 Count stage) const override {
    return {std::min(pipeline.micro_batches * pipeline.chunks, warmup_steps(pipeline, stage) + 1)};
  }

  [[nodiscard]] Seconds time_paced_by(const Pipeline& pipeline,
                                      const StageView& view) const override {
    const Seconds busy = time_with(pipeline, view, alternating_idle(pipeline, view));
    if (pipeline.chunks > 1 || pipeline.pairs) return busy;
    // Only one micro-batch for each stage is under way, so a new one starts when another has made
    // its whole trip, sends included. The step is so many trips, and the rest of the last round.
    const Seconds work = view.before.all() + view.own.all() + view.after.all();
    const Count others = pipeline.micro_batches - 1;
    const Count rounds = others / pipeline.stages + 1;
    return std::max(busy, (work + 2 * (pipeline.stages - 1) * view.latency) * rounds +
                              work * ratio(others % pipeline.stages, pipeline.stages) +
                              view.first.opening + view.first.closing);
  }
};

}  // namespace

const PipelineSchedule& one_forward_one_backward() {
  static const OneForwardOneBackward schedule;
  return schedule;
}

}  // namespace rooftile
