#include "study/search/replica_shapes.h"

#include <algorithm>

#include "scenario/serving/pools.h"
#include "workloads/model/shard.h"

namespace rooftile {
namespace {

// The GPUs that the model's weights fill at 16 bits. On chips with only SRAM they are hundreds, and
// then replicas must be larger and pipelines deeper than servers usually run them.
Count gpus_for_weights(const SearchRun& run) {
  return static_cast<Count>(size_of(DType::bf16) * total_parameters(run.model) /
                            run.machine().device.hbm.capacity);
}

Count largest_replica(const SearchRun& run) {
  return std::max<Count>(256, 4 * gpus_for_weights(run));
}

Count deepest_pipeline(const SearchRun& run) {
  return std::min(std::max<Count>(8, gpus_for_weights(run) / 2), run.model.depth());
}

// The GPU counts to try for a replica: the given degrees times powers of two, and a whole node.
std::vector<Count> replica_sizes(const SearchRun& run) {
  const schema::Scenario& given = run.given;
  const Count unit = std::max<Count>(1, given.tp()) * std::max<Count>(1, given.pp()) *
                     std::max<Count>(1, given.attention_dp()) * std::max<Count>(1, given.cp());
  const Count most = std::max(unit, largest_replica(run));
  // Two pools of their own layouts need not divide the GPUs evenly.
  const bool is_even =
      given.command() == "serve" || !(is_disaggregated(given) || run.options.disaggregate());
  if (is_even && given.has_gpus() && given.has_replicas())
    return {std::max<Count>(1, given.gpus() / given.replicas())};
  if (is_even && given.has_gpus() && given.command() == "infer")
    return divisors(given.gpus(), most);
  std::vector<Count> sizes;
  for (Count size = unit; size <= most; size *= 2) sizes.push_back(size);
  const Count node = run.machine().system.gpus_per_node;
  const auto place = std::ranges::lower_bound(sizes, node);
  if (place != sizes.end() && *place != node) sizes.insert(place, node);
  std::erase_if(sizes, [&](Count size) { return size > run.most_gpus(most); });
  return sizes;
}

std::vector<ReplicaShape> shapes_of_size(const SearchRun& run, schema::Scenario given, Count size) {
  if (searches_drafts(run)) {
    given.clear_acceptance_rate();
    given.clear_draft_model();
  }
  const Count cp = std::max<Count>(1, given.cp());
  if (size % cp != 0) return {};
  const Count gpus = size / cp;
  const bool experts = run.model.experts.count > 0;
  const Count widest = std::max<Count>(16, run.machine().system.gpus_per_node);
  std::vector<ReplicaShape> shapes;
  for (const Count pp : divisors(gpus, deepest_pipeline(run), given.has_pp(), given.pp())) {
    for (const Count tp : divisors(gpus / pp, widest, given.has_tp(), given.tp())) {
      const Count copies = gpus / (pp * tp);
      if (given.has_attention_dp() ? copies != given.attention_dp() : copies > 1 && !experts)
        continue;
      if (!given.has_tp() && !can_shard(run.model, tp)) continue;
      ReplicaShape shape{given, size};
      shape.scenario.clear_gpus();
      shape.scenario.clear_replicas();
      shape.scenario.set_tp(tp);
      shape.scenario.set_pp(pp);
      if (given.has_draft_tokens() && !given.has_pp() && !may_draft(run, shape)) continue;
      if (copies > 1) shape.scenario.set_attention_dp(copies);
      shapes.push_back(shape);
      if (!experts || given.has_ep() || size == pp) continue;
      shape.scenario.set_ep(size / pp);
      shapes.push_back(shape);
    }
  }
  return shapes;
}

}  // namespace

bool searches_drafts(const SearchRun& run) {
  const schema::Scenario& given = run.given;
  return given.command() == "infer" && given.mode() == "closed" && !given.has_draft_tokens() &&
         given.pool() != "prefill" &&
         (run.model.predictors.count > 0 || given.has_draft_model() || given.has_acceptance_rate());
}

bool may_draft(const SearchRun& run, const ReplicaShape& shape) {
  return shape.scenario.pp() <= 1 ||
         run.resolved.description->stack->fields.serving().launcher() != "sglang";
}

std::vector<ReplicaShape> prefill_shapes(const SearchRun& run, Count most_gpus) {
  const schema::Scenario& given = run.given;
  schema::Scenario own = prefill_pool_of(given);
  if (!given.has_prefill_tp()) own.clear_tp();
  if (!given.has_prefill_pp()) own.clear_pp();
  if (!given.has_prefill_ep()) own.clear_ep();
  if (!given.has_prefill_attention_dp()) own.clear_attention_dp();
  const Count unit = own.cp() * std::max<Count>(1, own.tp()) * std::max<Count>(1, own.pp()) *
                     std::max<Count>(1, own.attention_dp());
  // Prompts gain nothing from a replica that is much larger than the weights need.
  const Count most = std::min(most_gpus, std::max({unit, Count{8}, 4 * gpus_for_weights(run)}));
  std::vector<ReplicaShape> shapes;
  for (Count size = unit; size <= most; size *= 2)
    std::ranges::move(shapes_of_size(run, own, size), std::back_inserter(shapes));
  if (!given.has_prefill_pp() && (given.has_draft_tokens() || searches_drafts(run)))
    std::erase_if(shapes, [&](const ReplicaShape& shape) { return !may_draft(run, shape); });
  return shapes;
}

std::vector<ReplicaShape> replica_shapes(
    const SearchRun& run, const std::function<void(schema::Scenario&)>& probe,
    const std::function<bool(const schema::Result&)>& accepts) {
  const bool bounded =
      run.given.command() == "infer" && (run.given.has_gpus() || run.options.has_max_gpus());
  std::vector<ReplicaShape> accepted;
  std::string refusal;
  Count fitting = 0;
  for (const Count gpus : replica_sizes(run)) {
    if (!bounded && !accepted.empty() &&
        gpus > std::max(run.machine().system.gpus_per_node, 4 * accepted.front().gpus))
      break;
    const std::vector<ReplicaShape> shapes = shapes_of_size(run, run.given, gpus);
    std::vector<schema::Result> results(shapes.size());
    std::vector<std::string> refusals(shapes.size());
    for_each_index(shapes.size(), run.parallelism, [&](std::size_t index) {
      schema::Scenario light = shapes[index].scenario;
      probe(light);
      try {
        results[index] = run.estimate(light);
      } catch (const InputError& error) {
        refusals[index] = error.what();
      }
    });
    for (std::size_t index = 0; index < shapes.size(); ++index) {
      if (!refusals[index].empty()) {
        if (refusal.empty()) refusal = refusals[index];
      } else if (!results[index].fits()) {
        run.result.set_too_large(run.result.too_large() + 1);
      } else {
        ++fitting;
        if (accepts(results[index])) accepted.push_back(shapes[index]);
      }
    }
  }
  run.result.set_evaluated(run.result.evaluated() + fitting);
  if (!accepted.empty()) return accepted;
  if (fitting == 0 && run.result.too_large() == 0) {
    throw InputError(!refusal.empty() ? refusal
                                      : "no replica has the degrees given on the GPUs allowed; "
                                        "change --gpus, --max-gpus or the degrees");
  }
  run.result.add_advice(
      fitting > 0 ? "no layout keeps within the limits even for one request at a time; raise them, "
                    "or try a narrower --dtype or --draft-tokens"
                  : "the model and one request fit no layout; allow more GPUs, or try a narrower "
                    "--dtype or --offload-weights");
  return {};
}

}  // namespace rooftile
