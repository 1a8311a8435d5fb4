#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "readers/measurements/measurements.h"
#include "scenario/simulator.h"
#include "study/parallel.h"

namespace rooftile {

// A result's figure in its column's unit, with the 80% interval where the result has one.
struct Estimate {
  double value = 0;
  std::optional<double> low;
  std::optional<double> high;
};

// Both return nothing when the result lacks that figure.
std::optional<double> number_at(const schema::Result& result, const std::string& key);
std::optional<Estimate> estimate_of(const schema::Result& result, const std::string& column);

struct Prediction {
  std::map<std::string, Estimate> estimates;  // by measured column
  std::optional<bool> fits;
  std::optional<Count> rejected_requests;
  std::vector<std::string> warnings;
  bool uses_binding = false;  // a kernel of the user's took the place of one of the library's
  std::string error;          // why the row could not be simulated
};

// Predicts each row, in order, without reading its measured values.
std::vector<Prediction> predict(const Simulator& simulator, const std::vector<Measurement>& rows,
                                const Parallelism& parallelism = {});

// Refuses overrides that no machine accepts, which are the caller's mistake and not any row's.
void check_overrides(const Simulator& simulator, const schema::Scenario& overrides,
                     const std::vector<Measurement>& rows);

// The file's own columns, then predicted_, low_ and high_ for each measured column of its form (of
// percentiles and memory, only those that it has), then `fits`, `rejected_requests`, `warnings` and
// `error`. Columns of those names from an earlier run are replaced, and the user's own get "given_"
// before their names.
CsvTable with_predictions(const MeasurementFile& file, const std::vector<Prediction>& predictions);

}  // namespace rooftile
