#pragma once

#include "workloads/model/memory.h"
#include "workloads/training/optimizer.h"

namespace rooftile {

// What every rank holds outside its tensors' allocator: the driver's and the collective library's.
std::vector<MemoryUse::Category> library_memory(const TrainingJob& job);

// The fp32 copy of narrower gradients that the optimizer takes, when the activations have gone.
Bytes widened_gradients(const StageParameters& parameters, const TrainingJob& job);

// What a rank of the stage holds at its peak, as the schedule's steps make and free activations.
MemoryUse stage_memory(const TrainingPlan& plan, const TrainingJob& job, Count stage);
// Of the stage that needs the most.
MemoryUse fullest_stage(const TrainingPlan& plan, const TrainingJob& job);

}  // namespace rooftile
