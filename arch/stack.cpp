#include "arch/stack.h"

#include <google/protobuf/reflection.h>

#include <algorithm>
#include <limits>
#include <map>
#include <regex>

#include "base/schema/fields.h"
#include "base/schema/stack.pb.h"

namespace rooftile {
namespace {

Training make_training(const schema::Training& from) {
  const std::string& overlap = from.overlap_tensor_parallel();
  return {.step_overhead = Seconds(from.step_overhead()),
          .micro_batch_overhead = Seconds(from.micro_batch_overhead()),
          .gradient_dtype = parse_dtype(from.gradient_dtype()),
          .reduction_dtype = parse_dtype(from.has_reduction_dtype() ? from.reduction_dtype()
                                                                    : from.gradient_dtype()),
          .overlap_data_parallel = from.overlap_data_parallel(),
          .overlap_tensor_parallel = overlap == "products"    ? TensorOverlap::products
                                     : overlap == "gradients" ? TensorOverlap::gradients
                                                              : TensorOverlap::none,
          .overlap_pipeline = from.overlap_pipeline(),
          .overlap_sms = from.overlap_sms(),
          .bucket = Bytes(from.bucket()),
          .prefetch = from.prefetch(),
          .defers_reduction = from.defers_reduction(),
          .balances_work = from.stages() == "work",
          .selective = from.selective() == "operators" ? Selective::operators
                       : from.selective() == "latent"  ? Selective::latent
                                                       : Selective::attention,
          .dropout = from.dropout(),
          .fuses_accumulation = from.fuses_accumulation(),
          .placeholder_gradients = from.placeholder_gradients(),
          .deduplicates_tokens = from.deduplicates_tokens(),
          .layer_passes = from.layer_passes(),
          .loss_passes = from.loss_passes(),
          .optimizer_passes = from.optimizer_passes(),
          .overlap_interleaved = from.overlap_interleaved(),
          .narrow_dispatch = from.narrow_dispatch(),
          .keeps_narrow_inputs = from.keeps_narrow_inputs(),
          .narrow_weights = from.narrow_weights(),
          .forgets_norms = std::ranges::count(from.also_recomputes(), "norms") > 0,
          .forgets_activation = std::ranges::count(from.also_recomputes(), "activation") > 0,
          .expert_launch = Seconds(from.expert_launch()),
          .expert_passes = from.expert_passes(),
          .expert_bias_passes = from.expert_bias_passes(),
          .recurrent_passes = from.recurrent_passes(),
          .lateness = from.lateness(),
          .runtime_memory = Bytes(from.runtime_memory()),
          .communicator_memory = Bytes(from.communicator_memory()),
          .fragmentation = from.fragmentation(),
          .loss_copies = from.loss_copies()};
}

TrainingRules make_training_rules(const schema::Training& from) {
  const std::string& overlap = from.overlap_experts();
  TrainingRules rules{.schedules = {from.schedules().begin(), from.schedules().end()},
                      .pipelined_zero = from.pipelined_zero(),
                      .recompute = from.recompute(),
                      .optimizer_dtype = from.optimizer_dtype(),
                      .overlap_experts = overlap == "always"  ? ExpertOverlap::everywhere
                                         : overlap == "never" ? ExpertOverlap::nowhere
                                                              : ExpertOverlap::across_nodes,
                      .trains_predictors = from.trains_predictors(),
                      .launcher = from.launcher()};
  if (!from.zero().empty()) rules.zero.assign(from.zero().begin(), from.zero().end());
  return rules;
}

// The values of a list of choices, whose order in the schema is that of `Enum`.
template <class Enum>
std::set<Enum> choices_in(const schema::Serving& from, int number) {
  const Field& field = *schema::Serving::descriptor()->FindFieldByNumber(number);
  const auto& choices = rules_of(field).choices();
  std::set<Enum> values;
  for (const std::string& name :
       schema::Serving::GetReflection()->GetRepeatedFieldRef<std::string>(from, &field))
    values.insert(static_cast<Enum>(std::ranges::find(choices, name) - choices.begin()));
  return values;
}

void apply(const schema::ServerBuild& build, schema::Serving& to) {
  if (build.has_step_overhead()) to.set_step_overhead(build.step_overhead());
  if (build.has_sequence_overhead()) to.set_sequence_overhead(build.sequence_overhead());
  if (build.has_request_overhead()) to.set_request_overhead(build.request_overhead());
  if (build.has_draft_overhead()) to.set_draft_overhead(build.draft_overhead());
  if (build.has_kernel_overhead()) to.set_kernel_overhead(build.kernel_overhead());
  if (!build.fuses().empty()) *to.mutable_fuses() = build.fuses();
  if (!build.overlaps().empty()) *to.mutable_overlaps() = build.overlaps();
  to.mutable_sparse()->MergeFrom(build.sparse());
  if (build.has_max_batched_tokens()) to.set_max_batched_tokens(build.max_batched_tokens());
  if (build.has_offline_batched_tokens())
    to.set_offline_batched_tokens(build.offline_batched_tokens());
  if (build.has_max_sequences()) to.set_max_sequences(build.max_sequences());
  if (build.has_reserve()) to.mutable_reserve()->MergeFrom(build.reserve());
}

// The names under `when` that hold on the device, the most particular last.
std::vector<std::string> builds_on(const DeviceFacts& device, const schema::Serving& serving) {
  static const std::regex below(R"(below_(\d{1,9})gib)");
  std::map<double, std::string, std::greater<>> sizes;
  for (const schema::ServerBuild& build : serving.when()) {
    std::smatch size;
    if (std::regex_match(build.name(), size, below) &&
        device.memory < std::stod(size[1]) * gibibyte)
      sizes[std::stod(size[1])] = build.name();
  }
  std::vector<std::string> names = {device.instruction};
  for (const auto& [size, name] : sizes) names.push_back(name);
  names.push_back(device.target);
  return names;
}

std::optional<MemoryReserve> make_reserve(const schema::Serving& serving) {
  if (!serving.has_reserve()) return std::nullopt;
  const schema::MemoryReserve& from = serving.reserve();
  return MemoryReserve{Bytes(from.fixed()), Bytes(from.per_token()), Bytes(from.per_gpu()),
                       Bytes(from.least()), Bytes(from.for_drafts())};
}

Serving make_serving(schema::Serving from, const DeviceFacts& device) {
  for (const std::string& fact : builds_on(device, from)) {
    for (const schema::ServerBuild& build : from.when()) {
      if (build.name() == fact) apply(build, from);
    }
  }
  return {.step_overhead = Seconds(from.step_overhead()),
          .sequence_overhead = Seconds(from.sequence_overhead()),
          .request_overhead = Seconds(from.request_overhead()),
          .schedules_ahead = from.schedules_ahead(),
          .max_batched_tokens = from.max_batched_tokens(),
          .max_sequences = from.max_sequences(),
          .chunked_prefill = from.chunked_prefill(),
          .mixes_batches = from.mixes_batches(),
          .admission = from.admission() == "whole"      ? Admission::whole
                       : from.admission() == "expected" ? Admission::expected
                                                        : Admission::prompt,
          .page_tokens = from.page_tokens(),
          .memory_fraction = from.memory_fraction(),
          .memory_fraction_of = from.memory_fraction_of() == "free" ? MemoryBase::free
                                : from.memory_fraction_of() == "static"
                                    ? MemoryBase::all_but_activations
                                    : MemoryBase::total,
          .runtime_memory = Bytes(from.runtime_memory()),
          .communicator_memory = Bytes(from.communicator_memory()),
          .uncounted_memory = Bytes(from.uncounted_memory()),
          .sampler_copies = from.sampler_copies(),
          .slot_memory = Bytes(from.slot_memory()),
          .call_overhead = Seconds(from.call_overhead()),
          .prefix_caching = from.prefix_caching(),
          .max_graph_tokens = from.has_max_graph_tokens() ? from.max_graph_tokens()
                                                          : std::numeric_limits<Count>::max(),
          .fuses_quantization = from.fuses_quantization(),
          .sampling_passes = from.sampling_passes(),
          .narrows_mxfp4_inputs = from.narrows_mxfp4_inputs(),
          .fuses = choices_in<Fusion>(from, schema::Serving::kFusesFieldNumber),
          .overlaps = choices_in<Overlap>(from, schema::Serving::kOverlapsFieldNumber),
          .kernel_overhead = Seconds(from.kernel_overhead()),
          .draft_overhead = Seconds(from.draft_overhead()),
          .balance_passes = from.balance_passes(),
          .sparse = {from.sparse().dense_short_prompts(), from.sparse().skips_short_indexer(),
                     from.sparse().walks_all_slots(), from.sparse().splits_keys(),
                     from.sparse().padded_heads()},
          .offline_batched_tokens = from.has_offline_batched_tokens()
                                        ? from.offline_batched_tokens()
                                        : from.max_batched_tokens(),
          .max_piecewise_tokens = from.max_piecewise_tokens(),
          .uncompiled_operators = from.uncompiled_operators(),
          .reserve = make_reserve(from)};
}

}  // namespace

Stack make_stack(const schema::Stack& stack, const DeviceFacts& device, KernelLibrary kernels) {
  return {.name = stack.name(),
          .launch = {Seconds(stack.launch().graph()), Seconds(stack.launch().eager())},
          .kernels = std::move(kernels),
          .training = make_training(stack.training()),
          .training_rules = make_training_rules(stack.training()),
          .serving = make_serving(stack.serving(), device)};
}

}  // namespace rooftile
