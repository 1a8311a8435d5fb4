#include "scenario/serving/served_load.h"

#include <algorithm>

#include "scenario/serving/request_report.h"

namespace rooftile {
namespace {

// The batch per replica that weight offloading leaves KV cache for, when no client count sets it.
constexpr Count usual_offloaded_batch = 32;

// The tokens of the longest request that fits `context`, or `context` itself if none fits.
Count longest_request_in(const RequestLoad& load, Count context) {
  Count longest = 0;
  for (const Request& request : load.requests) {
    if (context == 0 || request.tokens() <= context) longest = std::max(longest, request.tokens());
  }
  return longest > 0 ? longest : context;
}

Room room_for(const Server& server, const RequestLoad& load, Count context) {
  const Serving& software = server.deployment.software;
  const Count longest = longest_request_in(load, context);
  const Count at_once =
      server.clients > 0
          ? server.clients
          : std::min(std::ssize(load.requests),
                     server.replicas * std::min(server.capacity.sequences, usual_offloaded_batch));
  const Count copies = server.deployment.layout.attention_dp;
  const Count slots = server.clients > 0 ? std::min(server.capacity.sequences,
                                                    ceil_div(server.clients, server.replicas))
                                         : server.capacity.sequences;
  return {software.chunked_prefill ? software.max_batched_tokens
                                   : std::max(software.max_batched_tokens, longest),
          1, longest, ceil_div(at_once, server.replicas * copies), ceil_div(slots, copies)};
}

// The mean request's latency: its wait for a first pass, and then the replica's work in proportion.
void report_breakdown(const RunTime& work, schema::Result& result) {
  const Seconds waiting = result.queue_ms() * millisecond;
  RunTime latency;
  if (work.time > Seconds(0))
    latency.add(work, (result.latency_ms() * millisecond - waiting) / work.time);
  latency.parts["waiting to start"].add(waiting, Seconds(0), "scheduler");
  latency.time += waiting;
  write_parts(latency, *result.mutable_breakdown());
}

}  // namespace

ServerTimers::ServerTimers(const Context& context)
    : first_(context.machine, context.estimates != nullptr ? *context.estimates : context.costs,
             context.bounds, context.machine.stack.serving.kernel_overhead) {
  if (context.estimates == nullptr) return;
  exact_.emplace(context.machine, context.costs, context.bounds,
                 context.machine.stack.serving.kernel_overhead);
}

void ServerTimers::refine(PassTimer& passes, const std::function<void()>& dry_run) const {
  if (!exact_) return;
  dry_run();
  passes.refine(*exact_);
  passes.take_total();
}

ServedModel::ServedModel(const Model& model, const Server& server, const RequestLoad& requests,
                         bool rejects, const Context& context, schema::Result& result)
    : context_(context),
      result_(result),
      server_(server),
      memory_(report_server_memory(model, server.deployment,
                                   room_for(server, requests, rejects ? model.max_context : 0),
                                   context, result)),
      timers_(context),
      passes_(model, server.deployment, memory_, timers_.first()) {
  Capacity& capacity = server_.capacity;
  capacity.context = rejects ? model.max_context : 0;
  capacity.cache = memory_.cache;
  capacity.budget = memory_.cache_budget;
  const auto has_prefix = [](const Request& request) { return request.blocks > 0; };
  if (memory_.cache.state > Bytes(0) && std::ranges::any_of(requests.requests, has_prefix))
    result.add_warnings("no prefix is reused, since this model's state cannot be cut back to one");
  assumes_enough_memory_ =
      !result.fits() && (!rejects || capacity.budget < memory_.cache.in_pages(2));
  if (!assumes_enough_memory_) return;
  const Count longest = longest_request_in(requests, capacity.context);
  capacity.budget = memory_.cache.in_pages(longest + memory_.cache.page + 128) * capacity.sequences;
}

ServedModel::Experiment ServedModel::whole_run(std::shared_ptr<const RequestLoad> load) {
  return [this, load = std::move(load)](Effort /*effort*/) {
    return Observation{load, run_server(server_, *load, passes_)};
  };
}

Observation ServedModel::report(const Experiment& experiment) {
  timers_.refine(passes_, [&] { experiment(Effort::brief); });
  Observation observation =
      experiment(context_.screening != nullptr ? context_.screening->effort : Effort::full);
  const ServerRun& run = observation.run;
  report_requests(*observation.load, run, result_);
  write_request_files(*observation.load, run, context_);
  if (result_.completed_requests() == 0) return observation;

  const RunTime work = passes_.take_total();
  const Seconds idle = std::max(Seconds(0), run.duration - work.time / run.replicas);
  report_breakdown(work, result_);
  report_cost(run.duration, work.energy / run.replicas + context_.machine.device.power.idle * idle,
              context_.machine, server_.deployment.layout,
              result_.output_tokens_per_s() * run.duration.value(), result_);
  if (const Bytes budget = server_.capacity.budget; !assumes_enough_memory_ && budget > Bytes(0)) {
    result_.set_mean_cache_occupancy(run.mean_cache / budget);
    result_.set_peak_cache_occupancy(run.peak_cache / budget);
  }
  if (result_.fits()) {
    result_.clear_memory();
    write_parts(memory_.use(run.peak_cache), *result_.mutable_memory());
    result_.set_peak_memory_gib(memory_.use(run.peak_cache).total() / gibibyte);
  }
  return observation;
}

// Faster passes change the schedule and can delay some requests, so each bound is clamped to its
// prediction.
void ServedModel::report_bounds(const Experiment& experiment) {
  if (context_.figures_only || result_.completed_requests() == 0) return;
  passes_.use_bounds();
  const Observation ideal = experiment(Effort::brief);
  schema::Result bounds;
  report_requests(*ideal.load, ideal.run, bounds);
  result_.set_roofline_ttft_ms(std::min(bounds.ttft_ms(), result_.ttft_ms()));
  if (result_.has_tpot_ms())
    result_.set_roofline_tpot_ms(std::min(bounds.tpot_ms(), result_.tpot_ms()));
  result_.set_roofline_latency_ms(std::min(bounds.latency_ms(), result_.latency_ms()));
  result_.set_roofline_output_tokens_per_s(
      std::max(bounds.output_tokens_per_s(), result_.output_tokens_per_s()));
}

}  // namespace rooftile
