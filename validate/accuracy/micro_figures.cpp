#include "validate/accuracy/micro_figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text/quantity_text.h"
#include "base/text/text.h"
#include "readers/measurements/columns.h"
#include "scenario/kernel/twin_case.h"
#include "sim/gpu/dram.h"
#include "sim/gpu/power.h"
#include "sim/graph/executor.h"
#include "validate/accuracy/statistics.h"

namespace rooftile {
namespace {

using GemmShape = std::array<Count, 3>;

// What rooftile-measure runs for its sustained load.
constexpr GemmShape sustained_shape = {8192, 8192, 8192};
// These stand in for a search over shapes: large enough to fill any chip, with few and many waves.
constexpr std::array<GemmShape, 4> peak_shapes = {
    {{4096, 4096, 4096}, {4096, 8192, 8192}, {8192, 8192, 4096}, {8192, 8192, 8192}}};

struct Figure {
  Figure(std::optional<double> number, std::string fields)
      : value(number), origin(std::move(fields)) {}
  template <int... Powers>
  Figure(Quantity<Powers...> quantity, std::string fields)
      : Figure(quantity.value(), std::move(fields)) {}

  std::optional<double> value;  // in the row's unit
  std::string origin;           // the fields that give it, or why there are none
};

struct Bench {
  const Simulator& simulator;
  const ResolvedScenario& resolved;
  const MicroRow& row;
  const Device& device = resolved.description->machine.device;

  [[nodiscard]] Hertz clock() const { return row.clock.value_or(device.clock); }
  [[nodiscard]] std::string dtype() const { return row.dtype.empty() ? "bf16" : row.dtype; }
};

struct MemoryLevel {
  BytesPerSecond bandwidth;
  Seconds latency;
  std::string bandwidth_fields;
  std::string latency_field;
};

std::optional<MemoryLevel> memory_of(const Bench& bench) {
  const Device& device = bench.device;
  const std::optional<Level> level = level_of(bench.row, device);
  if (!level) return std::nullopt;
  if (level == Level::dram) {
    return MemoryLevel{device.hbm.bandwidth * device.hbm.efficiency, device.hbm.latency,
                       "hbm.bandwidth x hbm.efficiency", "hbm.latency"};
  }
  const Cache& cache = level == Level::l2 ? device.l2 : *device.l3;
  const std::string name(name_of(*level));
  return MemoryLevel{cache.bandwidth, cache.latency, name + ".bandwidth", name + ".latency"};
}

Figure memory_figure(const Bench& bench) {
  const std::optional<MemoryLevel> memory = memory_of(bench);
  if (!memory) return {std::nullopt, "between two levels"};
  if (bench.row.benchmark == "memory_latency") {
    return {memory->latency * bench.clock(), memory->latency_field};
  }
  Figure all{memory->bandwidth, memory->bandwidth_fields};
  if (bench.row.sms == 0) return all;
  const Sm& sm = bench.device.sm;
  const double sms = as_double(bench.row.sms);
  return std::min({all, Figure{sm.port_bandwidth * bench.clock() * sms, "sm.port_bandwidth"},
                   Figure{sm.bytes_in_flight / memory->latency * sms,
                          "sm.bytes_in_flight / " + memory->latency_field}},
                  [](const Figure& a, const Figure& b) { return a.value < b.value; });
}

Figure copy_figure(const Bench& bench) {
  const Hbm& hbm = bench.device.hbm;
  return {hbm.bandwidth * hbm.efficiency / (1 + gpu::turnaround_cost(hbm) / 2), "hbm.turnaround"};
}

Figure tensor_figure(const Bench& bench) {
  const Tensor& tensor = bench.device.tensor;
  const std::string& name = bench.row.instruction;
  const auto instruction = std::ranges::find_if(
      tensor.instructions,
      [&](const MatrixInstruction& one) { return name.empty() || one.name == name; });
  if (instruction == tensor.instructions.end()) return {std::nullopt, name + " is not described"};
  if (bench.row.benchmark == "tensor_latency") {
    return {instruction->latency + serial_product_time(*instruction, tensor),
            instruction->name + ".latency"};
  }
  const MathFormat format = bench.device.math_format(parse_dtype(bench.dtype()));
  return {bench.device.math_rate(format) * instruction->efficiency,
          fmt::format("tensor.rate x {}.efficiency", instruction->name)};
}

Figure peer_figure(const Bench& bench) {
  const schema::ScaleUp& links = bench.resolved.description->system.fields.scale_up();
  const Fabric& fabric = bench.device.fabric;
  const Count peers = links.has_peers() ? links.peers() : fabric.links;
  const double share = links.topology() == "mesh" ? ratio(1, peers) : 1;
  return {fabric.bandwidth * share * links.efficiency(), "fabric.bandwidth x scale_up.efficiency"};
}

schema::Result run_gemm(const Bench& bench, const GemmShape& shape, const std::string& load) {
  schema::Scenario scenario = bench.resolved.scenario;
  scenario.set_command("kernel");
  scenario.set_op("gemm");
  scenario.set_dtype(bench.dtype());
  scenario.set_m(shape[0]);
  scenario.set_n(shape[1]);
  scenario.set_k(shape[2]);
  scenario.set_load(load);
  if (bench.row.benchmark.starts_with("constant_")) scenario.set_weights("constant");
  // These benchmarks are handed narrow operands, and convert nothing.
  scenario.add_set("stack.kernels.gemm.quantize=none");
  return bench.simulator.run(scenario);
}

FlopsPerSecond rate_of(const schema::Result& result) {
  return Flops(result.flop()) / (result.time_us() * microsecond);
}

Figure sustained_figure(const Bench& bench) {
  const schema::Result result = run_gemm(bench, sustained_shape, "sustained");
  const std::string origin = fmt::format("a simulated GEMM, {}", fmt::join(sustained_shape, " x "));
  if (bench.row.benchmark.ends_with("_clock")) return {result.clock_mhz() * megahertz, origin};
  if (bench.row.benchmark.ends_with("_power")) return {result.gpu_power_w(), origin};
  return {rate_of(result), origin};
}

schema::Scenario kernel_of(const MicroRow& row, const schema::Scenario& machine) {
  if (row.kernel.empty()) throw InputError("kernel", "is empty");
  schema::Scenario own;
  own.set_command("kernel");
  for (const std::string& field : split(row.kernel, ' ')) {
    const std::size_t equals = field.find('=');
    if (equals == std::string::npos)
      throw InputError("kernel", in_quotes(field) + " is not NAME=VALUE");
    const std::string name = field.substr(0, equals);
    if (!is_condition(name) && !is_retired_column(name))
      set_field(own, name, field.substr(equals + 1), "kernel");
  }
  place_twin_beside(row.file, own);
  if (machine.has_twin()) own.clear_twin();
  // Merging adds the row's `set` to the user's own.
  schema::Scenario scenario = machine;
  scenario.MergeFrom(own);
  return scenario;
}

// Simulates a kernel and a copy on two streams. Whichever the row does not measure is made much
// longer, so that it overlaps all of the other.
Figure overlap_figure(const Bench& bench) {
  const std::string& name = bench.row.benchmark;
  const schema::Result result = bench.simulator.run(kernel_of(bench.row, bench.resolved.scenario));
  const BytesPerSecond dram = bench.device.hbm.bandwidth * bench.device.hbm.efficiency;
  const bool from_host = contains(name, "host");
  const BytesPerSecond rate = from_host
                                  ? bench.resolved.description->machine.system.host.link_bandwidth
                                  : BytesPerSecond(*copy_figure(bench).value);
  const bool of_kernel = name.starts_with("kernel");
  constexpr double longer = 100;
  const Seconds time = result.time_us() * microsecond;
  const double calls = of_kernel ? 1 : longer;
  const Seconds copying = time * (of_kernel ? longer : 1);
  const std::vector<Span> spans =
      execute({.nodes = {{}, {}}}, {{time * calls, {Bytes(result.dram_bytes()) * calls / dram}},
                                    {copying, {copying * (from_host ? rate / dram : 1)}}});
  const std::string origin = "two simulated streams";
  if (of_kernel) return {spans[0].end, origin};
  return {rate * (copying / spans[1].end), origin};
}

Figure peak_figure(const Bench& bench) {
  FlopsPerSecond best;
  for (const GemmShape& shape : peak_shapes) {
    best = std::max(best, rate_of(run_gemm(bench, shape, "burst")));
  }
  return {best, fmt::format("the best of {} simulated GEMMs", peak_shapes.size())};
}

Figure figure_of(const Bench& bench) {
  static const std::map<std::string, Figure (*)(const Bench&)> worked_out = {
      {"memory_latency", memory_figure},
      {"read_bandwidth", memory_figure},
      {"sm_read_bandwidth", memory_figure},
      {"copy_bandwidth", copy_figure},
      {"tensor_rate", tensor_figure},
      {"tensor_latency", tensor_figure},
      {"peer_copy", peer_figure},
      {"sustained_clock", sustained_figure},
      {"sustained_power", sustained_figure},
      {"sustained_rate", sustained_figure},
      {"constant_clock", sustained_figure},
      {"constant_power", sustained_figure},
      {"constant_rate", sustained_figure},
      {"kernel_beside_copy", overlap_figure},
      {"kernel_beside_host_copy", overlap_figure},
      {"copy_beside_kernel", overlap_figure},
      {"host_copy_beside_kernel", overlap_figure},
      {"peak", peak_figure}};
  const std::string& name = bench.row.benchmark;
  if (const auto found = worked_out.find(name); found != worked_out.end()) {
    return found->second(bench);
  }
  const Device& device = bench.device;
  const LaunchCosts& launch = bench.resolved.description->machine.stack.launch;
  const Figure host{bench.resolved.description->machine.system.host.link_bandwidth,
                    "system.host.link_bandwidth"};
  const std::map<std::string, Figure> stated = {
      {"shared_latency", {device.sm.shared_latency, "sm.shared_memory.latency"}},
      {"shared_bandwidth", {device.sm.shared_bandwidth, "sm.shared_memory.bandwidth"}},
      {"vector_rate", {device.sm.vector_rate, "sm.vector_rate"}},
      {"special_rate", {device.sm.special_rate, "sm.special_rate"}},
      {"idle_power",
       {gpu::resting_power(device, bench.clock()),
        "power.idle, the memory stacks and power.sm_active"}},
      {"launch_graph",
       {device.launch_latency + launch.graph, "launch_latency + stack.launch.graph"}},
      {"host_to_device", host},
      {"device_to_host", host},
      {"launch_eager", {launch.eager, "stack.launch.eager"}}};
  const auto found = stated.find(name);
  return found != stated.end() ? found->second : Figure{std::nullopt, "not modelled"};
}

std::string conditions_of(const MicroRow& row) {
  std::vector<std::string> items = {row.dtype, row.instruction};
  if (row.level) items.emplace_back(name_of(*row.level));
  if (row.footprint) items.push_back(to_text(*row.footprint));
  if (row.sms > 0) items.push_back(fmt::format("{} SM{}", row.sms, row.sms > 1 ? "s" : ""));
  // The operator and its sizes; the rest of a kernel's fields would not fit on the line.
  for (const std::string& field : split(row.kernel, ' ')) {
    const std::string key = field.substr(0, field.find('='));
    if (key == "op") items.push_back(field.substr(field.find('=') + 1));
    if (key == "m" || key == "seq" || key == "context" || key == "rows") items.push_back(field);
  }
  std::erase(items, "");
  return fmt::format("{}", fmt::join(items, " "));
}

schema::Comparison compare(const Simulator& simulator, const MicroRow& row,
                           schema::Scenario settings) {
  if (!row.error.empty()) throw InputError(row.error);
  settings.set_device(row.device);
  const ResolvedScenario resolved = simulator.resolve_machine(settings);
  const Figure figure = figure_of({simulator, resolved, row});
  schema::Comparison comparison;
  comparison.set_place(row.place);
  comparison.set_device(resolved.description->device.fields.name());
  comparison.set_name(row.benchmark);
  comparison.set_conditions(conditions_of(row));
  comparison.set_unit(row.unit);
  comparison.set_measured(row.value);
  if (figure.value) set_values(row.value, *figure.value, comparison);
  comparison.set_limit(figure.origin);
  if (!row.source.empty()) comparison.set_source(row.source);
  return comparison;
}

}  // namespace

void add_microbenchmarks(const Simulator& simulator, const std::vector<MicroRow>& rows,
                         const schema::Scenario& settings, schema::Validation& report) {
  for (const MicroRow& row : rows) {
    try {
      report.mutable_microbenchmarks()->Add(compare(simulator, row, settings));
    } catch (const InputError& error) {
      add_failure(row.place, error.what(), *report.mutable_failures());
    }
  }
}

}  // namespace rooftile
