#include "workloads/training/training_memory.h"

#include <algorithm>
#include <array>
#include <set>

namespace rooftile {
namespace {

template <class Visit>
void each_block(const TrainingPlan& plan, const TrainingJob& job, Count stage, Visit visit) {
  for (const Count part : job.parts_on(stage)) {
    for (const std::size_t block : plan.parts[part]) visit(plan.blocks[block]);
  }
}

struct Activations {
  Bytes kept;
  Bytes peak;
  Bytes on_host;
  Bytes deferred;
};

// The head hands autograd a placeholder of its own size in every backward pass.
Bytes placeholder_of(const TrainingBlock& block, const TrainingJob& job) {
  const bool head = !block.layer && !block.matrices.empty();
  return head && job.software.placeholder_gradients && job.lora_rank == 0
             ? size_of(job.precision.result) * block.matrices[0].values()
             : Bytes(0);
}

Activations chunk_activations(const TrainingPlan& plan, const TrainingJob& job, Count part) {
  Activations chunk;
  for (const std::size_t index : plan.parts[part]) {
    const TrainingBlock& block = plan.blocks[index];
    const bool offloads = job.offloads_activations && block.layer;
    // With offloading, another layer's activations are in transit while this one runs.
    chunk.peak = std::max(chunk.peak, chunk.kept + block.peak + placeholder_of(block, job) +
                                          (offloads ? block.kept : Bytes(0)));
    (offloads ? chunk.on_host : chunk.kept) += block.kept;
    chunk.deferred += block.deferred;
  }
  return chunk;
}

Activations stage_activations(const TrainingPlan& plan, const TrainingJob& job, Count stage) {
  std::vector<Activations> chunks;
  chunks.reserve(job.vpp);
  for (const Count part : job.parts_on(stage)) chunks.push_back(chunk_activations(plan, job, part));
  // Beyond three rounds the steps repeat, and only add to what the schedule keeps throughout.
  const auto kept_in = [&](const Pipeline& own) {
    return job.schedule->live_activations(own, stage).kept;
  };
  Pipeline pipeline = job.pipeline();
  pipeline.micro_batches -=
      std::max<Count>(0, pipeline.micro_batches / pipeline.stages - 3) * pipeline.stages;
  const double more =
      ratio(std::max<Count>(0, kept_in(job.pipeline()) - kept_in(pipeline)), job.vpp);
  Activations live;
  for (const Activations& chunk : chunks)
    live = {live.kept + chunk.kept * more, {}, live.on_host + chunk.on_host * more};
  Activations most;
  for (const PipelineStep& step : job.schedule->order(pipeline, stage)) {
    const Activations& chunk = chunks[step.chunk];
    if (step.direction == Direction::weights) {
      live.kept -= chunk.deferred;
      continue;
    }
    const bool forward = step.direction == Direction::forward;
    if (!forward)
      most.peak =
          std::max(most.peak, live.kept - chunk.kept + std::max(chunk.peak, chunk.deferred));
    live.kept += forward ? chunk.kept : chunk.deferred - chunk.kept;
    live.on_host += chunk.on_host * (forward ? 1 : -1);
    most.on_host = std::max(most.on_host, live.on_host);
  }
  return most;
}

// Quantised copies of the weights, placeholder gradients, and the unsharded buffers of ZeRO's
// all-gathers and reduce-scatters.
Bytes working_buffers(const TrainingPlan& plan, const TrainingJob& job, Count stage) {
  const Bytes value = size_of(job.precision.result);
  std::set<std::pair<Count, Count>> shapes;
  Bytes buffers;
  Bytes gathered;
  Count reduced = 0;
  each_block(plan, job, stage, [&](const TrainingBlock& block) {
    Bytes held;
    Count trained = 0;
    for (const ParameterSet& set : block.parameters) {
      if (set.sharers == 1) continue;
      held += set.size;
      trained += set.trained;
    }
    gathered = std::max(gathered, held);
    reduced = std::max(reduced, trained);
    if (!block.layer) return;
    for (const Matrix& matrix : block.matrices) {
      if (block.precision.weight != block.precision.result && matrix.role != Role::plain &&
          job.zero < 3 && !job.software.narrow_weights) {
        buffers +=
            size_of(block.precision.weight) * product(2, matrix.values());  // and its transpose
      }
      if (job.software.placeholder_gradients && job.lora_rank == 0 &&
          shapes.emplace(matrix.inputs, matrix.outputs).second) {
        buffers += value * product(matrix.inputs, matrix.outputs);
      }
    }
  });
  if (job.shards_gradients()) buffers += size_of(job.reduction_dtype()) * reduced;
  if (job.zero == 3) buffers += gathered * (1 + job.software.prefetch);
  return buffers;
}

}  // namespace

std::vector<MemoryUse::Category> library_memory(const TrainingJob& job) {
  const Layout& layout = job.layout;
  const Count expert_gpus = layout.ep * layout.expert_tp;
  // The whole job has a communicator, and so has each of its groups.
  const std::array sizes = {layout.gpus(),
                            layout.tp,
                            layout.pp,
                            layout.cp,
                            layout.cp * layout.copies,
                            layout.ep,
                            layout.expert_tp,
                            expert_gpus > 1 ? job.stage_gpus() / expert_gpus : 1,
                            job.zero_group};
  const auto groups = std::ranges::count_if(sizes, [](Count size) { return size > 1; });
  return {{"driver and libraries", job.software.runtime_memory},
          {"communicators", job.software.communicator_memory * groups}};
}

Bytes widened_gradients(const StageParameters& parameters, const TrainingJob& job) {
  // Sharded gradients are in that form already.
  const bool widens =
      !job.offloads_optimizer && !job.shards_gradients() && job.gradient_dtype() != DType::fp32;
  return widens ? size_of(DType::fp32) * parameters.owned : Bytes(0);
}

MemoryUse stage_memory(const TrainingPlan& plan, const TrainingJob& job, Count stage) {
  const StageParameters parameters = stage_parameters(plan, job, stage);
  const Activations activations = stage_activations(plan, job, stage);
  const Bytes state = optimizer_state(parameters, job);
  const Bytes widened = widened_gradients(parameters, job);
  MemoryUse use{
      .categories = {{"weights", parameters.weights},
                     {"gradients", size_of(job.gradient_dtype()) * parameters.gradients},
                     {"optimizer state", job.offloads_optimizer ? Bytes(0) : state},
                     {"activations", activations.peak},
                     {"working buffers", working_buffers(plan, job, stage) +
                                             std::max(Bytes(0), widened - activations.peak)}},
      .on_host = activations.on_host + (job.offloads_optimizer ? state : Bytes(0)),
      .overheads = library_memory(job)};
  Bytes largest;
  each_block(plan, job, stage,
             [&](const TrainingBlock& block) { largest = std::max(largest, block.largest); });
  use.overheads.push_back({"fragmentation", largest * job.software.fragmentation});
  return use;
}

MemoryUse fullest_stage(const TrainingPlan& plan, const TrainingJob& job) {
  MemoryUse fullest;
  Bytes on_host;
  for (Count stage = 0; stage < job.layout.pp; ++stage) {
    MemoryUse use = stage_memory(plan, job, stage);
    on_host = std::max(on_host, use.on_host);
    if (use.needed() > fullest.needed()) fullest = std::move(use);
  }
  fullest.on_host = on_host;
  return fullest;
}

}  // namespace rooftile
