#include "kernels/host/experiments.h"

#include <string>

#include "kernels/host/sweeps.h"

namespace rooftile::measure {
namespace {

constexpr GemmShape square{1, 4096, 4096, 4096};
constexpr GemmShape streamed{1, 16, 28672, 4096};
constexpr std::array<GemmShape, 4> other_gemms{
    {{1, 1024, 1024, 1024}, {1, 8192, 8192, 4096}, {1, 8192, 8192, 256}, {1, 256, 28672, 4096}}};

constexpr AttentionShape prompt(int seq, int head_dim = 128) {
  return {1, seq, seq, 32, 8, head_dim};
}

std::size_t decoding_gemm_tiling() {
  std::size_t index = 0;
  while (gemm_tilings.at(index).tile_m != 16) {
    ++index;
  }
  return index;
}

int eighths_of_sms(const Gpu& gpu, int eighths) {
  return ceil_div(gpu.properties().sm_count * eighths, 8);
}

/// A quarter of the SMs can keep memory busy with a copy, and `fewer_sms` has the kernel's time
/// alone on the rest.
int sms_beside(const Gpu& gpu, Beside beside) {
  return eighths_of_sms(gpu, beside == Beside::copy ? 6 : 8);
}

CheckedBurst time_on_sms(Gpu& gpu, const Kernel& kernel, int sms, Beside beside) {
  CheckedBurst burst = time_warm_burst(gpu, kernel, {.sms = sms, .beside = beside});
  if (sms < gpu.properties().sm_count) {
    burst.row.set("set", "sm.count=" + std::to_string(sms));
  }
  return burst;
}

void add_profiled_gemms(Gpu& gpu, std::vector<Kernel>& kernels) {
  for (std::size_t tiling = 0; tiling < gemm_tilings.size(); ++tiling) {
    if (gemm_tilings[tiling].instruction == Instruction::mma || gpu.has_wgmma()) {
      kernels.push_back(gemm_kernel(
          gpu, {.shape = tiling == decoding_gemm_tiling() ? streamed : square, .tiling = tiling}));
    }
  }
  for (const GemmShape& shape : other_gemms) {
    kernels.push_back(gemm_kernel(gpu, {.shape = shape}));
  }
}

}  // namespace

std::vector<Kernel> probes(Gpu& gpu, int sms) {
  std::vector<Kernel> kernels{
      gemm_kernel(gpu, {.shape = square}),
      gemm_kernel(gpu, {.shape = streamed, .tiling = decoding_gemm_tiling()}),
      prefill_kernel(gpu, {.shape = prompt(2048)}),
      decode_kernel(gpu, {.shape = {32, 1, 4096, 64, 8, 128}}),
      rowwise_kernel(gpu, {.shape = {RowwiseOp::rmsnorm, 16384, 8192}})};
  if (gpu.has_wgmma()) {
    // Without clusters, which would need the free SMs to come in pairs.
    const Pipeline pipeline{.cluster = 1, .sms = sms};
    kernels.push_back(hopper_gemm_kernel(gpu, {.shape = square, .pipeline = pipeline}));
    kernels.push_back(hopper_attention_kernel(gpu, {.shape = prompt(2048), .pipeline = pipeline}));
  }
  return kernels;
}

std::vector<Kernel> profiled_kernels(Gpu& gpu) {
  std::vector<Kernel> kernels;
  add_profiled_gemms(gpu, kernels);
  for (std::size_t tiling = 0; tiling < prefill_tilings.size(); ++tiling) {
    for (const int seq : {512, 8192}) {
      kernels.push_back(prefill_kernel(
          gpu, {.shape = prompt(seq, prefill_tilings[tiling].head_dim), .tiling = tiling}));
    }
  }
  for (std::size_t tiling = 0; tiling < decode_tilings.size(); ++tiling) {
    for (const int batch : {8, 64}) {
      kernels.push_back(decode_kernel(
          gpu,
          {.shape = {batch, 1, 4096, 32, 8, decode_tilings[tiling].head_dim}, .tiling = tiling}));
    }
  }
  for (const RowwiseOp op : {RowwiseOp::rmsnorm, RowwiseOp::softmax, RowwiseOp::silu_mul}) {
    kernels.push_back(rowwise_kernel(gpu, {.shape = {op, 16384, 4096}}));
  }
  if (gpu.has_wgmma()) {
    // The whole pipeline, and then without each of its four main features.
    std::vector<Pipeline> pipelines = pipeline_sweep(gpu.properties().sm_count);
    pipelines.resize(5);
    for (const Pipeline& pipeline : pipelines) {
      kernels.push_back(hopper_gemm_kernel(gpu, {.shape = square, .pipeline = pipeline}));
      kernels.push_back(
          hopper_attention_kernel(gpu, {.shape = prompt(8192), .pipeline = pipeline}));
    }
    for (const GemmShape& shape : other_gemms) {
      kernels.push_back(hopper_gemm_kernel(gpu, {.shape = shape, .pipeline = pipelines.front()}));
    }
  }
  return kernels;
}

Cases fewer_sms_cases(Gpu& gpu) {
  Cases cases;
  for (const int eighths : {4, 2, 6, 1}) {
    const int sms = eighths_of_sms(gpu, eighths);
    for (const Kernel& kernel : probes(gpu, sms)) {
      cases.push_back({label(kernel.row) + " set=sm.count=" + std::to_string(sms),
                       [&gpu, kernel, sms] {
                         const CheckedBurst burst = time_on_sms(gpu, kernel, sms, Beside::nothing);
                         return std::vector{with_timing(burst.row, burst.timing)};
                       },
                       variant_of(kernel.row)});
    }
  }
  return cases;
}

std::vector<Row> beside_copy_rows(Gpu& gpu, const Kernel& kernel, Beside beside) {
  const CheckedBurst burst = time_on_sms(gpu, kernel, sms_beside(gpu, beside), beside);
  const bool from_host = beside == Beside::host_copy;
  const std::string copy = from_host ? "host_copy" : "copy";
  MicroResult result{.benchmark = "kernel_beside_" + copy,
                     .kernel = scenario_text(burst.row),
                     .value = burst.timing.time_us,
                     .unit = "us",
                     .clock_mhz = burst.timing.clock_mhz};
  std::vector<Row> rows{micro_row(result)};
  if (burst.copied_gb_per_s) {
    // As in copy_bandwidth, a copy within the device counts what it reads and what it writes.
    result.benchmark = copy + "_beside_kernel";
    result.value = summarise({*burst.copied_gb_per_s * (from_host ? 1 : 2)});
    result.unit = "GB/s";
    rows.push_back(micro_row(result));
  }
  rows.front().twin = burst.row.twin;
  return rows;
}

Cases beside_copy_cases(Gpu& gpu) {
  Cases cases;
  for (const Beside beside : {Beside::copy, Beside::host_copy}) {
    for (const Kernel& kernel : probes(gpu, sms_beside(gpu, beside))) {
      cases.push_back({label(kernel.row) + (beside == Beside::copy ? " copy" : " host_copy"),
                       [&gpu, kernel, beside] { return beside_copy_rows(gpu, kernel, beside); },
                       variant_of(kernel.row)});
    }
  }
  return cases;
}

Cases sustained_data_cases(Gpu& gpu, const DenseGemm& gemm, double duration_s) {
  Cases cases{{"constant operands", [&gpu, gemm, duration_s] {
                 const SustainedRun run =
                     time_sustained(gpu, gemm(sustained_gemm, Data::constant), duration_s);
                 return load_rows("constant", run, sustained_gemm.flop());
               }}};
  const auto add = [&](const char* name, const GemmShape& shape, Data data) {
    cases.push_back({name, [&gpu, gemm, shape, data, duration_s] {
                       const SustainedRun run = time_sustained(gpu, gemm(shape, data), duration_s);
                       return std::vector{with_timing(run.row, run.timing)};
                     }});
  };
  // `sustained` has the large GEMM on random data.
  add("constant weights", sustained_gemm, Data::constant_weights);
  constexpr GemmShape bound_by_memory{1, 128, 57344, 8192};
  add("random weights, bound by memory", bound_by_memory, Data::random);
  add("constant weights, bound by memory", bound_by_memory, Data::constant_weights);
  return cases;
}

Cases counter_cases(Gpu& gpu) {
  Cases cases;
  for (const Kernel& kernel : profiled_kernels(gpu)) {
    cases.push_back(
        {label(kernel.row), [&gpu, kernel] { return std::vector{profile_once(gpu, kernel)}; }});
  }
  return cases;
}

}  // namespace rooftile::measure
