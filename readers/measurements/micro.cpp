#include "readers/measurements/micro.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "arch/catalog.h"
#include "base/core/error.h"
#include "base/tables/csv_numbers.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"

namespace rooftile {
namespace {

constexpr std::array<std::string_view, 3> level_names = {"l2", "l3", "dram"};

const std::string& unit_of(const std::string& benchmark) {
  static const std::map<std::string, std::string> units = {{"constant_clock", "Hz"},
                                                           {"constant_power", "W"},
                                                           {"constant_rate", "FLOP/s"},
                                                           {"copy_bandwidth", "B/s"},
                                                           {"copy_beside_kernel", "B/s"},
                                                           {"host_copy_beside_kernel", "B/s"},
                                                           {"kernel_beside_copy", "s"},
                                                           {"kernel_beside_host_copy", "s"},
                                                           {"device_to_host", "B/s"},
                                                           {"host_to_device", "B/s"},
                                                           {"idle_power", "W"},
                                                           {"launch_eager", "s"},
                                                           {"launch_graph", "s"},
                                                           {"memory_latency", "cycles"},
                                                           {"peak", "FLOP/s"},
                                                           {"peer_copy", "B/s"},
                                                           {"read_bandwidth", "B/s"},
                                                           {"shared_bandwidth", "B/cycle"},
                                                           {"shared_latency", "cycles"},
                                                           {"sm_read_bandwidth", "B/s"},
                                                           {"special_rate", "FLOP/cycle"},
                                                           {"sustained_clock", "Hz"},
                                                           {"sustained_power", "W"},
                                                           {"sustained_rate", "FLOP/s"},
                                                           {"tensor_latency", "cycles"},
                                                           {"tensor_rate", "FLOP/cycle"},
                                                           {"vector_rate", "FLOP/cycle"}};
  const auto found = units.find(benchmark);
  if (found != units.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(units.size());
  for (const auto& [name, unit] : units) names.push_back(name);
  throw InputError(unknown_choice("benchmark", benchmark, names));
}

Level parse_level(const std::string& text) {
  const auto* found = std::ranges::find(level_names, lower(text));
  if (found != level_names.end()) return static_cast<Level>(found - level_names.begin());
  throw InputError(unknown_choice("level", text, {level_names.begin(), level_names.end()}));
}

void read_row(const CsvTable& table, const CsvRow& cells, MicroRow& row) {
  const auto cell = [&](std::string_view column) {
    const std::optional<std::size_t> index = table.find(column);
    return index ? cells.cells[*index] : "";
  };
  if (!cells.problem.empty()) throw InputError(cells.problem);
  row.device = cell("device");
  row.benchmark = canonical_key(cell("benchmark"));
  row.instruction = lower(cell("instruction"));
  row.kernel = cell("kernel");
  row.source = cell("source");
  if (const std::string text = cell("version"); !text.empty() && !is_format_version(text)) {
    throw InputError("version " + in_quotes(text) + " is not one that this release reads");
  }
  row.unit = unit_of(row.benchmark);
  if (cell("unit").empty()) throw InputError("unit", "is empty");
  const std::string unit = replace_all(replace_all(cell("unit"), "/SM", ""), "op/", "FLOP/");
  row.value = parse_positive("value", cell("value") + " " + unit, row.unit);
  if (const std::string text = cell("dtype"); !text.empty()) row.dtype = name_of(parse_dtype(text));
  if (const std::string text = cell("level"); !text.empty()) row.level = parse_level(text);
  if (const std::string text = cell("footprint_bytes"); !text.empty()) {
    row.footprint = Bytes(parse_positive("footprint_bytes", text, "B"));
  }
  if (const std::string text = cell("sms"); !text.empty()) {
    row.sms = std::llround(std::min(parse_positive("sms", text, "count"), 1e9));
  }
  if (const std::string text = cell("clock_mhz"); !text.empty() && text != "0") {
    row.clock = parse_positive("clock_mhz", text, "") * megahertz;
  }
}

}  // namespace

std::string_view name_of(Level level) { return level_names.at(static_cast<std::size_t>(level)); }

bool is_micro_table(std::string_view text, const std::string& file) {
  constexpr std::size_t opening = 4096;
  const std::optional<CsvTable> table =
      parse_csv(text.substr(0, opening), file, {"benchmark", "value", "unit"});
  return table && table->find("benchmark") && table->find("value") && table->find("unit");
}

std::vector<MicroRow> parse_micro_table(std::string_view text, const std::string& file) {
  std::optional<CsvTable> table = parse_csv(text, file, {"benchmark", "value", "unit"});
  if (!table) throw InputError(file, "has no header with benchmark, value and unit");
  standardize_numbers(*table, [](const std::string& column) {
    if (column == "footprint_bytes") return Numbers::whole;
    return column == "value" || column == "clock_mhz" ? Numbers::real : Numbers::none;
  });
  std::vector<MicroRow> rows;
  for (const CsvRow& cells : table->rows) {
    MicroRow& row = rows.emplace_back(MicroRow{.file = file, .place = table->place(cells.line)});
    try {
      read_row(*table, cells, row);
    } catch (const InputError& error) {
      row.error = error.what();
    }
  }
  return rows;
}

std::optional<Level> level_of(const MicroRow& row, const Device& device) {
  if (row.level) return row.level == Level::l3 && !device.l3 ? std::nullopt : row.level;
  if (!row.footprint) return std::nullopt;
  // A cache starts to miss before its usable part is full.
  if (*row.footprint <= 0.75 * device.l2.capacity / as_double(device.l2.instances))
    return Level::l2;
  if (*row.footprint >= 7 * device.last_cache().capacity) return Level::dram;
  const bool in_l3 = device.l3 && *row.footprint >= 1.5 * device.l2.capacity &&
                     *row.footprint <= 0.75 * device.l3->capacity;
  return in_l3 ? std::optional(Level::l3) : std::nullopt;
}

Cycles serial_product_time(const MatrixInstruction& instruction, const Tensor& tensor) {
  constexpr Count columns = 128;
  if (!instruction.reads_shared) return {};
  return Flops(product(2, instruction.m, columns, instruction.k)) /
         (tensor.rate * instruction.efficiency);
}

}  // namespace rooftile
