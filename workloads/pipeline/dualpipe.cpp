// DeepSeek's DualPipe, which feeds micro-batches in at both ends of a pipeline that holds the model
// twice, and its V-shaped form, which folds one copy of the model over half as many stages. A stage
// has an early chunk, near the input, and a late one, near the loss.
#include <algorithm>
#include <array>
#include <deque>

#include "workloads/pipeline/pipeline.h"

namespace rooftile {
namespace {

constexpr Count early = 0;
constexpr Count late = 1;

// The steps of the stage `place` from the input, where the model has 2 x `half` parts and each
// chunk gets `count` micro-batches. It needs `count` >= 2 x `half`.
class Steps {
 public:
  Steps(Count half, Count place, Count count, bool pairs) : pairs_(pairs) {
    const Count inner = half - 1 - place;  // stages between this one and the middle
    const Count outer = place + 1;
    repeat(2 * inner, [&] { forward(early); });
    repeat(outer, [&] {
      forward(early);
      forward(late);
    });
    repeat(inner, [&] {
      backward(late);
      forward(late);
    });
    for (Count round = 0; round < count - 2 * half + outer; ++round) {
      // The middle's first two steps stay apart, so that its neighbour need not wait for both.
      pair(early, late, round > 0 || inner > 0);
      pair(late, early, true);
    }
    repeat(inner, [&] {
      backward(late);
      pair(late, early, true);
    });
    // In the second half of these, the weights' gradients are put off to fill the coming waits.
    for (Count step = 0; step < 2 * outer; ++step)
      backward(step % 2 == 0 ? late : early, step >= outer);
    repeat(inner, [&] {
      pay();
      backward(early, true);
    });
    repeat(outer, [&] { pay(); });
  }

  std::vector<PipelineStep> all;

 private:
  template <class Add>
  static void repeat(Count times, Add add) {
    for (Count time = 0; time < times; ++time) add();
  }

  void forward(Count chunk) { all.push_back({Direction::forward, chunk, forwards_.at(chunk)++}); }

  void backward(Count chunk, bool defers = false) {
    const Count micro_batch = backwards_.at(chunk)++;
    all.push_back({Direction::backward, chunk, micro_batch});
    const PipelineStep weights{Direction::weights, chunk, micro_batch};
    defers ? owed_.push_back(weights) : all.push_back(weights);
  }

  void pair(Count forward_chunk, Count backward_chunk, bool together) {
    forward(forward_chunk);
    all.back().paired = together && pairs_;
    backward(backward_chunk);
  }

  void pay() {
    all.push_back(owed_.front());
    owed_.pop_front();
  }

  bool pairs_;
  std::array<Count, 2> forwards_{};
  std::array<Count, 2> backwards_{};
  std::deque<PipelineStep> owed_;
};

class DualPipe final : public PipelineSchedule {
 public:
  explicit DualPipe(bool folded) : folded_(folded) {}

  [[nodiscard]] std::string_view name() const override {
    return folded_ ? "dualpipe_v" : "dualpipe";
  }
  [[nodiscard]] bool splits_backward() const override { return true; }
  [[nodiscard]] Count fixed_chunks() const override { return 2; }
  [[nodiscard]] bool can_pair() const override { return true; }

  [[nodiscard]] bool is_regular(const Pipeline& pipeline) const override {
    return pipeline.micro_batches >= 2 * pipeline.stages &&
           (folded_ || (pipeline.stages % 2 == 0 && pipeline.micro_batches % 2 == 0));
  }

  [[nodiscard]] Count paired_steps(const Pipeline& pipeline, Count stage) const override {
    const Count half = half_of(pipeline);
    const Count steps = 2 * count_of(pipeline) - 3 * half + place_of(pipeline, stage) + 1;
    return pipeline.pairs ? std::max<Count>(0, steps) : 0;
  }

  [[nodiscard]] Count parts(const Pipeline& pipeline) const override {
    return pipeline.stages * (folded_ ? pipeline.chunks : 1);
  }

  [[nodiscard]] Count part_on(const Pipeline& pipeline, Count stage, Count chunk) const override {
    return chunk == 0 ? stage : parts(pipeline) - 1 - stage;
  }

  // A step with too few micro-batches is the shortest regular one, without those that it lacks.
  [[nodiscard]] std::vector<PipelineStep> order(const Pipeline& pipeline,
                                                Count stage) const override {
    const Count half = half_of(pipeline);
    const Count place = place_of(pipeline, stage);
    std::vector<PipelineStep> steps =
        Steps(half, place, std::max(count_of(pipeline), 2 * half), pipeline.pairs).all;
    for (PipelineStep& step : steps) {
      if (place != stage) step.chunk = 1 - step.chunk;
      if (!folded_) step.micro_batch = 2 * step.micro_batch + step.chunk;
    }
    const auto is_absent = [&](const PipelineStep& step) {
      return step.micro_batch >= pipeline.micro_batches;
    };
    for (std::size_t index = 0; index < steps.size(); ++index) {
      if (steps[index].paired && is_absent(steps[index + 1])) steps[index].paired = false;
    }
    std::erase_if(steps, is_absent);
    return steps;
  }

  // The peak comes with the first pair, if the step is long enough to have one.
  [[nodiscard]] LiveActivations live_activations(const Pipeline& pipeline,
                                                 Count stage) const override {
    const Count half = half_of(pipeline);
    const Count place = place_of(pipeline, stage);
    const Count first = place == stage ? 0 : 1;
    const auto count_in = [&](Count chunk) {
      return folded_ ? pipeline.micro_batches : (pipeline.micro_batches + 1 - chunk) / 2;
    };
    const Count of_late = std::min(place + 1, count_in(1 - first));
    return {.kept = std::min(2 * half - place, count_in(first)) + of_late,
            .deferred = of_late,
            .keeps_head = true,
            .late = of_late};
  }

  // DeepSeek's bubble is (half - 1) (F&B + B - 3 W) for a chunk's times, where B includes W. The
  // waits are for the other stages' passes, so a slower stage waits less: by its excess in both
  // chunks of the 2 x half micro-batches that fill and drain the pipeline.
  [[nodiscard]] Seconds time_paced_by(const Pipeline& pipeline,
                                      const StageView& view) const override {
    const auto& [stage, own, before, after, first, latency] = view;
    const double others = as_double(2 * std::max<Count>(1, pipeline.stages - 1));
    const Seconds usual = (before.forward + after.forward + 2 * (before.backward + after.backward) -
                           before.weights - after.weights) /
                          others;
    const Seconds excess = own.all() / 2 - (before.all() + after.all()) / others;
    const Count half = half_of(pipeline);
    const Seconds waits =
        (usual + 4 * latency) * (half - 1) - std::max(excess, Seconds(0)) * (4 * half);
    return own.all() * ratio(pipeline.micro_batches, folded_ ? 1 : 2) + own.within + own.blocking +
           std::max(waits, Seconds(0)) + std::max(own.opening, first.opening) +
           std::max(own.closing, first.closing);
  }

 private:
  [[nodiscard]] Count half_of(const Pipeline& pipeline) const {
    return folded_ ? pipeline.stages : ceil_div(pipeline.stages, 2);
  }
  [[nodiscard]] Count count_of(const Pipeline& pipeline) const {
    return folded_ ? pipeline.micro_batches : ceil_div(pipeline.micro_batches, 2);
  }
  [[nodiscard]] Count place_of(const Pipeline& pipeline, Count stage) const {
    return folded_ ? stage : std::min(stage, pipeline.stages - 1 - stage);
  }

  bool folded_;
};

}  // namespace

const PipelineSchedule& dualpipe() {
  static const DualPipe schedule(false);
  return schedule;
}

const PipelineSchedule& dualpipe_v() {
  static const DualPipe schedule(true);
  return schedule;
}

}  // namespace rooftile
