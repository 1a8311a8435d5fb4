#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/core/error.h"
#include "base/tables/column_names.h"
#include "base/tables/csv_numbers.h"
#include "base/text/text.h"
#include "readers/results/client_load.h"
#include "readers/results/tools.h"

namespace rooftile::results {
namespace {

// The statistics and the unit of the first metric that is there.
Facts metric(const Facts& record, Facts::Names tags) {
  for (const std::string_view tag : tags) {
    for (const std::string_view section : {"", "records."}) {
      Facts found = record.under(fmt::format("{}{}.", section, tag));
      if (found.has("avg")) return found;
    }
  }
  return {};
}

void set_times(std::string_view name, const Facts& times, Run& run) {
  if (!times.has("avg")) return;
  const std::string unit = times.text({"unit"});
  const std::map<std::string, Seconds> units = {{"ns", nanosecond},
                                                {"us", microsecond},
                                                {"ms", millisecond},
                                                {"s", Seconds(1)},
                                                {"sec", Seconds(1)}};
  if (!units.contains(unit)) {
    run.problem = fmt::format("the unit of {} is {}, which is no time", name, in_quotes(unit));
    return;
  }
  for (const auto& [ending, statistic] :
       {std::pair{"", "avg"}, {"_p50", "p50"}, {"_p90", "p90"}, {"_p99", "p99"}}) {
    run.columns.set(fmt::format("{}{}_ms", name, ending),
                    quotient(times.positive({statistic}), millisecond / units.at(unit)));
  }
}

// The section of the configuration that has the load, which has moved from release to release.
Facts load_section(const Facts& config) {
  for (int phase = 3; phase >= 0; --phase) {
    Facts section = config.under(fmt::format("phases.{}.", phase));
    if (section.has("type") && section.text({"kind", "name"}) != "warmup") return section;
  }
  for (const std::string_view prefix :
       {"phases.profiling.", "loadgen.", "perf_analyzer.stimulus."}) {
    if (Facts section = config.under(prefix); !section.all().empty()) return section;
  }
  return config;
}

ClientLoad load_of(const Facts& record, const Facts& section) {
  const Facts input = metric(record, {"input_sequence_length", "num_input_token"});
  // Unlike the count of output tokens, this has the tokens of reasoning too.
  const Facts output = metric(record, {"output_sequence_length", "num_output_token"});
  return {.rate = section.positive({"request_rate", "rate"}),
          .clients = section.positive({"concurrency"}),
          .completed = metric(record, {"request_count"}).number({"avg"}),
          .failed = metric(record, {"error_request_count"}).number({"avg"}),
          .served = metric(record, {"request_throughput"}).number({"avg"}),
          .input_tokens = input.number({"avg"}),
          .output_tokens = output.number({"avg"}),
          .input_variation = quotient(input.number({"std"}), input.number({"avg"})),
          .output_variation = quotient(output.number({"std"}), output.number({"avg"}))};
}

void set_card(const Facts& record, Run& run) {
  const Facts telemetry = record.under("telemetry_data.");
  for (const auto& [path, value] : telemetry.all()) {
    if (path.ends_with(".gpu_name")) return run.columns.set("card", value);
  }
}

// Whether the line is the header of one of the export's tables.
bool is_header(std::string_view line) {
  std::string cells = lower(line);
  for (const char* separator : {";", "\t", "|"})
    cells = replace_all(std::move(cells), separator, ",");
  const std::vector<std::string> names = split(cells, ',');
  return names.size() > 1 && std::ranges::count(names, "metric", python_value) > 0;
}

// Adds a table's rows as the metrics of the JSON export, whose tags are their names in lower case.
void add_table(const std::string& text, const std::string& file, Facts& record) {
  std::optional<CsvTable> table = parse_csv(text, file, {"metric", "avg", "value", "p50", "p99"});
  const std::optional<std::size_t> names = table ? table->find("metric") : std::nullopt;
  // The GPUs' telemetry has a row for each GPU, and no metric of the requests.
  if (!table || !names || table->find("endpoint")) return;
  standardize_numbers(*table, [](const std::string& column) {
    return column == "metric" ? Numbers::none : Numbers::real;
  });
  for (const CsvRow& row : table->rows) {
    if (!row.problem.empty()) throw InputError(table->place(row.line), row.problem);
    const std::vector<std::string> name = split(row.cells[*names] + '(', '(');
    const std::string tag = column_key(name[0]) + '.';
    record.set(tag + "unit", name[1].substr(0, name[1].find(')')));
    for (const std::string_view column : {"avg", "value", "p50", "p90", "p99", "std"}) {
      if (const auto index = table->find(column))
        record.set(fmt::format("{}{}", tag, column == "value" ? "avg" : column), row.cells[*index]);
    }
  }
}

}  // namespace

std::optional<Run> read_aiperf_record(const Facts& record, const Facts& flags) {
  const Facts latency = metric(record, {"request_latency"});
  const bool all_failed = !latency.has("avg") && metric(record, {"error_request_count"}).has("avg");
  if (!latency.has("avg") && !all_failed) return std::nullopt;
  const Facts config = record.under("input_config.");
  const Facts section = load_section(config);
  Run run;
  run.model.name = config.text({"endpoint.model_names.0", "models.items.0.name", "models.0",
                                "model_names.0", "model.0", "model"});
  run.columns.set("source", "aiperf");
  set_times("ttft", metric(record, {"time_to_first_token", "ttft"}), run);
  // Its inter-token latency is a mean for each request, which others call time per output token.
  set_times("tpot", metric(record, {"inter_token_latency"}), run);
  set_times("latency", latency, run);
  run.columns.set("output_tokens_per_s",
                  metric(record, {"output_token_throughput"}).positive({"avg"}));
  ClientLoad load = load_of(record, section);
  if (all_failed) load.completed = 0;
  set_load(load, flags, run);
  if (section.text({"arrival_pattern", "request_rate_mode", "type"}) == "constant" &&
      run.columns.text({"command"}) == "serve")
    run.columns.set("burstiness", "0");
  set_card(record, run);
  if (!flags.has("stack")) {
    run.warnings.emplace_back(
        "the file does not name the server, so the default stack is used; --stack names another");
  }
  if (const auto shared = metric(record, {"theoretical_prefix_cache_hit"}).positive({"avg"});
      shared && !flags.has("shared_prefix_tokens") && !flags.has("turns")) {
    run.warnings.push_back(
        fmt::format("{:.0f}% of the prompts' tokens repeat earlier ones, but are simulated as new; "
                    "give --turns or --shared-prefix-tokens",
                    *shared));
  }
  if (record.is_true("was_cancelled")) run.warnings.emplace_back("the run was interrupted");
  return run;
}

std::vector<Run> read_aiperf_tables(const Log& log) {
  // An export has a few hundred short lines, so a larger file is some other table.
  if (Bytes(log.text.size()) > mebibyte || !contains(lower(log.text), "request latency")) return {};
  std::vector<Run> runs;
  Facts record;
  std::string table;
  Count table_line = 0;
  Count run_line = 0;
  const auto end_run = [&] {
    if (std::optional<Run> run = read_aiperf_record(std::exchange(record, {}), log.flags)) {
      run->line = run_line;
      runs.push_back(std::move(*run));
    }
  };
  const auto end_table = [&] {
    if (table.empty()) return;
    // The table of distributions begins a run, and that of totals follows it.
    if (contains(lower(table), "request latency")) {
      end_run();
      run_line = table_line;
    }
    try {
      add_table(table, log.file, record);
    } catch (const InputError&) {
      // Fails again, with the file's own line numbers.
      add_table(std::string(table_line - 1, '\n') + table, log.file, record);
    }
    table.clear();
  };
  // The tool ends each figure with two decimals and each line with a line end.
  const std::size_t last_line = log.text.rfind('\n') + 1;
  const std::string_view ending = log.text.substr(last_line);
  const std::size_t mark = ending.find_last_of(".,");
  const bool is_cut = !trim(ending).empty() && !ending.ends_with('"') &&
                      (mark == std::string_view::npos || mark + 3 != ending.size() ||
                       (ending[mark] == ',' && !contains(ending, ";")));
  Count number = 1;
  for (std::string_view rest = is_cut ? log.text.substr(0, last_line) : log.text; !rest.empty();
       ++number) {
    const std::string_view line = take_line(rest);
    if (is_header(line)) {
      end_table();
      table_line = number;
    }
    if (table_line > 0) table.append(line).push_back('\n');
  }
  end_table();
  end_run();
  if (is_cut && !runs.empty())
    runs.back().warnings.emplace_back("the file's last line may be cut short, and is not read");
  check_run_count(runs.size(), log.file);
  return runs;
}

}  // namespace rooftile::results
