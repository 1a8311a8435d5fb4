#pragma once

#include <functional>
#include <vector>

// Bounded, robust least squares. It knows nothing of what the parameters mean.
namespace rooftile {

struct Unknown {
  double value = 0;
  double start = 0;
  double least = 0;
  double most = 0;
  bool free = false;
  double uncertainty = 0;
};

// One sparse column of the Jacobian: the non-zero derivatives by one parameter.
struct Slopes {
  std::vector<std::size_t> residuals;
  std::vector<double> values;
};

struct LeastSquaresProblem {
  std::vector<double> weights;  // one for each residual
  std::function<std::vector<double>(const std::vector<Unknown>&)> residuals;
  // One for each unknown, at the point that `residuals` was last called for. Those of unknowns that
  // are not free may be empty.
  std::function<std::vector<Slopes>(const std::vector<Unknown>&)> slopes;
};

// Pseudo-Huber loss: quadratic for small residuals and linear for large ones, to resist outliers.
double robust_loss(double residual);

// Whether residuals of size `noise` would identify the unknown, if it were the only one.
bool is_determined(const Slopes& slopes, const std::vector<double>& weights, double noise,
                   const Unknown& unknown);

// Frees the unknowns that are identifiable from residuals of size `noise`, the best determined
// first. Of several collinear unknowns only one is freed. The others return to their start values.
void choose_determined(const std::vector<Slopes>& slopes, const std::vector<double>& weights,
                       double noise, std::vector<Unknown>& unknowns);

// Levenberg-Marquardt on the free unknowns. Sets their uncertainties, and returns the residuals'
// robust spread.
double minimize(const LeastSquaresProblem& problem, int iterations, std::vector<Unknown>& unknowns);

}  // namespace rooftile
