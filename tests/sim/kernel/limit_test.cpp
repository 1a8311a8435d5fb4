#include <gtest/gtest.h>

#include "sim/kernel/evaluate.h"
#include "tests/sim/kernel/machines.h"

namespace rooftile::kernel {
namespace {

TEST(Limit, TheTensorCoresWinANearTie) {
  const Device device = testing::fixed_machine().device;
  KernelResult result{.clock = device.clock, .main_clock = device.clock};
  result.main.cycles = Cycles(100);
  result.main.work.busy[gpu::Pipe::shared] = Cycles(95) * device.sm.count;
  result.main.work.busy[gpu::Pipe::tensor] = Cycles(94) * device.sm.count;
  EXPECT_EQ(limit_of(result, device), "tensor");
  result.clock = device.clock / 2;
  EXPECT_EQ(limit_of(result, device), "tensor, power");
  result.main.work.busy[gpu::Pipe::tensor] = Cycles(90) * device.sm.count;
  EXPECT_EQ(limit_of(result, device), "shared memory");
}

}  // namespace
}  // namespace rooftile::kernel
