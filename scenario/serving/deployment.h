#pragma once

#include "scenario/model_run.h"
#include "workloads/serving/inference_memory.h"
#include "workloads/serving/requests.h"

// The scenario fields that infer and serve share. Each function writes the defaults that it chose
// into the scenario.
namespace rooftile {

Layout resolve_degrees(const Model& model, const System& system, schema::Scenario& scenario);
// Of one pool.
Deployment resolve_deployment(const Model& model, const Context& context, schema::Result& result);
// The most requests that one replica runs at once. A stack's own cap is for each copy of attention.
Count max_running(const schema::Scenario& scenario, const Deployment& deployment);
Lengths resolve_lengths(schema::Scenario& scenario);

// Reports whether the weights and the load of `room` fit in memory, with remedies if they do not.
ServerMemory report_server_memory(const Model& model, const Deployment& deployment,
                                  const Room& room, const Context& context, schema::Result& result);

}  // namespace rooftile
