#include <fmt/format.h>

#include "scenario/serving/pool_report.h"
#include "scenario/serving/request_report.h"
#include "scenario/serving/served_load.h"
#include "scenario/serving/traced_load.h"

namespace rooftile {
namespace {

// The size of the sample from which the distribution of lengths is estimated.
constexpr Count sampled_requests = 16384;

Traffic resolve_traffic(schema::Scenario& scenario) {
  if (!scenario.has_request_rate()) scenario.set_request_rate(1);
  if (!scenario.has_burstiness()) scenario.set_burstiness(1);
  return {resolve_lengths(scenario), PerSecond(scenario.request_rate()), scenario.burstiness(),
          scenario.seed()};
}

RequestLoad sample_of(const Traffic& traffic) {
  const Lengths& lengths = traffic.lengths;
  return draw_requests(lengths, round_up(lengths.spread > 0 ? sampled_requests : 64, lengths.turns),
                       traffic.seed);
}

// A search over replica counts computes the saturation once. That of conversations depends on the
// count, through what their turns find in the cache.
Saturation saturation_of(ServedModel& served, const RequestMix& mix, Count turns,
                         const Context& context) {
  std::optional<Saturation> own;
  std::optional<Saturation>& known =
      context.screening != nullptr && turns <= 1 ? context.screening->saturation : own;
  if (!known) known = saturate(served.server(), mix, served.passes());
  return *known;
}

// `arrivals` are of the requests that are not rejected, and absent where all come at once.
void report_capacity(const Server& server, const Saturation& saturation,
                     std::optional<PerSecond> arrivals, schema::Result& result) {
  const PerSecond capacity = saturation.capacity_of(server);
  result.set_capacity_requests_per_s(capacity.value());
  report_pool_use(server, saturation, result);
  result.set_unloaded_latency_ms(saturation.unloaded_latency / millisecond);
  result.set_saturated_latency_ms(saturation.latency / millisecond);
  if (!arrivals) return;
  result.set_arrivals_per_s(arrivals->value());
  if (demand_of(result) <= capacity) return;
  result.set_overloaded(true);
  result.add_obstacles("overload");
  result.add_warnings(fmt::format(
      "the server is overloaded: {:.4g} requests arrive a second{} and it can serve {:.4g}, so {}",
      demand_of(result).value(),
      result.has_peak_arrivals_per_s() ? " in the trace's busiest half" : "", capacity.value(),
      result.steady_state() ? "its queue grows without end; the waits are those after an hour"
                            : "the waits grow with the run's length"));
  // In the long run, no request gets past that queue in time.
  if (!result.steady_state() || !result.has_goodput_share()) return;
  result.set_goodput_share(0);
  result.set_goodput_requests_per_s(0);
}

void serve_steadily(const Model& model, const Server& server, const Context& context,
                    schema::Result& result) {
  const Traffic traffic = resolve_traffic(*result.mutable_scenario());
  const auto sample = std::make_shared<RequestLoad>(sample_of(traffic));
  ServedModel served(model, server, *sample, true, context, result);
  result.set_max_request_tokens(served.server().capacity.max_request_tokens());
  RequestMix mix = mix_of(*sample, served.server().capacity);
  if (mix.sample.requests.empty()) {
    draw_arrivals(*sample, traffic.rate.value(), traffic.burstiness, traffic.seed);
    served.report(served.whole_run(sample));
    return;
  }
  Saturation saturation;
  const auto experiment = [&](Effort effort) {
    saturation = saturation_of(served, mix, traffic.lengths.turns, context);
    return run_steady_state(served.server(), traffic, mix, saturation, effort, served.passes());
  };
  if (traffic.lengths.turns > 1) {
    // The sample finds whole prompts in the cache, and only a run tells how much a turn does.
    const Observation pilot = served.try_out(experiment);
    const RequestMix found = mix_of(*pilot.load, served.server().capacity, pilot.run.outcomes);
    if (!found.sample.requests.empty()) mix.sample = found.sample;
  }
  const ServerRun run = served.report(experiment).run;
  result.set_simulated_replicas(run.replicas + run.prefill_replicas);
  report_capacity(served.server(), saturation, traffic.rate * mix.accepted_share, result);
  served.report_bounds(experiment);
}

// Serves a finite load: a request trace, or `requests` drawn at random.
void serve_once(const Model& model, const Server& server, const Context& context,
                schema::Result& result) {
  schema::Scenario& scenario = *result.mutable_scenario();
  const auto load = std::make_shared<RequestLoad>();
  std::optional<Traffic> traffic;
  if (scenario.has_request_trace()) {
    *load = traced_load(scenario, result);
    if (server.duty == Duty::prefill) {
      for (Request& request : load->requests) request.output_tokens = 1;
    }
  } else {
    traffic = resolve_traffic(scenario);
    *load = draw_requests(traffic->lengths, scenario.requests(), traffic->seed);
    draw_arrivals(*load, traffic->rate.value(), traffic->burstiness, traffic->seed);
  }
  ServedModel served(model, server, *load, true, context, result);
  const Capacity& capacity = served.server().capacity;
  result.set_max_request_tokens(capacity.max_request_tokens());
  const RequestMix mix = [&] {
    const Observation observation = served.report(served.whole_run(load));
    return traffic && traffic->lengths.turns == 1
               ? mix_of(sample_of(*traffic), capacity)
               : mix_of(*load, capacity, observation.run.outcomes);
  }();
  if (mix.sample.requests.empty()) return;

  const Saturation saturation = saturation_of(served, mix, scenario.turns(), context);
  const auto last = std::find_if_not(load->requests.rbegin(), load->requests.rend(),
                                     std::mem_fn(&Request::continues));
  const Seconds span = last->arrival - load->requests.front().arrival;
  result.set_arrival_span_s(span.value());
  std::optional<PerSecond> arrivals;
  if (scenario.has_request_rate()) {
    arrivals = PerSecond(scenario.request_rate() * mix.accepted_share);
  } else if (span > Seconds(0)) {
    arrivals = product(load->requests.size() - 1, mix.accepted_share) / span;
  }
  if (arrivals && !traffic)
    result.set_peak_arrivals_per_s(peak_rate(*load, capacity, saturation.unloaded_latency).value());
  report_capacity(served.server(), saturation, arrivals, result);
  served.report_bounds(served.whole_run(load));
}

}  // namespace

void run_serve(const Context& context, schema::Result& result) {
  const Model model = model_of(context, result);
  if (model.max_context > 0) result.mutable_scenario()->set_max_context(model.max_context);
  const Pools pools = resolve_pools(model, context, result);
  schema::Scenario& scenario = *result.mutable_scenario();
  if (!scenario.has_router() && scenario.replicas() > 1) scenario.set_router("least_loaded");
  const Server server = server_of(pools, RouterKind::least_loaded, context, scenario);
  scenario.set_max_running(server.capacity.sequences);
  if (scenario.has_request_trace() && (scenario.has_turns() || scenario.has_think_time_s()))
    throw InputError("--turns",
                     "draws conversations, and a trace has its own requests; leave one out");
  result.set_overloaded(false);
  result.set_steady_state(!scenario.has_requests() && !scenario.has_request_trace());
  (result.steady_state() ? serve_steadily : serve_once)(model, server, context, result);
  report_rates(result);
}

}  // namespace rooftile
