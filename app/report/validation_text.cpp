#include "app/report/validation_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/report/layout.h"
#include "base/schema/validation.pb.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"

namespace rooftile {
namespace {

constexpr int most_failures = 5;
constexpr int most_files = 8;

std::string error_text(double percent) { return fmt::format("{:.1f}%", percent); }

std::string signed_text(double percent) {
  return fmt::format("{:+.{}f}%", percent, std::abs(percent) < 100 ? 1 : 0);
}

std::string figure_text(double value, const std::string& unit) {
  if (unit == "share") return percent_text(value);
  return unit == "count" ? number_text(value) : format_quantity(value, unit);
}

template <class Report>
std::string opening_text(const Report& report) {
  std::vector<std::string> files(report.files().begin(), report.files().end());
  if (files.size() > most_files) {
    files.resize(most_files - 1);
    files.push_back(fmt::format("and {} more", report.files_size() - most_files + 1));
  }
  return listing("Read", files) + paragraphs("Note", report.notes());
}

template <class Report>
std::string problems_text(const Report& report) {
  std::string text;
  for (int i = 0; i < std::min(report.failures_size(), most_failures); ++i) {
    const schema::Failure& failure = report.failures(i);
    const std::string others =
        failure.rows() > 1 ? fmt::format(" and {} more", count_text(failure.rows() - 1)) : "";
    text += paragraph(i == 0 ? "Failed" : "",
                      fmt::format("{}{}: {}", failure.first_place(), others, failure.error()));
  }
  if (report.failures_size() > most_failures) {
    text += paragraph(
        "", fmt::format("{} other reasons (see --json)", report.failures_size() - most_failures));
  }
  return text + paragraphs("Warning", report.warnings());
}

Cells accuracy_cells(const schema::Accuracy& accuracy) {
  Cells cells = {accuracy.has_subject() ? accuracy.device() : "all", accuracy.stack(),
                 accuracy.subject(), count_text(accuracy.rows()), count_text(accuracy.failed())};
  if (!accuracy.has_error()) return cells;
  const schema::ErrorSummary& error = accuracy.error();
  cells.insert(cells.end(), {error_text(error.mean_percent()), error_text(error.median_percent()),
                             error_text(error.p90_percent()), signed_text(error.bias_percent()),
                             accuracy.has_coverage_percent()
                                 ? fmt::format("{:.0f}%", accuracy.coverage_percent())
                                 : "-"});
  if (accuracy.has_roofline()) {
    const schema::ErrorSummary& bound = accuracy.roofline();
    cells.push_back(fmt::format("{:.0f} / {:.0f} / {:.0f} / {:+.0f}%", bound.mean_percent(),
                                bound.median_percent(), bound.p90_percent(), bound.bias_percent()));
  }
  return cells;
}

std::string accuracy_text(const schema::Validation& report) {
  if (report.groups().empty()) return "";
  std::vector<Cells> rows = {{"device", "stack", "measured", "rows", "failed", "mean", "median",
                              "p90", "bias", "in 80%", "roofline's"}};
  for (const schema::Accuracy& group : report.groups()) rows.push_back(accuracy_cells(group));
  if (report.groups_size() > 1) rows.push_back(accuracy_cells(report.overall()));
  return "Error of the predictions, and the same four figures for the datasheet roofline\n" +
         table_text(rows, "lllrrrrrrrr");
}

std::string diagnoses_text(const schema::Validation& report) {
  std::vector<Cells> rows = {{"device", "stack", "measured", "goes with", "which took", "mean"}};
  for (const schema::Diagnosis& one : report.diagnoses()) {
    rows.push_back(
        {one.device(), one.stack(), one.subject(), one.part(),
         one.has_factor()
             ? fmt::format("{:.2f}x as long", one.factor())
             : fmt::format("{} {}", format_quantity(std::abs(one.added_us()) * 1e-6, "s", 2),
                           one.added_us() > 0 ? "more" : "less"),
         fmt::format("{:.1f} -> {:4.1f}%", one.mean_percent(), one.remaining_percent())});
  }
  if (rows.size() == 1) return "";
  return "The part of the time that the error goes with, and the error without it\n" +
         table_text(rows, "llllrr");
}

std::string rankings_text(const schema::Validation& report) {
  std::vector<Cells> rows = {{"device", "stack", "measured", "problems", "rows", "rank correlation",
                              "best found", "regret", "worst"}};
  for (const schema::Ranking& one : report.rankings()) {
    rows.push_back(
        {one.device(), one.stack(), one.subject(), count_text(one.problems()),
         count_text(one.rows()),
         one.has_rank_correlation() ? fmt::format("{:.2f}", one.rank_correlation()) : "-",
         fmt::format("{:.0f}%", one.best_found_percent()), error_text(one.mean_regret_percent()),
         error_text(one.worst_regret_percent())});
  }
  if (rows.size() == 1) return "";
  return "Choosing among one problem's configurations; regret is what the predicted best loses\n" +
         table_text(rows, "lllrrrrrr");
}

// Each row takes two lines, since a place and a shape do not fit on one.
std::string worst_text(const schema::Validation& report) {
  std::string text = report.worst().empty() ? "" : "Worst rows\n";
  for (const schema::Comparison& row : report.worst()) {
    text += paragraph(fmt::format("{:>9}", signed_text(row.error_percent())),
                      fmt::format("{}: {} {} predicted, {} measured{}{}", row.place(), row.unit(),
                                  number_text(row.predicted()), number_text(row.measured()),
                                  row.limit().empty() ? "" : "; limited by ", row.limit()));
    text += paragraph(
        "", fmt::format("{} {}{}", row.device(), row.name() == row.unit() ? "" : row.name() + " ",
                        row.conditions()));
  }
  return text;
}

Cells comparison_cells(const schema::Comparison& row) {
  return {row.name(),
          row.conditions(),
          figure_text(row.measured(), row.unit()),
          row.has_predicted() ? figure_text(row.predicted(), row.unit()) : "-",
          row.has_error_percent() ? signed_text(row.error_percent()) : "",
          row.limit()};
}

std::string micro_text(const schema::Validation& report) {
  std::vector<std::string> devices;
  for (const schema::Comparison& row : report.microbenchmarks()) {
    if (std::ranges::count(devices, row.device()) == 0) devices.push_back(row.device());
  }
  std::vector<std::string> tables;
  for (const std::string& device : devices) {
    std::vector<Cells> rows = {{"benchmark", "", "measured", "described", "error", "by"}};
    for (const schema::Comparison& row : report.microbenchmarks()) {
      if (row.device() == device) rows.push_back(comparison_cells(row));
    }
    tables.push_back(table_text({{"Microbenchmarks of " + device}}, "l", 0) +
                     table_text(rows, "llrrrl"));
  }
  return sections_text(std::move(tables));
}

std::string profile_text(const schema::ProfileComparison& profile) {
  const schema::Scenario& scenario = profile.scenario();
  std::vector<Cells> rows = {{"counter", "", "profiled", "simulated", "error"}};
  for (const schema::Comparison& counter : profile.counters()) {
    rows.push_back(comparison_cells(counter));
  }
  return paragraph("Profiled", profile.place() + " " + profile.kernel()) +
         paragraph(
             "Simulated",
             fmt::format("{} on {} at {}, {} cache, {} fidelity, without the launch", scenario.op(),
                         scenario.device(), to_text(profile.clock_mhz() * megahertz),
                         scenario.cache(), scenario.fidelity())) +
         paragraph("Tiling", profile.tiling()) + table_text(rows, "llrrrl");
}

// A line for each counter, over many launches.
std::string profiles_text(const schema::Validation& report) {
  struct Reading {
    const schema::Comparison* counter;
    std::string launch_id;
  };
  std::vector<std::vector<Reading>> counters;
  for (const schema::ProfileComparison& profile : report.profiles()) {
    for (const schema::Comparison& counter : profile.counters()) {
      auto same = std::ranges::find_if(counters, [&](const auto& readings) {
        return readings.front().counter->name() == counter.name();
      });
      (same != counters.end() ? *same : counters.emplace_back())
          .push_back({&counter, profile.launch_id()});
    }
  }
  std::vector<Cells> rows = {
      {"counter", "launches", "median", "worst", "its ID", "profiled", "simulated"}};
  for (std::vector<Reading>& readings : counters) {
    // Shares are compared in percentage points, since a ratio of two small ones says little.
    const bool is_share = readings.front().counter->unit() == "share";
    const auto difference = [&](const Reading& reading) {
      const schema::Comparison& counter = *reading.counter;
      return is_share ? 100 * (counter.predicted() - counter.measured()) : counter.error_percent();
    };
    const auto text = [&](const Reading& reading) {
      return is_share ? fmt::format("{:+.1f} pt", difference(reading))
                      : signed_text(difference(reading));
    };
    std::erase_if(readings, [&](const Reading& reading) {
      return !is_share && !reading.counter->has_error_percent();
    });
    if (readings.empty()) continue;
    std::ranges::stable_sort(readings, {}, difference);
    const Reading& worst = -difference(readings.front()) > difference(readings.back())
                               ? readings.front()
                               : readings.back();
    const schema::Comparison& counter = *worst.counter;
    rows.push_back({counter.name(), count_text(std::ssize(readings)),
                    text(readings[readings.size() / 2]), text(worst), worst.launch_id,
                    figure_text(counter.measured(), counter.unit()),
                    figure_text(counter.predicted(), counter.unit())});
  }
  return "Error of the simulated counters; --launch-id shows one launch, and --json all\n" +
         table_text(rows, "lrrrrrr");
}

Cells fit_cells(const schema::FitAccuracy& accuracy) {
  const auto change = [](const schema::BeforeAndAfter& part,
                         double (schema::ErrorSummary::*figure)() const) {
    return part.rows() == 0 ? "-"
                            : fmt::format("{:.1f} -> {:4.1f}%", (part.before().*figure)(),
                                          (part.after().*figure)());
  };
  return {accuracy.has_subject() ? accuracy.device() : "all",
          accuracy.stack(),
          accuracy.subject(),
          count_text(accuracy.left_out().rows()),
          change(accuracy.left_out(), &schema::ErrorSummary::mean_percent),
          change(accuracy.left_out(), &schema::ErrorSummary::median_percent),
          count_text(accuracy.fitted().rows()),
          change(accuracy.fitted(), &schema::ErrorSummary::mean_percent)};
}

std::string fit_errors_text(const schema::FitReport& report) {
  if (report.groups().empty()) return "";
  std::vector<Cells> rows = {
      {"device", "stack", "measured", "left out", "mean", "median", "fitted", "mean"}};
  for (const schema::FitAccuracy& group : report.groups()) rows.push_back(fit_cells(group));
  if (report.groups_size() > 1) rows.push_back(fit_cells(report.overall()));
  return "Error before and after, on the rows that were left out and on those that were fitted\n" +
         table_text(rows, "lllrrrrr");
}

std::string parameters_text(const schema::FitReport& report) {
  std::vector<Cells> rows = {{"Parameter", "start", "fitted", "+/-", ""}};
  for (const schema::FittedParameter& one : report.parameters()) {
    rows.push_back({"  " + one.name(), format_quantity(one.start(), one.unit()),
                    format_quantity(one.value(), one.unit()),
                    format_quantity(one.uncertainty(), one.unit(), 2),
                    one.at_bound() ? "at its bound" : ""});
  }
  return rows.size() > 1 ? table_text(rows, "lrrrl", 0) : "";
}

std::string undetermined_text(const schema::FitReport& report) {
  if (report.undetermined_size() > most_files) {
    return paragraph("Left alone", fmt::format("{} other parameters that bear on these rows (see "
                                               "--json)",
                                               report.undetermined_size()));
  }
  return listing("Left alone", {report.undetermined().begin(), report.undetermined().end()});
}

}  // namespace

std::string validation_text(const schema::Validation& report) {
  std::vector<std::string> sections = {opening_text(report),   accuracy_text(report),
                                       diagnoses_text(report), rankings_text(report),
                                       worst_text(report),     micro_text(report)};
  constexpr int most_profiles = 3;
  if (report.profiles_size() > most_profiles) {
    sections.push_back(profiles_text(report));
  } else {
    for (const auto& profile : report.profiles()) sections.push_back(profile_text(profile));
  }
  sections.push_back(problems_text(report));
  return sections_text(std::move(sections));
}

std::string fit_text(const schema::FitReport& report) {
  std::vector<std::string> written = {report.device_file(), report.calibration_file()};
  std::erase(written, "");
  // The command stays on one line, to be copied.
  const std::string ending =
      listing("Wrote", written) + replace_all(paragraph("Use", "{}"), "{}", report.command());
  return sections_text({opening_text(report), paragraphs("Found", report.findings()),
                        fit_errors_text(report), parameters_text(report), undetermined_text(report),
                        problems_text(report), ending});
}

}  // namespace rooftile
