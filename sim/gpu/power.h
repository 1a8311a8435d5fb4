#pragma once

#include <functional>

#include "sim/gpu/kernel_stats.h"

namespace rooftile::gpu {

// The top clock before any what-if change of it.
Hertz reference_clock(const Device& device);

// What a launch's work and traffic cost, whatever its duration.
struct SwitchingEnergy {
  Joules core;    // at the top clock's voltage
  Joules memory;  // off the chip's supply
};

// `activity` is the switching of the tensor cores, and of what feeds them, against that on random
// data.
SwitchingEnergy switching_energy(const Device& device, MathFormat format, const LaunchStats& stats,
                                 double activity = 1);

// With clocking and idle power, over `time` at `clock`.
Joules total_energy(const Device& device, SwitchingEnergy energy, Hertz clock, Seconds time);

enum class Load { burst, sustained };

// The highest clock at which the mean power stays within the limit. A short burst is over before
// the controller has fully reacted, and is allowed more. The chip idles for `pause` between calls.
Hertz governed_clock(const Device& device, SwitchingEnergy energy, Load load,
                     const std::function<Seconds(Hertz)>& time_at, Seconds pause = {});

}  // namespace rooftile::gpu
