// Ranks layouts, loads, speculation and pools for a closed load, without simulating a request.
#include <cmath>
#include <ranges>
#include <utility>

#include "scenario/serving/pool_estimate.h"
#include "study/search/frontier.h"
#include "workloads/model/shard.h"

namespace rooftile {
namespace {

// The closed form is trusted to within this factor of a limit.
constexpr double margin = 1.1;
// A layout that is further than this below the frontier everywhere is not tried with drafts.
constexpr double hopeless_share = 0.6;
// A prefill pool is planned to be this busy at most, since its queue grows quickly beyond.
constexpr double most_prefill_use = 0.92;
// More GPUs must gain so much for each to be preferred.
constexpr double worthwhile_gain = 1.02;
// The loads that are tried lie this far apart at most.
constexpr double near_load = 1.5;
constexpr int batch_bits = 2;

using Pace = PoolEstimate::Pace;

struct Load {
  Count sequences;  // on one replica
  Pace pace;
};

// A replica, and its pace at each load in one pool and as a decoding one.
struct Curves {
  ReplicaShape shape;
  std::vector<Load> both;
  std::vector<Load> decoding;
  Count most_running = 0;
};

struct Prefiller {
  ReplicaShape shape;
  Pace pace;
};

schema::Scenario with_prefill(schema::Scenario scenario, const schema::Scenario& prefill,
                              Count replicas) {
  scenario.set_prefill_replicas(replicas);
  scenario.set_prefill_tp(prefill.tp());
  scenario.set_prefill_pp(prefill.pp());
  scenario.set_prefill_ep(std::max<Count>(1, prefill.ep()));
  scenario.set_prefill_attention_dp(std::max<Count>(1, prefill.attention_dp()));
  return scenario;
}

class Screen {
 public:
  explicit Screen(const SearchRun& run)
      : run_(run),
        given_(run.given),
        context_(run.simulator.context_of(run.resolved)),
        one_pool_(!is_disaggregated(given_)),
        two_pools_(!one_pool_ || run.options.disaggregate()) {
    schema::Scenario stated = given_;
    const Lengths lengths = resolve_lengths(stated);
    answer_ = as_double(lengths.output_tokens);
    pause_ = lengths.pause();
    if (two_pools_ && given_.has_pool())
      throw InputError("--pool",
                       "asks about one pool alone, and this search about two; leave one out");
    if (!one_pool_ && answer_ == 1)
      throw InputError("--output-tokens",
                       "of 1 leaves nothing to decode; search with --pool prefill");
  }

  std::vector<std::vector<FrontierPoint>> frontiers(const std::vector<ReplicaShape>& shapes) {
    most_gpus_ = run_.most_gpus(2 * shapes.back().gpus);
    std::vector<Curves> curves = curves_of(shapes);
    std::vector<Curves> drafting = curves_of(with_drafts(curves));
    std::ranges::move(drafting, std::back_inserter(curves));
    if (two_pools_) find_prefillers();
    std::vector<std::vector<FrontierPoint>> found(2);
    for (const Curves& each : curves) {
      run_.result.set_evaluated(run_.result.evaluated() + std::ssize(each.both) +
                                std::ssize(each.decoding));
      for (const Load& load : each.both) found[0].push_back(in_one_pool(each.shape, load));
      for (const Load& load : each.decoding) {
        if (auto point = in_two_pools(each, load)) found[1].push_back(*std::move(point));
      }
    }
    for (std::vector<FrontierPoint>& points : found) keep_frontier(points);
    return found;
  }

 private:
  [[nodiscard]] bool is_quick_enough(const Pace& pace) const {
    return (!given_.has_max_ttft_ms() ||
            pace.first_token / millisecond <= margin * given_.max_ttft_ms()) &&
           (!given_.has_max_tpot_ms() || answer_ == 1 ||
            pace.per_token / millisecond <= margin * given_.max_tpot_ms());
  }

  [[nodiscard]] double speed_of(const Pace& pace) const {
    return 1 / (answer_ > 1 ? pace.per_token : pace.first_token).value();
  }

  [[nodiscard]] double clients_for(const Load& load) const {
    return as_double(load.sequences) + load.pace.rate * pause_;
  }

  // Raises the load until the memory or a limit stops it, and then finds the limit more exactly.
  [[nodiscard]] std::vector<Load> loads_up_to(Count most, Count copies,
                                              const std::function<Pace(Count)>& pace_at) const {
    std::vector<Load> loads;
    const auto keeps = [&](Count sequences) {
      const Pace pace = pace_at(sequences);
      if (is_quick_enough(pace)) loads.push_back({sequences, pace});
      return is_quick_enough(pace);
    };
    Count kept = 0;
    Count next = 1;
    for (; keeps(std::min(most, next * copies));
         kept = std::exchange(next, next_round_number(next, batch_bits))) {
      if (next * copies >= most) return loads;
    }
    while (next - kept > std::max<Count>(1, kept / 16)) {
      const Count middle = (kept + next) / 2;
      (keeps(std::min(most, middle * copies)) ? kept : next) = middle;
    }
    return loads;
  }

  [[nodiscard]] Curves curves_of(const ReplicaShape& shape) const {
    Curves curves{shape};
    schema::Scenario scenario = shape.scenario;
    clear_prefill_pool(scenario);
    PoolEstimate estimate(run_.model, context_, scenario);
    const Count most = estimate.most_running();
    if (most == 0) return curves;
    const Count copies = std::max<Count>(1, scenario.attention_dp());
    curves.most_running = most;
    const auto pace_alone = [&](Count clients) {
      if (answer_ == 1) return estimate.prefilling(clients);
      return given_.pool() == "decode" ? estimate.decoding(clients) : estimate.both(clients);
    };
    const Count replicas = replicas_of(given_, shape);
    if (one_pool_ && (!given_.has_gpus() || replicas * shape.gpus <= given_.gpus())) {
      const Count clients = ceil_div(given_.concurrency(), replicas);
      // Of given clients, those that are not between two turns run.
      const auto counts = std::views::iota(Count{1}, std::max<Count>(1, std::min(most, clients)));
      const Count running = *std::ranges::partition_point(counts, [&](Count sequences) {
        return pause_ == Seconds(0) ||
               clients_for({sequences, pace_alone(sequences)}) < as_double(clients);
      });
      curves.both = given_.has_concurrency() ? loads_up_to(running, running, pace_alone)
                                             : loads_up_to(most, copies, pace_alone);
    }
    if (two_pools_ && shape.gpus < most_gpus_ && answer_ > 1)
      curves.decoding =
          loads_up_to(most, copies, [&](Count each) { return estimate.decoding(each); });
    return curves;
  }

  [[nodiscard]] std::vector<Curves> curves_of(const std::vector<ReplicaShape>& shapes) const {
    std::vector<Curves> curves(shapes.size());
    for_each_index(shapes.size(), run_.parallelism,
                   [&](std::size_t index) { curves[index] = curves_of(shapes[index]); });
    return curves;
  }

  // Whether some load of `own` comes near the best of `all` that is as fast.
  [[nodiscard]] bool is_hopeful(const Curves& own, const std::vector<Curves>& all,
                                std::vector<Load> Curves::* loads) const {
    return std::ranges::any_of(own.*loads, [&](const Load& load) {
      return std::ranges::none_of(all, [&](const Curves& other) {
        return std::ranges::any_of(other.*loads, [&](const Load& rival) {
          return speed_of(rival.pace) >= speed_of(load.pace) &&
                 rival.pace.rate / other.shape.gpus * hopeless_share >
                     load.pace.rate / own.shape.gpus;
        });
      });
    });
  }

  [[nodiscard]] std::vector<ReplicaShape> with_drafts(const std::vector<Curves>& curves) const {
    std::vector<ReplicaShape> shapes;
    if (!searches_drafts(run_)) return shapes;
    for (const Curves& each : curves) {
      if (!may_draft(run_, each.shape)) continue;
      const bool is_slow = each.both.empty() && each.decoding.empty();
      if (!is_slow && !is_hopeful(each, curves, &Curves::both) &&
          !is_hopeful(each, curves, &Curves::decoding))
        continue;
      if (given_.has_draft_model() &&
          !can_shard(run_.simulator.models().get(given_.draft_model()), each.shape.scenario.tp()))
        continue;
      for (const Count tokens : {1, 3}) {
        schema::Scenario& scenario = shapes.emplace_back(each.shape).scenario;
        scenario.set_draft_tokens(tokens);
        if (given_.has_acceptance_rate()) scenario.set_acceptance_rate(given_.acceptance_rate());
        if (given_.has_draft_model()) scenario.set_draft_model(given_.draft_model());
      }
    }
    return shapes;
  }

  // For each size of replica, the layout that runs the most prompts.
  void find_prefillers() {
    const std::vector<ReplicaShape> shapes = prefill_shapes(run_, most_gpus_ - 1);
    std::vector<std::optional<Pace>> paces(shapes.size());
    for_each_index(shapes.size(), run_.parallelism, [&](std::size_t index) {
      try {
        PoolEstimate estimate(run_.model, prefill_context(context_), shapes[index].scenario);
        if (estimate.most_running() > 0) paces[index] = estimate.prefilling();
      } catch (const InputError&) {
        if (shapes.size() == 1) throw;
      }
    });
    for (std::size_t index = 0; index < shapes.size(); ++index) {
      const std::optional<Pace>& pace = paces[index];
      if (!pace || !is_quick_enough(*pace)) continue;
      if (prefillers_.empty() || prefillers_.back().shape.gpus != shapes[index].gpus) {
        prefillers_.push_back({shapes[index], *pace});
      } else if (pace->rate > prefillers_.back().pace.rate) {
        prefillers_.back() = {shapes[index], *pace};
      }
    }
  }

  [[nodiscard]] FrontierPoint in_one_pool(const ReplicaShape& shape, const Load& load) const {
    const Count replicas = replicas_of(given_, shape);
    FrontierPoint point{shape.scenario, load.pace.rate.value() * answer_ / as_double(shape.gpus),
                        speed_of(load.pace)};
    point.scenario.set_gpus(shape.gpus * replicas);
    if (!given_.has_concurrency())
      point.scenario.set_concurrency(std::llround(clients_for(load)) * replicas);
    return point;
  }

  // Of both pools together.
  struct Flow {
    PerSecond rate;
    double clients;
  };

  // Absent if the given clients would not hold decoding replicas to this load, or wait too long.
  [[nodiscard]] std::optional<Flow> flow_of(const Load& load, Count decoding, const Pace& prompts,
                                            Count prefilling, bool is_full) const {
    const PerSecond decoded = load.pace.rate * decoding;
    const PerSecond rate = std::min(decoded, prompts.rate * most_prefill_use * prefilling);
    // By Little's law, with a wait of half a pass before the prompt's own.
    const double clients = clients_for(load) * as_double(decoding) * (rate / decoded) +
                           1.5 * (rate * prompts.first_token);
    if (!given_.has_concurrency()) return Flow{rate, clients};
    const double filled = as_double(given_.concurrency()) / clients;
    if (filled <= near_load) return Flow{rate * std::min(1.0, filled), clients};
    // Further clients wait, where one of the pools can take no more.
    const Seconds first_token = prompts.first_token + (filled - 1) * clients / rate;
    if ((rate == decoded && !is_full) || !is_quick_enough({first_token, load.pace.per_token, rate}))
      return std::nullopt;
    return Flow{rate, clients};
  }

  // The counts that may be best beside `decoding` replicas, which `needed` would keep at their
  // load.
  [[nodiscard]] std::vector<Count> prefill_counts(Count decoding, double needed, Count most) const {
    if (given_.has_prefill_replicas()) return {given_.prefill_replicas()};
    if (given_.has_replicas()) return {given_.replicas() - decoding};
    const Count enough = std::min(most, static_cast<Count>(std::ceil(needed)));
    if (given_.has_concurrency()) return {enough, enough - 1};
    return {enough};
  }

  // The counts and the prefill layout that give the most for each GPU at this load of decoding.
  [[nodiscard]] std::optional<FrontierPoint> in_two_pools(const Curves& curves,
                                                          const Load& load) const {
    const ReplicaShape& shape = curves.shape;
    std::optional<FrontierPoint> best;
    for (Count decoding = 1; decoding * shape.gpus < most_gpus_; ++decoding) {
      for (const auto& [prefill, pace] : prefillers_) {
        const Count most = (most_gpus_ - decoding * shape.gpus) / prefill.gpus;
        const double needed = load.pace.rate * decoding / (pace.rate * most_prefill_use);
        for (const Count prefilling : prefill_counts(decoding, needed, most)) {
          if (prefilling < 1 || prefilling > most ||
              (given_.has_replicas() && decoding + prefilling != given_.replicas()))
            continue;
          const std::optional<Flow> flow =
              flow_of(load, decoding, pace, prefilling, load.sequences == curves.most_running);
          if (!flow) continue;
          const Count gpus = decoding * shape.gpus + prefilling * prefill.gpus;
          const double throughput = flow->rate.value() * answer_ / as_double(gpus);
          if (best &&
              throughput <= best->throughput * (gpus > best->scenario.gpus() ? worthwhile_gain : 1))
            continue;
          best = {with_prefill(shape.scenario, prefill.scenario, prefilling), throughput,
                  speed_of(load.pace)};
          best->scenario.set_gpus(gpus);
          if (!given_.has_concurrency())
            best->scenario.set_concurrency(std::max<Count>(1, std::llround(flow->clients)));
        }
      }
    }
    return best;
  }

  const SearchRun& run_;
  const schema::Scenario& given_;
  Context context_;
  bool one_pool_;
  bool two_pools_;
  double answer_ = 1;  // tokens
  Seconds pause_;
  Count most_gpus_ = 0;
  std::vector<Prefiller> prefillers_;
};

}  // namespace

std::vector<std::vector<FrontierPoint>> screen_closed_load(
    const SearchRun& run, const std::vector<ReplicaShape>& shapes) {
  return Screen(run).frontiers(shapes);
}

}  // namespace rooftile
