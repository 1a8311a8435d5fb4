// Ranks layouts, loads, speculation and pools for a closed load, without simulating a request.
#include <cmath>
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
};

struct Prefiller {
  ReplicaShape shape;
  Pace pace;
};

class Screen {
 public:
  explicit Screen(const SearchRun& run)
      : run_(run),
        given_(run.given),
        context_(run.simulator.context_of(run.resolved)),
        one_pool_(!is_disaggregated(given_)),
        two_pools_(!one_pool_ || run.options.disaggregate()) {
    schema::Scenario lengths = given_;
    answer_ = as_double(resolve_lengths(lengths).output_tokens);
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
        if (auto point = in_two_pools(each.shape, load)) found[1].push_back(*std::move(point));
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
    const auto pace_alone = [&](Count clients) {
      return given_.pool() == "decode" ? estimate.decoding(clients) : estimate.both(clients);
    };
    if (one_pool_ && given_.has_concurrency()) {
      const Count clients =
          std::min(most, ceil_div(given_.concurrency(), replicas_of(given_, shape)));
      curves.both = loads_up_to(clients, clients, pace_alone);
    } else if (one_pool_) {
      curves.both = loads_up_to(most, copies, pace_alone);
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
    if (!given_.has_concurrency()) point.scenario.set_concurrency(load.sequences * replicas);
    return point;
  }

  // The counts and the prefill layout that keep decoding replicas at this load on the fewest GPUs
  // for each.
  [[nodiscard]] std::optional<FrontierPoint> in_two_pools(const ReplicaShape& shape,
                                                          const Load& load) const {
    std::optional<FrontierPoint> best;
    for (Count decoding = 1; decoding * shape.gpus < most_gpus_; ++decoding) {
      const PerSecond rate = load.pace.rate * decoding;
      // Given clients must come to this load, as nearly as the loads that are tried allow.
      const double filled = ratio(given_.concurrency(), load.sequences * decoding);
      if (given_.has_concurrency() && (filled > 1.25 || filled < 0.75)) continue;
      for (const auto& [prefill, pace] : prefillers_) {
        const auto needed = static_cast<Count>(std::ceil(rate / (pace.rate * most_prefill_use)));
        const Count prefilling = given_.has_prefill_replicas() ? given_.prefill_replicas() : needed;
        const Count gpus = decoding * shape.gpus + prefilling * prefill.gpus;
        const double throughput = rate.value() * answer_ / as_double(gpus);
        if (prefilling < needed || gpus > most_gpus_ ||
            (given_.has_replicas() && decoding + prefilling != given_.replicas()) ||
            (best &&
             throughput <= best->throughput * (gpus > best->scenario.gpus() ? worthwhile_gain : 1)))
          continue;
        best = {shape.scenario, throughput, speed_of(load.pace)};
        schema::Scenario& scenario = best->scenario;
        scenario.set_gpus(gpus);
        scenario.set_prefill_replicas(prefilling);
        scenario.set_prefill_tp(prefill.scenario.tp());
        scenario.set_prefill_pp(prefill.scenario.pp());
        scenario.set_prefill_ep(std::max<Count>(1, prefill.scenario.ep()));
        scenario.set_prefill_attention_dp(std::max<Count>(1, prefill.scenario.attention_dp()));
        // By Little's law, with a wait of half a pass before the prompt's own.
        const Count prompting = std::llround(1.5 * (rate * pace.first_token));
        if (!given_.has_concurrency())
          scenario.set_concurrency(load.sequences * decoding + prompting);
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
  Count most_gpus_ = 0;
  std::vector<Prefiller> prefillers_;
};

}  // namespace

std::vector<std::vector<FrontierPoint>> screen_closed_load(
    const SearchRun& run, const std::vector<ReplicaShape>& shapes) {
  return Screen(run).frontiers(shapes);
}

}  // namespace rooftile
