#include "sim/gpu/power.h"

#include <cmath>
#include <tuple>
#include <utility>

namespace rooftile::gpu {
namespace {

// Below this a real part would shut down rather than slow further.
constexpr double lowest_clock_share = 0.05;

// The voltage stays at its floor up to some clock, and then climbs ever faster. An A100's measured
// curve follows the power 1.5 of the clock above that point.
double relative_voltage(const Power& power, double clock_share) {
  const double above_floor =
      std::max(0.0, (clock_share - power.min_voltage_clock) / (1 - power.min_voltage_clock));
  return power.min_voltage + (1 - power.min_voltage) * above_floor * std::sqrt(above_floor);
}

}  // namespace

Hertz reference_clock(const Device& device) {
  return device.power.reference_clock > Hertz(0) ? device.power.reference_clock : device.clock;
}

Hertz top_clock(const Device& device, Flops products) {
  const bool is_held = device.tensor.keeps_rated_clock && products > Flops(0);
  return is_held ? std::min(device.clock, device.rated_clock) : device.clock;
}

SwitchingEnergy switching_energy(const Device& device, MathFormat format, const LaunchStats& stats,
                                 Activity activity) {
  const Power& power = device.power;
  const Flops as_16_bit = stats.work.tensor_flops * relative_energy(format);
  const Bytes shared = stats.work.busy[Pipe::shared] * device.sm.shared_bandwidth;
  const Joules operands = as_16_bit * activity.filled * power.tensor_energy +
                          shared * device.sm.shared_energy + stats.traffic.l2() * device.l2.energy;
  SwitchingEnergy energy{
      .core = operands * activity.data + stats.work.vector_flops * power.vector_energy,
      .memory = stats.traffic.dram() * device.hbm.energy};
  if (device.l3) energy.memory += stats.traffic.beyond_l2() * device.l3->energy;
  return energy;
}

Joules total_energy(const Device& device, SwitchingEnergy energy, Hertz clock, Seconds time) {
  const double share = clock / reference_clock(device);
  const double voltage = relative_voltage(device.power, share);
  const Joules clocking = device.power.sm_active * as_double(device.sm.count) * share * time;
  return (energy.core + clocking) * voltage * voltage + energy.memory + device.power.idle * time;
}

Watts resting_power(const Device& device, Hertz clock) {
  return total_energy(device, {}, clock, Seconds(1)) / Seconds(1);
}

Hertz governed_clock(const Device& device, Hertz top, SwitchingEnergy energy, Load load,
                     const std::function<Seconds(Hertz)>& time_at, Seconds pause) {
  const Power& power = device.power;
  const auto excess = [&](Hertz clock) {
    const Seconds time = time_at(clock);
    const double headroom =
        load == Load::burst ? power.burst_headroom / (1 + time / power.burst_duration) : 0;
    return (total_energy(device, energy, clock, time) + power.idle * pause) / (time + pause) -
           power.limit * (1 + headroom);
  };
  // False position, with the Illinois rule against an end that sticks.
  Hertz high = top;
  Watts above = excess(high);
  if (above <= Watts(0)) return high;
  Hertz low = std::min(high, reference_clock(device)) * power.min_voltage_clock;
  Watts below = excess(low);
  if (below > Watts(0)) {
    std::tie(high, above) = std::pair(low, below);
    low = std::min(top, reference_clock(device)) * lowest_clock_share;
    below = excess(low);
    if (below > Watts(0)) return low;
  }
  for (int side = 0, steps = 0;; ++steps) {
    const Hertz clock = low + (high - low) * (below / (below - above));
    const Watts miss = excess(clock);
    if (std::abs(miss / power.limit) < 1e-4 || high - low < high * 1e-6 || steps == 100)
      return clock;
    const int moved = miss > Watts(0) ? 1 : -1;
    std::tie(moved > 0 ? high : low, moved > 0 ? above : below) = std::pair(clock, miss);
    if (std::exchange(side, moved) == moved) (moved > 0 ? below : above) *= 0.5;
  }
}

}  // namespace rooftile::gpu
