#include "sim/gpu/power.h"

#include <gtest/gtest.h>

#include "tests/sim/gpu/toy_device.h"

namespace rooftile::gpu {
namespace {

// A million cycles: a millisecond at the top clock.
Seconds time_at(Hertz clock) { return Cycles(1e6) / clock; }

double clock_share(Joules core, Load load, const Device& device = toy::device()) {
  return governed_clock(device, device.clock, {.core = core}, load, time_at) / device.clock;
}

TEST(Power, SwitchingFallsWithTheSquareOfTheVoltage) {
  // A quarter of the way from the floor's clock to the top, the voltage has risen by an eighth.
  const Joules energy =
      total_energy(toy::device(), {Joules(16), Joules(5)}, toy::clock * 0.625, Seconds(2));
  EXPECT_DOUBLE_EQ(energy.value(), (16 + 4 * 0.625 * 2) * 0.5625 * 0.5625 + 5 + 10 * 2);
}

TEST(Power, TheClockFallsJustEnoughToHoldTheLimit) {
  EXPECT_EQ(clock_share(Joules(0.085), Load::sustained), 1);
  // At 0.82 of the clock the voltage is 0.5 + 0.5 x 0.64^1.5 = 0.756. The SMs' clocking takes 4 W.
  const Watts at_top(90 / (0.82 * 0.756 * 0.756));
  EXPECT_NEAR(clock_share((at_top - Watts(4)) * millisecond, Load::sustained), 0.82, 1e-4);
}

TEST(Power, ABurstOrAHigherLimitKeepsAHigherClock) {
  Device device = toy::device();
  device.power.burst_headroom = 0.5;
  const double sustained = clock_share(Joules(0.176), Load::sustained, device);
  EXPECT_GT(clock_share(Joules(0.176), Load::burst, device), sustained * 1.05);
  // At 0.905 of the clock the voltage is 0.5 + 0.5 x 0.81^1.5 = 0.8645.
  device.power.limit = Watts(10 + 180 * 0.905 * 0.8645 * 0.8645);
  EXPECT_NEAR(clock_share(Joules(0.176), Load::sustained, device), 0.905, 1e-4);
}

TEST(Power, APauseBetweenCallsLowersTheMeanThatIsLimited) {
  // 190 W for a millisecond and 10 W for another make the limit's 100 W.
  const auto share = [](Seconds pause) {
    return governed_clock(toy::device(), toy::device().clock, {.core = Joules(0.176)},
                          Load::sustained, time_at, pause) /
           toy::clock;
  };
  EXPECT_EQ(share(millisecond * 1.01), 1);
  EXPECT_LT(share(millisecond * 0.9), 1);
}

TEST(Power, PaddingSparesTheTensorCoresAndConstantDataWhatFeedsThemToo) {
  Device device = toy::device();
  device.power.tensor_energy = Joules(1) / Flops(1);
  device.power.vector_energy = Joules(1) / Flops(1);
  device.sm.shared_energy = JoulesPerByte(1);
  LaunchStats stats{.work = {.tensor_flops = Flops(1000), .vector_flops = Flops(7)}};
  stats.work.busy[Pipe::shared] = Cycles(1);
  const auto core = [&](Activity activity) {
    return switching_energy(device, MathFormat::bf16, stats, activity).core;
  };
  EXPECT_EQ(core({}), Joules(1000 + 128 + 7));
  EXPECT_EQ(core({.filled = 0.25}), Joules(250 + 128 + 7));
  EXPECT_EQ(core({.data = 0.5}), Joules(500 + 64 + 7));
}

TEST(Power, TensorCoresMayHoldAKernelToTheRatedClock) {
  Device device = toy::device();
  device.rated_clock = device.clock * 0.9;
  EXPECT_EQ(top_clock(device, Flops(1)), device.clock);
  device.tensor.keeps_rated_clock = true;
  EXPECT_EQ(top_clock(device, Flops(1)), device.rated_clock);
  EXPECT_EQ(top_clock(device, Flops(0)), device.clock);
  device.clock *= 0.5;  // as a lock lowers it
  EXPECT_EQ(top_clock(device, Flops(1)), device.clock);
}

TEST(Power, LoweringTheTopClockLeavesTheEnergyAtAGivenClockAlone) {
  Device device = toy::device();
  device.power.reference_clock = device.clock;
  const Hertz clock = device.clock * 0.6;
  const Joules before = total_energy(device, {Joules(1), Joules(1)}, clock, Seconds(1));
  device.clock *= 0.7;
  EXPECT_EQ(total_energy(device, {Joules(1), Joules(1)}, clock, Seconds(1)), before);
}

}  // namespace
}  // namespace rooftile::gpu
