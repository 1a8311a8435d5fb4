#include "kernels/host/worker_protocol.h"

#include <algorithm>
#include <istream>
#include <ostream>
#include <string>

#include "kernels/host/errors.h"
#include "kernels/host/text.h"

namespace rooftile::measure {
namespace {

void add_item(std::string& list, const std::string& item) {
  list += (list.empty() ? "" : ",") + item;
}

std::string member(const std::string& key, const std::string& text) {
  return json_string(key) + ":" + json_string(text);
}

/// The code stays in its files, since a module takes megabytes and serves many rows.
std::string twin_json(const Twin& twin) {
  std::vector<std::string> modules;
  modules.reserve(twin.modules.size());
  for (const Module& module : twin.modules) {
    modules.push_back(json_object({{"name", json_string(module.name)},
                                   {"target", json_string(module.target)},
                                   {"assembly_file", json_string(module.assembly_file)},
                                   {"binary_file", json_string(module.binary_file)}}));
  }
  return json_object(
      {{"name", json_string(twin.name)}, {"content", twin.json}, {"modules", json_list(modules)}});
}

std::string rows_json(const std::vector<Row>& rows) {
  std::vector<std::string> items;
  for (const Row& row : rows) {
    std::string cells;
    for (const Cell& cell : row.cells) {
      add_item(cells, member(cell.column, cell.text));
    }
    items.push_back(json_object({{"file", json_string(row.file)},
                                 {"cells", "{" + cells + "}"},
                                 {"twin", row.twin ? twin_json(*row.twin) : "null"}}));
  }
  return json_list(items);
}

/// Returns whether this process can take another case.
bool answer(const Case& one, std::ostream& out) {
  const auto refuse = [&](const char* status, const std::exception& error) {
    out << '{' << member("status", status) << ',' << member("reason", error.what()) << "}\n";
  };
  try {
    const std::string rows = rows_json(one.run());
    out << '{' << member("status", "measured") << R"(,"rows":)" << rows << "}\n";
  } catch (const Unsupported& error) {
    refuse("skipped", error);
  } catch (const GpuFault& error) {
    refuse("faulted", error);
    return false;
  } catch (const std::exception& error) {
    refuse("failed", error);
  }
  return true;
}

}  // namespace

void serve_cases(Gpu& gpu, const std::vector<Benchmark>& benchmarks, std::istream& requests,
                 std::ostream& out) {
  Cases cases;
  std::string list;
  for (const Benchmark& benchmark : benchmarks) {
    for (const Case& one : benchmark.cases(gpu)) {
      add_item(list, "{" + member("benchmark", benchmark.name) + "," + member("label", one.label) +
                         "," + member("variant", one.variant) + R"(,"patience_s":)" +
                         std::to_string(benchmark.patience_s) + "}");
      cases.push_back(one);
    }
  }
  std::string properties = to_json(gpu.properties(), slug(gpu.properties().name));
  std::erase(properties, '\n');
  out << R"({"properties":)" << properties << R"(,"cases":[)" << list << "]}\n" << std::flush;

  bool usable = true;
  for (std::size_t number = 0; usable && requests >> number;) {
    if (number >= cases.size()) {
      throw UsageError("there is no case " + std::to_string(number));
    }
    usable = answer(cases[number], out);
    out << std::flush;
  }
}

}  // namespace rooftile::measure
