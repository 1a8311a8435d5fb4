#include "validate/draft/draft_micro.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sim/gpu/power.h"
#include "validate/accuracy/statistics.h"

namespace rooftile {
namespace {

double nearest_power_of_two(double value) { return std::exp2(std::round(std::log2(value))); }

// Snaps a rate to a power of two within 6%: pipe widths are powers of two, and a benchmark's loop
// overhead costs a few percent.
double nominal(double rate) {
  const double width = nearest_power_of_two(rate);
  return std::abs(rate / width - 1) < 0.06 ? width : rate;
}

struct Wanted {
  std::string_view benchmark;
  std::optional<Level> level;
  Count sms = 0;
  std::string_view dtype;
  std::string_view instruction;
};

class Drafter {
 public:
  Drafter(const std::vector<MicroRow>& micro, const MachineDescription& card)
      : micro_(micro), card_(card), device_(card.machine.device) {}

  std::vector<DraftLine> lines() && {
    draft_sm();
    draft_cache(Level::l2, device_.l2);
    if (device_.l3) draft_cache(Level::l3, *device_.l3);
    draft_dram();
    draft_port();
    draft_tensor();
    draft_fixed_costs();
    return std::move(lines_);
  }

 private:
  // The median of `value` over the matching rows.
  template <class Value>
  [[nodiscard]] std::optional<double> median(const Wanted& wanted, Value value) const {
    std::vector<double> values;
    for (const MicroRow& row : micro_) {
      if (row.error.empty() && row.benchmark == wanted.benchmark && row.sms == wanted.sms &&
          (!wanted.level || level_of(row, device_) == wanted.level) &&
          (wanted.dtype.empty() || row.dtype == wanted.dtype) &&
          (wanted.instruction.empty() || row.instruction == wanted.instruction)) {
        values.push_back(value(row));
      }
    }
    return values.empty() ? std::nullopt : std::optional(quantile(values, 0.5));
  }

  [[nodiscard]] std::optional<double> median(const Wanted& wanted) const {
    return median(wanted, [](const MicroRow& row) { return row.value; });
  }

  // Cycles to seconds, or bytes per second to bytes per cycle, at each row's own clock.
  [[nodiscard]] std::optional<double> over_clock(const Wanted& wanted) const {
    return median(wanted, [&](const MicroRow& row) {
      return row.value / row.clock.value_or(device_.clock).value();
    });
  }

  void add(const std::string& path, double value, const char* unit, const std::string& origin) {
    lines_.push_back({path, value, unit, "micro.csv: " + origin});
  }

  void draft_sm() {
    if (const auto cycles = median({"shared_latency"})) {
      add("sm.shared_memory.latency", *cycles, "cycles", "shared_latency");
    }
    for (const auto& [benchmark, path, unit] :
         {std::array{"shared_bandwidth", "sm.shared_memory.bandwidth", "B/cycle"},
          std::array{"vector_rate", "sm.vector_rate", "FLOP/cycle"},
          std::array{"special_rate", "sm.special_rate", "FLOP/cycle"}}) {
      if (const auto rate = median({benchmark})) add(path, nominal(*rate), unit, benchmark);
    }
  }

  void draft_cache(Level level, Cache& cache) {
    const std::string name(name_of(level));
    if (const auto latency = over_clock({"memory_latency", level})) {
      cache.latency = Seconds(*latency);
      add(name + ".latency", *latency, "s", "memory_latency, of footprints that it holds");
    }
    if (const auto rate = median({"read_bandwidth", level})) {
      add(name + ".bandwidth", *rate, "B/s", "read_bandwidth, of footprints that it holds");
    }
  }

  void draft_dram() {
    Hbm& hbm = device_.hbm;
    if (const auto latency = over_clock({"memory_latency", Level::dram})) {
      hbm.latency = Seconds(*latency);
      add("hbm.latency", *latency, "s", "memory_latency, far beyond the caches");
    }
    const auto read = median({"read_bandwidth", Level::dram});
    if (!read) return;
    add("hbm.efficiency", std::min(1.0, BytesPerSecond(*read) / hbm.bandwidth), "",
        "read_bandwidth far beyond the caches, over hbm.bandwidth");
    if (const auto copy = median({"copy_bandwidth"})) {
      // Half of a copy's bytes are writes, and each write batch costs a DRAM bus turnaround.
      const Seconds batch_time =
          hbm.write_batch / (BytesPerSecond(*read) / as_double(hbm.channels));
      add("hbm.turnaround", (batch_time * 2 * std::max(0.0, *read / *copy - 1)).value(), "s",
          "copy_bandwidth against read_bandwidth");
    }
  }

  // One SM reads at its port's rate or at its bytes in flight over the latency, whichever is less.
  // A benchmark gives the one that limits it, and only a floor for the other.
  void draft_port() {
    constexpr double clearly_less = 0.9;
    Sm& sm = device_.sm;
    const Wanted from_l2{"sm_read_bandwidth", Level::l2, 1};
    const auto near = median(from_l2);
    if (const auto far = median({"sm_read_bandwidth", Level::dram, 1})) {
      const Bytes in_flight = BytesPerSecond(*far) * device_.hbm.latency;
      if (!near || *far < clearly_less * *near || in_flight > sm.bytes_in_flight) {
        sm.bytes_in_flight = in_flight;
        add("sm.bytes_in_flight", in_flight.value(), "capacity",
            "sm_read_bandwidth of one SM from DRAM, times hbm.latency");
      }
    }
    if (!near) return;
    const BytesPerCycle port(*over_clock(from_l2));
    if (BytesPerSecond(*near) < clearly_less * sm.bytes_in_flight / device_.l2.latency ||
        port > sm.port_bandwidth) {
      add("sm.port_bandwidth", port.value(), "B/cycle", "sm_read_bandwidth of one SM from L2");
    }
  }

  [[nodiscard]] std::optional<double> tensor_median(std::string_view benchmark,
                                                    std::string_view dtype,
                                                    const MatrixInstruction& instruction) const {
    return median({.benchmark = benchmark, .dtype = dtype, .instruction = instruction.name});
  }

  // Only the instruction that libraries use shows the full width of the matrix units.
  void draft_tensor_width() {
    constexpr double least_efficiency = 0.55;
    constexpr double noise = 1.03;
    Tensor& tensor = device_.tensor;
    const MatrixInstruction& first = tensor.instructions.front();
    const auto wide = tensor_median("tensor_rate", "bf16", first);
    if (!wide) return;
    const double share = FlopsPerCycle(*wide) / tensor.rate;
    if (share < least_efficiency || share > noise) {
      tensor.rate = FlopsPerCycle(std::exp2(std::ceil(std::log2(*wide / noise))));
      add("tensor.rate", tensor.rate.value(), "FLOP/cycle", "tensor_rate, up to a power of two");
    }
    for (const char* dtype : {"tf32", "fp16", "fp8", "int8"}) {
      if (const auto rate = tensor_median("tensor_rate", dtype, first)) {
        add(fmt::format("tensor.formats.{}", dtype), nearest_power_of_two(*rate / *wide), "",
            "tensor_rate over that of bf16, to a power of two");
      }
    }
  }

  void draft_tensor() {
    draft_tensor_width();
    for (MatrixInstruction& instruction : device_.tensor.instructions) {
      const std::string path = "tensor.instructions." + instruction.name;
      if (const auto rate = tensor_median("tensor_rate", "bf16", instruction)) {
        instruction.efficiency = std::min(1.0, FlopsPerCycle(*rate) / device_.tensor.rate);
        add(path + ".efficiency", instruction.efficiency, "",
            "tensor_rate in bf16, over tensor.rate");
      }
      if (const auto cycles = tensor_median("tensor_latency", "bf16", instruction)) {
        const Cycles running = serial_product_time(instruction, device_.tensor);
        add(path + ".latency", std::max(Cycles(*cycles) - running, Cycles(0)).value(), "cycles",
            running > Cycles(0) ? "tensor_latency, less the product's own time" : "tensor_latency");
      }
    }
  }

  void draft_fixed_costs() {
    if (const auto each = median({"launch_graph"})) {
      // No benchmark separates the device's launch latency from the stack's gap between kernels, so
      // the gap keeps its value, capped at half of the measured time.
      const Seconds gap = std::min(card_.machine.stack.launch.graph, Seconds(*each) / 2);
      add("launch_latency", (Seconds(*each) - gap).value(), "s",
          "launch_graph, less the stack's gap between kernels");
    }
    const auto unexplained = [&](const MicroRow& row) {
      return row.value - gpu::resting_power(device_, row.clock.value_or(device_.clock)).value();
    };
    if (const auto more = median({"idle_power"}, unexplained)) {
      add("power.idle", std::max(card_.device.fields.power().idle() + *more, 0.0), "W",
          "idle_power, less that of the memory stacks and of the SMs' clock");
    }
  }

  const std::vector<MicroRow>& micro_;
  const MachineDescription& card_;
  Device device_;  // with the values drafted so far that later ones depend on
  std::vector<DraftLine> lines_;
};

}  // namespace

std::vector<DraftLine> micro_lines(const std::vector<MicroRow>& micro,
                                   const MachineDescription& card) {
  return Drafter(micro, card).lines();
}

}  // namespace rooftile
