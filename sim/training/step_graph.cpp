#include "sim/training/step_graph.h"

#include <algorithm>
#include <span>
#include <utility>

#include "workloads/training/buckets.h"

namespace rooftile {
namespace {

class StepBuilder {
 public:
  StepBuilder(const TrainingPlan& plan, const TrainingJob& job, Count micro_batches,
              const GraphTimer& timer, StepWork& work)
      : plan_(plan),
        job_(job),
        pipeline_{job.layout.pp, job.vpp, micro_batches, job.pipeline().pairs},
        timer_(timer),
        work_(work),
        stages_(pipeline_.stages),
        visits_(plan.parts.size() * micro_batches) {
    for (std::size_t part = 0; part < plan.parts.size(); ++part) {
      buckets_.push_back(buckets_of(plan, job, part));
      Bucket& whole = unsplit_.emplace_back().emplace_back();
      for (const std::size_t index : plan.parts[part]) whole.add(index, plan.blocks[index]);
    }
    for (Count stage = 0; stage < pipeline_.stages; ++stage) place(stage);
  }

  StepGraph build() && {
    for (Count stage = 0; stage < pipeline_.stages; ++stage) {
      for (std::span<const PipelineStep> rest = stages_[stage].order; !rest.empty();)
        rest = rest.subspan(add_steps(stage, rest));
    }
    for (const Visit& visit : visits_) {
      for (const auto& [sent, needed_by] : visit.inputs) step_.graph.follow(sent, needed_by);
    }
    update();
    return std::move(step_);
  }

 private:
  struct Stage {
    std::vector<Count> parts;
    std::vector<PipelineStep> order;
    std::vector<std::vector<Count>> micro_batches;  // of each chunk, in their order
    Bucket parameters;
    std::map<Stream, GraphIndex> latest;
    std::vector<GraphIndex> passes;
  };
  // One micro-batch's forward and backward passes through one part of the model.
  struct Visit {
    struct Input {
      GraphIndex sent = no_index;
      GraphIndex needed_by = no_index;
    };
    Count stage = 0;
    std::array<Input, 2> inputs;  // the activations, and their gradient
  };

  Visit& visit_to(Count part, const PipelineStep& step) {
    return visits_[part * pipeline_.micro_batches + step.micro_batch];
  }

  void place(Count index) {
    Stage& stage = stages_[index] = {job_.parts_on(index), job_.schedule->order(pipeline_, index)};
    stage.micro_batches.resize(pipeline_.chunks);
    for (const PipelineStep& step : stage.order) {
      if (step.direction != Direction::forward) continue;
      visit_to(stage.parts[step.chunk], step).stage = index;
      stage.micro_batches[step.chunk].push_back(step.micro_batch);
    }
    for (const Count part : stage.parts) {
      for (const std::size_t block : plan_.parts[part])
        stage.parameters.add(block, plan_.blocks[block]);
    }
  }

  GraphIndex add(Count stage, Stream stream, StepGraph::Content content,
                 const Operator& like = Gemm()) {
    RunTime sum;
    for (const auto& [piece, count] : content.pieces) {
      sum.time += work_[piece].time * count;
      sum.bound += work_[piece].bound * count;
      sum.busy.add(work_[piece].busy, count);
    }
    step_.contents.push_back(std::move(content));
    step_.demands.push_back(timer_.demand(like, sum.time, sum.busy));
    step_.bounds.push_back(sum.bound);
    const GraphIndex id =
        step_.graph.add({.rank = static_cast<GraphIndex>(stage), .stream = index_of(stream)});
    GraphIndex& latest = stages_[stage].latest.try_emplace(stream, no_index).first->second;
    step_.graph.follow(std::exchange(latest, id), id);
    return id;
  }

  GraphIndex communicate(Count stage, Stream stream, std::string_view over, const Collective& op,
                         GraphIndex after, std::optional<Count> peer = {}) {
    const GraphIndex id =
        add(stage, stream, {.pieces = {{work_.collective(over, op), 1}}, .peer = peer}, op);
    step_.graph.follow(after, id);
    return id;
  }

  [[nodiscard]] Stream data_stream(Stream beside) const {
    return job_.software.overlap_data_parallel ? beside : Stream::compute;
  }

  GraphIndex gather(Count stage, const Bucket& bucket, GraphIndex after) {
    GraphIndex last = no_index;
    for (const Collective& op : gathers_of(bucket, job_))
      last = communicate(stage, data_stream(Stream::gather), "dp", op, after);
    return last;
  }

  void reduce(Count stage, const Bucket& bucket, bool last) {
    const GraphIndex after = stages_[stage].latest.at(Stream::compute);
    for (const Collective& op : reductions_of(bucket, job_, last))
      communicate(stage, data_stream(Stream::reduce), "dp", op, after);
  }

  GraphIndex compute(Count stage, const Bucket& bucket, const PipelineStep& step, bool opens_step) {
    constexpr std::array<std::string_view, 3> kinds = {"forward", "backward", "weight gradients"};
    StepGraph::Content content{.kind = kinds[static_cast<std::size_t>(step.direction)],
                               .step = step};
    for (const auto& [block, count] : bucket.blocks)
      content.pieces.emplace_back(StepWork::block(block, step.direction), count);
    // The head is the second of the plan's blocks, and the last of the model's.
    std::ranges::stable_partition(content.pieces, [&](const auto& piece) {
      return piece.first != StepWork::block(head_block, step.direction);
    });
    if (step.direction != Direction::forward) std::ranges::reverse(content.pieces);
    if (opens_step) content.pieces.emplace_back(work_.pass_overhead(), 1);
    return stages_[stage].passes.emplace_back(add(stage, Stream::compute, std::move(content)));
  }

  // The pass that a weight all-gather waits for. ZeRO-3 prefetches only `prefetch` passes ahead,
  // and the lower stages' gathers wait for no pass.
  [[nodiscard]] GraphIndex gather_waits_for(Count stage) const {
    const std::vector<GraphIndex>& passes = stages_[stage].passes;
    if (job_.zero < 3 || std::ssize(passes) <= job_.software.prefetch) return no_index;
    return passes[passes.size() - 1 - job_.software.prefetch];
  }

  // Without overlap, traffic that comes once a step is left to the update.
  [[nodiscard]] bool gathers_in(Count stage, const PipelineStep& step) const {
    if (job_.zero == 3) return step.direction != Direction::weights;
    return job_.zero > 0 && job_.software.overlap_data_parallel &&
           step.direction == Direction::forward &&
           step.micro_batch == stages_[stage].micro_batches[step.chunk].front();
  }

  [[nodiscard]] bool is_last(Count stage, const PipelineStep& step) const {
    return step.micro_batch == stages_[stage].micro_batches[step.chunk].back();
  }

  [[nodiscard]] bool reduces_in(Count stage, const PipelineStep& step) const {
    return step.direction ==
               (job_.schedule->splits_backward() ? Direction::weights : Direction::backward) &&
           (job_.shards_gradients() ||
            (job_.software.overlap_data_parallel && is_last(stage, step)));
  }

  // Adds the first of `steps`, or the pair that it starts, and returns how many it took. Passes
  // that data-parallel traffic cuts into buckets stay apart.
  std::size_t add_steps(Count stage, std::span<const PipelineStep> steps) {
    if (steps.front().paired) {
      const std::span pair = steps.first(job_.schedule->splits_backward() ? 3 : 2);
      if (std::ranges::none_of(pair, [&](const PipelineStep& step) {
            return gathers_in(stage, step) || reduces_in(stage, step);
          })) {
        add_pair(stage, pair[0], pair[1]);
        return pair.size();
      }
    }
    add_pass(stage, steps.front());
    return 1;
  }

  // The chunks' expert layers run two by two. What either has beyond those runs alone.
  void add_pair(Count stage, const PipelineStep& forward, const PipelineStep& backward) {
    const Count ahead = stages_[stage].parts[forward.chunk];
    const Count back = stages_[stage].parts[backward.chunk];
    std::map<std::size_t, double> forwards = unsplit_[ahead].front().blocks;
    StepGraph::Content content{.kind = "forward and backward", .step = forward};
    const auto run = [&](WorkId piece, double count) {
      if (count > 0) content.pieces.emplace_back(piece, count);
    };
    for (auto [block, count] : unsplit_[back].front().blocks) {
      if (const std::optional<WorkId> paired = work_.paired(block)) {
        const double both = std::min(count, forwards[block]);
        run(*paired, both);
        forwards[block] -= both;
        count -= both;
      }
      run(StepWork::block(block, Direction::backward), count);
      run(StepWork::block(block, Direction::weights), count);
    }
    for (const auto& [block, count] : forwards)
      run(StepWork::block(block, Direction::forward), count);
    run(work_.pass_overhead(), job_.schedule->splits_backward() ? 3 : 2);
    const GraphIndex id =
        stages_[stage].passes.emplace_back(add(stage, Stream::compute, std::move(content)));
    visit_to(ahead, forward).inputs[0].needed_by = id;
    visit_to(back, backward).inputs[1].needed_by = id;
    send(stage, forward, ahead + 1);
    send(stage, backward, back - 1);
  }

  void add_pass(Count stage, const PipelineStep& step) {
    const Count part = stages_[stage].parts[step.chunk];
    const bool forward = step.direction == Direction::forward;
    const bool sends = step.direction != Direction::weights;
    const bool gathers = gathers_in(stage, step);
    const bool reduces = reduces_in(stage, step);
    const std::vector<Bucket>& buckets = (gathers || reduces ? buckets_ : unsplit_)[part];
    for (std::size_t place = 0; place < buckets.size(); ++place) {
      const Bucket& bucket = buckets[forward ? place : buckets.size() - 1 - place];
      const GraphIndex weights =
          gathers ? gather(stage, bucket, gather_waits_for(stage)) : no_index;
      const GraphIndex id = compute(stage, bucket, step, place == 0);
      step_.graph.follow(weights, id);
      if (place == 0 && sends) visit_to(part, step).inputs[forward ? 0 : 1].needed_by = id;
      if (reduces) reduce(stage, bucket, is_last(stage, step));
    }
    if (sends) send(stage, step, part + (forward ? 1 : -1));
  }

  void send(Count stage, const PipelineStep& step, Count part) {
    if (part < 0 || part == std::ssize(plan_.parts)) return;
    Visit& next = visit_to(part, step);
    const GraphIndex done = stages_[stage].passes.back();
    next.inputs[step.direction == Direction::forward ? 0 : 1].sent =
        next.stage == stage
            ? done
            : communicate(stage, job_.overlaps_sends() ? Stream::send : Stream::compute, "pp",
                          job_.layout.between(stage, next.stage, job_.stage_gpus(), plan_.boundary),
                          done, next.stage);
  }

  [[nodiscard]] std::vector<BusyStages> busy_stages() const {
    std::vector<BusyStages> all;
    for (const Stage& stage : stages_) {
      Seconds& busy = all.emplace_back().busy;
      for (const GraphIndex pass : stage.passes) busy += step_.demands[pass].duration;
    }
    return all;
  }

  // Every stage's gradients go into one norm, so the optimizers start together.
  void update() {
    const bool overlaps = job_.software.overlap_data_parallel;
    for (Count stage = 0; stage < pipeline_.stages && !overlaps && !job_.shards_gradients();
         ++stage)
      reduce(stage, stages_[stage].parameters, true);
    for (const auto& [pair, op] : stage_reductions(plan_, job_)) {
      for (const auto& [own, peer] : {pair, {pair[1], pair[0]}})
        communicate(own, Stream::compute, "pp", op, stages_[peer].passes.back(), peer);
    }
    const GraphIndex barrier =
        communicate(0, Stream::reduce, "gradient norm", norm_reduction(job_), no_index);
    const RunTime late = wait_for_late_ranks(busy_stages(), job_, timer_);
    const WorkId waiting = work_.wait(late);
    for (Count stage = 0; stage < pipeline_.stages; ++stage) {
      for (const auto& [stream, last] : stages_[stage].latest) {
        if (last != barrier) step_.graph.follow(last, barrier);
      }
      if (late.time > Seconds(0))
        step_.graph.follow(barrier, add(stage, Stream::compute, {"late ranks", {{waiting, 1}}}));
      step_.graph.follow(barrier,
                         add(stage, Stream::compute, {"optimizer", {{work_.optimizer(stage), 1}}}));
      if (!overlaps && job_.zero < 3) gather(stage, stages_[stage].parameters, no_index);
    }
  }

  const TrainingPlan& plan_;
  const TrainingJob& job_;
  Pipeline pipeline_;
  const GraphTimer& timer_;
  StepWork& work_;
  StepGraph step_;
  std::vector<Stage> stages_;
  std::vector<Visit> visits_;
  // For each part of the model: its buckets, and all of it as one.
  std::vector<std::vector<Bucket>> buckets_;
  std::vector<std::vector<Bucket>> unsplit_;
};

}  // namespace

StepGraph step_graph(const TrainingPlan& plan, const TrainingJob& job, Count micro_batches,
                     const GraphTimer& timer, StepWork& work) {
  return StepBuilder(plan, job, micro_batches, timer, work).build();
}

}  // namespace rooftile
