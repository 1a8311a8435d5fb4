#include "scenario/serving/pool_estimate.h"

#include <algorithm>
#include <cmath>

namespace rooftile {
namespace {

schema::Result result_for(const schema::Scenario& scenario) {
  schema::Result result;
  *result.mutable_scenario() = scenario;
  return result;
}

// What the turns before a conversation's mean one have added to its prompt.
double earlier_turns(const Lengths& lengths) {
  return product(lengths.input_tokens - lengths.shared_prefix + lengths.output_tokens,
                 lengths.turns - 1) /
         2;
}

}  // namespace

PoolEstimate::PoolEstimate(const Model& model, const Context& context,
                           const schema::Scenario& scenario)
    : stated_(result_for(scenario)),
      deployment_(resolve_deployment(model, context, stated_)),
      lengths_(resolve_lengths(*stated_.mutable_scenario())),
      memory_(server_memory(model, deployment_,
                            {.tokens = lengths_.input_tokens + lengths_.output_tokens},
                            context.machine.device.hbm.capacity)),
      context_(earlier_turns(lengths_) + as_double(lengths_.input_tokens) +
               as_double(lengths_.output_tokens) / 2),
      cached_(deployment_.software.prefix_caching
                  ? earlier_turns(lengths_) +
                        as_double(std::min(lengths_.shared_prefix, lengths_.input_tokens - 1))
                  : 0),
      timers_(context),
      passes_(model, deployment_, memory_, timers_.first()) {
  const Serving& software = deployment_.software;
  const CacheShape& cache = memory_.cache;
  const Count longest = std::llround(context_ + as_double(lengths_.output_tokens) / 2);
  if (cache.in_pages(longest) > memory_.cache_budget) return;
  const Bytes shared = cache.per_token * (software.prefix_caching ? lengths_.shared_prefix : 0);
  const Bytes each =
      cache.in_pages(software.admission == Admission::whole ? longest : std::llround(context_));
  const double fitting = (memory_.cache_budget - shared) / std::max(each - shared, Bytes(1));
  most_running_ = std::min(static_cast<Count>(fitting) * deployment_.layout.attention_dp,
                           max_running(stated_.scenario(), deployment_));
}

double PoolEstimate::prompts_in_a_pass() const {
  const double fresh = context_ - as_double(lengths_.output_tokens) / 2 - cached_;
  const Layout& layout = deployment_.layout;
  return std::max(1.0, std::floor(as_double(deployment_.software.max_batched_tokens) / fresh)) *
         product(layout.attention_dp, layout.pp);
}

Seconds PoolEstimate::prompts_time(double count, double decoding) {
  const Serving& software = deployment_.software;
  const double fresh = context_ - as_double(lengths_.output_tokens) / 2 - cached_;
  const double chunks =
      software.chunked_prefill ? std::ceil(fresh / as_double(software.max_batched_tokens)) : 1;
  // The middle chunk stands for all.
  const double piece = fresh / chunks;
  Batch pass{software.mixes_batches ? decoding : 0, context_};
  pass.add_prompts(count, cached_ + piece * (chunks - 1) / 2, piece);
  const Seconds decode = pass.decoding > 0 ? passes_.run({decoding, context_}, 0) : Seconds(0);
  return (passes_.run(pass, 0) - decode) * chunks;
}

PoolEstimate::Pace PoolEstimate::decoding(Count sequences) {
  const Seconds each =
      passes_.run({as_double(sequences), context_}, 0) / deployment_.speculation.tokens_per_pass();
  return {Seconds(0), each, as_double(sequences) / (each * lengths_.output_tokens)};
}

PoolEstimate::Pace PoolEstimate::prefilling() {
  const double count = prompts_in_a_pass();
  return {deployment_.software.request_overhead + prompts_time(1, 0), Seconds(0),
          count / prompts_time(count, 0)};
}

PoolEstimate::Pace PoolEstimate::prefilling(Count clients) {
  const double count = std::min(as_double(clients), prompts_in_a_pass());
  const Seconds pass = prompts_time(count, 0);
  const Seconds first =
      std::max(deployment_.software.request_overhead + pass, pass * (as_double(clients) / count));
  return {first, Seconds(0), as_double(clients) / first};
}

// Each request is held up by the prompts of all the others, once.
PoolEstimate::Pace PoolEstimate::both(Count clients) {
  const double sequences = as_double(clients);
  const double answer = as_double(lengths_.output_tokens);
  const Seconds alone = decoding(clients).per_token;
  // The prompts that share a pass are those that arrive in one, or while they are held back.
  const double arriving = sequences * deployment_.speculation.tokens_per_pass() / answer;
  const double held = std::min(as_double(deployment_.layout.attention_dp),
                               arriving * as_double(deployment_.software.balance_passes));
  const double together = std::clamp(std::round(std::max(arriving, held)), 1.0,
                                     std::min(sequences, prompts_in_a_pass()));
  const Seconds prompts = prompts_time(together, clients > 1 ? sequences : 0);
  const Seconds first = deployment_.software.request_overhead + prompts;
  const Seconds each = alone + prompts * (sequences / together - 1) / answer;
  return {first, each, sequences / (first + each * (answer - 1))};
}

}  // namespace rooftile
