#pragma once

#include <string>

#include "arch/stack.h"
#include "workloads/training/training.h"

// What a training stack can run.
namespace rooftile {

bool has_schedule(const TrainingRules& rules, const PipelineSchedule& schedule, Count chunks);

// Whether the stack would hide the experts' traffic in this job, if it were not told.
bool overlaps_experts_by_default(const TrainingRules& rules, const TrainingJob& job);

// torchtitan has two chunks on a stage, or as many as follow from this setting: the most layers in
// a chunk, where each end of the model counts as one unless the layers divide evenly.
Count torchtitan_stage_layers(const Model& model, const TrainingJob& job);

// The first of the stack's rules that the job breaks, or "". The first function looks only at the
// degrees of parallelism.
std::string why_stack_cannot_split(const Model& model, const Stack& stack, const TrainingJob& job);
std::string why_stack_cannot_run(const Model& model, const Stack& stack, const TrainingJob& job);

}  // namespace rooftile
