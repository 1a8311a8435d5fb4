#include "workloads/training/buckets.h"

namespace rooftile {

using enum CollectiveKind;

void Bucket::add(std::size_t index, const TrainingBlock& block) {
  ++blocks[index];
  for (std::size_t set = 0; set < parameters.size(); ++set) {
    ParameterSet sum = block.parameters[set];
    if (sum.held == 0) continue;
    sum.held += parameters[set].held;
    sum.trained += parameters[set].trained;
    sum.size += parameters[set].size;
    sum.sent += parameters[set].sent;
    parameters[set] = sum;
  }
}

std::vector<Bucket> buckets_of(const TrainingPlan& plan, const TrainingJob& job, std::size_t part) {
  const auto is_full = [&](const Bucket& bucket) {
    const Count trained = bucket.parameters[0].trained + bucket.parameters[1].trained;
    return job.zero == 3 || size_of(job.gradient_dtype()) * trained >= job.software.bucket;
  };
  std::vector<Bucket> buckets(1);
  for (const std::size_t index : plan.parts[part]) {
    if (!buckets.back().blocks.empty() && is_full(buckets.back())) buckets.emplace_back();
    buckets.back().add(index, plan.blocks[index]);
  }
  return buckets;
}

std::vector<Collective> gathers_of(const Bucket& bucket, const TrainingJob& job) {
  std::vector<Collective> all;
  for (const ParameterSet& set : bucket.parameters) {
    if (set.sharers > 1 && set.sent > Bytes(0))
      all.push_back(job.layout.over(set.sharers, set.stride, all_gather, set.sent));
  }
  return all;
}

std::vector<Collective> reductions_of(const Bucket& bucket, const TrainingJob& job, bool last) {
  std::vector<Collective> all;
  for (const ParameterSet& set : bucket.parameters) {
    if (set.trained == 0) continue;
    const Bytes bytes = size_of(job.reduction_dtype()) * set.trained;
    if (set.sharers > 1)
      all.push_back(job.layout.over(set.sharers, set.stride, reduce_scatter, bytes));
    if (!last || set.holders == set.sharers) continue;
    all.push_back(job.layout.over(set.holders / set.sharers, set.stride * set.sharers, all_reduce,
                                  bytes / set.sharers));
  }
  return all;
}

std::vector<StageReduction> stage_reductions(const TrainingPlan& plan, const TrainingJob& job) {
  std::vector<StageReduction> all;
  const auto add = [&](Count first, Count second, Bytes bytes) {
    if (bytes == Bytes(0)) return;
    all.push_back({{first, second}, job.layout.between(first, second, job.stage_gpus(), bytes)});
    all.back().op.kind = all_reduce;
  };
  const Count parts = std::ssize(plan.parts);
  add(job.stages_with(0).front(), job.stages_with(parts - 1).front(), plan.tied_gradients);
  for (Count part = 0; part < parts && parts < job.layout.pp * job.vpp; ++part) {
    double owned = 0;
    for (const std::size_t block : plan.parts[part]) {
      for (const ParameterSet& set : plan.blocks[block].parameters)
        owned += ratio(set.trained, set.sharers);
    }
    const std::vector<Count> stages = job.stages_with(part);
    if (stages.size() > 1)
      add(stages.front(), stages.back(), size_of(job.reduction_dtype()) * owned);
  }
  return all;
}

Collective norm_reduction(const TrainingJob& job) {
  return job.layout.over(job.layout.gpus(), 1, all_reduce, size_of(DType::fp32));
}

}  // namespace rooftile
