#pragma once

#include <span>
#include <utility>
#include <vector>

#include "kernels/host/timing.h"

namespace rooftile::measure {

/// A Gpu whose memory is the host's and whose reference kernels run in the emulator. Its clock
/// moves only through spend().
class EmulatedGpu : public Gpu {
 public:
  explicit EmulatedGpu(Sensors sensors = {}) : sensors_(std::move(sensors)) {}

  [[nodiscard]] const Properties& properties() const override { return card; }
  [[nodiscard]] const Sensors& sensors() const override { return sensors_; }
  [[nodiscard]] bool has_wgmma() const override { return card.compute_major == 9; }

  Memory allocate(std::int64_t bytes) override;
  void fill(void* array, const RandomTensor& tensor) override;
  void poison(void* array, std::int64_t bytes) override;
  void download(void* host, const void* device, std::int64_t bytes) override;
  std::int64_t count_not_finite(const Bf16* array, std::int64_t elements) override;
  /// Runs the work once, and gives that time for every sample.
  Samples time(const Work& work, const Schedule& schedule) override;
  std::vector<RecordedLaunch> launches_of(const Work& work) override;
  void profile(const Work& work) override;

  void gemm(const GemmArguments& arguments) override;
  void prefill(const AttentionArguments& arguments) override;
  void decode(const AttentionArguments& arguments) override;
  void rowwise(const RowwiseArguments& arguments) override;
  void hopper_gemm(const HopperGemmArguments& arguments) override;
  void hopper_attention(const HopperAttentionArguments& arguments) override;

  void spend(double time_us) { now_us_ += time_us; }

  Properties card{.name = "Emulated GPU (80GB)",
                  .compute_major = 9,
                  .sm_count = 132,
                  .memory_bytes = 80 * gib,
                  .l2_bytes = 50 * mib,
                  .gpu_count = 1};
  /// What nvcc made of the kernels. Without it, rows have no twins.
  KeptCode code;
  /// Otherwise it only records launches, whose arrays then need not exist.
  bool runs_kernels = true;
  /// What each call of time() asked for.
  std::vector<Schedule> schedules;
  std::size_t profiled_launches = 0;

 private:
  /// The arrays that a kernel may touch, to the byte.
  using Arrays = std::vector<std::span<std::byte>>;
  auto launcher(const Arrays& arrays);

  Sensors sensors_;
  double now_us_ = 0;
  std::vector<RecordedLaunch> launches_;
};

/// Launches the kernel, and throws WrongResult unless every element of its result is right.
void run_and_check_all(Gpu& gpu, const Kernel& kernel);

}  // namespace rooftile::measure
