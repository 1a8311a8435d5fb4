#pragma once

#include "scenario/serving/pools.h"
#include "sim/serving/steady_state.h"

namespace rooftile {

// What a search keeps between its runs of one replica layout at different replica counts.
struct Screening {
  std::optional<Saturation> saturation;
  Effort effort = Effort::brief;
};

// The timers of a server's passes. At cycle fidelity a dry run uses the analytic model, and the
// engine then times the pass sizes that took the most time.
class ServerTimers {
 public:
  explicit ServerTimers(const Context& context);

  [[nodiscard]] const GraphTimer& first() const { return first_; }
  // At cycle fidelity, calls `dry_run` and refines `passes` at the sizes that it used.
  void refine(PassTimer& passes, const std::function<void()>& dry_run) const;

 private:
  GraphTimer first_;
  std::optional<GraphTimer> exact_;
};

// One pool's memory and passes. Making one sizes the cache in `capacity`, and reports whether the
// weights and the longest of `requests` fit.
struct ServedPool {
  // Unless `rejects`, every request is served, even beyond the context or the cache.
  ServedPool(const Model& model, const Deployment& deployment, Duty duty, Count clients,
             const RequestLoad& requests, bool rejects, const Context& context, Capacity& capacity,
             schema::Result& result);

  ServerMemory memory;
  // A run that does not fit is still timed, with a KV cache as large as it needs.
  bool assumes_enough_memory = false;
  ServerTimers timers;
  PassTimer passes;
};

// A model on a server with a scheduler, in one pool or in two.
class ServedModel {
 public:
  // Runs a load on `server()`, timed by `passes()`. A dry run and a bound use Effort::brief.
  using Experiment = std::function<Observation(Effort)>;

  ServedModel(const Model& model, const Server& server, const RequestLoad& requests, bool rejects,
              const Context& context, schema::Result& result);

  [[nodiscard]] const Server& server() const { return server_; }
  [[nodiscard]] PassTimer& passes() { return main_.passes; }

  // Runs all of `load`, from an empty server until it is empty again.
  [[nodiscard]] Experiment whole_run(std::shared_ptr<const RequestLoad> load);
  // Runs briefly, and leaves no trace in what is reported.
  Observation try_out(const Experiment& experiment);
  // Reports the requests' times, the rates, the cost and the memory in use.
  Observation report(const Experiment& experiment);
  // Reports the roofline's figures, after which `passes()` gives only bounds.
  void report_bounds(const Experiment& experiment);

 private:
  void report_work(const ServerRun& run);

  const Context& context_;
  schema::Result& result_;
  Server server_;
  ServedPool main_;
  std::optional<ServedPool> prefill_;
};

}  // namespace rooftile
