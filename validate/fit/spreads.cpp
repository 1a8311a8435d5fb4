#include "validate/fit/spreads.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "validate/accuracy/statistics.h"

namespace rooftile {
namespace {

// With fewer held-out rows than this, their percentiles are too noisy, so fitted rows count too.
constexpr std::size_t enough_left_out = 40;
// The least and the greatest of nine values hold 80% of further ones.
constexpr std::size_t enough_for_ranks = 9;
// A smaller group borrows the scatter of its subject's groups, as if from this many rows.
constexpr double borrowed_rows = 3;
// The deviation of log(measured / predicted) that is assumed where no rows show one.
constexpr double assumed_deviation = 0.2;
// The least half-width of an interval in log space, however well the rows agree.
constexpr double least_half_width = 0.005;

double log_ratio(const Residual& residual) {
  return std::log(residual.measured / residual.predicted);
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / as_double(values.size());
}

// Sums of squares about each group's own mean.
struct Scatter {
  double squares = 0;
  double freedom = 0;

  void add(const std::vector<double>& values) {
    const double mean = mean_of(values);
    for (const double value : values) squares += (value - mean) * (value - mean);
    freedom += as_double(values.size() - 1);
  }

  [[nodiscard]] double variance(double prior, double prior_rows) const {
    return (squares + prior_rows * prior) / (freedom + prior_rows);
  }
};

// The variance of a subject's typical group. A mean would lend every small group the scatter of the
// few worst.
double typical_variance(const std::vector<Scatter>& groups) {
  std::vector<double> variances;
  double freedom = 0;
  for (const Scatter& group : groups) {
    if (group.freedom == 0) continue;
    // The median of a sample's variance lies below its mean, by Wilson and Hilferty's factor.
    variances.push_back(group.squares / group.freedom / std::pow(1 - 2 / (9 * group.freedom), 3));
    freedom += group.freedom;
  }
  const Scatter typical{variances.empty() ? 0 : quantile(variances, 0.5) * freedom, freedom};
  return typical.variance(assumed_deviation * assumed_deviation, 1);
}

// The factor by which held-out errors exceed those of the fitted rows.
double optimism(const std::vector<Residual>& residuals, Count parameters) {
  constexpr double most = 3;
  std::vector<double> fitted;
  std::vector<double> unseen;
  for (const Residual& residual : residuals) {
    (residual.left_out ? unseen : fitted).push_back(std::abs(log_ratio(residual)));
  }
  if (fitted.empty()) return 1;
  if (unseen.size() >= enough_left_out && mean_of(fitted) > 0) {
    return std::clamp(mean_of(unseen) / mean_of(fitted), 1.0, most);
  }
  // Akaike's final prediction error.
  const Count rows = std::ssize(fitted);
  if (rows <= parameters) return most;
  return std::min(most, std::sqrt(ratio(rows + parameters, rows - parameters)));
}

std::vector<double> sample_of(const std::vector<const Residual*>& group, double inflation) {
  std::vector<double> unseen;
  std::vector<double> all;
  for (const Residual* residual : group) {
    if (residual->left_out) unseen.push_back(log_ratio(*residual));
    all.push_back(log_ratio(*residual) * (residual->left_out ? 1 : inflation));
  }
  return unseen.size() >= enough_left_out ? unseen : all;
}

// A further value falls below the r-th least of n with probability r / (n + 1).
std::pair<double, double> by_ranks(const std::vector<double>& sample) {
  const double n = as_double(sample.size());
  const double share = (0.1 * (n + 1) - 1) / (n - 1);
  return {quantile(sample, share), quantile(sample, 1 - share)};
}

// Student's t prediction interval. The t quantile is the first two terms of its series in z.
std::pair<double, double> by_moments(const std::vector<double>& sample, double borrowed_variance) {
  Scatter scatter;
  scatter.add(sample);
  const double z = normal_p90;
  const double student = z + (z * z * z + z) / (4 * (scatter.freedom + borrowed_rows));
  const double half_width = student * std::sqrt(scatter.variance(borrowed_variance, borrowed_rows) *
                                                (1 + 1 / as_double(sample.size())));
  return {mean_of(sample) - half_width, mean_of(sample) + half_width};
}

// A source's rows share an error, of its cluster and its settings. Takes that out of the residuals,
// and returns its deviation, which the next source will have in one direction or the other.
double take_out_sources(const std::string& subject, std::vector<Residual>& residuals) {
  std::map<std::string, std::vector<double>> sources;
  for (const Residual& residual : residuals) {
    if (!residual.source.empty() && residual.group.subject == subject)
      sources[residual.source].push_back(log_ratio(residual));
  }
  std::vector<double> squares;
  for (const auto& [source, ratios] : sources) {
    const double shared = quantile(ratios, 0.5);
    squares.push_back(shared * shared);
    for (Residual& residual : residuals) {
      if (residual.source == source && residual.group.subject == subject)
        residual.measured /= std::exp(shared);
    }
  }
  return squares.empty() ? 0 : std::sqrt(mean_of(squares));
}

double rounded(double value, int digits) {
  return std::stod(fmt::format("{:.{}g}", value, digits));
}

double stored_ratio(double logarithm) {
  return rounded(std::clamp(std::exp(logarithm), 1e-6, 1e6), 4);
}

}  // namespace

std::vector<schema::ErrorSpread> spreads_of(const std::vector<Residual>& residuals,
                                            Count parameters) {
  std::vector<Residual> usable = residuals;
  std::erase_if(usable, [](const Residual& one) { return !std::isfinite(log_ratio(one)); });
  std::map<std::string, double> of_sources;
  for (const Residual& residual : usable) of_sources[residual.group.subject];
  for (auto& [subject, deviation] : of_sources) deviation = take_out_sources(subject, usable);
  std::map<RowGroup, std::vector<const Residual*>> groups;
  for (const Residual& residual : usable) groups[residual.group].push_back(&residual);
  const double inflation = optimism(usable, parameters);
  std::map<std::string, std::vector<Scatter>> by_subject;
  for (const auto& [group, members] : groups) {
    by_subject[group.subject].emplace_back().add(sample_of(members, inflation));
  }

  std::vector<schema::ErrorSpread> spreads;
  for (const auto& [group, members] : groups) {
    const std::vector<double> sample = sample_of(members, inflation);
    const double borrowed = typical_variance(by_subject[group.subject]);
    auto [low, high] =
        sample.size() >= enough_for_ranks ? by_ranks(sample) : by_moments(sample, borrowed);
    // The final fit has seen this source, and so no longer errs in the direction that its fold did.
    const double offset = members.front()->source.empty() ? 0 : quantile(sample, 0.5);
    low -= offset;
    high -= offset;
    const double half_width = (high - low) / 2;
    const double padding =
        std::max(least_half_width, std::hypot(half_width, normal_p90 * of_sources[group.subject])) -
        half_width;
    const auto [smallest, largest] = std::ranges::minmax_element(members, {}, &Residual::predicted);
    schema::ErrorSpread& spread = spreads.emplace_back();
    group.label(spread);
    if (!group.dtype.empty()) spread.set_dtype(group.dtype);
    spread.set_rows(std::ssize(sample));
    spread.set_low(stored_ratio(low - padding));
    spread.set_high(stored_ratio(high + padding));
    spread.set_smallest(rounded((*smallest)->predicted, 3));
    spread.set_largest(rounded((*largest)->predicted, 3));
    Scale scale;
    for (const Residual* member : members) scale.widen_to(member->scale);
    if (scale.gpus > 0) spread.set_most_gpus(scale.gpus);
    if (scale.tokens > 0) spread.set_most_tokens(scale.tokens);
  }
  return spreads;
}

}  // namespace rooftile
