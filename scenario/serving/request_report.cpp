#include "scenario/serving/request_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rooftile {
namespace {

constexpr std::size_t most_counter_samples = 20000;
// An overview timeline with more requests would be unreadable.
constexpr std::size_t most_overview_requests = 300;

// In milliseconds.
struct RequestTimes {
  double first_token;
  std::optional<double> per_token;
  double latency;
};

RequestTimes times_of(const Request& request, const Outcome& outcome) {
  RequestTimes times{(outcome.first_token - outcome.sent) / millisecond, std::nullopt,
                     (outcome.finished - outcome.sent) / millisecond};
  if (request.output_tokens > 1)
    times.per_token = (times.latency - times.first_token) / as_double(request.output_tokens - 1);
  return times;
}

// Sets NAME_ms to the mean, and NAME_p50_ms, _p90_ms and _p99_ms to the nearest-rank percentiles.
void set_statistics(std::string_view name, std::vector<double> values, schema::Result& result) {
  if (values.empty()) return;
  const auto set = [&](const std::string& key, double value) {
    schema::Result::GetReflection()->SetDouble(
        &result, schema::Result::descriptor()->FindFieldByName(key), value);
  };
  set(fmt::format("{}_ms", name),
      std::accumulate(values.begin(), values.end(), 0.0) / as_double(values.size()));
  for (const Count percent : {50, 90, 99}) {
    const auto place = values.begin() + ceil_div(std::ssize(values) * percent, 100) - 1;
    std::nth_element(values.begin(), place, values.end());
    set(fmt::format("{}_p{}_ms", name, percent), *place);
  }
}

void warn_of_rejections(const ServerRun& run, schema::Result& result) {
  for (const auto& [fate, limit] :
       {std::pair{Fate::beyond_context, "the model's context, which --max-context changes"},
        std::pair{Fate::beyond_cache, "the whole KV cache"}}) {
    const auto count = std::ranges::count(run.outcomes, fate, &Outcome::fate);
    if (count > 0)
      result.add_warnings(fmt::format("{} of {} requests are longer than {}, and were rejected",
                                      std::llround(product(count, run.weight)),
                                      result.completed_requests() + result.rejected_requests(),
                                      limit));
  }
  if (result.rejected_requests() > 0) result.add_obstacles("rejections");
}

// CSV, with a row for each request.
std::string request_table(const RequestLoad& load, const ServerRun& run) {
  std::string table =
      "request,arrival_s,input_tokens,output_tokens,status,replica,cached_tokens,preemptions,ttft_"
      "ms,tpot_ms,latency_ms\n";
  const auto out = std::back_inserter(table);
  for (std::size_t index = 0; index < run.outcomes.size(); ++index) {
    const Request& request = load.requests[index];
    const Outcome& outcome = run.outcomes[index];
    fmt::format_to(out, "{},{:.6f},{},{},", index, outcome.sent.value(), request.input_tokens,
                   request.output_tokens);
    if (outcome.fate != Fate::completed) {
      fmt::format_to(
          out, "{},,,,,,\n",
          outcome.fate == Fate::beyond_context ? "longer_than_context" : "longer_than_cache");
      continue;
    }
    const RequestTimes times = times_of(request, outcome);
    fmt::format_to(out, "completed,{},{},{},{:.4f},{},{:.4f}\n", outcome.replica,
                   outcome.cached_tokens, outcome.preemptions, times.first_token,
                   times.per_token ? fmt::format("{:.4f}", *times.per_token) : "", times.latency);
  }
  return table;
}

// A counter of the requests that are between their times `from` and `to`.
Timeline::Counter count_between(std::string name, const ServerRun& run, Seconds Outcome::* from,
                                Seconds Outcome::* to) {
  std::vector<std::pair<Seconds, double>> changes;
  for (const Outcome& outcome : run.outcomes) {
    if (outcome.fate == Fate::completed)
      changes.insert(changes.end(), {{outcome.*from, 1}, {outcome.*to, -1}});
  }
  std::ranges::sort(changes);
  Timeline::Counter counter{"Server", std::move(name)};
  double count = 0;
  for (std::size_t at = 0; at < changes.size(); ++at) {
    count += changes[at].second;
    const Seconds time = changes[at].first;
    const bool is_last = at + 1 == changes.size();
    if (!is_last && changes[at + 1].first == time) continue;
    if (is_last || counter.samples.empty() ||
        time - counter.samples.back().first >= run.duration / as_double(most_counter_samples))
      counter.samples.emplace_back(time, count);
  }
  return counter;
}

void draw_outcomes(const RequestLoad& load, const ServerRun& run, Timeline& timeline) {
  const std::size_t all = run.outcomes.size();
  const std::size_t shown = timeline.is_full_detail() ? all : std::min(all, most_overview_requests);
  if (shown < all) timeline.note(fmt::format("The first {} of {} requests are shown.", shown, all));
  for (std::size_t index = 0; index < shown; ++index) {
    const Outcome& outcome = run.outcomes[index];
    if (outcome.fate != Fate::completed || !timeline.keeps(outcome.sent)) continue;
    const Request& request = load.requests[index];
    timeline.add(
        fmt::format("replica {}", outcome.replica), "requests",
        {{outcome.sent, outcome.started, fmt::format("request {}: waiting", index), "waiting"},
         {outcome.started, outcome.first_token,
          fmt::format("request {}: prefill of {}", index, request.input_tokens), "prefill"},
         {outcome.first_token, outcome.finished,
          fmt::format("request {}: decode of {}", index, request.output_tokens), "decode"}});
  }
  if (!timeline.is_full_detail()) return;
  timeline.add(count_between("requests waiting", run, &Outcome::sent, &Outcome::started));
  timeline.add(count_between("requests running", run, &Outcome::started, &Outcome::finished));
}

}  // namespace

void report_requests(const RequestLoad& load, const ServerRun& run, schema::Result& result) {
  const schema::Scenario& scenario = result.scenario();
  std::vector<double> first_tokens;
  std::vector<double> per_token;
  std::vector<double> latencies;
  Count good = 0;
  Count preemptions = 0;
  Seconds waited;
  double generated = 0;
  double prompted = 0;
  double cached = 0;
  double on_host = 0;
  Seconds handover;
  for (std::size_t index = 0; index < run.outcomes.size(); ++index) {
    const Outcome& outcome = run.outcomes[index];
    if (outcome.fate != Fate::completed) continue;
    const RequestTimes times = times_of(load.requests[index], outcome);
    first_tokens.push_back(times.first_token);
    if (times.per_token) per_token.push_back(*times.per_token);
    latencies.push_back(times.latency);
    const bool late = (scenario.has_max_ttft_ms() && times.first_token > scenario.max_ttft_ms()) ||
                      (scenario.has_max_tpot_ms() && times.per_token > scenario.max_tpot_ms());
    good += late ? 0 : 1;
    preemptions += outcome.preemptions;
    waited += outcome.started - outcome.sent;
    generated += as_double(load.requests[index].output_tokens);
    prompted += as_double(load.requests[index].input_tokens);
    cached += outcome.cached_tokens;
    on_host += outcome.host_tokens;
    handover += outcome.handover;
  }
  const Count completed = std::ssize(latencies);
  const auto of_whole_server = [&](Count count) {
    return std::llround(product(count, run.weight));
  };
  result.set_completed_requests(of_whole_server(completed));
  result.set_rejected_requests(of_whole_server(std::ssize(run.outcomes) - completed));
  warn_of_rejections(run, result);
  const auto rate = [&](double count) {
    return completed > 0 ? (count * run.weight / run.duration).value() : 0;
  };
  result.set_duration_s(run.duration.value());
  result.set_preemptions(of_whole_server(preemptions));
  if (completed > 0) result.set_queue_ms(waited / completed / millisecond);
  result.set_requests_per_s(rate(as_double(completed)));
  result.set_output_tokens_per_s(rate(generated));
  if (scenario.has_max_ttft_ms() || scenario.has_max_tpot_ms()) {
    result.set_goodput_requests_per_s(rate(as_double(good)));
    result.set_goodput_share(ratio(good, std::ssize(run.outcomes)));
  }
  if (cached > 0) result.set_prefix_hit_rate(cached / prompted);
  if (on_host > 0) result.set_host_hit_rate(on_host / prompted);
  if (handover > Seconds(0)) result.set_handover_ms(handover / completed / millisecond);
  set_statistics("ttft", std::move(first_tokens), result);
  set_statistics("tpot", std::move(per_token), result);
  set_statistics("latency", std::move(latencies), result);
  if (run.gaps.empty()) return;
  result.set_itl_p50_ms(run.gaps.percentile(50) / millisecond);
  result.set_itl_p90_ms(run.gaps.percentile(90) / millisecond);
  result.set_itl_p99_ms(run.gaps.percentile(99) / millisecond);
}

PerSecond demand_of(const schema::Result& result) {
  return PerSecond(result.has_peak_arrivals_per_s() ? result.peak_arrivals_per_s()
                                                    : result.arrivals_per_s());
}

void report_rates(schema::Result& result) {
  result.set_output_tokens_per_s_per_gpu(result.output_tokens_per_s() /
                                         as_double(result.scenario().gpus()));
  if (result.has_tpot_ms()) result.set_user_tokens_per_s(1000 / result.tpot_ms());
}

bool wants_each_request(const Context& context) {
  return context.wanted(&Artifacts::requests) != nullptr ||
         context.wanted(&Artifacts::timeline) != nullptr;
}

void write_request_files(const RequestLoad& load, const ServerRun& run, const Context& context) {
  if (std::string* table = context.wanted(&Artifacts::requests)) *table = request_table(load, run);
  if (Timeline* timeline = context.wanted(&Artifacts::timeline))
    draw_outcomes(load, run, *timeline);
}

}  // namespace rooftile
