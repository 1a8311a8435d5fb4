#include <cuda_profiler_api.h>

#include <iostream>

#include "kernels/cuda/cuda_gpu.cuh"
#include "kernels/cuda/device_query.cuh"
#include "kernels/cuda/neighbours.cuh"
#include "kernels/cuda/stream_kernels.cuh"
#include "kernels/host/errors.h"

namespace rooftile::measure {
namespace {

/// Two for each sample of a cold burst.
constexpr int most_stamps = 64;

/// L2's replacement is not strictly by age, so one L2's worth of reads would leave survivors.
std::int64_t eviction_bytes(const Properties& properties) {
  return ceil_div(4 * properties.l2_bytes, mib) * mib;
}

template <class Arguments>
Arguments with_maps(const Arguments& given) {
  Arguments arguments = given;
  if (loadings.at(arguments.pipeline.loading).tma) {
    for (Tensor& tensor : arguments.tensors) {
      encode_map(tensor);
    }
  }
  return arguments;
}

}  // namespace

CudaGpu::CudaGpu(int index) : index_(index), code_(ROOFTILE_KEPT_CODE) {
  require_gpu(index);
  if (code_.empty()) {
    std::cerr << "rooftile-measure: rows get no twins, because the build's PTX is no longer in "
              << ROOFTILE_KEPT_CODE << '\n';
  }
  check(cudaSetDevice(index), "open the GPU");
  sensors_ = open_sensors(index);
  properties_ = query_properties(index, sensors_);

  stream_ = make_stream();
  side_stream_ = make_stream();
  stamps_ = allocate_zeros<ClockStamp>(most_stamps);
  const auto features = allocate_zeros<CodeFeatures>();
  enqueue_report_features(stream(), features.get());
  features_ = fetch(features.get()).front();
  // A kernel's first launch loads it, which may wait for the whole GPU. Inside time() that could
  // deadlock with a collective or with held SMs.
  clock_during([this] { enqueue_spin(stream(), 1); });
  last_busy_ = {};
}

cudaStream_t CudaGpu::stream() const {
  check(cudaSetDevice(index_), "select the GPU");
  return stream_.get();
}

Memory CudaGpu::allocate(std::int64_t bytes) {
  check(cudaSetDevice(index_), "select the GPU");
  void* memory = nullptr;
  check(cudaMalloc(&memory, static_cast<std::size_t>(bytes)), "allocate GPU memory");
  return {static_cast<std::byte*>(memory), cudaFree};
}

void CudaGpu::fill(void* array, const RandomTensor& tensor) {
  enqueue_fill(stream(), array, tensor);
}

void CudaGpu::set_bytes(void* array, int value, std::int64_t bytes) {
  check(cudaMemsetAsync(array, value, static_cast<std::size_t>(bytes), stream()), "set memory");
}

void CudaGpu::poison(void* array, std::int64_t bytes) { set_bytes(array, 0xFF, bytes); }

void CudaGpu::download(void* host, const void* device, std::int64_t bytes) {
  // Waiting first keeps a blocking copy from holding driver locks that another rank needs.
  check(cudaStreamSynchronize(stream()), "run the queued kernels");
  check(cudaMemcpyAsync(host, device, static_cast<std::size_t>(bytes), cudaMemcpyDeviceToHost,
                        stream()),
        "copy to the host");
  check(cudaStreamSynchronize(stream()), "copy to the host");
}

std::int64_t CudaGpu::count_not_finite(const Bf16* array, std::int64_t elements) {
  const auto count = allocate_zeros<unsigned long long>();
  enqueue_count_not_finite(stream(), array, elements, count.get());
  return static_cast<std::int64_t>(fetch(count.get()).front());
}

void CudaGpu::wake() {
  if (std::chrono::steady_clock::now() - last_busy_ > std::chrono::seconds(1)) {
    enqueue_spin(stream(), 200'000);
    check(cudaStreamSynchronize(stream()), "run the queued kernels");
    last_busy_ = std::chrono::steady_clock::now();
  }
}

void CudaGpu::clear_stamps() {
  set_bytes(stamps_.get(), 0, most_stamps * static_cast<std::int64_t>(sizeof(ClockStamp)));
  stamp_count_ = 0;
}

void CudaGpu::stamp() {
  if (stamp_count_ < most_stamps) {
    enqueue_stamp(stream(), properties_.sm_count, stamps_.get() + stamp_count_++);
  }
}

std::optional<double> CudaGpu::stamped_clock() {
  const std::vector<ClockStamp> stamps = fetch(stamps_.get(), stamp_count_);
  last_busy_ = std::chrono::steady_clock::now();
  return stamped_clock_mhz(stamps);
}

std::optional<double> CudaGpu::clock_during(const Work& work) {
  clear_stamps();
  stamp();
  work();
  stamp();
  return stamped_clock();
}

/// Reading, not writing, leaves no dirty lines for the timed kernel to write back.
void CudaGpu::empty_l2() {
  const std::int64_t bytes = eviction_bytes(properties_);
  std::byte* buffer = eviction_buffer_.get();
  enqueue_read(stream(), buffer, read_through(bytes),
               reinterpret_cast<ReadEvidence*>(buffer + bytes));
}

Work CudaGpu::capture(const Work& work) {
  const cudaStream_t queue = stream();
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(queue, cudaStreamCaptureModeRelaxed), "begin a graph");
  try {
    work();
  } catch (...) {
    // The stream is of no use until the capture ends.
    if (cudaStreamEndCapture(queue, &graph) == cudaSuccess) {
      cudaGraphDestroy(graph);
    }
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(queue, &graph), "capture a graph");
  const std::shared_ptr<CUgraph_st> recording(graph, cudaGraphDestroy);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0), "instantiate a graph");
  const std::shared_ptr<CUgraphExec_st> replay(executable, cudaGraphExecDestroy);
  return [queue, replay] { check(cudaGraphLaunch(replay.get(), queue), "launch a graph"); };
}

Samples CudaGpu::time(const Work& work, const Schedule& schedule) {
  const cudaStream_t queue = stream();
  if (schedule.cache == Cache::cold && !eviction_buffer_) {
    const std::int64_t bytes = eviction_bytes(properties_);
    eviction_buffer_ = allocate(bytes + static_cast<std::int64_t>(sizeof(ReadEvidence)));
    enqueue_fill_words(queue, eviction_buffer_.get(), bytes);
  }
  std::vector<std::pair<Event, Event>> intervals;
  for (int i = 0; i < schedule.samples; ++i) {
    intervals.emplace_back(make_event(), make_event());
  }
  const Work run = schedule.launch == Launch::graph ? capture(work) : work;

  const std::unique_ptr<Neighbour> neighbour = make_neighbour(*this, schedule);
  if (neighbour) {
    run();  // a graph's first launch uploads it, which may wait for the whole GPU
    check(cudaStreamSynchronize(queue), "run the queued kernels");
  }

  wake();
  clear_stamps();
  if (neighbour) {
    neighbour->start();
  }
  if (schedule.launch == Launch::graph) {
    // The host gets a head start, so that the GPU never waits for it inside a sample.
    enqueue_spin(queue, 2000);
  }
  for (int i = 0; i < schedule.warm_ups; ++i) {
    run();
  }
  if (neighbour) {
    neighbour->begin_samples();
  }
  // The clock is counted over the samples, and not over the emptying of L2 between cold ones.
  const bool cold = schedule.cache == Cache::cold;
  for (const auto& interval : intervals) {
    if (cold) {
      empty_l2();
    }
    if (cold || &interval == &intervals.front()) {
      stamp();
    }
    record(interval.first, queue);
    run();
    record(interval.second, queue);
    if (cold || &interval == &intervals.back()) {
      stamp();
    }
  }
  if (neighbour) {
    neighbour->end_samples();
  }

  Samples samples{.clock_mhz = stamped_clock()};
  for (const auto& [start, end] : intervals) {
    samples.times_us.push_back(elapsed_us(start, end));
  }
  if (neighbour) {
    neighbour->finish(samples);
  }
  return samples;
}

std::vector<RecordedLaunch> CudaGpu::launches_of(const Work& work) {
  std::vector<RecordedLaunch> launched;
  launched_ = &launched;
  try {
    work();
  } catch (...) {
    launched_ = nullptr;
    throw;
  }
  launched_ = nullptr;
  return launched;
}

void CudaGpu::profile(const Work& work) {
  wake();
  check(cudaProfilerStart(), "start the profiler");
  work();
  check(cudaStreamSynchronize(stream()), "run the queued kernels");
  check(cudaProfilerStop(), "stop the profiler");
}

void CudaGpu::gemm(const GemmArguments& arguments) { enqueue_gemm(kernel_queue(), arguments); }
void CudaGpu::prefill(const AttentionArguments& arguments) {
  enqueue_prefill(kernel_queue(), arguments);
}
void CudaGpu::decode(const AttentionArguments& arguments) {
  enqueue_decode(kernel_queue(), arguments);
}
void CudaGpu::rowwise(const RowwiseArguments& arguments) {
  enqueue_rowwise(kernel_queue(), arguments);
}

void CudaGpu::hopper_gemm([[maybe_unused]] const HopperGemmArguments& arguments) {
#ifdef ROOFTILE_HAS_HOPPER
  enqueue_gemm(kernel_queue(), with_maps(arguments));
#else
  throw Unsupported("this build is not for sm_90a");
#endif
}

void CudaGpu::hopper_attention([[maybe_unused]] const HopperAttentionArguments& arguments) {
#ifdef ROOFTILE_HAS_HOPPER
  enqueue_prefill(kernel_queue(), with_maps(arguments));
#else
  throw Unsupported("this build is not for sm_90a");
#endif
}

}  // namespace rooftile::measure
