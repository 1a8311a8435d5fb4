#include "readers/measurements/ncu.h"

#include <algorithm>
#include <map>

#include "base/core/error.h"
#include "base/schema/fields.h"
#include "base/tables/csv_numbers.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"
#include "readers/measurements/columns.h"
#include "scenario/kernel/twin_case.h"

namespace rooftile {
namespace {

struct Scaled {
  std::string unit;
  double factor = 1;
};

// Nsight Compute's multiples are decimal, for bytes too.
Scaled base_of_part(const std::string& unit) {
  static const std::map<char, double> multiples = {{'n', 1e-9}, {'u', 1e-6}, {'m', 1e-3},
                                                   {'K', 1e3},  {'k', 1e3},  {'M', 1e6},
                                                   {'G', 1e9},  {'T', 1e12}, {'P', 1e15}};
  static const std::map<std::string, std::string> bases = {
      {"s", "s"},       {"second", "s"},    {"hz", "cycle/s"},   {"byte", "byte"},
      {"inst", "inst"}, {"cycle", "cycle"}, {"sector", "sector"}};
  if (unit == "%") return {"", 0.01};
  if (const auto base = bases.find(lower(unit)); base != bases.end()) return {base->second};
  if (!unit.empty() && multiples.contains(unit[0])) {
    const auto base = bases.find(lower(unit.substr(1)));
    if (base != bases.end()) return {base->second, multiples.at(unit[0])};
  }
  return {unit};
}

Scaled base_of(const std::string& unit) {
  const std::size_t slash = unit.find('/');
  if (slash == std::string::npos) return base_of_part(unit);
  const Scaled above = base_of_part(unit.substr(0, slash));
  const Scaled below = base_of_part(unit.substr(slash + 1));
  return {above.unit + "/" + below.unit, above.factor / below.factor};
}

NcuMetric make_metric(std::string name, const std::string& unit, const std::string& text) {
  const Scaled base = base_of(unit);
  NcuMetric metric{std::move(name), std::nullopt, base.unit};
  if (text.empty() || text.find_first_not_of("0123456789.,+-eE ") != std::string::npos) {
    return metric;
  }
  try {
    metric.value = parse_quantity(text) * base.factor;
  } catch (const InputError&) {
    metric.value = std::nullopt;  // a list, such as the enabled units' ids
  }
  return metric;
}

// Parses a grid or block size such as "(384, 1, 1)".
std::array<Count, 3> parse_extents(std::string text, const std::string& place) {
  std::erase_if(text, [](char c) { return c == '(' || c == ')' || c == ' '; });
  if (text.empty()) return {};
  const std::vector<std::string> parts = split(text, ',');
  std::array<Count, 3> extents = {1, 1, 1};
  for (std::size_t axis = 0; axis < parts.size(); ++axis) {
    const std::string& part = parts[axis];
    if (axis >= extents.size() || part.empty() || part.size() > 10 || !is_digits(part)) {
      throw InputError(place, in_quotes(text) + " is not a size such as (128, 1, 1)");
    }
    extents[axis] = std::stoll(part);
  }
  return extents;
}

// The raw page's metrics are named like "dram__bytes.sum".
bool is_raw_metric(std::string_view column) { return contains(column, "__"); }

std::size_t header_offset(std::string_view text) {
  for (std::size_t start = 0; start < text.size();) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    const std::string words = canonical_key(line);
    if (contains(words, "kernel_name") && (contains(words, "metric_value") || is_raw_metric(line)))
      return start;
    start += line.size() + 1;
  }
  return std::string_view::npos;
}

// Skips the profiled program's own output above the header, keeping its newlines for line numbers.
std::optional<CsvTable> read_table(std::string_view text, const std::string& file) {
  const std::size_t offset = header_offset(text);
  if (offset == std::string_view::npos) return std::nullopt;
  std::string rest(std::count(text.begin(), text.begin() + offset, '\n'), '\n');
  rest += text.substr(offset);
  return parse_csv(rest, file, {"id", "kernel_name", "metric_name", "metric_value"});
}

// Reads scenario fields only if the file has an `op` column, since Nsight Compute's own Device and
// Context columns mean something else.
void read_scenario(const CsvTable& table, const CsvRow& row, NcuLaunch& launch) {
  if (!table.find("op")) return;
  for (std::size_t index = 0; index < row.cells.size(); ++index) {
    const std::string& column = table.columns[index];
    if (is_blank(row.cells[index]) || scenario_field(column) == nullptr) continue;
    try {
      set_field(launch.scenario, column, row.cells[index], "");
    } catch (const InputError& error) {
      launch.error = error.what();
    }
  }
  place_twin_beside(table.file, launch.scenario);
}

}  // namespace

std::optional<double> NcuLaunch::value(std::string_view name,
                                       std::optional<std::string_view> unit) const {
  for (const NcuMetric& metric : metrics) {
    if (lower(metric.name) == lower(name) && metric.value && (!unit || metric.unit == *unit))
      return metric.value;
  }
  return std::nullopt;
}

bool is_ncu_csv(std::string_view text) { return header_offset(text) != std::string_view::npos; }

bool is_described_ncu_csv(std::string_view text) {
  const std::size_t offset = header_offset(text);
  if (offset == std::string_view::npos) return false;
  const std::optional<CsvTable> header =
      parse_csv(text.substr(offset, text.find('\n', offset) - offset), "", {"kernel_name"});
  return header && header->find("op");
}

std::vector<NcuLaunch> parse_ncu_csv(std::string_view text, const std::string& file) {
  std::optional<CsvTable> table = read_table(text, file);
  if (!table || !table->find("id")) {
    throw InputError(file, "has no header with ID and Kernel Name; write it with ncu --csv");
  }
  // Nsight Compute groups thousands, and never writes three decimals.
  standardize_numbers(*table, [](const std::string& column) {
    return column == "metric_value" || is_raw_metric(column) ? Numbers::whole : Numbers::none;
  });
  std::vector<NcuLaunch> launches;
  std::map<std::string, std::size_t> by_id;
  std::vector<std::string> raw_units(table->columns.size());
  for (const CsvRow& row : table->rows) {
    const auto cell = [&](std::string_view column) {
      const std::optional<std::size_t> index = table->find(column);
      return index ? row.cells[*index] : "";
    };
    const std::string id = cell("id");
    if (id.empty()) raw_units = row.cells;
    // ==PROF== lines and the program's own output can also follow the header.
    if (id.empty() || cell("kernel_name").empty()) continue;
    const std::string place = table->place(row.line);
    if (!row.problem.empty()) throw InputError(place, row.problem);
    if (by_id.emplace(id, launches.size()).second) {
      launches.push_back({id, row.line, cell("kernel_name"),
                          parse_extents(cell("block_size"), place),
                          parse_extents(cell("grid_size"), place)});
      read_scenario(*table, row, launches.back());
    }
    std::vector<NcuMetric>& metrics = launches[by_id.at(id)].metrics;
    if (!cell("metric_name").empty()) {
      metrics.push_back(
          make_metric(cell("metric_name"), cell("metric_unit"), cell("metric_value")));
    }
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (!is_raw_metric(table->columns[column])) continue;
      metrics.push_back(make_metric(table->header[column], raw_units[column], row.cells[column]));
    }
  }
  if (launches.empty()) throw InputError(file, "lists no kernel launch");
  return launches;
}

}  // namespace rooftile
