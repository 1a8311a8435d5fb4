#include "sim/kernel/analytic.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/sim/gpu/toy_device.h"

namespace rooftile::kernel {
namespace {

using namespace gpu::toy;

// With one stage, a step of each of 16 blocks takes 704 cycles unloaded, and the 16 keep DRAM busy
// for 256. So t = 704 + 400 x 256 / t.
TEST(ClosedForm, ATripToDramSlowsWithTheLoadThatTheTripsMake) {
  Device queued = device(16);
  queued.hbm.queue_latency = 400 * nanosecond;
  const double step = (704 + std::sqrt(704.0 * 704 + 4 * 400 * 256)) / 2;
  const gpu::TileProgram kernel = pipeline(16, 1000, 1, Cycles(100));
  EXPECT_NEAR(cycles(kernel, queued) / 1000, step, 0.02 * step);
  EXPECT_NEAR(AnalyticLaunch(kernel, queued).time(queued.clock) / microsecond, step, 0.01 * step);
}

}  // namespace
}  // namespace rooftile::kernel
