#include "sim/serving/steady_state.h"

#include <algorithm>
#include <cmath>

namespace rooftile {
namespace {

struct RunSize {
  // Least-loaded routing averages out random load. More simulated replicas change little once they
  // run `pooled_requests` together, or number `most_replicas`.
  double pooled_requests;
  double most_replicas;
  // The least number of observed requests, which is multiplied by 1 + the lengths' variability.
  double fewest_observed;
  // The cap on warm-up requests, since the warm-up grows without bound as the rate nears the
  // capacity.
  double most_settling;
  // Each of two pools is simulated at the same share of its size, to within this.
  double pool_tolerance;
};

// In a full run, the 99th percentile rests on 80 requests.
constexpr RunSize full_size{768, 16, 8000, 24000, 0.02};
constexpr RunSize brief_size{64, 4, 1000, 3000, 0.06};
constexpr double most_in_a_phase = 1e6;

// The fewest replicas, from `wanted` up, that have the whole server's mix of pools.
Server part_of(const Server& server, Count wanted, double tolerance) {
  const Count all = server.replicas + server.prefill_replicas();
  Server part = server;
  for (Count replicas = std::min(wanted, all); replicas < all; ++replicas) {
    const Count prefilling = std::llround(ratio(replicas * server.prefill_replicas(), all));
    part.replicas = replicas - prefilling;
    if (!part.prefill) return part;
    part.prefill->replicas = prefilling;
    const double decoding = ratio(part.replicas, server.replicas);
    if (std::abs(ratio(prefilling, server.prefill_replicas()) - decoding) < tolerance * decoding)
      return part;
  }
  return server;
}

// Counts of requests, in the order of their arrival. Each holds an even number of conversations,
// as lengths come in pairs.
struct Phases {
  Count ramp_up = 0;
  Count observed = 0;
  Count drain = 0;  // which keep the load up until the observed ones have ended
};

// Draws the arrivals, and stretches each phase to last exactly as long as the rate says. A short
// run would otherwise have another utilisation than the one that was asked for.
void pace_arrivals(const Phases& phases, PerSecond rate, double burstiness, Count seed,
                   RequestLoad& load) {
  load.requests.emplace_back();  // marks the end of the last phase
  draw_arrivals(load, rate.value(), burstiness, seed);
  Count first = 0;
  for (const Count count : {phases.ramp_up, phases.observed, phases.drain}) {
    const Seconds start = load.requests[first].arrival;
    const Seconds length = load.requests[first + count].arrival - start;
    for (Request& request : std::span(load.requests).subspan(first, count)) {
      if (request.continues) continue;
      const double share = length > Seconds(0) ? (request.arrival - start) / length : 0;
      request.arrival = (as_double(first) + share * as_double(count)) / rate;
    }
    first += count;
  }
  load.requests.pop_back();
}

// A server at `utilization` times its capacity starts, at time t, the request that arrived at
// t / utilization. The run is moved to the horizon, and its requests get those arrivals.
void wait_until_horizon(double utilization, Seconds observed_from, std::vector<Outcome>& outcomes) {
  const Seconds later = std::max(Seconds(0), overload_horizon - observed_from);
  Seconds started = observed_from + later;
  for (Outcome& outcome : outcomes) {
    if (outcome.fate == Fate::completed) {
      for (Seconds* time : {&outcome.started, &outcome.first_token, &outcome.finished})
        *time += later;
      started = outcome.started;
    }
    outcome.sent = started / utilization;
  }
}

// Drops the ramp-up and the drain.
template <class Item>
void keep_observed(const Phases& phases, std::vector<Item>& items) {
  items.resize(phases.ramp_up + phases.observed);
  items.erase(items.begin(), items.begin() + phases.ramp_up);
}

void count_from_first_arrival(std::vector<Outcome>& outcomes) {
  const Seconds origin = std::ranges::min(outcomes, {}, &Outcome::sent).sent;
  for (Outcome& outcome : outcomes) {
    for (Seconds* time : {&outcome.sent, &outcome.started, &outcome.first_token, &outcome.finished})
      *time -= origin;
  }
}

}  // namespace

Observation run_steady_state(const Server& server, const Traffic& traffic, const RequestMix& mix,
                             const Saturation& saturation, Effort effort, PassTimer& timer) {
  const RunSize& size = effort == Effort::full ? full_size : brief_size;
  const PerSecond capacity = saturation.capacity_of(server);
  const double utilization = traffic.rate * mix.accepted_share / capacity;
  const bool overloaded = utilization > 1;
  // Rejected requests take no time, so they come on top of what the server completes.
  const PerSecond whole_rate = traffic.rate / std::max(1.0, utilization);
  const Seconds latency =
      latency_at_rate(std::min(1.0, utilization), saturation.latency, saturation.unloaded_latency);

  const double on_each = whole_rate * mix.accepted_share * latency /
                         as_double(server.replicas + server.prefill_replicas());
  // The more replicas there are, the less often a turn finds the one that has its conversation.
  const Count turns = traffic.lengths.turns;
  const double pooled = turns > 1 ? full_size.most_replicas
                        : server.router == RouterKind::round_robin || overloaded
                            ? 1
                            : std::min(size.most_replicas,
                                       size.pooled_requests * (1 + 8 * mix.variability) / on_each);
  Server part = part_of(server, static_cast<Count>(std::ceil(pooled)), size.pool_tolerance);
  const double share = saturation.capacity_of(part) / capacity;
  const PerSecond rate = whole_rate * share;
  // The part gets every (1 / share)th arrival, and a sum of n gaps varies by 1 / sqrt(n) of one.
  const double burstiness = overloaded ? 0 : traffic.burstiness * std::sqrt(share);

  // By Little's law, the requests that arrive in one latency. The request that runs at a given
  // moment is more likely a long one, by 1 + variability.
  const double in_flight = std::max(1.0, rate * latency * (1 + mix.variability));
  // A larger batch slows each pass, which enlarges the batch again: that feedback takes as many
  // latencies to die down as the load has slowed a request. A queue needs of the order of
  // variance / (1 - utilisation)^2 requests to forget its start.
  const double feedback = 2 * in_flight * (latency / saturation.unloaded_latency);
  const double queueing =
      4 * (burstiness * burstiness + mix.variability) / std::pow(1 - utilization, 2);
  const auto below_capacity = [&](double requests) {
    return overloaded ? 0 : std::min(size.most_settling, requests);
  };
  const double settling = std::max(3 * in_flight, below_capacity(std::max(feedback, queueing)));
  // The tail of the waits comes from the queue's rare long swings, so many must be seen.
  const double swings = below_capacity(20 * queueing);
  // The requests that arrive from a conversation's first turn to its last. Pauses vary widely, so
  // the load takes three times as many to build up.
  const double talking = rate * (latency + traffic.lengths.think_time) * as_double(turns - 1);
  const auto phase = [&](double requests) {
    return round_up(static_cast<Count>(std::ceil(std::min(requests, most_in_a_phase))), 2 * turns);
  };
  const Phases phases{
      .ramp_up = phase(std::max(settling, size.fewest_observed / 8) + 3 * talking),
      .observed = phase(std::max({settling, swings, 6 * in_flight, 100 * burstiness * burstiness,
                                  size.fewest_observed * (1 + mix.variability), talking})),
      .drain = phase(2 * (in_flight + talking) + 8)};

  RequestLoad load =
      draw_requests(traffic.lengths, phases.ramp_up + phases.observed + phases.drain, traffic.seed);
  pace_arrivals(phases, rate, burstiness, traffic.seed, load);
  if (overloaded) {
    // A backlog from the start keeps the queue from running dry.
    const Seconds backlog = (in_flight + talking + 0.05 * as_double(load.requests.size())) / rate;
    for (Request& request : load.requests) {
      if (!request.continues) request.arrival = std::max(Seconds(0), request.arrival - backlog);
    }
  }
  part.observed = {as_double(phases.ramp_up) / rate,
                   as_double(phases.ramp_up + phases.observed) / rate};

  ServerRun run = run_server(part, load, timer);
  run.weight = 1 / share;
  keep_observed(phases, load.requests);
  keep_observed(phases, run.outcomes);
  if (overloaded) wait_until_horizon(utilization, part.observed.from, run.outcomes);
  count_from_first_arrival(run.outcomes);
  return {std::make_shared<const RequestLoad>(std::move(load)), std::move(run)};
}

}  // namespace rooftile
