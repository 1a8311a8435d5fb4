#include "sim/kernel/evaluate.h"

#include <utility>

#include "sim/kernel/analytic.h"

namespace rooftile::kernel {
namespace {

struct Launch {
  AnalyticLaunch model;
  gpu::KernelStats stats;
  double correction = 1;  // the engine's time over the model's
  Hertz last_clock;
  Seconds last_time;

  Seconds time(Hertz clock) {
    if (std::exchange(last_clock, clock) != clock) last_time = model.time(clock);
    return last_time * correction;
  }
};

}  // namespace

// The clock depends on the power, and the power on the time. The closed form solves that first,
// and the engine runs once at its clock. The engine's own time and traffic then move the clock a
// little, and the closed form gives the slope for that last step.
KernelResult evaluate(const Lowering& lowering, const Device& device,
                      const Conditions& conditions) {
  std::vector<Launch> launches;
  launches.reserve(lowering.launches.size());
  for (const gpu::TileProgram& program : lowering.launches) {
    Launch& launch = launches.emplace_back(Launch{{program, device}});
    launch.stats = {launch.model.counts()};
  }
  const Seconds fixed = lowering.overhead + device.launch_latency * as_double(launches.size());
  const auto time_at = [&](Hertz clock) {
    Seconds time = fixed;
    for (Launch& launch : launches) time += launch.time(clock);
    return time;
  };
  Flops products;
  for (const Launch& launch : launches) products += launch.stats.work.tensor_flops;
  const gpu::Activity activity{
      .data = conditions.constant_weights ? device.power.constant_activity : 1,
      .filled = lowering.filled_share(products)};
  const auto switching = [&] {
    gpu::SwitchingEnergy total;
    for (std::size_t i = 0; i < launches.size(); ++i) {
      const auto [core, memory] =
          gpu::switching_energy(device, lowering.launches[i].format, launches[i].stats, activity);
      total = {total.core + core, total.memory + memory};
    }
    return total;
  };

  const Hertz top = gpu::top_clock(device, products);
  KernelResult result;
  result.clock = result.main_clock =
      gpu::governed_clock(device, top, switching(), conditions.load, time_at, conditions.pause);
  if (conditions.fidelity == Fidelity::cycle) {
    for (std::size_t i = 0; i < launches.size(); ++i) {
      Launch& launch = launches[i];
      launch.stats = gpu::simulate(lowering.launches[i], device, result.clock, conditions.engine);
      launch.correction = launch.stats.cycles / result.clock / launch.time(result.clock);
    }
    result.clock =
        gpu::governed_clock(device, top, switching(), conditions.load, time_at, conditions.pause);
  }
  result.time = fixed;
  result.launch_times.reserve(launches.size());
  for (Launch& launch : launches) {
    result.launch_times.push_back(launch.time(result.clock));
    result.time += result.launch_times.back();
    result.dram_bytes += launch.stats.traffic.dram();
  }
  result.energy = gpu::total_energy(device, switching(), result.clock, result.time);
  if (result.clock < top) {
    const Seconds fastest = time_at(top);
    result.throttling = {
        .lost = result.time - fastest,
        .saved = gpu::total_energy(device, switching(), top, fastest) - result.energy};
  }
  result.main = std::move(launches[lowering.main].stats);
  if (conditions.fidelity != Fidelity::cycle) {
    result.main.cycles = result.launch_times[lowering.main] * result.clock;
  }
  return result;
}

std::vector<Utilization> utilization_of(const KernelResult& result, const Device& device) {
  const gpu::KernelStats& stats = result.main;
  const Seconds time = stats.cycles / result.main_clock;
  const Cycles all_sms = stats.cycles * as_double(device.sm.count);
  std::vector<Utilization> shares;
  shares.reserve(gpu::pipe_count + 5);
  for (std::size_t pipe = 0; pipe < gpu::pipe_count; ++pipe) {
    shares.push_back({gpu::pipe_names[pipe], stats.work.busy[pipe] / all_sms});
  }
  shares.push_back({"sm port", stats.work.received / device.sm.port_bandwidth / all_sms});
  shares.push_back({"l2", std::min(1.0, stats.traffic.l2() / device.l2.bandwidth / time)});
  if (const Seconds crossing = device.l2.time_to_cross(stats.traffic.crossing());
      crossing > Seconds(0))
    shares.push_back({"l2 link", std::min(1.0, crossing / time)});
  if (device.l3) shares.push_back({"l3", stats.traffic.beyond_l2() / device.l3->bandwidth / time});
  shares.push_back({"dram", stats.traffic.dram() / device.hbm.bandwidth / time});
  return shares;
}

std::string_view limit_of(const KernelResult& result, const Device& device) {
  Seconds running;
  for (const Seconds time : result.launch_times) running += time;
  if (running < result.time / 2) return "launch";
  const std::vector<Utilization> shares = utilization_of(result, device);
  const Utilization busiest = *std::max_element(
      shares.begin(), shares.end(),
      [](const Utilization& a, const Utilization& b) { return a.share < b.share; });
  if (busiest.share < 0.5) return "latency";
  // Relieving a resource that is barely busier than the tensor cores would gain nothing.
  constexpr double tie = 0.98;
  const bool is_tensor = std::ranges::any_of(shares, [&](const Utilization& each) {
    return each.resource == "tensor" && each.share >= tie * busiest.share;
  });
  if (!is_tensor) return busiest.resource;
  const bool throttled =
      result.clock < gpu::top_clock(device, result.main.work.tensor_flops) * 0.97;
  return throttled ? "tensor, power" : "tensor";
}

}  // namespace rooftile::kernel
