#include "validate/accuracy/predict.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/core/interrupt.h"
#include "readers/measurements/columns.h"
#include "scenario/vocabulary.h"

namespace rooftile {
namespace {

Prediction predict_row(const Simulator& simulator, const Measurement& row) {
  if (!row.error.empty()) return {.error = row.error};
  try {
    const schema::Result result = simulator.run(row.scenario);
    Prediction prediction{.warnings = row.warnings};
    std::ranges::copy(result.warnings(), std::back_inserter(prediction.warnings));
    prediction.uses_binding = std::ranges::any_of(result.bindings(), &schema::BindingUse::shapes);
    if (result.has_fits()) prediction.fits = result.fits();
    if (result.has_rejected_requests()) prediction.rejected_requests = result.rejected_requests();
    for (const std::string& column : measured_columns(row.scenario.command())) {
      if (const auto estimate = estimate_of(result, column))
        prediction.estimates[column] = *estimate;
    }
    return prediction;
  } catch (const InputError& error) {
    return {.error = without_flag(error.what())};
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    return {.error = fmt::format("internal error: {}", error.what())};
  }
}

std::vector<std::string> predicted_columns(const MeasurementFile& file) {
  std::vector<std::string> columns;
  for (const std::string& command : file.commands) {
    for (const std::string& column : measured_columns(command)) {
      const bool is_wanted = !is_detail(column) || gives_column(file.table, column);
      if (is_wanted && std::ranges::count(columns, column) == 0) columns.push_back(column);
    }
  }
  return columns;
}

std::string cell_of(std::optional<double> value) {
  return value ? fmt::format("{:.9g}", *value) : "";
}

}  // namespace

std::optional<double> number_at(const schema::Result& result, const std::string& key) {
  const Field* field = result.GetDescriptor()->FindFieldByName(key);
  if (field == nullptr || !result.GetReflection()->HasField(result, field)) return std::nullopt;
  return value_number(result, *field, -1);
}

std::optional<Estimate> estimate_of(const schema::Result& result, const std::string& column) {
  const std::optional<double> value = number_at(result, column);
  if (!value) return std::nullopt;
  if (const std::size_t percentile = column.find("_p");
      is_detail(column) && percentile != std::string::npos) {
    // A percentile has its mean's relative interval, and the gaps have that of the time per token.
    const std::string figure = column.starts_with("itl") ? "tpot" : column.substr(0, percentile);
    const std::optional<Estimate> mean = estimate_of(result, figure + "_ms");
    if (!mean || !mean->low || !mean->high || mean->value <= 0) return Estimate{*value};
    return Estimate{*value, *value * *mean->low / mean->value, *value * *mean->high / mean->value};
  }
  return Estimate{*value, number_at(result, "low_" + column), number_at(result, "high_" + column)};
}

std::vector<Prediction> predict(const Simulator& simulator, const std::vector<Measurement>& rows,
                                const Parallelism& parallelism) {
  std::vector<Prediction> predictions(rows.size());
  for_each_index(rows.size(), parallelism, [&](std::size_t index) {
    predictions[index] = predict_row(simulator, rows[index]);
  });
  return predictions;
}

void check_overrides(const Simulator& simulator, const schema::Scenario& overrides,
                     const std::vector<Measurement>& rows) {
  std::vector<std::string> devices = {overrides.device()};
  if (!overrides.has_device()) {
    std::set<std::string> named;
    for (const Measurement& row : rows) named.insert(row.scenario.device());
    devices = builtin_names(Kind::device);
    devices.insert(devices.end(), named.begin(), named.end());
  }
  std::string first_error;
  schema::Scenario trial = overrides;
  for (const std::string& device : devices) {
    try {
      trial.set_device(device);
      static_cast<void>(simulator.resolve_machine(trial));
      return;
    } catch (const InputError& error) {
      if (first_error.empty()) first_error = error.what();
    }
  }
  throw InputError(first_error);
}

CsvTable with_predictions(const MeasurementFile& file, const std::vector<Prediction>& predictions) {
  const std::vector<std::string> measured = predicted_columns(file);
  std::vector<std::string> added;
  for (const std::string& column : measured) {
    for (const char* prefix : {"predicted_", "low_", "high_"}) added.push_back(prefix + column);
  }
  added.insert(added.end(), {"fits", "rejected_requests", "warnings", "error"});

  CsvTable table{.file = file.table.file, .header_line = 1};
  const bool is_earlier_output = std::ranges::any_of(
      file.table.columns,
      [](const std::string& column) { return column.starts_with("predicted_"); });
  std::vector<std::size_t> kept;
  for (std::size_t index = 0; index < file.table.columns.size(); ++index) {
    const std::string& column = file.table.columns[index];
    const bool is_added = std::ranges::count(added, column) > 0;
    if (is_added && is_earlier_output) continue;
    kept.push_back(index);
    table.columns.push_back(is_added ? "given_" + column : column);
    table.header.push_back(is_added || is_known_column(column) ? table.columns.back()
                                                               : file.table.header[index]);
  }
  table.columns.insert(table.columns.end(), added.begin(), added.end());
  table.header.insert(table.header.end(), added.begin(), added.end());

  for (std::size_t index = 0; index < predictions.size(); ++index) {
    const Prediction& prediction = predictions[index];
    CsvRow& row = table.rows.emplace_back(CsvRow{.line = file.table.rows[index].line});
    for (const std::size_t column : kept) row.cells.push_back(file.table.rows[index].cells[column]);
    for (const std::string& column : measured) {
      if (const auto found = prediction.estimates.find(column);
          found == prediction.estimates.end()) {
        row.cells.resize(row.cells.size() + 3);
      } else {
        const auto& [value, low, high] = found->second;
        row.cells.insert(row.cells.end(), {cell_of(value), cell_of(low), cell_of(high)});
      }
    }
    const auto text_of = [](const auto& value) { return value ? fmt::format("{}", *value) : ""; };
    row.cells.insert(row.cells.end(),
                     {text_of(prediction.fits), text_of(prediction.rejected_requests),
                      fmt::format("{}", fmt::join(prediction.warnings, " | ")), prediction.error});
  }
  return table;
}

}  // namespace rooftile
