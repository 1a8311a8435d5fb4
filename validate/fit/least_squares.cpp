#include "validate/fit/least_squares.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace rooftile {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double quadratic_within = 0.02;
// A value counts as determined when it is known to this share of its scale.
constexpr double determined_within = 0.25;

// The scale that normalises an unknown: its magnitude, clamped to 10% to 50% of its range.
double scale_of(const Unknown& unknown) {
  const double range = unknown.most - unknown.least;
  return std::clamp(std::abs(unknown.value), 0.1 * range, 0.5 * range);
}

double loss(const std::vector<double>& residuals, const std::vector<double>& weights) {
  double total = 0;
  for (std::size_t i = 0; i < residuals.size(); ++i)
    total += weights[i] * robust_loss(residuals[i]);
  return total;
}

double robust_spread(const std::vector<double>& all, const std::vector<double>& weights) {
  std::vector<double> residuals;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (weights[i] > 0) residuals.push_back(std::abs(all[i]));
  }
  const auto middle = residuals.begin() + std::ssize(residuals) / 2;
  std::nth_element(residuals.begin(), middle, residuals.end());
  constexpr double sigmas_per_median = 1.4826;
  return *middle * sigmas_per_median;
}

// J^T W J over the unknowns in `chosen`, each in units of its scale.
MatrixXd normal_matrix(const std::vector<Slopes>& slopes, const std::vector<double>& weights,
                       const std::vector<Unknown>& unknowns,
                       const std::vector<std::size_t>& chosen) {
  std::vector<std::vector<std::pair<Index, double>>> rows(weights.size());
  for (Index j = 0; j < std::ssize(chosen); ++j) {
    const Slopes& column = slopes[chosen[j]];
    for (std::size_t i = 0; i < column.values.size(); ++i) {
      rows[column.residuals[i]].emplace_back(j, column.values[i] * scale_of(unknowns[chosen[j]]));
    }
  }
  MatrixXd normal = MatrixXd::Zero(std::ssize(chosen), std::ssize(chosen));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const auto& [a, slope_a] : rows[i]) {
      for (const auto& [b, slope_b] : rows[i]) normal(a, b) += weights[i] * slope_a * slope_b;
    }
  }
  return normal;
}

// The quadratic model of the loss around one point, over the unknowns that can move from there.
struct Linearization {
  std::vector<std::size_t> moving;
  MatrixXd normal;
  VectorXd descent;
};

Linearization linearize(const std::vector<Slopes>& slopes, const std::vector<double>& residuals,
                        std::vector<double> weights, const std::vector<Unknown>& unknowns) {
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] /= std::hypot(1, residuals[i] / quadratic_within);
  Linearization model;
  std::vector<double> descent;
  for (std::size_t j = 0; j < unknowns.size(); ++j) {
    const Unknown& unknown = unknowns[j];
    if (!unknown.free) continue;
    double pull = 0;
    for (std::size_t i = 0; i < slopes[j].values.size(); ++i) {
      pull -=
          slopes[j].values[i] * weights[slopes[j].residuals[i]] * residuals[slopes[j].residuals[i]];
    }
    if (pull > 0 ? unknown.value >= unknown.most : unknown.value <= unknown.least) continue;
    model.moving.push_back(j);
    descent.push_back(pull * scale_of(unknown));
  }
  model.normal = normal_matrix(slopes, weights, unknowns, model.moving);
  model.descent = Eigen::Map<VectorXd>(descent.data(), std::ssize(descent));
  return model;
}

std::vector<Unknown> stepped(const Linearization& model, double damping,
                             std::vector<Unknown> unknowns) {
  MatrixXd damped = model.normal;
  damped.diagonal().array() += damping * (model.normal.diagonal().array() * 0.03 + 0.3);
  const VectorXd step = damped.ldlt().solve(model.descent);
  for (Index j = 0; j < step.size(); ++j) {
    Unknown& unknown = unknowns[model.moving[j]];
    unknown.value =
        std::clamp(unknown.value + step[j] * scale_of(unknown), unknown.least, unknown.most);
  }
  return unknowns;
}

void set_uncertainties(const std::vector<Slopes>& slopes, const std::vector<double>& weights,
                       double noise, std::vector<Unknown>& unknowns) {
  std::vector<std::size_t> free;
  for (std::size_t j = 0; j < unknowns.size(); ++j) {
    if (unknowns[j].free) free.push_back(j);
  }
  MatrixXd normal = normal_matrix(slopes, weights, unknowns, free);
  normal.diagonal().array() += 1e-9;
  const MatrixXd covariance = normal.ldlt().solve(MatrixXd::Identity(normal.rows(), normal.cols()));
  for (Index j = 0; j < covariance.rows(); ++j) {
    Unknown& unknown = unknowns[free[j]];
    unknown.uncertainty = std::min(noise * std::sqrt(covariance(j, j)) * scale_of(unknown),
                                   unknown.most - unknown.least);
  }
}

}  // namespace

double robust_loss(double residual) { return std::hypot(quadratic_within, residual); }

bool is_determined(const Slopes& slopes, const std::vector<double>& weights, double noise,
                   const Unknown& unknown) {
  double information = 0;
  for (std::size_t i = 0; i < slopes.values.size(); ++i)
    information += weights[slopes.residuals[i]] * std::pow(slopes.values[i] * scale_of(unknown), 2);
  return information > std::pow(noise / determined_within, 2);
}

void choose_determined(const std::vector<Slopes>& slopes, const std::vector<double>& weights,
                       double noise, std::vector<Unknown>& unknowns) {
  std::vector<std::size_t> candidates;
  for (std::size_t j = 0; j < unknowns.size(); ++j) {
    unknowns[j].free = false;
    if (!slopes[j].values.empty()) candidates.push_back(j);
  }
  // Pivoted elimination: the diagonal is what each unknown explains that the chosen ones cannot.
  MatrixXd information = normal_matrix(slopes, weights, unknowns, candidates);
  const double enough = std::pow(noise / determined_within, 2);
  // With fewer than four rows each, the unknowns would overfit single rows.
  const Index rows = std::ranges::count_if(weights, [](double weight) { return weight > 0; });
  Index room = std::max<Index>(1, rows / 4);
  for (Index best = 0;
       room-- > 0 && information.size() > 0 && information.diagonal().maxCoeff(&best) > enough;) {
    unknowns[candidates[best]].free = true;
    const VectorXd pivot = information.col(best);
    for (Index j = 0; j < pivot.size(); ++j) information.col(j) -= pivot * (pivot[j] / pivot[best]);
  }
  for (Unknown& unknown : unknowns) {
    if (!unknown.free) unknown.value = unknown.start;
  }
}

double minimize(const LeastSquaresProblem& problem, int iterations,
                std::vector<Unknown>& unknowns) {
  constexpr double settled = 3e-4;
  constexpr double most_damping = 1e4;
  std::vector<double> residuals = problem.residuals(unknowns);
  std::vector<Slopes> slopes;
  double current = loss(residuals, problem.weights);
  double damping = 0.03;
  for (double gain = 1; gain > settled && iterations-- > 0;) {
    slopes = problem.slopes(unknowns);
    const Linearization model = linearize(slopes, residuals, problem.weights, unknowns);
    for (gain = 0; gain == 0 && damping < most_damping && !model.moving.empty();) {
      std::vector<Unknown> trial = stepped(model, damping, unknowns);
      std::vector<double> trial_residuals = problem.residuals(trial);
      const double reached = loss(trial_residuals, problem.weights);
      damping *= reached < current ? 0.25 : 6;
      if (!(reached < current)) continue;
      gain = 1 - reached / current;
      current = reached;
      unknowns = std::move(trial);
      residuals = std::move(trial_residuals);
    }
  }
  const double noise = robust_spread(residuals, problem.weights);
  set_uncertainties(slopes, problem.weights, noise, unknowns);
  return noise;
}

}  // namespace rooftile
