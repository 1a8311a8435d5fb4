#pragma once

#include <functional>

#include "sim/gpu/kernel_stats.h"

namespace rooftile::gpu {

// The top clock before any what-if change of it.
Hertz reference_clock(const Device& device);

// The clock of a kernel with this much work for the tensor cores, where power does not limit it.
Hertz top_clock(const Device& device, Flops products);

// What a launch's work and traffic cost, whatever its duration.
struct SwitchingEnergy {
  Joules core;    // at the top clock's voltage
  Joules memory;  // off the chip's supply
};

// How much the operands make the chip switch, against whole tiles of random values.
struct Activity {
  double data = 1;    // of the tensor cores, and of what feeds them
  double filled = 1;  // share of the products that are no padding, whose zeros switch nothing
};

SwitchingEnergy switching_energy(const Device& device, MathFormat format, const LaunchStats& stats,
                                 Activity activity = {});

// With clocking and idle power, over `time` at `clock`.
Joules total_energy(const Device& device, SwitchingEnergy energy, Hertz clock, Seconds time);

// With the clock running, and no work.
Watts resting_power(const Device& device, Hertz clock);

enum class Load { burst, sustained };

// The highest clock up to `top` at which the mean power stays within the limit. A short burst is
// over before the controller has fully reacted, and is allowed more. The chip idles for `pause`
// between calls.
Hertz governed_clock(const Device& device, Hertz top, SwitchingEnergy energy, Load load,
                     const std::function<Seconds(Hertz)>& time_at, Seconds pause = {});

}  // namespace rooftile::gpu
