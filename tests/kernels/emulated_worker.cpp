// rooftile-measure on the emulated GPU, for the tests of kernels/measure. It has the real sweeps,
// whose launches it records without running them, or with TINY_SWEEPS in the environment a few
// cases that it can run. KEPT_CODE names nvcc's kept files, and AMPERE makes it an A100.
#include <sys/mman.h>

#include <cstdlib>
#include <iostream>

#include "kernels/host/command.h"
#include "kernels/host/experiments.h"
#include "kernels/host/sweeps.h"
#include "tests/kernels/emulated_gpu.h"

namespace rooftile::measure {
namespace {

/// The row of a cold call that is said to take 100 us. Its arrays are addresses with no memory.
Row recorded_row(Gpu& gpu, const Kernel& kernel) {
  const auto bytes = static_cast<std::size_t>(operand_bytes(kernel.problem));
  void* first = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const Row row =
      launch_once(gpu, kernel, place_operands(kernel.problem, static_cast<std::byte*>(first)));
  munmap(first, bytes);
  return with_timing(row, {.cache = Cache::cold, .time_us = summarise({100})});
}

using Kernels = std::vector<Kernel>;

Benchmark recorded(const char* name, const std::function<Kernels(Gpu&, int sms)>& list,
                   bool needs_wgmma = false) {
  return {name, "", [=](Gpu& gpu) {
            Cases cases;
            if (needs_wgmma && !gpu.has_wgmma()) {
              return cases;
            }
            for (const Kernel& kernel : list(gpu, gpu.properties().sm_count)) {
              cases.push_back({label(kernel.row),
                               [&gpu, kernel] { return std::vector{recorded_row(gpu, kernel)}; },
                               variant_of(kernel.row)});
            }
            return cases;
          }};
}

template <class Sweep, class Make>
auto kernels_of(Sweep sweep, Make make) {
  return [=](Gpu& gpu, int sms) {
    Kernels kernels;
    for (const auto& arguments : sweep(sms)) {
      kernels.push_back(make(gpu, arguments));
    }
    return kernels;
  };
}

std::vector<Benchmark> real_sweeps() {
  const auto gemms = [](Instruction instruction) {
    return kernels_of([=](int) { return gemm_sweep(instruction); }, gemm_kernel);
  };
  return {recorded("gemm_mma", gemms(Instruction::mma)),
          recorded("gemm_wgmma", gemms(Instruction::wgmma), true),
          recorded("gemm_hopper", kernels_of(hopper_gemm_sweep, hopper_gemm_kernel), true),
          recorded("attention_hopper", kernels_of(hopper_attention_sweep, hopper_attention_kernel),
                   true),
          recorded("attention_prefill",
                   kernels_of([](int) { return prefill_sweep(); }, prefill_kernel)),
          recorded("attention_decode", kernels_of(decode_sweep, decode_kernel)),
          recorded("rowwise", kernels_of([](int) { return rowwise_sweep(); }, rowwise_kernel)),
          recorded("fewer_sms", [](Gpu& gpu, int sms) { return probes(gpu, sms / 2); }),
          recorded("profiled", [](Gpu& gpu, int) { return profiled_kernels(gpu); })};
}

std::vector<Benchmark> tiny_sweeps() {
  const auto sweep = [](const std::function<std::vector<Row>(Gpu&, const Kernel&)>& rows) {
    return [rows](Gpu& gpu) {
      Cases cases;
      for (int count = 1; count <= 9; ++count) {
        const Kernel kernel = rowwise_kernel(gpu, {.shape = {RowwiseOp::softmax, count, 64}});
        cases.push_back({label(kernel.row), [&gpu, rows, kernel] { return rows(gpu, kernel); }});
      }
      return cases;
    };
  };
  return {{"rowwise", "", sweep(burst_rows)},
          {"beside_copy", "", sweep([](Gpu& gpu, const Kernel& kernel) {
             return beside_copy_rows(gpu, kernel,
                                     kernel.problem.rows > 4 ? Beside::host_copy : Beside::copy);
           })},
          {"counters", "", sweep([](Gpu& gpu, const Kernel& kernel) {
             return std::vector{profile_once(gpu, kernel)};
           })}};
}

std::unique_ptr<Gpu> open_gpu(int /*index*/) {
  auto gpu = std::make_unique<EmulatedGpu>();
  gpu->card.name = "NVIDIA H100 80GB HBM3";
  if (std::getenv("AMPERE") != nullptr) {
    gpu->card.name = "NVIDIA A100-SXM4-80GB";
    gpu->card.compute_major = 8;
    gpu->card.sm_count = 108;
  }
  if (const char* folder = std::getenv("KEPT_CODE")) {
    gpu->code = KeptCode(folder);
  }
  gpu->runs_kernels = std::getenv("TINY_SWEEPS") != nullptr;
  return gpu;
}

}  // namespace
}  // namespace rooftile::measure

int main(int argc, char** argv) try {
  using namespace rooftile::measure;
  const Suite suite{open_gpu,
                    std::getenv("TINY_SWEEPS") != nullptr ? tiny_sweeps() : real_sweeps()};
  return run_command({argv + 1, argv + argc}, suite, std::cin, std::cout, std::cerr);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
