#include "readers/results/client_load.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rooftile::results {
namespace {

// Of a rate and a cap on the clients, the cap set the pace if less than this share of the rate was
// served.
constexpr double kept_up = 0.8;
// Lengths that vary by less than this share of their mean count as equal.
constexpr double least_variation = 0.01;
constexpr double most_variation = 4;

// A short run's last answers also lower the rate that it served. By Little's law, the rate times a
// request's latency would be in flight without the cap.
bool could_fill_cap(double rate, double cap, const ClientLoad& load, const Facts& figures) {
  if (load.completed && cap >= *load.completed + load.failed.value_or(0)) return false;
  const std::optional<double> first = figures.number({"ttft_ms", "ttft_p50_ms"});
  const std::optional<double> each = figures.number({"tpot_ms", "tpot_p50_ms", "itl_p50_ms"});
  if (!first || !each || !load.output_tokens) return true;
  return rate * (*first + *each * *load.output_tokens) * millisecond.value() > kept_up * cap;
}

void set_arrivals(ClientLoad load, const Facts& flags, Run& run) {
  if (flags.has("request_rate") || flags.has("concurrency") || flags.has("mode")) {
    const bool has_clients = flags.has("concurrency") || flags.text({"mode"}) == "closed";
    load.rate = flags.number({"request_rate"});
    if (load.rate || !has_clients) load.clients.reset();
    if (!load.rate && !load.clients) load.clients = flags.number({"concurrency"});
    load.is_unlimited = load.is_unlimited && !load.rate;
  }
  if (load.rate && load.clients) {
    const bool is_capped = load.served && *load.served < kept_up * *load.rate &&
                           could_fill_cap(*load.rate, *load.clients, load, run.columns);
    run.warnings.push_back(fmt::format(
        "the client sent {:g} requests a second with at most {:g} in flight; only the {} is "
        "simulated, since it set the pace",
        *load.rate, *load.clients, is_capped ? "cap" : "rate"));
    (is_capped ? load.rate : load.clients).reset();
  }
  Facts& columns = run.columns;
  columns.set("command", load.rate ? "serve" : "infer");
  columns.set("request_rate", load.rate);
  columns.set("concurrency", load.clients);
  if (load.rate) return;
  if (load.is_unlimited) columns.set("request_rate", "inf");
  if (flags.has("mode")) {
    columns.copy(flags, {"mode"});
    if (flags.text({"mode"}) == "closed") run.needs.emplace_back("concurrency");
  } else if (load.clients || load.is_unlimited) {
    columns.set("mode", load.clients ? "closed" : "offline");
  } else {
    run.needs.emplace_back("mode");
  }
}

// A scenario has one spread for prompts and answers, which is taken from those that vary less.
void set_spread(const ClientLoad& load, const Facts& flags, Run& run) {
  if (!load.input_variation || !load.output_variation) {
    if (!load.output_tokens || flags.has("length_spread")) return;
    // Answers of drawn lengths would seldom have a whole number as their mean.
    if (*load.output_tokens == std::round(*load.output_tokens)) {
      run.columns.set("length_spread", 0.0);
    } else {
      run.warnings.emplace_back("the file does not say how the lengths vary; give --length-spread");
    }
    return;
  }
  const auto [least, most] = std::minmax(*load.input_variation, *load.output_variation);
  if (run.columns.text({"mode"}) == "static" || (least < least_variation && most > least_variation))
    return;
  // A uniform distribution's half range is its deviation times the root of 3.
  const double half_range = least * std::numbers::sqrt3;
  constexpr double widest_uniform = 1.1;  // leaves room for the noise of a small sample
  const bool is_uniform = half_range <= widest_uniform;
  if (!is_uniform) run.columns.set("length_distribution", "lognormal");
  const double spread = is_uniform ? std::min(half_range, 1.0) : std::min(least, most_variation);
  run.columns.set("length_spread", std::round(100 * spread) / 100);
}

}  // namespace

void set_load(const ClientLoad& load, const Facts& flags, Run& run) {
  set_arrivals(load, flags, run);
  set_spread(load, flags, run);
  for (const auto& [name, mean] :
       {std::pair{"input_tokens", load.input_tokens}, {"output_tokens", load.output_tokens}}) {
    if (mean > 0) run.columns.set(name, std::max(1.0, std::round(*mean)));
    run.needs.emplace_back(name);
  }
  if (load.completed == 0) run.problem = "no request of this run succeeded";
  if (load.completed > 0) run.columns.set("requests", load.completed);
  if (load.failed > 0) {
    run.columns.set("failed_requests", load.failed);
    run.warnings.push_back(fmt::format(
        "{:g} requests failed or were cancelled; the figures and the simulation have only the "
        "others",
        *load.failed));
  }
}

void set_static_batch(std::optional<double> requests, Run& run) {
  run.columns.set("command", "infer");
  run.columns.set("mode", "static");
  run.columns.set("concurrency", requests);
  run.needs.insert(run.needs.end(), {"concurrency", "input_tokens", "output_tokens"});
}

std::optional<double> in_milliseconds(std::optional<double> seconds) {
  return quotient(seconds, millisecond.value());
}

}  // namespace rooftile::results
