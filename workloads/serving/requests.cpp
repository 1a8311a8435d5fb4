#include "workloads/serving/requests.h"

#include <algorithm>
#include <bit>
#include <boost/random/exponential_distribution.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_real_distribution.hpp>
#include <cmath>
#include <random>

// Boost's distributions, unlike the standard's, are the same with every compiler.
namespace rooftile {
namespace {

// Makes a conversation of each `turns` requests, whose own prompts become what each turn adds.
void join_turns(const Lengths& lengths, std::mt19937_64& engine, RequestLoad& load) {
  // Each turn computes half a block again, which is at most a sixteenth of what it adds.
  const Count added = lengths.input_tokens - lengths.shared_prefix + lengths.output_tokens;
  load.block_tokens = static_cast<Count>(std::bit_floor(
      static_cast<std::uint64_t>(std::max({added / 8, lengths.shared_prefix / 64, Count{1}}))));
  load.block_ids.clear();
  const Count common = lengths.shared_prefix / load.block_tokens;
  boost::random::exponential_distribution<double> pause;
  for (Count first = 0; first < std::ssize(load.requests); first += lengths.turns) {
    const Count start = std::ssize(load.block_ids);
    Count said = 0;
    for (Request& request :
         std::span(load.requests)
             .subspan(first, std::min(lengths.turns, std::ssize(load.requests) - first))) {
      request.continues = said > 0;
      if (request.continues) {
        const Count news = std::max<Count>(1, request.input_tokens - lengths.shared_prefix);
        request.input_tokens = std::min(said + news, longest_request);
        request.arrival = lengths.think_time * pause(engine);
      }
      said = request.tokens();
      request.first_block = static_cast<std::uint32_t>(start);
      request.blocks = static_cast<std::uint32_t>(request.input_tokens / load.block_tokens);
      request.answer_blocks = static_cast<std::uint32_t>(said / load.block_tokens) - request.blocks;
    }
    for (Count block = 0; block <= said / load.block_tokens; ++block)
      load.block_ids.push_back(block < common ? block : start + block);
  }
}

}  // namespace

RequestLoad draw_requests(const Lengths& lengths, Count count, Count seed) {
  std::mt19937_64 engine(2 * seed);
  boost::random::uniform_real_distribution<double> uniform(-1, 1);
  boost::random::normal_distribution<double> normal;
  const double sigma = std::sqrt(std::log1p(lengths.spread * lengths.spread));
  // Lengths are drawn in antithetic pairs, so that even a short run has the requested means.
  const auto length = [&](Count mean, double draw) {
    const double factor =
        lengths.lognormal ? std::exp(sigma * (draw - sigma / 2)) : 1 + lengths.spread * draw;
    return std::clamp<Count>(std::llround(as_double(mean) * factor), 1, longest_request);
  };
  RequestLoad load{.block_ids = {0}, .block_tokens = std::max<Count>(1, lengths.shared_prefix)};
  load.requests.reserve(count);
  double input = 0;
  double output = 0;
  for (Count index = 0; index < count; ++index) {
    for (double* draw : {&input, &output}) {
      if (index % 2 == 1) {
        *draw = -*draw;
      } else {
        *draw = index + 1 == count ? 0 : lengths.lognormal ? normal(engine) : uniform(engine);
      }
    }
    // Every prompt has the whole of the shared prefix, so only the rest varies.
    const Count own = lengths.input_tokens - lengths.shared_prefix;
    load.requests.push_back(
        {Seconds(0),
         std::min(lengths.shared_prefix + (own > 0 ? length(own, input) : 0), longest_request),
         lengths.prompts_only ? 1 : length(lengths.output_tokens, output), 0,
         lengths.shared_prefix > 0 ? 1U : 0U});
  }
  if (lengths.turns > 1) join_turns(lengths, engine, load);
  return load;
}

void draw_arrivals(RequestLoad& load, double per_second, double burstiness, Count seed) {
  std::mt19937_64 engine(2 * seed + 1);
  const double variance = std::max(burstiness * burstiness, 1e-12);
  boost::random::gamma_distribution<double> gap(1 / variance, variance);
  Seconds now;
  Seconds step;
  for (Request& request : load.requests) {
    if (!request.continues) {
      request.arrival = now;
      step = Seconds((burstiness == 0 ? 1 : gap(engine)) / per_second);
    }
    now += step;
  }
  load.has_arrivals = true;
}

}  // namespace rooftile
