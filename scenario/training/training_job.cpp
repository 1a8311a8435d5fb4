#include "scenario/training/training_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "scenario/model_run.h"
#include "scenario/training/stack_rules.h"
#include "sim/operators/experts/routing.h"
#include "workloads/model/shard.h"

namespace rooftile {
namespace {

constexpr Count usual_seq = 4096;
constexpr Count usual_micro_batches = 8;
// Published pre-training runs take 4M tokens a step or a few times that, and fine-tuning far fewer.
constexpr Count usual_step_tokens = Count{1} << 22;
constexpr Count usual_lora_batch = 128;
constexpr double usual_lora_tokens = 1e8;
// The compute-optimal budget, as Chinchilla's rule of thumb has it.
constexpr double tokens_per_parameter = 20;
// This limit keeps a step's simulation within a few seconds.
constexpr double most_simulated_passes = 1 << 20;

bool is_trainable(const Precision& precision) {
  return precision.weight == precision.activation && precision.weight != DType::int8;
}

Precision training_precision(const Model& model, schema::Scenario& scenario) {
  // FP8 in blocks is DeepSeek's recipe for training. Other checkpoints are quantised afterwards.
  if (!scenario.has_dtype()) {
    const bool recipe = stored_precision(model).activation == DType::fp8_block && !scenario.qlora();
    scenario.set_dtype(std::string(name_of(recipe ? DType::fp8_block : model.unquantized)));
  }
  const Precision precision = parse_precision(scenario.dtype());
  if (scenario.qlora() && size_of(precision.weight) < Bytes(2))
    throw InputError("--qlora",
                     "holds the weights in 4 bits and multiplies in 16; use dtype bf16 or fp16");
  if (is_trainable(precision)) return precision;
  throw InputError("--dtype", scenario.dtype() +
                                  " is a format for inference; train in bf16, fp16, "
                                  "fp32, tf32, fp8, fp8_block, mxfp8, mxfp6 or nvfp4, or give "
                                  "--qlora for 4-bit frozen weights");
}

Layout training_degrees(const Model& model, const System& system, schema::Scenario& scenario) {
  Layout layout = resolve_layout(model, {.gpus = given(scenario.has_gpus(), scenario.gpus()),
                                         .tp = given(scenario.has_tp(), scenario.tp()),
                                         .copies = given(scenario.has_dp(), scenario.dp()),
                                         .pp = given(scenario.has_pp(), scenario.pp()),
                                         .split = given(scenario.has_cp(), scenario.cp()),
                                         .ep = std::max<Count>(1, scenario.ep()),
                                         .gpus_per_node = system.gpus_per_node});
  scenario.set_gpus(layout.gpus());
  scenario.set_tp(layout.tp);
  scenario.set_pp(layout.pp);
  scenario.set_cp(layout.cp);
  scenario.set_ep(layout.ep);
  scenario.set_dp(layout.copies);
  if (model.experts.count == 0) return layout;
  layout.expert_tp = std::max<Count>(1, scenario.expert_tp());
  scenario.set_expert_tp(layout.expert_tp);
  const Count rest = layout.gpus() / (layout.pp * layout.ep);
  if (rest % layout.expert_tp != 0) {
    throw InputError(
        "--expert-tp",
        fmt::format(
            "ep x expert_tp must divide the {} GPUs of a stage; use expert_tp {}, or a smaller ep",
            rest * layout.ep, nearest_divisors(layout.expert_tp, rest)));
  }
  return layout;
}

Count resolve_micro_batches(schema::Scenario& scenario) {
  if (!scenario.has_micro_batch()) scenario.set_micro_batch(1);
  const Count round = scenario.dp() * scenario.micro_batch();
  if (!scenario.has_global_batch()) {
    // Whole rounds of the pipeline, as interleaving needs them.
    const Count least = scenario.pp() * round;
    scenario.set_global_batch(
        least * std::clamp<Count>(usual_batch(scenario) / least, 1, usual_micro_batches));
  }
  if (scenario.global_batch() % round == 0) return scenario.global_batch() / round;
  throw InputError("--global-batch",
                   fmt::format("{} sequences must be a multiple of dp x micro_batch, which is {} x "
                               "{}; use global_batch {}",
                               scenario.global_batch(), scenario.dp(), scenario.micro_batch(),
                               nearest_multiples(scenario.global_batch(), round)));
}

Recompute recompute_named(const std::string& name) {
  if (name == "full") return Recompute::full;
  return name == "selective" ? Recompute::selective : Recompute::none;
}

void resolve_stages(const Model& model, schema::Scenario& scenario, TrainingJob& job) {
  const Count parts = job.schedule->parts(job.pipeline());
  const std::string_view parts_text = parts == job.layout.pp * job.vpp ? "pp x vpp" : "pp";
  job.chunk_layers.assign(scenario.stage_layers().begin(), scenario.stage_layers().end());
  if (!job.chunk_layers.empty()) {
    const Count layers =
        std::accumulate(job.chunk_layers.begin(), job.chunk_layers.end(), Count{0});
    if (std::ssize(job.chunk_layers) == parts && layers == model.depth()) return;
    throw InputError(
        "--stage-layers",
        fmt::format("needs {} = {} numbers that sum to the {} layers, but has {} that sum to {}",
                    parts_text, parts, model.depth(), job.chunk_layers.size(), layers));
  }
  const Count layers = std::ssize(trained_layers(model, job.predictors));
  if (parts <= layers + 2) return;
  const bool too_deep = job.layout.pp > layers + 2 || job.schedule->fixed_chunks() > 0;
  const Count most =
      job.schedule->fixed_chunks() > 0 ? (layers + 2) * job.layout.pp / parts : layers + 2;
  throw InputError(too_deep ? "--pp" : "--vpp",
                   fmt::format("{} is {}, but {} has only {} layers, an embedding and a loss "
                               "to deal out; use {} {} or less",
                               parts_text, parts, model.name, layers, too_deep ? "pp" : "vpp",
                               too_deep ? most : most / job.layout.pp));
}

void resolve_chunks(schema::Scenario& scenario, TrainingJob& job) {
  const Count pp = job.layout.pp;
  job.schedule = &schedule_named(scenario.schedule());
  if (const Count fixed = job.schedule->fixed_chunks(); fixed > 0) {
    if (pp == 1 || (job.schedule == &dualpipe() && pp % 2 == 1)) {
      throw InputError(
          "--schedule",
          fmt::format(
              "{} needs {}, and pp is {}", job.schedule->name(),
              job.schedule == &dualpipe() ? "an even number of stages" : "two stages or more", pp));
    }
    if (scenario.vpp() > fixed)
      throw InputError("--vpp", fmt::format("{} has {} chunks on each stage; leave it out",
                                            job.schedule->name(), fixed));
    scenario.set_vpp(fixed);
  }
  if (!scenario.has_vpp()) scenario.set_vpp(scenario.schedule() == "interleaved" && pp > 1 ? 2 : 1);
  job.vpp = scenario.vpp();
  if (job.vpp > 1 && pp == 1)
    throw InputError("--vpp", "interleaves the stages of a pipeline; use vpp 1, or pp 2 or more");
}

void resolve_pipeline(const Model& model, schema::Scenario& scenario, TrainingJob& job) {
  const Count pp = job.layout.pp;
  resolve_chunks(scenario, job);
  scenario.set_schedule(schedule_name(*job.schedule, job.vpp));
  resolve_stages(model, scenario, job);
  const Count simulated =
      scenario.extrapolate() ? std::min(job.micro_batches, 4 * pp) : job.micro_batches;
  if (product(simulated, job.zero >= 2 ? model.depth() + 2 : pp * job.vpp) >
      most_simulated_passes) {
    throw InputError(
        scenario.extrapolate() ? "--pp" : "--no-extrapolate",
        fmt::format("the step has over {} passes to simulate; lower pp, vpp or the global batch",
                    most_simulated_passes));
  }
}

void resolve_context(const Model& model, schema::Scenario& scenario, TrainingJob& job) {
  const Layout& layout = job.layout;
  if (layout.cp == 1) return scenario.clear_cp_method();
  if (layout.cp > job.seq)
    throw InputError("--cp",
                     fmt::format("is more than the sequence's {} tokens; lower it", job.seq));
  if (!scenario.has_cp_method()) scenario.set_cp_method("ring");
  if (scenario.cp_method() == "ring") {
    if (job.flash) return;
    throw InputError(
        "--attention",
        "a ring of context-parallel ranks needs flash; use that, or --cp-method all_to_all");
  }
  job.context_method = ContextMethod::all_to_all;
  const Count heads = model.heads / layout.tp;
  if (heads % layout.cp == 0) return;
  throw InputError("--cp", fmt::format("with all_to_all, cp {} must divide the {} heads that tp "
                                       "leaves each rank; use cp {}, or --cp-method ring",
                                       layout.cp, heads, nearest_divisors(layout.cp, heads)));
}

Count resolve_zero_group(const Layout& layout, const schema::Scenario& scenario) {
  const Count holders = layout.copies * layout.cp;
  if (!scenario.has_zero_group() || holders % scenario.zero_group() == 0)
    return scenario.zero_group();
  throw InputError(
      "--zero-group",
      fmt::format("{} must divide dp x cp, which is {}; use zero_group {}", scenario.zero_group(),
                  holders, nearest_divisors(scenario.zero_group(), holders)));
}

void refuse_fields_of_experts(const Model& model, const schema::Scenario& scenario) {
  for (const auto& [flag, is_given] : {std::pair{"--routing", scenario.has_routing()},
                                       {"--expert-tp", scenario.expert_tp() > 1},
                                       {"--overlap-experts", scenario.overlap_experts()},
                                       {"--expert-groups", scenario.has_expert_groups()},
                                       {"--groups-per-token", scenario.has_groups_per_token()}}) {
    if (is_given) throw InputError(flag, fmt::format("{} has no experts", model.name));
  }
}

void resolve_experts(const Model& model, const TrainingRules& rules, schema::Scenario& scenario,
                     TrainingJob& job) {
  const ExpertShape& experts = model.experts;
  if (experts.count == 0) return refuse_fields_of_experts(model, scenario);
  if (!scenario.has_routing()) scenario.set_routing("balanced");  // as the balancing loss makes it
  job.routing = parse_routing(scenario.routing());
  job.expert_groups = scenario.has_expert_groups() ? scenario.expert_groups() : experts.groups;
  job.groups_per_token = scenario.has_groups_per_token()       ? scenario.groups_per_token()
                         : job.expert_groups == experts.groups ? experts.groups_per_token
                                                               : job.expert_groups;
  if (scenario.has_expert_groups() && experts.count % job.expert_groups != 0) {
    throw InputError("--expert-groups",
                     fmt::format("must divide the {} experts; use {}", experts.count,
                                 nearest_divisors(job.expert_groups, experts.count)));
  }
  const Count fewest = ceil_div(experts.top_k * job.expert_groups, experts.count);
  if (scenario.has_groups_per_token() &&
      (job.groups_per_token > job.expert_groups || job.groups_per_token < fewest)) {
    throw InputError("--groups-per-token",
                     fmt::format("must be from {} to {}, for {} experts a token from {} groups",
                                 fewest, job.expert_groups, experts.top_k, job.expert_groups));
  }
  if (scenario.overlap_experts() && !job.schedule->can_pair()) {
    throw InputError("--overlap-experts",
                     fmt::format("{} never runs a forward pass beside a backward one; use 1f1b, "
                                 "interleaved, dualpipe or dualpipe_v",
                                 job.schedule->name()));
  }
  job.overlaps_experts = scenario.has_overlap_experts()
                             ? scenario.overlap_experts() && job.layout.ep > 1
                             : overlaps_experts_by_default(rules, job);
  scenario.set_overlap_experts(job.overlaps_experts);
}

// What is trained, and by which optimizer.
void resolve_training(const Model& model, const TrainingRules& rules, schema::Scenario& scenario,
                      TrainingJob& job) {
  job.lora_rank = scenario.lora_rank();
  job.qlora = scenario.qlora();
  const bool lora = job.lora_rank > 0;
  if (job.qlora && !lora)
    throw InputError("--qlora", "freezes the weights, and so needs --lora-rank");
  if (!scenario.has_train_tokens())
    scenario.set_train_tokens(lora ? usual_lora_tokens
                                   : product(tokens_per_parameter, total_parameters(model)));
  if (scenario.mtp_modules() > 0 && model.predictors.count == 0)
    throw InputError("--mtp-modules",
                     fmt::format("{} has no multi-token prediction layers", model.name));
  if (model.predictors.count > 0 && !scenario.has_mtp_modules())
    scenario.set_mtp_modules(rules.trains_predictors && !lora ? model.predictors.count : 0);
  job.predictors = scenario.mtp_modules();
  job.wide_layers = scenario.wide_layers();
  if (job.wide_layers > model.depth())
    throw InputError("--wide-layers",
                     fmt::format("is more than the {} layers of {}", model.depth(), model.name));
  if (!scenario.has_optimizer()) scenario.set_optimizer("adam");
  if (!scenario.has_optimizer_dtype()) scenario.set_optimizer_dtype(rules.optimizer_dtype);
  job.muon = scenario.optimizer() == "muon";
  job.moment_dtype = parse_dtype(scenario.optimizer_dtype());
  job.offloads_optimizer = scenario.offload_optimizer();
  if (job.muon && (lora || job.offloads_optimizer))
    throw InputError("--optimizer",
                     "muon is modelled only for whole matrices on the GPU; use adam with LoRA or "
                     "with --offload-optimizer");
}

}  // namespace

Count usual_batch(const schema::Scenario& scenario) {
  return scenario.has_lora_rank() ? usual_lora_batch : ceil_div(usual_step_tokens, scenario.seq());
}

TrainingJob resolve_job(const Model& model, const Machine& machine, schema::Scenario& scenario) {
  const TrainingRules& rules = machine.stack.training_rules;
  if (!scenario.has_seq()) {
    scenario.set_seq(model.max_context > 0 ? std::min(usual_seq, model.max_context) : usual_seq);
  }
  TrainingJob job{.layout = training_degrees(model, machine.system, scenario),
                  .precision = training_precision(model, scenario),
                  .micro_batches = resolve_micro_batches(scenario),
                  .software = machine.stack.training};
  // The fused kernels have only gated activations.
  job.fuses_experts = model.experts.count > 0 && model.gated_mlp &&
                      machine.stack.kernels.for_format(job.precision.weight).layers.fused_experts;
  if (job.fuses_experts) job.software.expert_passes = job.software.expert_bias_passes = 0;
  if (!scenario.has_zero()) scenario.set_zero(rules.zero.front());
  if (!scenario.has_recompute()) scenario.set_recompute(rules.recompute);
  if (!scenario.has_attention()) scenario.set_attention("flash");
  scenario.set_sequence_parallel(
      job.layout.tp > 1 && (!scenario.has_sequence_parallel() || scenario.sequence_parallel()));
  job.seq = scenario.seq();
  job.micro_batch = scenario.micro_batch();
  job.zero = scenario.zero();
  job.sequence_parallel = scenario.sequence_parallel();
  job.flash = scenario.attention() == "flash";
  job.recompute = recompute_named(scenario.recompute());
  job.zero_group = resolve_zero_group(job.layout, scenario);
  job.offloads_activations = scenario.offload_activations();
  resolve_training(model, rules, scenario, job);
  resolve_pipeline(model, scenario, job);
  resolve_experts(model, rules, scenario, job);
  resolve_context(model, scenario, job);
  return job;
}

}  // namespace rooftile
