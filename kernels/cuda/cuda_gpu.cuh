#pragma once

#include <cuda_runtime.h>

#include <chrono>
#include <memory>
#include <vector>

#include "kernels/cuda/reference_kernels.cuh"
#include "kernels/cuda/runtime.cuh"
#include "kernels/cuda/support_kernels.cuh"
#include "kernels/host/gpu.h"

namespace rooftile::measure {

class CudaGpu final : public Gpu {
 public:
  /// Throws, in words meant for the user, if there is no such GPU or this build cannot run on it.
  explicit CudaGpu(int index);

  [[nodiscard]] const Properties& properties() const override { return properties_; }
  [[nodiscard]] const Sensors& sensors() const override { return sensors_; }
  [[nodiscard]] bool has_wgmma() const override { return features_.wgmma; }
  [[nodiscard]] bool has_fp8_mma() const { return features_.fp8_mma; }
  [[nodiscard]] int index() const { return index_; }

  /// The queue. This also makes the GPU the calling thread's current one.
  [[nodiscard]] cudaStream_t stream() const;
  /// For what runs beside it. Streams that are made together get different hardware queues.
  [[nodiscard]] cudaStream_t side_stream() const { return side_stream_.get(); }

  Memory allocate(std::int64_t bytes) override;
  void fill(void* array, const RandomTensor& tensor) override;
  void poison(void* array, std::int64_t bytes) override;
  void download(void* host, const void* device, std::int64_t bytes) override;
  std::int64_t count_not_finite(const Bf16* array, std::int64_t elements) override;
  Samples time(const Work& work, const Schedule& schedule) override;
  std::vector<RecordedLaunch> launches_of(const Work& work) override;
  void profile(const Work& work) override;

  void gemm(const GemmArguments& arguments) override;
  void prefill(const AttentionArguments& arguments) override;
  void decode(const AttentionArguments& arguments) override;
  void rowwise(const RowwiseArguments& arguments) override;
  void hopper_gemm(const HopperGemmArguments& arguments) override;
  void hopper_attention(const HopperAttentionArguments& arguments) override;

  template <class Value>
  std::shared_ptr<Value> allocate_zeros(std::int64_t count = 1) {
    const auto bytes = count * static_cast<std::int64_t>(sizeof(Value));
    const Memory memory = allocate(bytes);
    set_bytes(memory.get(), 0, bytes);
    return {memory, reinterpret_cast<Value*>(memory.get())};
  }

  template <class Value>
  std::vector<Value> fetch(const Value* device, std::int64_t count = 1) {
    std::vector<Value> host(static_cast<std::size_t>(count));
    download(host.data(), device, count * static_cast<std::int64_t>(sizeof(Value)));
    return host;
  }

  /// Brings the clock up if the GPU has been idle.
  void wake();

  /// Runs `work` once, and returns the SM clock meanwhile.
  std::optional<double> clock_during(const Work& work);

 private:
  void set_bytes(void* array, int value, std::int64_t bytes);
  void empty_l2();
  [[nodiscard]] KernelQueue kernel_queue() const { return {stream(), launched_, &code_}; }
  void clear_stamps();
  /// Starts a stretch of the queue over which the clock is counted, or ends it.
  void stamp();
  /// Waits for the queue.
  std::optional<double> stamped_clock();
  /// Work that replays what `work` queues.
  Work capture(const Work& work);

  int index_;
  KeptCode code_;
  Properties properties_;
  Sensors sensors_;
  CodeFeatures features_;
  Stream stream_;
  Stream side_stream_;
  std::shared_ptr<ClockStamp> stamps_;
  int stamp_count_ = 0;
  std::vector<RecordedLaunch>* launched_ = nullptr;  // within launches_of()
  Memory eviction_buffer_;
  std::chrono::steady_clock::time_point last_busy_;
};

}  // namespace rooftile::measure
