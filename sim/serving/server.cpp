#include "sim/serving/server.h"

#include <algorithm>
#include <cmath>

namespace rooftile {
namespace {

// The router looks at no more replicas than this for one request, and takes them in turn.
constexpr std::size_t most_compared = 64;

// vLLM's router counts a waiting request as this many running ones. With equal weights, a replica
// on which many requests end together gets as many new ones at once, and that wave grows each time.
constexpr Count waiting_weight = 4;

Count load_of(const Replica& replica) {
  return waiting_weight * replica.waiting() + replica.running();
}

using Arrival = std::pair<Seconds, std::size_t>;
using Leaves = std::function<void(std::size_t, Seconds)>;

class Cluster {
 public:
  Cluster(const Server& server, const RequestLoad& load, PassTimer& timer)
      : server_(server),
        load_(load),
        timer_(timer),
        run_{.outcomes = std::vector<Outcome>(load.requests.size()), .replicas = server.replicas} {}

  ServerRun run() && {
    if (server_.clients > 0) {
      serve_clients();
    } else {
      serve_arrivals();
    }
    for (const Outcome& outcome : run_.outcomes)
      run_.duration = std::max(run_.duration, outcome.finished);
    if (server_.observed.to < never) run_.duration = server_.observed.to - server_.observed.from;
    if (run_.duration > Seconds(0))
      run_.mean_cache = cache_seconds_ / run_.duration / server_.replicas;
    return std::move(run_);
  }

 private:
  Replica make_replica(Duty duty, Leaves leaves) {
    return {server_.deployment, server_.capacity, duty, timer_, load_, run_.outcomes,
            std::move(leaves),  server_.observed};
  }

  void drain(Replica& replica) {
    replica.run_until(never);
    run_.peak_cache = std::max(run_.peak_cache, replica.peak_cache());
    cache_seconds_ += replica.cache_seconds();
  }

  // A client keeps to one replica, which gets its share of the requests.
  void serve_clients() {
    const Count replicas = std::min(server_.replicas, server_.clients);
    const auto first_request = [&](Count client) {
      return std::ssize(load_.requests) * client / server_.clients;
    };
    for (Count index = 0; index < replicas; ++index) {
      const Count first_client = server_.clients * index / replicas;
      const Count last_client = server_.clients * (index + 1) / replicas;
      Count next = first_request(first_client);
      std::optional<Replica> replica;
      const auto send = [&](std::size_t, Seconds now) {
        if (next == first_request(last_client)) return;
        run_.outcomes[next] = {.sent = now, .replica = static_cast<std::int32_t>(index)};
        replica->submit(next++, now);
      };
      replica.emplace(make_replica(Duty::both, send));
      for (Count client = first_client; client < last_client; ++client) send(0, Seconds(0));
      drain(*replica);
    }
  }

  // `arrivals` are in order. The pool's replicas are numbered from `first`.
  void route(const std::vector<Arrival>& arrivals, Count first, Count count, Duty duty,
             const Leaves& leaves) {
    std::deque<Replica> pool;
    while (pool.size() < std::min<std::size_t>(count, arrivals.size()))
      pool.push_back(make_replica(duty, leaves));
    std::size_t turn = 0;
    for (const auto& [time, request] : arrivals) {
      std::size_t chosen = turn++ % pool.size();
      const std::size_t from = chosen;
      for (std::size_t step = 0;
           step < (server_.round_robin ? 1 : std::min(pool.size(), most_compared)); ++step) {
        const std::size_t other = (from + step) % pool.size();
        // A lone replica can wait until it has all its requests, and then jump further.
        if (pool.size() > 1 && !server_.round_robin) pool[other].run_until(time);
        if (load_of(pool[other]) < load_of(pool[chosen])) chosen = other;
      }
      run_.outcomes[request].replica = static_cast<std::int32_t>(first + chosen);
      pool[chosen].submit(request, time);
    }
    for (Replica& replica : pool) drain(replica);
  }

  void serve_arrivals() {
    std::vector<Arrival> arrivals;
    arrivals.reserve(load_.requests.size());
    for (const Request& request : load_.requests) {
      run_.outcomes[arrivals.size()].sent = request.arrival;
      arrivals.emplace_back(request.arrival, arrivals.size());
    }
    const Count prefilling = server_.prefill_replicas;
    if (prefilling > 0) {
      std::vector<Arrival> moved;
      std::vector<Seconds> link_free_at(prefilling);
      route(arrivals, 0, prefilling, Duty::prefill, [&](std::size_t request, Seconds now) {
        if (run_.outcomes[request].fate != Fate::pending) return;
        Seconds& free_at = link_free_at[run_.outcomes[request].replica];
        free_at = std::max(free_at, now) +
                  server_.capacity.cache.exactly(load_.requests[request].input_tokens) /
                      server_.transfer_rate;
        moved.emplace_back(free_at + server_.transfer_latency, request);
      });
      std::ranges::sort(moved);
      arrivals = std::move(moved);
    }
    route(arrivals, prefilling, server_.replicas - prefilling,
          prefilling > 0 ? Duty::decode : Duty::both, [](std::size_t, Seconds) {});
  }

  const Server& server_;
  const RequestLoad& load_;
  PassTimer& timer_;
  ServerRun run_;
  decltype(Bytes() * Seconds()) cache_seconds_;
};

}  // namespace

ServerRun run_server(const Server& server, const RequestLoad& load, PassTimer& timer) {
  return Cluster(server, load, timer).run();
}

Seconds run_static_prefill(const Deployment& deployment, const StaticBatch& batch,
                           PassTimer& timer) {
  const Count full =
      std::max<Count>(1, deployment.software.max_batched_tokens / batch.input_tokens) *
      deployment.layout.attention_dp * deployment.layout.pp;
  Seconds total = timer.set_up_call();
  const Count before_last = (batch.requests - 1) / full;
  const auto pass_of = [&](Count prompts) {
    Batch pass;
    pass.add_prompts(as_double(prompts), 0, as_double(batch.input_tokens));
    return pass;
  };
  if (before_last > 0) total += timer.run(pass_of(full), as_double(before_last)) * before_last;
  return total + timer.run(pass_of(batch.requests - before_last * full), 1, true);
}

Seconds run_static_decode(const Deployment& deployment, const StaticBatch& batch,
                          PassTimer& timer) {
  const double yield = deployment.speculation.tokens_per_pass();
  double context = as_double(batch.input_tokens + 1);
  Seconds total;
  for (double left = std::ceil(as_double(batch.output_tokens - 1) / yield); left > 0;) {
    const double passes = std::min(left, std::ceil(most_growth * context / yield));
    total +=
        timer.run({as_double(batch.requests), context + yield * (passes - 1) / 2}, passes) * passes;
    context += yield * passes;
    left -= passes;
  }
  return total;
}

}  // namespace rooftile
