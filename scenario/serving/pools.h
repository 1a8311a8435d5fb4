#pragma once

#include "scenario/serving/deployment.h"
#include "sim/serving/server.h"

// A server's replicas, in one pool or in two.
namespace rooftile {

struct Pools {
  Deployment main;  // that decodes, or the only one
  std::optional<Deployment> prefill;
};

bool is_disaggregated(const schema::Scenario& scenario);
// Removes all that describes a prefill pool.
void clear_prefill_pool(schema::Scenario& scenario);
// The prefill pool as a scenario of its own, without the count of its GPUs.
schema::Scenario prefill_pool_of(schema::Scenario scenario);

// `gpus` and `replicas` are of both pools together.
Pools resolve_pools(const Model& model, const Context& context, schema::Result& result);
const Context& prefill_context(const Context& context);
const Context& prefill_context(Context&& context) = delete;

// The server, as yet without its caches' sizes and the prefill pool's timer. It points into
// `pools`.
Server server_of(const Pools& pools, RouterKind usual_router, const Context& context,
                 const schema::Scenario& scenario);

}  // namespace rooftile
