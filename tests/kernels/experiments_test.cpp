#include "kernels/host/experiments.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "kernels/common/clock_stamp.h"
#include "tests/kernels/emulated_gpu.h"

namespace rooftile::measure {
namespace {

using testing::HasSubstr;

TEST(Experiments, ListDistinctCasesOnEveryGeneration) {
  for (const int major : {8, 9}) {
    EmulatedGpu gpu;
    gpu.card.compute_major = major;
    for (const Cases& cases : {fewer_sms_cases(gpu), beside_copy_cases(gpu), counter_cases(gpu)}) {
      std::set<std::string> labels;
      for (const Case& one : cases) {
        EXPECT_TRUE(labels.insert(one.label).second) << one.label;
      }
    }
    EXPECT_EQ(counter_cases(gpu).size(), major == 9 ? 39 : 23);
    EXPECT_THAT(fewer_sms_cases(gpu).front().label, HasSubstr("set=sm.count=66"));
  }
}

TEST(Experiments, DoNotLoseOtherKernelsToOneThatHangs) {
  EmulatedGpu gpu;
  for (const Cases& cases : {fewer_sms_cases(gpu), beside_copy_cases(gpu)}) {
    std::set<std::string> variants;
    for (const Case& one : cases) {
      variants.insert(one.variant);
    }
    EXPECT_EQ(variants.size(), 7);
  }
  EXPECT_TRUE(std::ranges::is_partitioned(counter_cases(gpu), [](const Case& one) {
    return one.label.find("implementation") == std::string::npos;
  }));
}

TEST(Experiments, AskTheGpuForTheirConditions) {
  EmulatedGpu gpu;
  const Kernel kernel = rowwise_kernel(gpu, {.shape = {RowwiseOp::softmax, 2, 64}});
  const CheckedBurst burst = time_warm_burst(gpu, kernel, {.sms = 33, .beside = Beside::host_copy});
  EXPECT_EQ(gpu.schedules.back().sms, 33);
  EXPECT_EQ(gpu.schedules.back().beside, Beside::host_copy);
  EXPECT_EQ(scenario_text(burst.row),
            "stack=reference op=softmax dtype=bf16 rows=2 cols=64 warps=1");
}

TEST(Experiments, GiveOnlyACopyWithinTheDeviceItsOwnSms) {
  EmulatedGpu gpu;
  const Kernel kernel = rowwise_kernel(gpu, {.shape = {RowwiseOp::softmax, 2, 64}});
  EXPECT_THAT(beside_copy_rows(gpu, kernel, Beside::copy).at(1).at("kernel"),
              HasSubstr("set=sm.count=99"));
  EXPECT_EQ(gpu.schedules.back().sms, 99);
  EXPECT_THAT(beside_copy_rows(gpu, kernel, Beside::host_copy).at(1).at("kernel"),
              testing::Not(HasSubstr("set=")));
  EXPECT_EQ(gpu.schedules.back().sms, 132);
}

TEST(Experiments, ShowAProfilerOneLaunchOfACheckedKernel) {
  EmulatedGpu gpu;
  Kernel kernel = rowwise_kernel(gpu, {.shape = {RowwiseOp::softmax, 2, 64}});
  EXPECT_EQ(profile_once(gpu, kernel).at("cols"), "64");
  EXPECT_EQ(gpu.profiled_launches, 1);
  kernel.problem.expected = rowwise_problem({RowwiseOp::rmsnorm, 2, 64}).expected;
  EXPECT_ANY_THROW(profile_once(gpu, kernel));
  EXPECT_EQ(gpu.profiled_launches, 1);
}

TEST(Experiments, ConstantDataIsCheckedLikeAnyOther) {
  EmulatedGpu gpu;
  const GemmShape shape{1, 8, 32, 16};
  for (const Data data : {Data::constant_weights, Data::constant}) {
    const Kernel kernel = with_data(gemm_kernel(gpu, {.shape = shape, .tiling = 5}), shape, data);
    EXPECT_EQ(kernel.row.at("weights"), "constant");
    EXPECT_EQ(kernel.problem.inputs[1].at(3), kernel.problem.inputs[1].at(4));
    EXPECT_EQ(kernel.problem.inputs[0].at(3) == kernel.problem.inputs[0].at(4),
              data == Data::constant);
    EXPECT_NO_THROW(run_and_check_all(gpu, kernel));
  }
}

TEST(Clock, IsCyclesOverTimeWithinTheSamplesAlone) {
  // Two samples of 1 ms at 1400 MHz, with a long pause at 2000 MHz between them. Each SM's counter
  // has its own start, and one SM misses a stamp.
  std::vector<ClockStamp> stamps(4);
  for (int sm = 0; sm < 3; ++sm) {
    const std::int64_t start = std::int64_t{sm} * 999'999'999;
    stamps[0][sm] = {start, 1'000'000};
    stamps[1][sm] = {start + 1'400'000, 2'000'000};
    stamps[2][sm] = {start + 21'400'000, 12'000'000};
    stamps[3][sm] = {start + 22'800'000, 13'000'000};
  }
  stamps[2][1] = {};
  EXPECT_EQ(stamped_clock_mhz(stamps), 1400);
  EXPECT_FALSE(stamped_clock_mhz(std::vector<ClockStamp>(2)));
}

TEST(Clock, IsThatOfTheWorkingSmAmongIdleOnes) {
  std::vector<ClockStamp> stamps(2);
  for (int sm = 0; sm < 3; ++sm) {
    stamps[0][sm] = {0, 1000};
    stamps[1][sm] = {sm == 1 ? 1830 : 2040, 2000};
  }
  EXPECT_EQ(stamped_clock_mhz(stamps), 1830);
}

TEST(Fp8Tolerance, CoversAccumulatorsThatKeepFourteenBits) {
  const GemmShape shape{1, 1, 32, 57344};
  const Problem problem = gemm_problem(shape, Dtype::fp8);
  const std::vector<double> exact = problem.expected({.count = 8});
  double error = 0;
  double norm = 0;
  for (int col = 0; col < 8; ++col) {
    double sum = 0;
    for (int k = 0; k < shape.k; ++k) {
      sum += to_float(to_e4m3(problem.inputs[0].at(k))) * problem.inputs[1].at((col * shape.k) + k);
      if (k % 32 == 31) {
        int exponent = 0;
        const double fraction = std::frexp(sum, &exponent);
        sum = std::ldexp(std::trunc(fraction * 0x1p14), exponent - 14);
      }
    }
    error += std::pow(sum - exact[col], 2);
    norm += std::pow(exact[col], 2);
  }
  EXPECT_GT(std::sqrt(error / norm), gemm_problem(shape, Dtype::bf16).tolerance);
  EXPECT_LT(std::sqrt(error / norm), problem.tolerance / 2);
}

}  // namespace
}  // namespace rooftile::measure
