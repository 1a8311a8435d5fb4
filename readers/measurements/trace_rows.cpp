#include "readers/measurements/trace_rows.h"

#include <algorithm>

#include "arch/machine_description.h"
#include "base/core/error.h"
#include "base/schema/fields.h"
#include "readers/traces/read_trace.h"

namespace rooftile {

std::vector<Measurement> rows_of_trace(const std::filesystem::path& path,
                                       const schema::Scenario& overrides) {
  const Trace trace = read_trace(path);
  if (trace.counts.format() != "pytorch") {
    throw InputError(path,
                     "has kernels' times but not their shapes, which only the PyTorch profiler "
                     "records, with record_shapes=True; `replay` reads this file, and with --model "
                     "sets the model's time against each operator of a decode step");
  }
  std::map<GraphIndex, std::vector<Seconds>> times;
  for (const GraphNode& node : trace.nodes) {
    if (node.shape != no_index && node.recorded > Seconds(0))
      times[node.shape].push_back(*node.recorded / node.share);
  }
  if (trace.recorded_on.empty() && !overrides.has_device())
    throw InputError(path, "does not name a GPU that is built in; give --device");
  const std::string& device = overrides.has_device() ? overrides.device() : trace.recorded_on;
  const Bytes cache = describe_machine({.device = device}).machine.device.lasting_cache();
  std::vector<Measurement> rows;
  for (auto& [shape, recorded] : times) {
    // A collective's time includes waiting for its peers.
    if (family_of(trace.shapes[shape].op) == KernelFamily::communication) continue;
    schema::Scenario scenario = trace.shapes[shape].fields();
    merge_fields(parse_document("{command: kernel, stack: torch, launch: graph, load: burst}", ""),
                 scenario);
    scenario.set_device(trace.recorded_on);
    // As in a replay, weights come from memory, and so does what is too large for the cache.
    const Footprint bytes = footprint_of(trace.shapes[shape].op);
    scenario.set_cache(bytes.weights > Bytes(0) || bytes.total() > cache ? "cold" : "warm");
    scenario.MergeFrom(overrides);
    const auto middle = recorded.begin() + std::ssize(recorded) / 2;
    std::nth_element(recorded.begin(), middle, recorded.end());
    rows.push_back(
        {path, std::ssize(rows) + 1, scenario, {{"time_us", *middle / microsecond}}, trace.card});
  }
  if (rows.empty())
    throw InputError(path, "has no kernels with shapes; profile with record_shapes=True");
  return rows;
}

}  // namespace rooftile
