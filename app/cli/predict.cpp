#include "validate/accuracy/predict.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>

#include "app/cli/common_options.h"
#include "base/documents/json.h"
#include "base/files/file.h"
#include "base/tables/column_names.h"
#include "readers/measurements/columns.h"
#include "readers/measurements/stated_model.h"
#include "readers/traces/read_trace.h"
#include "readers/traces/trace_formats.h"
#include "validate/fit/fit.h"

namespace rooftile {
namespace {

Json cell_json(const std::string& cell, bool numeric) {
  if (cell.empty()) return {};
  double value = 0;
  const char* end = cell.data() + cell.size();
  const auto [rest, failure] = std::from_chars(cell.data(), end, value);
  const bool is_number = numeric && failure == std::errc() && rest == end && std::isfinite(value);
  return is_number ? json_number(value) : json_string(cell);
}

std::string table_json(const CsvTable& table, const std::vector<std::string>& unused) {
  std::vector<bool> numeric;
  for (const std::string& column : table.columns) {
    const bool appended = column.starts_with("predicted_") || column.starts_with("low_") ||
                          column.starts_with("high_");
    numeric.push_back(column == "rejected_requests" ||
                      is_numeric_column(appended ? column.substr(column.find('_') + 1) : column));
  }
  std::vector<Json> rows;
  for (const CsvRow& row : table.rows) {
    JsonMembers members;
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      if (table.header[i].empty()) continue;
      const bool is_truth = table.columns[i] == "fits" && !row.cells[i].empty();
      members.emplace_back(table.header[i], is_truth ? json_bool(row.cells[i] == "true")
                                                     : cell_json(row.cells[i], numeric[i]));
    }
    rows.push_back(json_object(members));
  }
  return json_text(json_object({{"version", json_number(format_version)},
                                {"unused_columns", json_strings(unused)},
                                {"rows", json_array(rows)}}));
}

std::string table_csv(const CsvTable& table) {
  std::string text = csv_line(table.header);
  for (const CsvRow& row : table.rows) text += csv_line(row.cells);
  return text;
}

void report_failures(const MeasurementFile& file, const std::vector<Prediction>& predictions,
                     Console& console) {
  const auto failed = [](const Prediction& prediction) { return !prediction.error.empty(); };
  const auto first = std::ranges::find_if(predictions, failed);
  if (first == predictions.end()) return;
  console.err << fmt::format(
      "rooftile: {} of {} rows could not be simulated; see their 'error'. The first is {}: {}\n",
      std::count_if(first, predictions.end(), failed), predictions.size(),
      file.rows[first - predictions.begin()].place(), first->error);
}

// Warns of rows that do not fit or that reject requests. Their predictions assume enough memory, or
// cover only the accepted requests.
void report_obstacles(const std::vector<Prediction>& predictions, Console& console) {
  const auto say = [&](std::string_view what, const auto& applies) {
    if (const auto count = std::ranges::count_if(predictions, applies); count > 0)
      console.err << fmt::format("rooftile: {} of {} rows {}\n", count, predictions.size(), what);
  };
  say("do not fit in memory; see their 'fits'",
      [](const Prediction& each) { return each.fits == false; });
  say("reject requests; see their 'rejected_requests'",
      [](const Prediction& each) { return each.rejected_requests > 0; });
}

void keep_left_out(MeasurementFile& file) {
  const double share = FitOptions().left_out_share;
  std::vector<Measurement> rows;
  std::vector<CsvRow> cells;
  for (std::size_t index = 0; index < file.rows.size(); ++index) {
    if (!is_left_out(file.rows[index].scenario, share)) continue;
    rows.push_back(std::move(file.rows[index]));
    cells.push_back(std::move(file.table.rows[index]));
  }
  file.rows = std::move(rows);
  file.table.rows = std::move(cells);
}

Answer run_predict(const Arguments& arguments, Console& console) {
  const MeasurementOptions options{.overrides = scenario_of(arguments),
                                   .read_measured = false,
                                   .models_folder = arguments.value("models"),
                                   .assumes_one_gpu = true};
  const Parallelism parallelism{threads_of(arguments), progress_of(console, "rows")};
  const Simulator simulator(simulator_options_of(arguments));
  const std::string path = arguments.words.front() == "-" ? "/dev/stdin" : arguments.words.front();
  refuse_unread_format(path, "");
  if (std::filesystem::is_regular_file(path) && is_profiler_trace(path))
    throw InputError(path, "is a profiler's trace; give it to 'rooftile replay'");
  MeasurementFile file = parse_measurements(read_text_file(path, largest_table), path, options);
  if (arguments.has("left_out")) keep_left_out(file);
  check_overrides(simulator, options.overrides, file.rows);
  check_stated_models(simulator, file.rows);
  if (!file.unused.empty())
    console.err << "rooftile: " << unused_columns_note(path, file.unused) << '\n';

  const std::vector<Prediction> predictions = predict(simulator, file.rows, parallelism);
  report_failures(file, predictions, console);
  report_obstacles(predictions, console);
  const auto table = std::make_shared<const CsvTable>(with_predictions(file, predictions));
  return {.text = [table] { return table_csv(*table); },
          .json = [table, unused = file.unused] { return table_json(*table, unused); }};
}

}  // namespace

Command predict_command() {
  return {
      .name = "predict",
      .summary = "Write a table of scenarios again, with a prediction for each row",
      .words = "FILE",
      .words_help =
          "FILE is a CSV table whose columns are scenario fields, an nccl-tests log, a "
          "result or log of vLLM, SGLang, AIPerf, Megatron or torchtitan, or - for standard input.",
      .least_words = 1,
      .most_words = 1,
      .options = row_options(
          {{.name = "left_out", .help = "only the shapes that `calibrate` leaves out by default"}}),
      .examples = {"predict rows.csv --models configs > predicted.csv",
                   "predict rows.csv --device mi300x --fidelity analytic",
                   "predict vllm-bench.json --device h100-sxm --tp 8"},
      .run = run_predict};
}

}  // namespace rooftile
