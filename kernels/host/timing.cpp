#include "kernels/host/timing.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <thread>

namespace rooftile::measure {
namespace {

/// A graph takes microseconds to start, which a sample this long hides.
constexpr double burst_sample_us = 1000;
/// Much longer, and the power limit would pull the clock down.
constexpr double burst_us = 15'000;
constexpr int max_calls = 256;

int fitting(double total, double each, int least, int most) {
  return static_cast<int>(std::clamp<double>(std::round(total / each), least, most));
}

/// A kernel that has passed its check, with its arrays.
class CheckedKernel {
 public:
  CheckedKernel(Gpu& gpu, const Kernel& kernel)
      : gpu_(gpu),
        kernel_(kernel),
        checker_(kernel.problem),
        sets_(make_operands(gpu, kernel.problem, 1)),
        row_(launch_once(gpu, kernel, sets_.front())) {
    check();
  }

  [[nodiscard]] const Row& row() const { return row_; }

  /// The calls take turns over the sets of arrays.
  void launch(int calls) const {
    for (int call = 0; call < calls; ++call) {
      kernel_.launch(sets_[static_cast<std::size_t>(call) % sets_.size()]);
    }
  }

  [[nodiscard]] double rough_time_us() const {
    return summarise(gpu_.time([this] { launch(1); },
                               {.launch = Launch::eager, .warm_ups = 1, .samples = 3})
                         .times_us)
        .median;
  }

  /// Times `calls` at a time, and returns times per call.
  [[nodiscard]] Samples time(int calls, const Schedule& schedule) const {
    // The checked result must not stand in for that of the timed calls.
    gpu_.poison(sets_.back().result, 2 * kernel_.problem.rows * kernel_.problem.cols);
    Samples samples = gpu_.time([this, calls] { launch(calls); }, schedule);
    check();
    for (double& time_us : samples.times_us) {
      time_us /= calls;
    }
    return samples;
  }

  [[nodiscard]] CheckedBurst burst(int calls, double call_us, Schedule schedule) const {
    const double sample_us = calls * call_us;
    schedule.samples = fitting(burst_us, sample_us, 5, 15);
    // The GPU rests for as long as it will work, so that one burst does not throttle the next.
    std::this_thread::sleep_for(
        std::chrono::duration<double, std::micro>(schedule.samples * sample_us));
    const Samples samples = time(calls, schedule);
    return {.row = row_,
            .timing = {.cache = schedule.cache,
                       .time_us = summarise(samples.times_us),
                       .clock_mhz = samples.clock_mhz},
            .copied_gb_per_s = samples.copied_gb_per_s};
  }

  void renew_arrays(int copies) {
    sets_.clear();
    sets_ = make_operands(gpu_, kernel_.problem, copies);
  }

 private:
  void check() const { checker_.check(gpu_, sets_.back().result); }

  Gpu& gpu_;
  const Kernel& kernel_;
  Checker checker_;
  std::vector<Operands> sets_;
  Row row_;
};

int calls_in_burst(double call_us) { return fitting(burst_sample_us, call_us, 1, max_calls); }

}  // namespace

Row launch_once(Gpu& gpu, const Kernel& kernel, const Operands& operands) {
  const std::vector<RecordedLaunch> launches = gpu.launches_of([&] { kernel.launch(operands); });
  return with_twin(kernel.row,
                   twin_of(kernel.row.at("op"), launches, arrays_of(kernel.problem, operands)));
}

std::vector<CheckedBurst> time_bursts(Gpu& gpu, const Kernel& kernel) {
  CheckedKernel checked(gpu, kernel);
  const double call_us = checked.rough_time_us();
  const int calls = calls_in_burst(call_us);
  const CheckedBurst warm = checked.burst(calls, call_us, {});

  const std::int64_t spare_bytes = std::min(2 * gib, gpu.properties().memory_bytes / 4);
  const auto copies = static_cast<int>(
      std::clamp<std::int64_t>(spare_bytes / operand_bytes(kernel.problem), 1, calls));
  checked.renew_arrays(copies);
  return {warm, checked.burst(copies, call_us, {.cache = Cache::cold})};
}

CheckedBurst time_warm_burst(Gpu& gpu, const Kernel& kernel, const Schedule& schedule) {
  const CheckedKernel checked(gpu, kernel);
  const double call_us = checked.rough_time_us();
  return checked.burst(calls_in_burst(call_us), call_us, schedule);
}

SustainedRun time_sustained(Gpu& gpu, const Kernel& kernel, double duration_s) {
  constexpr double sample_us = 40'000;
  const CheckedKernel checked(gpu, kernel);
  const double call_us = checked.rough_time_us();
  const int calls = fitting(sample_us, call_us, 1, max_calls);
  const int half = fitting(duration_s * 1e6 / 2, calls * call_us, 3, 1000);

  Samples samples;
  const Readings readings = watch(
      gpu.sensors(), [&] { samples = checked.time(calls, {.warm_ups = half, .samples = half}); });
  SustainedRun run{.row = checked.row(),
                   .timing = {.load = Load::sustained,
                              .time_us = summarise(samples.times_us),
                              .clock_mhz = samples.clock_mhz},
                   .times_us = samples.times_us,
                   .readings = readings};
  if (readings.clocks_mhz.empty() && samples.clock_mhz) {
    run.readings.clocks_mhz = {*samples.clock_mhz};
  }
  if (!readings.powers_w.empty()) {
    run.timing.power_w = summarise(readings.powers_w).median;
  }
  return run;
}

Row profile_once(Gpu& gpu, const Kernel& kernel) {
  const CheckedKernel checked(gpu, kernel);
  gpu.profile([&] { checked.launch(1); });
  return checked.row();
}

}  // namespace rooftile::measure
