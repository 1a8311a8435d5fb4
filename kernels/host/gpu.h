#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/common/random.h"
#include "kernels/host/properties.h"
#include "kernels/host/rows.h"
#include "kernels/host/sensors.h"
#include "kernels/reference/hopper_arguments.h"

namespace rooftile::measure {

/// Device memory, aligned to 256 bytes and freed with its last owner.
using Memory = std::shared_ptr<std::byte>;

/// Queues work on the GPU and returns without waiting.
using Work = std::function<void()>;

/// A `copy` within the device runs on the SMs that the schedule leaves out.
enum class Beside : std::uint8_t { nothing, copy, host_copy };

struct Schedule {
  Launch launch = Launch::graph;
  Cache cache = Cache::warm;  // cold empties L2 before each sample, outside its time
  int warm_ups = 2;
  int samples = 15;
  int sms = 0;                      // that the work may use; 0 for all
  Beside beside = Beside::nothing;  // on another stream, throughout
};

struct Samples {
  std::vector<double> times_us;
  std::optional<double> clock_mhz;        // cycles over time, within the samples
  std::optional<double> copied_gb_per_s;  // by the copy beside them, unless it hardly moved
};

/// One GPU with one in-order queue: what measuring a kernel needs, with no CUDA type in sight.
/// Failures are a GpuFault, or Unsupported when memory runs out.
class Gpu {
 public:
  virtual ~Gpu() = default;

  [[nodiscard]] virtual const Properties& properties() const = 0;
  [[nodiscard]] virtual const Sensors& sensors() const = 0;
  [[nodiscard]] virtual bool has_wgmma() const = 0;

  virtual Memory allocate(std::int64_t bytes) = 0;
  virtual void fill(void* array, const RandomTensor& tensor) = 0;
  /// Sets every bit, which makes a NaN in every floating-point format.
  virtual void poison(void* array, std::int64_t bytes) = 0;

  // These wait for the queue.
  virtual void download(void* host, const void* device, std::int64_t bytes) = 0;
  virtual std::int64_t count_not_finite(const Bf16* array, std::int64_t elements) = 0;
  /// Runs `work` over and over, and times each run on the GPU.
  virtual Samples time(const Work& work, const Schedule& schedule) = 0;
  /// Runs `work` once, and returns its launches of reference kernels.
  virtual std::vector<RecordedLaunch> launches_of(const Work& work) = 0;
  /// Runs `work` once, as all that an attached profiler sees.
  virtual void profile(const Work& work) = 0;

  virtual void gemm(const GemmArguments& arguments) = 0;
  virtual void prefill(const AttentionArguments& arguments) = 0;
  virtual void decode(const AttentionArguments& arguments) = 0;
  virtual void rowwise(const RowwiseArguments& arguments) = 0;
  // These need has_wgmma().
  virtual void hopper_gemm(const HopperGemmArguments& arguments) = 0;
  virtual void hopper_attention(const HopperAttentionArguments& arguments) = 0;
};

}  // namespace rooftile::measure
