#include "sim/serving/saturation.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace rooftile {
namespace {

constexpr Count largest_sample = 16384;
// A saturated run lasts `turnovers` times its mean batch in requests, and at least
// `fewest_completions`. Both grow with the variability of the lengths.
constexpr double turnovers = 8;
constexpr double fewest_completions = 256;
constexpr double completions_for_variability = 8000;
constexpr double most_completions = 1e6;
// The share of the completions that is discarded as warm-up, since the replica starts empty.
constexpr double warm_up_share = 0.25;
// More requests than this never start in one pass.
constexpr Count longest_queue = 16384;

struct Completion {
  Seconds time;
  Seconds running_seconds;
};

struct Throughput {
  PerSecond rate;
  Seconds latency;
};

// Requests of equal length end in waves, so a plain count over a period would be off by up to a
// wave. A Hann window weighs the period's ends so little that six waves leave under 1% of that.
Throughput throughput_of(std::span<const Completion> completions) {
  const Completion& first = completions.front();
  const Seconds period = completions.back().time - first.time;
  double weighted = 0;
  for (const Completion& completion : completions)
    weighted += 1 - std::cos(2 * std::numbers::pi * ((completion.time - first.time) / period));
  const PerSecond rate = weighted / period;
  const double running = (completions.back().running_seconds - first.running_seconds) / period;
  return {rate, running / rate};
}

Throughput run_saturated(const Deployment& deployment, const Capacity& capacity, Duty duty,
                         const RequestMix& mix, PassTimer& timer) {
  const std::vector<Request>& sample = mix.sample.requests;
  RequestLoad load{.block_ids = mix.sample.block_ids, .block_tokens = mix.sample.block_tokens};
  std::vector<Outcome> outcomes;
  std::vector<Completion> completions;
  std::optional<Replica> replica;
  const auto leaves = [&](std::size_t, Seconds now) {
    completions.push_back({now, replica->running_seconds()});
  };
  replica.emplace(deployment, capacity, duty, timer, load, outcomes,
                  Surroundings{.leaves = leaves, .observed = {never, never}});

  const double fewest = fewest_completions + completions_for_variability * mix.variability;
  Count queue = 16;
  const auto has_run_enough = [&] {
    if (as_double(completions.size()) < std::min(fewest, most_completions)) return false;
    const double mean_batch = completions.back().running_seconds / completions.back().time;
    // Long answers take longer to reach their share of the batch.
    const double wanted = turnovers * mean_batch * (1 + std::min(mix.variability, 4.0));
    return as_double(completions.size()) >= std::min(wanted, most_completions) &&
           completions.back().time > completions[completions.size() / 2].time;
  };
  while (!has_run_enough()) {
    // A queue that ran dry was too short to fill a pass.
    if (replica->waiting() == 0) queue = std::min(4 * queue, longest_queue);
    while (replica->waiting() < queue) {
      // Multiples of the golden ratio cover the sorted sample evenly in any stretch of the run.
      const double place = std::fmod(as_double(outcomes.size()) * std::numbers::phi + 0.5, 1);
      load.requests.push_back(sample[static_cast<std::size_t>(place * as_double(sample.size()))]);
      if (duty == Duty::prefill) load.requests.back().output_tokens = 1;
      outcomes.emplace_back();
      replica->submit(outcomes.size() - 1, Seconds(0));
    }
    replica->plan();
    replica->step();
  }
  const auto warm_up = static_cast<std::size_t>(warm_up_share * as_double(completions.size()));
  return throughput_of(std::span(completions).subspan(warm_up));
}

Seconds run_alone(const Server& server, const RequestMix& mix, PassTimer& timer) {
  const RequestLoad load{
      {{Seconds(0), std::llround(mix.input_tokens), static_cast<Count>(mix.output_tokens)}}};
  Server alone = server;
  alone.clients = 0;
  alone.router = RouterKind::round_robin;
  alone.observed = {never, never};
  const Outcome outcome = run_server(alone, load, timer).outcomes.front();
  return outcome.finished - outcome.started;
}

// What a decoding replica lacks of the mean prompt's cache, on each GPU.
Bytes mean_transfer(const Server& server, const RequestMix& mix) {
  const CacheShape& cache = server.capacity.cache;
  Bytes total(1);
  for (const Request& request : mix.sample.requests) {
    const Count shared =
        std::min<Count>(request.blocks, request.input_tokens / mix.sample.block_tokens);
    total += cache.exactly(request.input_tokens);
    if (server.deployment.software.prefix_caching)
      total -= cache.per_token * shared * mix.sample.block_tokens;
  }
  return total / as_double(mix.sample.requests.size());
}

}  // namespace

RequestMix mix_of(const RequestLoad& load, const Capacity& capacity,
                  std::span<const Outcome> outcomes) {
  const auto is_accepted = [&](const Request& request) {
    return capacity.fate_of(request) == Fate::pending;
  };
  const Count accepted = std::ranges::count_if(load.requests, is_accepted);
  RequestMix mix{.sample = {.block_tokens = load.block_tokens},
                 .accepted_share = ratio(accepted, std::ssize(load.requests))};
  if (accepted == 0) return mix;

  std::vector<Request>& sample = mix.sample.requests;
  const Count kept = std::min(accepted, largest_sample);
  std::uint32_t most_blocks = 0;
  for (Count index = 0, seen = 0; index < std::ssize(load.requests); ++index) {
    Request request = load.requests[index];
    if (!is_accepted(request) || ++seen * kept / accepted == std::ssize(sample)) continue;
    // All prompts start with the same blocks, so each shares as many as it has.
    request = {.input_tokens = request.input_tokens,
               .output_tokens = request.output_tokens,
               .blocks = request.blocks};
    if (!outcomes.empty()) {
      request.blocks = outcomes[index].shared_tokens / load.block_tokens;
      request.found_tokens = outcomes[index].cached_tokens;
    }
    most_blocks = std::max(most_blocks, request.blocks);
    sample.push_back(request);
  }
  mix.sample.block_ids.resize(most_blocks);
  std::iota(mix.sample.block_ids.begin(), mix.sample.block_ids.end(), 0);
  std::ranges::stable_sort(sample, {}, &Request::tokens);

  for (const auto& [length, mean] : {std::pair{&Request::input_tokens, &mix.input_tokens},
                                     std::pair{&Request::output_tokens, &mix.output_tokens}}) {
    double sum = 0;
    double squares = 0;
    for (const Request& request : sample) {
      sum += as_double(request.*length);
      squares += product(request.*length, request.*length);
    }
    *mean = sum / as_double(kept);
    mix.variability = std::max(mix.variability, product(squares, kept) / (sum * sum) - 1);
  }
  return mix;
}

PerSecond Saturation::transfers_of(const Server& server) const {
  return std::min(sending_rate * server.prefill_replicas(), receiving_rate * server.replicas);
}

PerSecond Saturation::capacity_of(const Server& server) const {
  const PerSecond own = rate * server.replicas;
  if (!server.prefill) return own;
  return std::min({own, prefill_rate * server.prefill->replicas, transfers_of(server)});
}

Saturation saturate(const Server& server, const RequestMix& mix, PassTimer& timer) {
  Saturation saturation{.unloaded_latency = run_alone(server, mix, timer)};
  if (server.duty != Duty::decode) {
    const Throughput all =
        run_saturated(server.deployment, server.capacity, server.duty, mix, timer);
    saturation.rate = all.rate;
    saturation.latency = all.latency;
    return saturation;
  }
  // An answer of one token ends with its prompt, and never reaches the decoding pool.
  RequestMix decoded = mix;
  std::erase_if(decoded.sample.requests, [](const Request& one) { return one.output_tokens == 1; });
  const double share = ratio(std::ssize(decoded.sample.requests), std::ssize(mix.sample.requests));
  saturation.rate = saturation.sending_rate = saturation.receiving_rate = 1 / nanosecond;
  if (share > 0) {
    const Throughput decode =
        run_saturated(server.deployment, server.capacity, Duty::decode, decoded, timer);
    saturation.rate = decode.rate / share;
    saturation.latency = decode.latency * share;
  }
  if (!server.prefill) return saturation;
  const PrefillPool& pool = *server.prefill;
  const Throughput prefill =
      run_saturated(*pool.deployment, pool.capacity, Duty::prefill, mix, *pool.timer);
  saturation.prefill_rate = prefill.rate;
  saturation.latency += prefill.latency;
  if (share == 0) return saturation;
  const auto [sending, receiving] =
      transfer_times(server, pool, mean_transfer(server, decoded) * share);
  saturation.sending_rate = as_double(pool.deployment->layout.attention_dp) / sending;
  saturation.receiving_rate = as_double(server.deployment.layout.attention_dp) / receiving;
  return saturation;
}

PerSecond peak_rate(const RequestLoad& load, const Capacity& capacity, Seconds latency) {
  std::vector<Seconds> arrivals;
  for (const Request& request : load.requests) {
    if (capacity.fate_of(request) == Fate::pending) arrivals.push_back(request.arrival);
  }
  const Count count = std::ssize(arrivals);
  const auto rate_of = [&](Count first, Count requests) {
    return as_double(requests) / (arrivals[first + requests - 1] - arrivals[first] + latency);
  };
  // Dinkelbach's method: the stretch that most outruns one rate gives the next, higher one.
  const Count half = ceil_div(count, 2);
  for (PerSecond peak = rate_of(0, count);;) {
    const auto lead = [&](Count index) { return as_double(index) - peak * arrivals[index]; };
    Count first = 0;
    PerSecond higher = peak;
    for (Count last = half - 1; last < count; ++last) {
      if (lead(last - half + 1) < lead(first)) first = last - half + 1;
      higher = std::max(higher, rate_of(first, last - first + 1));
    }
    if (higher <= peak) return peak;
    peak = higher;
  }
}

Seconds latency_at_rate(double times, Seconds loaded, Seconds unloaded) {
  if (loaded <= unloaded) return loaded;
  const double slack = 1 - times * (1 - unloaded / loaded);
  return slack > 0 ? unloaded / slack : never;
}

}  // namespace rooftile
