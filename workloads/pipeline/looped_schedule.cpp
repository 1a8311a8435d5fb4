#include "workloads/pipeline/looped_schedule.h"

#include <algorithm>

namespace rooftile {
namespace {

// Micro-batches go through the chunks in rounds of at least as many as there are stages.
Count rounds_of(const Pipeline& pipeline) {
  return std::max<Count>(1, pipeline.micro_batches / pipeline.stages);
}

std::vector<PipelineStep> in_rounds(const Pipeline& pipeline, Direction direction) {
  const Count rounds = rounds_of(pipeline);
  std::vector<PipelineStep> steps;
  steps.reserve(pipeline.micro_batches * pipeline.chunks);
  for (Count round = 0; round < rounds; ++round) {
    for (Count place = 0; place < pipeline.chunks; ++place) {
      const Count chunk = direction == Direction::forward ? place : pipeline.chunks - 1 - place;
      for (Count batch = pipeline.micro_batches * round / rounds;
           batch < pipeline.micro_batches * (round + 1) / rounds; ++batch) {
        steps.push_back({direction, chunk, batch});
      }
    }
  }
  return steps;
}

Seconds positive(Seconds time) { return std::max(time, Seconds(0)); }

}  // namespace

// Each later stage adds a hop there and back. With chunks, a micro-batch's first gradient also
// waits for all its other chunks, each a round later, and Megatron doubles the hops to hide sends.
// A pair needs those hops too, and one step more, since its halves are of different micro-batches.
Count LoopedSchedule::warmup_steps(const Pipeline& pipeline, Count stage) {
  const Count all = pipeline.micro_batches * pipeline.chunks;
  const Count later = pipeline.stages - 1 - stage;
  if (pipeline.chunks == 1 && !pipeline.pairs) return std::min(all, later);
  const Count round = ceil_div(pipeline.micro_batches, rounds_of(pipeline));
  return std::min(all, 2 * later + (pipeline.chunks - 1) * round + (pipeline.pairs ? 1 : 0));
}

std::vector<PipelineStep> LoopedSchedule::alternating(const Pipeline& pipeline, Count warmup) {
  const std::vector<PipelineStep> forward = in_rounds(pipeline, Direction::forward);
  const std::vector<PipelineStep> backward = in_rounds(pipeline, Direction::backward);
  std::vector<PipelineStep> steps(forward.begin(), forward.begin() + warmup);
  for (Count index = 0; index < std::ssize(backward); ++index) {
    if (index + warmup < std::ssize(forward))
      steps.emplace_back(forward[index + warmup]).paired = pipeline.pairs;
    steps.push_back(backward[index]);
  }
  return steps;
}

Seconds LoopedSchedule::round_trip(const Pipeline& pipeline, const StageView& view) {
  const Count later = pipeline.stages - 1 - view.stage;
  return (view.after.forward + view.after.backward) / pipeline.chunks + 2 * later * view.latency;
}

// The first micro-batch's round trip is filled by one forward step for each later stage, and the
// last one's by as many backward steps. With fewer micro-batches, the two trips are the same gap.
Seconds LoopedSchedule::alternating_idle(const Pipeline& pipeline, const StageView& view) {
  const Count later = pipeline.stages - 1 - view.stage;
  const Count others = pipeline.micro_batches - 1;
  const Seconds trip = round_trip(pipeline, view);
  const StageLoad& own = view.own;
  if (others <= later)
    return positive(trip - others * std::min(own.forward, own.backward) / pipeline.chunks);
  return positive(trip - later * own.forward / pipeline.chunks) +
         positive(trip - later * (own.backward + own.weights) / pipeline.chunks);
}

// The stage starts when the first micro-batch has passed one chunk of each earlier stage, and the
// step ends when the last gradient has gone back through those. In between lie the stage's own work
// and idle time. Those two micro-batches also pay every send of each further loop.
Seconds LoopedSchedule::time_with(const Pipeline& pipeline, const StageView& view, Seconds idle,
                                  Seconds deferred) {
  const auto& [stage, own, before, after, first, latency] = view;
  const Count chunks = pipeline.chunks;
  const Seconds fill = first.opening + before.forward / chunks + stage * latency;
  const Seconds drain = (before.backward + first.weights) / chunks + before.blocking +
                        stage * latency + first.closing;
  const Seconds work = own.all() * pipeline.micro_batches + own.within + own.blocking;
  return std::max(own.opening, fill) + work + idle + after.blocking +
         2 * (chunks - 1) * pipeline.stages * latency + std::max(own.closing, drain - deferred);
}

}  // namespace rooftile
