#include "scenario/serving/pools.h"

#include <fmt/format.h>

namespace rooftile {
namespace {

bool has_prefill_degree(const schema::Scenario& scenario) {
  return scenario.has_prefill_tp() || scenario.has_prefill_pp() || scenario.has_prefill_ep() ||
         scenario.has_prefill_attention_dp() || scenario.has_prefill_cp();
}

void state_prefill_degrees(const Layout& layout, schema::Scenario& scenario) {
  scenario.set_prefill_tp(layout.tp);
  scenario.set_prefill_pp(layout.pp);
  scenario.set_prefill_ep(layout.ep);
  scenario.set_prefill_attention_dp(layout.attention_dp);
  if (layout.cp > 1) scenario.set_prefill_cp(layout.cp);
}

Deployment resolve_prefill(const Model& model, const Context& context, schema::Result& result) {
  try {
    return resolve_deployment(model, prefill_context(context), result);
  } catch (const InputError& error) {
    throw InputError("the prefill pool, whose flags start with --prefill-", error.what());
  }
}

// Takes the prefill pool's part out of the totals, where they are given.
void leave_to_decode(const Layout& prefill, schema::Scenario& scenario) {
  if (scenario.has_replicas() && scenario.replicas() <= prefill.copies) {
    throw InputError("--prefill-replicas",
                     fmt::format("leaves none of the {} replicas to decode; --replicas and --gpus "
                                 "count both pools, so raise them or use fewer for prompts",
                                 scenario.replicas()));
  }
  if (scenario.has_gpus() && scenario.gpus() <= prefill.gpus()) {
    throw InputError("--gpus", fmt::format("counts both pools, and the prefill pool alone has {}",
                                           prefill.gpus()));
  }
  if (scenario.has_replicas()) scenario.set_replicas(scenario.replicas() - prefill.copies);
  if (scenario.has_gpus()) scenario.set_gpus(scenario.gpus() - prefill.gpus());
}

Pools resolve_two_pools(const Model& model, const Context& context, schema::Result& result) {
  schema::Scenario& scenario = *result.mutable_scenario();
  if (scenario.has_pool()) {
    throw InputError("--pool",
                     "asks about one pool alone; give its layout as --tp and so on, and leave out "
                     "the --prefill- flags");
  }
  if (scenario.has_prefill_device() && !context.prefill)
    throw InputError("--prefill-device", "cannot be fitted; measure each pool alone, with --pool");
  if (!scenario.has_prefill_replicas()) scenario.set_prefill_replicas(1);
  if (!has_prefill_degree(scenario)) {
    schema::Scenario whole = scenario;
    state_prefill_degrees(resolve_degrees(model, context.machine.system, whole), scenario);
    if (scenario.has_gpus()) scenario.set_replicas(whole.replicas());
  }
  schema::Result own;
  *own.mutable_scenario() = prefill_pool_of(scenario);
  Deployment prefill = resolve_prefill(model, context, own);
  state_prefill_degrees(prefill.layout, scenario);
  leave_to_decode(prefill.layout, scenario);
  scenario.clear_max_batched_tokens();
  Deployment main;
  try {
    main = resolve_deployment(model, context, result);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("the decoding pool, beside the prefill pool's {} GPUs", prefill.layout.gpus()),
        error.what());
  }
  // A scenario has one fraction, and the lower default is safe for both.
  scenario.set_memory_fraction(
      std::min(prefill.software.memory_fraction, main.software.memory_fraction));
  prefill.software.memory_fraction = main.software.memory_fraction = scenario.memory_fraction();
  scenario.set_max_batched_tokens(prefill.software.max_batched_tokens);
  scenario.set_gpus(main.layout.gpus() + prefill.layout.gpus());
  scenario.set_replicas(main.layout.copies + prefill.layout.copies);
  for (const std::string& warning : own.warnings()) {
    if (std::ranges::count(result.warnings(), warning) == 0) result.add_warnings(warning);
  }
  return {std::move(main), std::move(prefill)};
}

// All GPUs of a replica send at once. Pools that fit one node together use its links, and others
// the network, at the pace of the slower end.
void link_pools(const Pools& pools, const Context& context, PrefillPool& pool) {
  const Layout& from = pool.deployment->layout;
  const Context& sender = prefill_context(context);
  const bool is_near =
      sender.machine.device.name == context.machine.device.name &&
      from.gpus() + pools.main.layout.gpus() <= context.machine.system.gpus_per_node;
  const auto time_of = [&](Bytes bytes) {
    Seconds slower;
    for (const Context* end : {&sender, &context}) {
      const Collective send{CollectiveKind::send_recv, bytes, 2, is_near ? 2 : 1,
                            std::min(from.gpus() / from.copies, end->machine.system.gpus_per_node)};
      slower = std::max(slower, end->costs.of(send, {}).time);
    }
    return slower;
  };
  pool.link_latency = time_of(kibibyte);
  pool.link_rate = gibibyte / time_of(gibibyte);
}

Capacity host_tier_of(const Context& context, const schema::Scenario& scenario) {
  const Host& host = context.machine.system.host;
  const Bytes size = scenario.host_cache_gib() * gibibyte;
  if (size > host.memory) {
    throw InputError("--host-cache-gib",
                     fmt::format("is more than the {:g} GiB of system.host.memory for each GPU",
                                 host.memory / gibibyte));
  }
  return {.host = size, .host_link = std::min(host.link_bandwidth, host.memory_bandwidth)};
}

}  // namespace

bool is_disaggregated(const schema::Scenario& scenario) {
  return scenario.has_prefill_replicas() || scenario.has_prefill_device() ||
         has_prefill_degree(scenario);
}

void clear_prefill_pool(schema::Scenario& scenario) {
  scenario.clear_prefill_replicas();
  scenario.clear_prefill_device();
  scenario.clear_prefill_tp();
  scenario.clear_prefill_pp();
  scenario.clear_prefill_ep();
  scenario.clear_prefill_attention_dp();
  scenario.clear_prefill_cp();
}

schema::Scenario prefill_pool_of(schema::Scenario scenario) {
  scenario.clear_gpus();
  scenario.set_replicas(std::max<Count>(1, scenario.prefill_replicas()));
  scenario.set_tp(std::max<Count>(1, scenario.prefill_tp()));
  scenario.set_pp(std::max<Count>(1, scenario.prefill_pp()));
  scenario.set_ep(std::max<Count>(1, scenario.prefill_ep()));
  scenario.set_attention_dp(std::max<Count>(1, scenario.prefill_attention_dp()));
  scenario.set_cp(std::max<Count>(1, scenario.prefill_cp()));
  scenario.clear_max_running();
  scenario.clear_redundant_experts();
  if (scenario.attention_dp() == 1) scenario.clear_two_batch_overlap();
  clear_prefill_pool(scenario);
  return scenario;
}

const Context& prefill_context(const Context& context) {
  return context.prefill ? *context.prefill : context;
}

Pools resolve_pools(const Model& model, const Context& context, schema::Result& result) {
  const schema::Scenario& scenario = result.scenario();
  Pools pools = is_disaggregated(scenario) ? resolve_two_pools(model, context, result)
                                           : Pools{resolve_deployment(model, context, result)};
  const Deployment& main = pools.main;
  const Layout& layout = main.layout;
  const bool is_wide = layout.gpus() / layout.copies > std::min<Count>(layout.gpus_per_node, 8);
  warn_of_unmeasured({{is_wide && !pools.prefill && !scenario.has_pool(),
                       "a replica beyond one node of 8 GPUs that both runs prompts and decodes"},
                      {layout.pp > 1 || scenario.prefill_pp() > 1, "a pipeline"},
                      {layout.cp > 1 || scenario.prefill_cp() > 1, "context parallelism"},
                      {main.speculation.draft.has_value(), "a separate draft model"},
                      {main.overlaps_two_batches, "two-batch overlap"},
                      {main.offloads_weights || scenario.host_cache_gib() > 0, "offloading"},
                      {main.eager, "an eager server"},
                      {context.prefill != nullptr, "pools of different devices"}},
                     result);
  return pools;
}

Server server_of(const Pools& pools, RouterKind usual_router, const Context& context,
                 const schema::Scenario& scenario) {
  const std::string& router = scenario.router();
  Server server{.deployment = pools.main,
                .capacity = host_tier_of(context, scenario),
                .replicas = pools.main.layout.copies,
                .router = router == "round_robin"                     ? RouterKind::round_robin
                          : router == "kv_aware"                      ? RouterKind::kv_aware
                          : router == "least_loaded" || pools.prefill ? RouterKind::least_loaded
                                                                      : usual_router,
                .duty = scenario.pool() == "prefill"                   ? Duty::prefill
                        : scenario.pool() == "decode" || pools.prefill ? Duty::decode
                                                                       : Duty::both};
  server.capacity.sequences = max_running(scenario, pools.main);
  if (!pools.prefill) return server;
  const Deployment& prefill = *pools.prefill;
  PrefillPool pool{&prefill, host_tier_of(prefill_context(context), scenario),
                   prefill.layout.copies};
  pool.capacity.sequences = max_running({}, prefill);
  link_pools(pools, context, pool);
  server.prefill = pool;
  return server;
}

}  // namespace rooftile
