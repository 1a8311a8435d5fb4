#include "validate/fit/selection.h"

#include <Eigen/Cholesky>
#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/core/interrupt.h"
#include "base/core/units.h"

namespace rooftile {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Columns = Eigen::SparseMatrix<double>;
using Members = std::vector<std::size_t>;  // unknowns

// Up to this many shapes are held out one at a time, and more in `usual_folds` parts.
constexpr std::size_t most_single_folds = 20;
constexpr std::size_t usual_folds = 5;
// Of the suspects that would explain most, this many are cross-validated in each step.
constexpr std::size_t shortlist = 4;
// A residual counts as affected by a change that moves it by this much.
constexpr double noticeable = 0.005;
// A change must take this share off the loss of the residuals that it affects, and its mean gain
// over the shapes must be this many standard errors.
constexpr double least_gain = 0.02;
constexpr double least_significance = 1.5;

// Minimises x'Ax / 2 - b'x within the bounds, by fixing the values that leave them.
VectorXd bounded_solution(MatrixXd a, VectorXd b, const VectorXd& least, const VectorXd& most) {
  a.diagonal().array() += 1e-9 * a.diagonal().array() + 1e-12;
  for (Index fixed = 0;; ++fixed) {
    const VectorXd x = a.ldlt().solve(b);
    const VectorXd inside = x.cwiseMax(least).cwiseMin(most);
    Index worst = 0;
    if ((x - inside).cwiseAbs().maxCoeff(&worst) < 1e-9 || fixed == x.size()) return inside;
    b -= a.col(worst) * inside[worst];
    a.row(worst).setZero();
    a.col(worst).setZero();
    a(worst, worst) = 1;
    b[worst] = inside[worst];
  }
}

// Some unknowns, with each residual as a fit of them without its fold predicts it.
struct Explanation {
  Members members;
  VectorXd held_out;
};

// What one explanation gains over another, on the residuals in which they differ.
struct Gain {
  double share = 0;
  double total = 0;
  bool is_significant = false;

  [[nodiscard]] bool exceeds(double least) const { return is_significant && share > least; }
};

class Selector {
 public:
  explicit Selector(const SelectionProblem& problem)
      : problem_(problem),
        residuals_(VectorXd::Map(problem.residuals.data(), std::ssize(problem.residuals))),
        weights_(VectorXd::Map(problem.weights.data(), std::ssize(problem.weights))),
        shapes_(problem.shapes.size()) {
    std::map<std::size_t, std::size_t> numbers;
    for (std::size_t i = 0; i < shapes_.size(); ++i) {
      if (problem.weights[i] > 0)
        shapes_[i] = numbers.try_emplace(problem.shapes[i], numbers.size()).first->second;
    }
    shape_count_ = numbers.size();
  }

  [[nodiscard]] Selection run() const {
    if (shape_count_ < 2) {
      const std::vector<Suspect> likeliest = most_promising({}, false);
      return {.unchecked = likeliest.empty() ? std::nullopt : std::optional(likeliest[0].unknown)};
    }
    Explanation best = completed(explanation_by({}));
    // Gains are judged on the rows that differ, so they could form a cycle.
    for (std::size_t turn = 0; turn < problem_.suspects.size(); ++turn) {
      std::optional<Explanation> better = with_unusual_suspect(best);
      if (!better) break;
      best = std::move(*better);
    }
    return {.choices = choices_of(best)};
  }

 private:
  [[nodiscard]] double range_of(std::size_t unknown) const {
    return problem_.unknowns[unknown].most - problem_.unknowns[unknown].least;
  }

  // The model's unknowns are each member's change from its start, as a share of its range.
  [[nodiscard]] Columns columns_of(const Members& members) const {
    std::vector<Eigen::Triplet<double, Index>> entries;
    for (Index j = 0; j < std::ssize(members); ++j) {
      const Slopes& slopes = problem_.slopes[members[j]];
      for (std::size_t i = 0; i < slopes.values.size(); ++i) {
        entries.emplace_back(static_cast<Index>(slopes.residuals[i]), j,
                             slopes.values[i] * range_of(members[j]));
      }
    }
    Columns columns(residuals_.size(), std::ssize(members));
    columns.setFromTriplets(entries.begin(), entries.end());
    return columns;
  }

  [[nodiscard]] std::pair<VectorXd, VectorXd> bounds_of(const Members& members) const {
    VectorXd least(members.size());
    VectorXd most(members.size());
    for (Index j = 0; j < least.size(); ++j) {
      const Unknown& unknown = problem_.unknowns[members[j]];
      least[j] = (unknown.least - unknown.start) / range_of(members[j]);
      most[j] = least[j] + 1;
    }
    return {least, most};
  }

  // The weights under which least squares takes a step down the robust loss.
  static VectorXd reweighted(const VectorXd& weights, const VectorXd& residuals) {
    return weights.cwiseQuotient(residuals.unaryExpr(&robust_loss));
  }

  [[nodiscard]] VectorXd fitted(const Members& members, const Columns& columns,
                                const VectorXd& weights) const {
    constexpr int iterations = 6;
    const auto [least, most] = bounds_of(members);
    VectorXd changes = VectorXd::Zero(columns.cols());
    for (int i = 0; i < iterations && !members.empty(); ++i) {
      const VectorXd now = i == 0 ? weights : reweighted(weights, residuals_ + columns * changes);
      const Columns weighted = now.asDiagonal() * columns;
      changes = bounded_solution(MatrixXd(weighted.transpose() * columns),
                                 -(weighted.transpose() * residuals_), least, most);
    }
    return changes;
  }

  [[nodiscard]] Explanation explanation_by(Members members) const {
    poll_interrupt();
    const std::size_t folds = shape_count_ <= most_single_folds ? shape_count_ : usual_folds;
    const Columns columns = columns_of(members);
    VectorXd held_out = residuals_;
    for (std::size_t fold = 0; fold < folds; ++fold) {
      const auto is_held = VectorXd::NullaryExpr(residuals_.size(), [&](Index i) {
                             return shapes_[i] % folds == fold ? 1.0 : 0.0;
                           }).eval();
      const VectorXd changes = fitted(members, columns, weights_ - weights_.cwiseProduct(is_held));
      held_out += is_held.cwiseProduct(columns * changes);
    }
    return {std::move(members), std::move(held_out)};
  }

  [[nodiscard]] Gain gain_of(const Explanation& after, const Explanation& before) const {
    std::map<std::size_t, double> by_shape;
    double loss = 0;
    Gain gain;
    for (Index i = 0; i < residuals_.size(); ++i) {
      if (weights_[i] == 0 || std::abs(after.held_out[i] - before.held_out[i]) < noticeable)
        continue;
      const double was = weights_[i] * robust_loss(before.held_out[i]);
      const double saved = was - weights_[i] * robust_loss(after.held_out[i]);
      loss += was;
      gain.total += saved;
      by_shape[shapes_[i]] += saved;
    }
    if (by_shape.empty()) return gain;
    gain.share = gain.total / loss;
    const double shapes = as_double(by_shape.size());
    double squares = 0;
    for (const auto& [shape, saved] : by_shape) squares += std::pow(saved - gain.total / shapes, 2);
    gain.is_significant =
        shapes > 1 && gain.total > least_significance * std::sqrt(squares * shapes / (shapes - 1));
    return gain;
  }

  // No other shape could check such an unknown.
  [[nodiscard]] bool is_of_one_shape(const Slopes& slopes) const {
    std::optional<std::size_t> shape;
    for (std::size_t i = 0; i < slopes.values.size(); ++i) {
      if (slopes.values[i] == 0) continue;
      if (shape.value_or(shapes_[slopes.residuals[i]]) != shapes_[slopes.residuals[i]])
        return false;
      shape = shapes_[slopes.residuals[i]];
    }
    return true;
  }

  // The usual or the unusual suspects that one more step of the fit would gain most from.
  [[nodiscard]] std::vector<Suspect> most_promising(const Members& members, bool unusual) const {
    const Columns columns = columns_of(members);
    const VectorXd left = residuals_ + columns * fitted(members, columns, weights_);
    const VectorXd weights = reweighted(weights_, left);
    const Columns weighted = weights.asDiagonal() * columns;
    const auto normal = MatrixXd(weighted.transpose() * columns).ldlt();
    std::vector<std::pair<double, Suspect>> gains;
    for (const Suspect& suspect : problem_.suspects) {
      if ((suspect.burden > 0) != unusual || std::ranges::count(members, suspect.unknown) > 0)
        continue;
      if (shape_count_ > 1 && is_of_one_shape(problem_.slopes[suspect.unknown])) continue;
      // The part of its column that the members cannot stand in for.
      VectorXd own = columns_of({suspect.unknown});
      if (!members.empty()) own -= columns * normal.solve(weighted.transpose() * own);
      const double curvature = own.dot(weights.cwiseProduct(own));
      const double pull = -own.dot(weights.cwiseProduct(left));
      const auto [least, most] = bounds_of({suspect.unknown});
      const double change = std::clamp(pull / (curvature + 1e-12), least[0], most[0]);
      const double gain = change * (pull - curvature * change / 2);
      if (gain > 1e-9) gains.emplace_back(gain, suspect);
    }
    std::ranges::stable_sort(gains, std::greater(), &std::pair<double, Suspect>::first);
    std::vector<Suspect> best;
    for (std::size_t i = 0; i < std::min(gains.size(), shortlist); ++i)
      best.push_back(gains[i].second);
    return best;
  }

  [[nodiscard]] Explanation with(const Explanation& explanation, std::size_t unknown) const {
    Members members = explanation.members;
    members.push_back(unknown);
    return explanation_by(std::move(members));
  }

  [[nodiscard]] Explanation without(const Explanation& explanation, std::size_t unknown) const {
    Members members = explanation.members;
    std::erase(members, unknown);
    return explanation_by(std::move(members));
  }

  // An early member may only have stood in for later ones, so those that gain nothing now go.
  [[nodiscard]] Explanation pruned(Explanation explanation) const {
    for (const std::size_t member : Members(explanation.members)) {
      Explanation simpler = without(explanation, member);
      if (!gain_of(explanation, simpler).exceeds(least_gain)) explanation = std::move(simpler);
    }
    return explanation;
  }

  // The best of `start` with one more usual suspect, if that gains over `present`.
  [[nodiscard]] std::optional<Explanation> extended(const Explanation& start,
                                                    const Explanation& present) const {
    std::optional<Explanation> best;
    double most = 0;
    for (const Suspect& suspect : most_promising(start.members, false)) {
      Explanation trial = with(start, suspect.unknown);
      const Gain gain = gain_of(trial, present);
      if (gain.exceeds(least_gain) && gain.total > most)
        std::tie(best, most) = std::pair(std::move(trial), gain.total);
    }
    return best;
  }

  // Adds usual suspects for as long as one of them gains. Two errors of opposite sign can hide each
  // other, so pairs are tried before it gives up.
  [[nodiscard]] Explanation completed(Explanation explanation) const {
    for (;;) {
      std::optional<Explanation> better = extended(explanation, explanation);
      for (const Suspect& first : most_promising(explanation.members, false)) {
        if (!better) better = extended(with(explanation, first.unknown), explanation);
      }
      if (!better) return pruned(std::move(explanation));
      explanation = std::move(*better);
    }
  }

  [[nodiscard]] std::optional<Explanation> with_unusual_suspect(const Explanation& present) const {
    // The members may already have hidden the true cause, so it is also looked for without them.
    std::vector<Suspect> suspects = most_promising({}, true);
    std::ranges::copy(most_promising(present.members, true), std::back_inserter(suspects));
    Members tried = present.members;
    std::optional<Explanation> best;
    double most = 0;
    for (const Suspect& suspect : suspects) {
      if (std::ranges::count(tried, suspect.unknown) > 0) continue;
      tried.push_back(suspect.unknown);
      Explanation trial = completed(pruned(with(present, suspect.unknown)));
      if (std::ranges::count(trial.members, suspect.unknown) == 0) continue;
      const Gain gain = gain_of(trial, present);
      if (gain.exceeds(suspect.burden) && gain.total > most)
        std::tie(best, most) = std::pair(std::move(trial), gain.total);
    }
    return best;
  }

  [[nodiscard]] std::vector<Choice> choices_of(const Explanation& explanation) const {
    std::map<std::size_t, double> gains;
    for (const std::size_t member : explanation.members)
      gains[member] = gain_of(explanation, without(explanation, member)).total;
    Members members = explanation.members;
    std::ranges::stable_sort(members, std::greater(), [&](std::size_t j) { return gains[j]; });
    const VectorXd changes = fitted(members, columns_of(members), weights_);
    std::vector<Choice> choices;
    for (Index j = 0; j < changes.size(); ++j) {
      const Unknown& unknown = problem_.unknowns[members[j]];
      const std::vector<double>& slopes = problem_.slopes[members[j]].values;
      const double value = unknown.start + changes[j] * range_of(members[j]);
      choices.push_back({members[j], std::clamp(value, unknown.least, unknown.most),
                         std::accumulate(slopes.begin(), slopes.end(), 0.0) > 0});
    }
    return choices;
  }

  const SelectionProblem& problem_;
  VectorXd residuals_;
  VectorXd weights_;
  std::vector<std::size_t> shapes_;  // numbered from 0, among the residuals that have weight
  std::size_t shape_count_ = 0;
};

}  // namespace

Selection select_causes(const SelectionProblem& problem) { return Selector(problem).run(); }

}  // namespace rooftile
