#include "scenario/training/stack_rules.h"

#include <fmt/format.h>

#include <algorithm>

namespace rooftile {
namespace {

// Megatron-LM pairs steps only where a stage has another chunk's step at hand, or is alone.
// torchtitan does so only in DualPipe, and with nothing recomputed.
bool can_pair(const TrainingRules& rules, const TrainingJob& job) {
  if (!job.schedule->can_pair()) return false;
  if (rules.launcher == "torchtitan")
    return job.schedule == &dualpipe_v() && job.recompute == Recompute::none;
  if (job.shards_gradients()) return false;
  return rules.launcher != "megatron" ||
         ((job.layout.pp == 1 || job.vpp > 1) && job.recompute != Recompute::full);
}

std::string_view broken_split(const Model& model, const TrainingRules& rules,
                              const TrainingJob& job) {
  if (rules.launcher == "none") return "";
  const Layout& layout = job.layout;
  if (job.seq % ((job.sequence_parallel ? layout.tp : 1) * (layout.cp > 1 ? 2 * layout.cp : 1)) !=
      0)
    return "a sequence that tp x 2 cp divides";
  if (model.latent.kv_rank == 0 && model.kv_heads % layout.tp != 0)
    return "a tp that divides the KV heads";
  if (model.mlp % layout.tp != 0 || model.experts.shared_width % layout.tp != 0)
    return "a tp that divides the MLP's width";
  if (model.experts.width % layout.expert_tp != 0)
    return "an expert_tp that divides the experts' width";
  if (model.experts.count > 0 && layout.tp > 1 && !job.sequence_parallel)
    return "sequence parallelism for a model with experts";
  if (rules.launcher != "torchtitan" || model.experts.count == 0) return "";
  // Its experts either stay split by tp, or are dealt over whole groups of tp x cp.
  const bool whole_groups = layout.ep * layout.expert_tp % (layout.tp * layout.cp) == 0;
  if (layout.ep == 1 ? layout.expert_tp == layout.tp
                     : whole_groups && (layout.expert_tp == 1 || layout.expert_tp == layout.tp))
    return "";
  return "an expert_tp of tp, or of 1 with an ep that tp x cp divides";
}

Count slots_of(const Model& model, const TrainingJob& job) {
  return model.depth() + (model.depth() % (job.layout.pp * job.vpp) == 0 ? 0 : 2);
}

// The rules that a stack's launcher adds to those of its description.
std::string_view broken_setting(const Model& model, const TrainingRules& rules,
                                const TrainingJob& job) {
  const Layout& layout = job.layout;
  if (rules.launcher == "megatron") {
    const Count groups = job.zero_group > 0 ? layout.cp * layout.copies / job.zero_group : 1;
    if (job.stage_gpus() / (layout.ep * layout.expert_tp) % groups != 0)
      return "as many copies of each expert as there are groups of zero_group";
    if (job.muon && (job.zero > 1 || job.moment_dtype != DType::fp32))
      return "zero 0 or 1 and fp32 moments for Muon";
    if (job.zero != 1 && job.offloads_optimizer) return "zero 1 to offload the optimizer";
    return job.zero == 0 && job.moment_dtype != DType::fp32
               ? "a sharded optimizer for narrow moments"
               : "";
  }
  if (rules.launcher != "torchtitan") return "";
  if (job.zero == 0 && layout.copies < layout.gpus())
    return "zero 2 or 3 beside other kinds of parallelism";
  if (layout.tp > 1 && !job.sequence_parallel) return "sequence parallelism beside tp";
  if (job.zero_group % layout.cp != 0) return "a zero_group that cp divides";
  const Count sharers = job.zero_group > 0 ? job.zero_group : layout.cp * layout.copies;
  if (sharers * layout.tp % (layout.ep * layout.expert_tp) != 0)
    return "all experts within each zero_group";
  if (layout.pp > 1 && job.micro_batches < layout.pp) return "a micro-batch for each stage";
  if (job.schedule == &zero_bubble() && job.vpp == 1 && layout.pp > 1)
    return "two chunks or more for zero_bubble";
  if (job.vpp > 2 &&
      ceil_div(slots_of(model, job), torchtitan_stage_layers(model, job)) != layout.pp * job.vpp)
    return "a vpp that follows from a whole number of layers in a chunk";
  return "";
}

}  // namespace

Count torchtitan_stage_layers(const Model& model, const TrainingJob& job) {
  return ceil_div(slots_of(model, job), job.layout.pp * job.vpp);
}

bool has_schedule(const TrainingRules& rules, const PipelineSchedule& schedule, Count chunks) {
  return rules.schedules.empty() ||
         std::ranges::count(rules.schedules, schedule_name(schedule, chunks)) > 0;
}

bool overlaps_experts_by_default(const TrainingRules& rules, const TrainingJob& job) {
  const Layout& layout = job.layout;
  if (layout.ep == 1 || !can_pair(rules, job)) return false;
  // The schedules with a fixed number of chunks are built around their pairs. Within a node, the
  // overlap gains only where the host, which must launch two passes at once, has no part in them.
  return job.schedule->fixed_chunks() > 0 || rules.overlap_experts == ExpertOverlap::everywhere ||
         (rules.overlap_experts == ExpertOverlap::across_nodes &&
          (job.fuses_experts || layout.ep * layout.expert_tp > layout.gpus_per_node));
}

std::string why_stack_cannot_split(const Model& model, const Stack& stack, const TrainingJob& job) {
  const std::string_view need = broken_split(model, stack.training_rules, job);
  return need.empty() ? "" : fmt::format("{} needs {}", stack.name, need);
}

std::string why_stack_cannot_run(const Model& model, const Stack& stack, const TrainingJob& job) {
  const TrainingRules& rules = stack.training_rules;
  const Layout& layout = job.layout;
  if (layout.pp > 1 && !has_schedule(rules, *job.schedule, job.vpp))
    return fmt::format("{} has no {} schedule", stack.name, schedule_name(*job.schedule, job.vpp));
  if (job.stage_gpus() > 1 && std::ranges::count(rules.zero, job.zero) == 0)
    return fmt::format("{} has no zero {}", stack.name, job.zero);
  if (layout.pp > 1 && job.zero > rules.pipelined_zero)
    return fmt::format("{} has no zero {} in a pipeline", stack.name, job.zero);
  if (!rules.schedules.empty() && !job.schedule->is_regular(job.pipeline())) {
    return fmt::format("{} cannot run {} with {} micro-batches on {} stages", stack.name,
                       schedule_name(*job.schedule, job.vpp), job.micro_batches, layout.pp);
  }
  if (job.overlaps_experts && !can_pair(rules, job))
    return fmt::format("{} cannot hide the experts' traffic with this vpp, zero and recompute",
                       stack.name);
  if (const std::string_view need = broken_setting(model, rules, job); !need.empty())
    return fmt::format("{} needs {}", stack.name, need);
  return why_stack_cannot_split(model, stack, job);
}

}  // namespace rooftile
