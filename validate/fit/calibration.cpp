#include "validate/fit/calibration.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/schema/message_text.h"
#include "validate/accuracy/statistics.h"
#include "validate/fit/findings.h"
#include "validate/fit/fit_space.h"
#include "validate/fit/spreads.h"

namespace rooftile {
namespace {

using Status = FitParameter::Status;

void summarize_fit(const std::vector<const FitPoint*>& points, schema::FitAccuracy& accuracy) {
  for (const bool left_out : {false, true}) {
    std::vector<double> before;
    std::vector<double> after;
    for (const FitPoint* point : points) {
      if (point->left_out != left_out) continue;
      before.push_back(point->before / point->measured);
      after.push_back(point->after / point->measured);
    }
    schema::BeforeAndAfter& part =
        left_out ? *accuracy.mutable_left_out() : *accuracy.mutable_fitted();
    part.set_rows(std::ssize(before));
    if (before.empty()) continue;
    *part.mutable_before() = summarize_errors(before);
    *part.mutable_after() = summarize_errors(after);
  }
}

void report_parameters(const Fit& fit, schema::FitReport& report) {
  for (const FitParameter& parameter : fit.parameters) {
    if (parameter.status == Status::undetermined) report.add_undetermined(parameter.name());
    if (!parameter.was_fitted()) continue;
    schema::FittedParameter& listed = *report.add_parameters();
    listed.set_name(parameter.name());
    listed.set_unit(parameter.unit);
    listed.set_start(parameter.start);
    listed.set_value(parameter.value);
    listed.set_uncertainty(parameter.uncertainty);
    listed.set_at_bound(parameter.status == Status::at_bound);
  }
}

// Adds the earlier items whose key no new one has, and sorts them all by it.
template <class Item, class KeyOf>
void keep_others(const google::protobuf::RepeatedPtrField<Item>& earlier, KeyOf key_of,
                 google::protobuf::RepeatedPtrField<Item>& items) {
  std::map<std::array<std::string, 4>, Item> merged;
  for (const Item& item : earlier) merged[key_of(item)] = item;
  for (const Item& item : items) merged[key_of(item)] = item;
  items.Clear();
  for (auto& [key, item] : merged) items.Add(std::move(item));
}

}  // namespace

void report_fit(const Simulator& simulator, const std::vector<Measurement>& rows, const Fit& fit,
                schema::FitReport& report) {
  std::vector<const FitPoint*> all;
  std::map<RowGroup, std::vector<const FitPoint*>> groups;
  for (const FitPoint& point : fit.points) {
    RowGroup group = group_of(simulator, rows[point.row], point.column);
    group.dtype.clear();
    groups[group].push_back(&point);
    all.push_back(&point);
  }
  summarize_fit(all, *report.mutable_overall());
  for (const auto& [group, points] : groups) {
    schema::FitAccuracy& accuracy = *report.add_groups();
    group.label(accuracy);
    summarize_fit(points, accuracy);
  }
  report_parameters(fit, report);
  for (std::string& finding : findings_of(fit)) report.add_findings(std::move(finding));
  for (std::size_t row = 0; row < fit.errors.size(); ++row) {
    if (fit.errors[row].empty()) continue;
    add_failure(rows[row].place(), fit.errors[row], *report.mutable_failures());
  }
}

std::vector<ComparedValue> compared_values(const Simulator& simulator,
                                           const std::vector<Measurement>& rows, const Fit& fit) {
  std::vector<ComparedValue> values;
  values.reserve(fit.points.size());
  for (const FitPoint& point : fit.points) {
    const Measurement& row = rows[point.row];
    values.push_back({row.place(),
                      group_of(simulator, row, point.column),
                      conditions_of(row.scenario),
                      point.column,
                      point.measured,
                      {point.after},
                      point.before,
                      point.left_out});
  }
  return values;
}

schema::Calibration calibration_of(const Simulator& simulator, const Evidence& evidence,
                                   const Fit& fit, const schema::Calibration& earlier) {
  schema::Calibration calibration = fitted_values(fit);
  calibration.set_version(format_version);
  std::set<std::string> data(earlier.data().begin(), earlier.data().end());
  data.insert(evidence.files.begin(), evidence.files.end());
  for (const std::string& file : data) calibration.add_data(file);

  std::vector<Residual> residuals;
  residuals.reserve(fit.points.size());
  for (const FitPoint& point : fit.points) {
    const Measurement& row = evidence.rows[point.row];
    // Some sources give allocated memory and others reserved, which is no error that they share.
    const bool by_source = fit.by_sources && point.column != "peak_memory_gib";
    residuals.push_back({group_of(simulator, row, point.column), point.measured, point.after,
                         point.left_out, scale_of(row.scenario),
                         by_source ? publisher_of(row.scenario) : ""});
  }
  const Count parameters = std::ranges::count_if(fit.parameters, &FitParameter::was_fitted);
  for (schema::ErrorSpread& spread : spreads_of(residuals, parameters)) {
    *calibration.add_spreads() = std::move(spread);
  }

  const auto value_key = [](const schema::FittedValue& one) {
    return std::array{one.stack(), one.system(), one.device(), one.path()};
  };
  const auto spread_key = [](const schema::ErrorSpread& one) {
    return std::array{one.device(), one.stack(), one.subject(), one.dtype()};
  };
  keep_others(earlier.values(), value_key, *calibration.mutable_values());
  keep_others(earlier.spreads(), spread_key, *calibration.mutable_spreads());
  return calibration;
}

std::string calibration_text(const schema::Calibration& calibration) {
  return "# Written by `rooftile calibrate`, for --calibration. An uncertainty is one standard\n"
         "# deviation. A spread's low and high hold 80% of measured / predicted, for predictions\n"
         "# from smallest to largest.\n" +
         to_yaml(calibration);
}

std::vector<std::string> shipped_in_place_of(const Simulator& simulator,
                                             const std::vector<Measurement>& rows, const Fit& fit) {
  std::set<std::shared_ptr<const MachineDescription>> machines;
  for (const FitPoint& point : fit.points) {
    machines.insert(simulator.resolve(rows[point.row].scenario).description);
  }
  const schema::Calibration shipped = load_calibrations("").shipped;
  const auto is_shipped = [&](const FitParameter& parameter, const Provenance& used) {
    const auto& lineage = used.lineage;
    return std::ranges::any_of(shipped.values(), [&](const auto& fitted) {
      return fitted.path() == parameter.path &&
             std::count(std::ranges::find(lineage, parameter.owner), lineage.end(),
                        owner_of(fitted, parameter.kind)) > 0;
    });
  };
  std::vector<std::string> names;
  for (const FitParameter& parameter : fit.parameters) {
    if (parameter.status == Status::undetermined &&
        std::ranges::any_of(machines, [&](const auto& machine) {
          return is_shipped(parameter, provenance_in(*machine, parameter.kind));
        })) {
      names.push_back(parameter.name());
    }
  }
  return names;
}

}  // namespace rooftile
