#include "sim/kernel/analytic.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/sim/gpu/toy_device.h"

namespace rooftile::kernel {
namespace {

using namespace gpu::toy;

double closed_form(const gpu::TileProgram& kernel, const Device& on = device()) {
  return AnalyticLaunch(kernel, on).time(on.clock) / nanosecond;
}

// With one stage, a step of each of 16 blocks takes 704 cycles unloaded, and the 16 keep DRAM busy
// for 256. So t = 704 + 400 x 256 / t.
TEST(ClosedForm, ATripToDramSlowsWithTheLoadThatTheTripsMake) {
  Device queued = device(16);
  queued.hbm.queue_latency = 400 * nanosecond;
  const double step = (704 + std::sqrt(704.0 * 704 + 4 * 400 * 256)) / 2;
  const gpu::TileProgram kernel = pipeline(16, 1000, 1, Cycles(100));
  EXPECT_NEAR(cycles(kernel, queued) / 1000, step, 0.02 * step);
  EXPECT_NEAR(closed_form(kernel, queued) / 1000, step, 0.01 * step);
}

TEST(ClosedForm, BlocksInStepQueueForAPipeAfterTheirFirstLoad) {
  gpu::TileProgram kernel =
      program(4, 1, {looping({gpu::load({0, {1}, 1}), gpu::vector(Flops(500 * 100))})});
  kernel.shared_memory = 16 * kibibyte;
  const double four_turns = 100 + 564 + 4 * 500 + 4;
  EXPECT_NEAR(cycles(kernel, device(1)), four_turns, 1);
  // The closed form always allows a last store its trip to L2.
  EXPECT_NEAR(closed_form(kernel, device(1)), four_turns + 200, 1);
}

TEST(ClosedForm, BlocksInStepShareL2ForTheirStoresAfterTheirOwnWork) {
  gpu::TileProgram kernel = program(64, 1, {looping({gpu::scalar(Cycles(10))})});
  kernel.groups[0].epilogue = {gpu::scalar(Cycles(1000)), gpu::store({0, {1}, 0})};
  kernel.buffers[0].resident = 1;
  const double in_turn = 100 + 10 + 1000 + 64 * 4 + 200;
  EXPECT_NEAR(cycles(kernel, device(64)), in_turn, 1);
  EXPECT_NEAR(closed_form(kernel, device(64)), in_turn, 1);
}

TEST(ClosedForm, ALoneBlockDoesNotQueueBehindItself) {
  const auto waves = [](Count count) {
    return closed_form(program(4 * count, 10, {looping({gpu::vector(Flops(500 * 100))})}));
  };
  EXPECT_NEAR(waves(3) - waves(2), 100 + 10 * 504, 1e-6);
}

}  // namespace
}  // namespace rooftile::kernel
