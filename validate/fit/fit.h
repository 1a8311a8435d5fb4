#pragma once

#include <string>
#include <vector>

#include "validate/accuracy/predict.h"
#include "validate/fit/left_out.h"

namespace rooftile {

struct FitOptions {
  // The share of shapes to hold out. A shape is held out on every device, stack and dtype alike.
  double left_out_share = 0.2;
  // None is held out of the kernels, or of the whole runs, if they have under ten shapes.
  bool spares_few = false;
  // Each row is then judged by a further fit, to all rows but those of its source.
  bool leaves_out_sources = false;
  // At most this many rows of each device, stack, operator and dtype are used; 0 for all.
  Count rows_per_group = 0;
  // The caller names the causes: all parameters whose name, such as "h100-sxm:hbm.efficiency",
  // contains one of these are fitted together to all rows. If it is empty, the fit looks for them.
  std::vector<std::string> only;
  std::vector<std::string> except;  // and none whose name contains one of these
  Parallelism parallelism;
  // Called with a progress message at each stage of the fit.
  std::function<void(const std::string&)> report;
};

// A field with a fit range, of a description that the rows use.
struct FitParameter {
  Kind kind = Kind::device;
  std::string owner;  // the description's name
  std::string path;
  std::string unit;  // for format_quantity; the numbers are in its base unit
  double least = 0;
  double most = 0;
  double start = 0;
  double value = 0;
  double uncertainty = 0;  // one standard deviation

  enum class Status {
    fitted,
    at_bound,      // fitted, but the data would push it past `least` or `most`
    undetermined,  // the rows depend on it, but give no reason to move it
    unused,        // no row depends on it
  };
  Status status = Status::unused;
  std::string finding;  // as Rules.finding

  [[nodiscard]] std::string name() const { return owner + ":" + path; }
  [[nodiscard]] bool was_fitted() const {
    return status == Status::fitted || status == Status::at_bound;
  }
};

// One measured value of one row.
struct FitPoint {
  std::size_t row = 0;
  std::string column;
  bool left_out = false;
  double measured = 0;
  // Predicted at the row's fidelity.
  double before = 0;
  double after = 0;
};

struct Fit {
  std::vector<FitParameter> parameters;
  // Indices of `parameters`.
  std::vector<std::size_t> moved;      // the weightiest of each kind of row first
  std::vector<std::size_t> unchecked;  // the likeliest causes, where too few rows could check one
  std::vector<std::size_t> too_fast;   // hardware that the rows would push to the end of its range
  std::vector<FitPoint> points;
  // For each row, why it could not be simulated, or "". Such rows have no points.
  std::vector<std::string> errors;
  bool spared_shapes = false;  // it saw some that `is_left_out` picks
  bool by_sources = false;  // each point's `after` is from a fit that saw none of its source's rows
};

// A bounded, robust least-squares fit of log(predicted / measured), from the values that each row's
// scenario resolves to. Rows at cycle fidelity are fitted on the analytic model, corrected by the
// engine's ratio to it. The same rows give the same fit on any number of threads.
Fit fit_parameters(const Simulator& simulator, const std::vector<Measurement>& rows,
                   const FitOptions& options = {});

// The `values` of a calibration: the parameters that were fitted.
schema::Calibration fitted_values(const Fit& fit);

}  // namespace rooftile
