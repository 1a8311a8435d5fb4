#include "sim/operators/experts/routing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "base/core/error.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"

namespace rooftile {
namespace {

// The standard's distributions differ between libraries; its engines do not.
class Draws {
 public:
  double uniform() { return (as_double(engine_() >> 11) + 0.5) * 0x1p-53; }

  // From the density x^-exponent on [least, most].
  double power_law(double exponent, double least, double most) {
    const double power = std::abs(1 - exponent) < 1e-6 ? 1e-6 : 1 - exponent;
    return least * std::pow(1 + (std::pow(most / least, power) - 1) * uniform(), 1 / power);
  }

  // From part `stratum` of the distribution's `strata` equally likely ones.
  double binomial(Count trials, double chance, Count stratum, Count strata) {
    const double mean = as_double(trials) * chance;
    const double u = (as_double(stratum) + uniform()) / as_double(strata);
    if (mean > 30 || chance >= 1) {
      constexpr double logistic_scale = 0.5513;  // gives a logistic distribution unit variance
      return std::max(
          0.0, mean + std::sqrt(mean * (1 - chance)) * logistic_scale * std::log(u / (1 - u)));
    }
    double term = std::pow(1 - chance, trials);
    Count hits = 0;
    for (double below = term; below < u && hits < trials; below += term) {
      term *= ratio(trials - hits, hits + 1) * chance / (1 - chance);
      ++hits;
    }
    return as_double(hits);
  }

 private:
  std::mt19937_64 engine_{1};
};

// Whole numbers in proportion to `weights` that sum to `total`, none above `most`.
std::vector<Count> apportion(const std::vector<double>& weights, Count total, Count most) {
  std::vector<std::size_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return weights[a] > weights[b]; });
  double weight_left = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<Count> counts(weights.size());
  for (const std::size_t index : order) {
    if (total == 0) break;
    const double share = weight_left > weights[index] ? weights[index] / weight_left : 1;
    counts[index] = std::clamp<Count>(std::llround(as_double(total) * share), 1, most);
    total -= counts[index];
    weight_left -= weights[index];
  }
  return counts;
}

std::vector<Count> draw_layer(const Experts& op, Count layer, Count layers, Draws& draws) {
  const Count total = op.tokens * op.top_k;
  std::vector<double> weights(op.experts);
  if (op.routing.kind == Routing::Kind::uniform) {
    std::vector<Count> counts(op.experts);
    for (Count expert = 0; expert < op.experts; ++expert) {
      counts[expert] = std::llround(draws.binomial(op.tokens, ratio(op.top_k, op.experts),
                                                   (layer + expert) % layers, layers));
    }
    return counts;
  }
  const bool sparse = total <= op.experts;
  for (double& weight : weights) {
    weight = draws.power_law(op.routing.exponent, sparse ? 0.01 : 1,
                             sparse ? 2 : 0.8 * as_double(op.tokens));
  }
  return apportion(weights, total, op.tokens);
}

ExpertLoads balanced_loads(const Experts& op) {
  const Count local = op.experts / op.ep;
  const Count total = ceil_div(op.tokens * op.top_k, op.ep);
  ExpertLoads loads{.total = total};
  for (Count expert = 0; expert < std::min(local, total); ++expert) {
    loads.tokens.push_back(total / local + (expert < total % local ? 1 : 0));
  }
  return loads;
}

// The mean, over many layers, of the busiest GPU's loads in descending order.
ExpertLoads drawn_loads(const Experts& op) {
  const Count local = op.experts / op.ep;
  const Count layers = std::max<Count>(4, 2048 / op.experts);
  Draws draws;
  std::vector<double> mean(local);
  double active = 0;
  double active_anywhere = 0;
  for (Count layer = 0; layer < layers; ++layer) {
    std::vector<Count> counts = draw_layer(op, layer, layers, draws);
    auto busiest = counts.begin();
    Count most = -1;
    for (auto gpu = counts.begin(); gpu != counts.end(); gpu += local) {
      const Count load = std::accumulate(gpu, gpu + local, Count{0});
      if (load > most) std::tie(most, busiest) = std::pair(load, gpu);
    }
    std::sort(busiest, busiest + local, std::greater<>());
    for (Count i = 0; i < local; ++i) mean[i] += ratio(busiest[i], layers);
    active += ratio(local - std::count(busiest, busiest + local, 0), layers);
    active_anywhere += ratio(op.experts - std::ranges::count(counts, 0), layers);
  }
  const double drawn =
      op.ep == 1 ? product(op.tokens, op.top_k) : std::accumulate(mean.begin(), mean.end(), 0.0);
  const Count total = std::max<Count>(1, std::llround(drawn));
  const bool exact = op.routing.kind == Routing::Kind::uniform && op.ep == 1;
  if (exact)
    active = as_double(op.experts) * (1 - std::pow(1 - ratio(op.top_k, op.experts), op.tokens));
  mean.resize(std::clamp<Count>(std::llround(exact ? std::ceil(active - 1e-6) : active),
                                ceil_div(total, op.tokens), std::min(local, total)));
  // Each active expert has one token, and the rest go by the means.
  for (double& tokens : mean) tokens = std::max(tokens - 1, 1e-9);
  ExpertLoads loads{apportion(mean, total - std::ssize(mean), std::max<Count>(1, op.tokens - 1)),
                    total};
  if (exact) loads.fill = std::min(1.0, active / as_double(mean.size()));
  if (op.ep > 1 && active > 0) {
    loads.usual_experts = std::min(1.0, active_anywhere / as_double(op.ep) / active);
    loads.usual_tokens = std::min(1.0, ratio(op.tokens * op.top_k, op.ep * total));
  }
  for (Count& tokens : loads.tokens) ++tokens;
  std::sort(loads.tokens.begin(), loads.tokens.end(), std::greater<>());
  return loads;
}

}  // namespace

Routing parse_routing(std::string_view text) {
  const std::string name = canonical_key(text);
  constexpr std::string_view power_law = "power_law_";
  if (name == "balanced") return {Routing::Kind::balanced};
  if (name == "uniform") return {Routing::Kind::uniform};
  if (!name.starts_with(power_law)) {
    throw InputError("routing",
                     unknown_choice("routing", text, {"balanced", "uniform", "power_law_1.2"}));
  }
  const double exponent = parse_quantity(name.substr(power_law.size()));
  if (exponent < 0 || exponent > 10)
    throw InputError("routing", "the exponent must lie from 0 to 10");
  return {Routing::Kind::power_law, exponent};
}

const ExpertLoads& expert_loads(const Experts& op) {
  // Drawing costs more than timing the layer does, and a few routings serve many layers.
  constexpr std::size_t most_remembered = 8192;
  thread_local std::map<std::tuple<Count, Count, Count, Count, Routing>, ExpertLoads> known;
  const std::tuple key(op.tokens, op.experts, op.top_k, op.ep, op.routing);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  if (known.size() >= most_remembered) known.clear();
  return known[key] =
             op.routing.kind == Routing::Kind::balanced ? balanced_loads(op) : drawn_loads(op);
}

}  // namespace rooftile
