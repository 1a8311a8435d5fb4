#include "kernels/host/kernel_cases.h"

#include <chrono>
#include <stdexcept>
#include <thread>

#include "kernels/host/errors.h"
#include "kernels/host/sweeps.h"

namespace rooftile::measure {
namespace {

void require(bool condition, const char* rule) {
  if (!condition) {
    throw std::invalid_argument(rule);
  }
}

Kernel attention_kernel(Gpu& gpu, void (Gpu::*launch)(const AttentionArguments&),
                        const AttentionArguments& arguments, const Row& row) {
  require(arguments.shape.heads % arguments.shape.kv_heads == 0, "kv_heads must divide heads");
  Problem problem = attention_problem(arguments.shape);
  problem.scratch_bytes = arguments.partial_bytes();
  return {row, problem, [&gpu, launch, arguments](const Operands& operands) {
            AttentionArguments bound = arguments;
            bound.q = operands.input(0);
            bound.k = operands.input(1);
            bound.v = operands.input(2);
            bound.result = operands.result;
            bound.partials = static_cast<float*>(operands.scratch);
            (gpu.*launch)(bound);
          }};
}

void require_valid(const Pipeline& pipeline) {
  require(pipeline.cluster == 1 || (pipeline.cluster == 2 && loadings.at(pipeline.loading).tma),
          "a cluster has two blocks, and needs TMA");
  require(pipeline.sms >= pipeline.cluster, "a cluster needs an SM for each block");
}

void require_aligned_nt(const GemmShape& shape) {
  require(shape.layout == Layout::nt, "the reference GEMM takes only the nt layout");
  require(shape.n % chunk_values == 0 && shape.k % chunk_values == 0,
          "n and k must be multiples of 8");
}

Cases without_hopper() {
  return {unsupported_case("wgmma needs a Hopper GPU and a build for sm_90a")};
}

template <class Arguments>
Cases burst_cases(Gpu& gpu, const std::vector<Arguments>& sweep,
                  Kernel (*make)(Gpu&, const Arguments&)) {
  Cases cases;
  for (const Arguments& arguments : sweep) {
    const Kernel kernel = make(gpu, arguments);
    cases.push_back({label(kernel.row), [&gpu, kernel] { return burst_rows(gpu, kernel); },
                     variant_of(kernel.row)});
  }
  return cases;
}

}  // namespace

Kernel gemm_kernel(Gpu& gpu, const GemmArguments& arguments) {
  const GemmShape& shape = arguments.shape;
  require_aligned_nt(shape);
  Problem problem = gemm_problem(shape, Dtype::bf16);
  problem.scratch_bytes = arguments.partial_bytes();
  return {kernel_row(arguments), problem, [&gpu, arguments](const Operands& operands) {
            GemmArguments bound = arguments;
            bound.a = operands.input(0);
            bound.b = operands.input(1);
            bound.c = operands.result;
            bound.partials = static_cast<float*>(operands.scratch);
            gpu.gemm(bound);
          }};
}

Kernel prefill_kernel(Gpu& gpu, const AttentionArguments& arguments) {
  const AttentionShape& shape = arguments.shape;
  require(shape.head_dim == prefill_tilings.at(arguments.tiling).head_dim,
          "the tiling is for another head_dim");
  require(shape.queries == shape.keys, "prefill starts from an empty cache");
  return attention_kernel(gpu, &Gpu::prefill, arguments, prefill_row(arguments));
}

Kernel decode_kernel(Gpu& gpu, const AttentionArguments& arguments) {
  const AttentionShape& shape = arguments.shape;
  require(shape.head_dim == decode_tilings.at(arguments.tiling).head_dim,
          "the tiling is for another head_dim");
  require(shape.queries == 1, "decoding takes one new token");
  require(shape.group() <= max_decode_group, "a KV head can serve at most 16 queries");
  return attention_kernel(gpu, &Gpu::decode, arguments, decode_row(arguments));
}

Kernel rowwise_kernel(Gpu& gpu, const RowwiseArguments& arguments) {
  const RowwiseShape& shape = arguments.shape;
  require(shape.cols % chunk_values == 0 && shape.cols <= max_rowwise_cols,
          "cols must be a multiple of 8, up to 32768");
  return {kernel_row(arguments), rowwise_problem(shape),
          [&gpu, arguments](const Operands& operands) {
            RowwiseArguments bound = arguments;
            bound.input = operands.input(0);
            bound.weight = bound.shape.op == RowwiseOp::rmsnorm ? operands.input(1) : nullptr;
            bound.result = operands.result;
            gpu.rowwise(bound);
          }};
}

Kernel hopper_gemm_kernel(Gpu& gpu, const HopperGemmArguments& arguments) {
  require_aligned_nt(arguments.shape);
  require_valid(arguments.pipeline);
  return {kernel_row(arguments), gemm_problem(arguments.shape, Dtype::bf16),
          [&gpu, arguments](const Operands& operands) {
            HopperGemmArguments bound = arguments;
            bound.bind(operands.input(0), operands.input(1), operands.result);
            gpu.hopper_gemm(bound);
          }};
}

Kernel hopper_attention_kernel(Gpu& gpu, const HopperAttentionArguments& arguments) {
  const AttentionShape& shape = arguments.shape;
  require_valid(arguments.pipeline);
  require(shape.head_dim == hopper_head_dim && shape.window == 0 && shape.queries == shape.keys,
          "Hopper's attention takes whole prompts, with head_dim 128 and no window");
  require(shape.heads % (shape.kv_heads * arguments.pipeline.cluster) == 0,
          "each KV head must serve whole clusters of query heads");
  return {kernel_row(arguments), attention_problem(shape),
          [&gpu, arguments](const Operands& operands) {
            HopperAttentionArguments bound = arguments;
            bound.bind(operands.input(0), operands.input(1), operands.input(2), operands.result);
            gpu.hopper_attention(bound);
          }};
}

Kernel with_data(Kernel kernel, const GemmShape& shape, Data data) {
  const Problem problem = gemm_problem(shape, kernel.problem.inputs.at(1).dtype, data);
  kernel.problem.inputs = problem.inputs;
  kernel.problem.expected = problem.expected;
  kernel.row.set("weights", data == Data::random ? "random" : "constant");
  return kernel;
}

std::string variant_of(const Row& row) {
  std::string text;
  for (const char* column :
       {"op", "head_dim", "tile_m", "tile_n", "tile_k", "stages", "implementation"}) {
    text += row.at(column) + "/";
  }
  return text;
}

std::vector<Row> burst_rows(Gpu& gpu, const Kernel& kernel) {
  std::vector<Row> rows;
  for (const CheckedBurst& burst : time_bursts(gpu, kernel)) {
    rows.push_back(with_timing(burst.row, burst.timing));
  }
  return rows;
}

Cases gemm_cases(Gpu& gpu, Instruction instruction) {
  if (instruction == Instruction::wgmma && !gpu.has_wgmma()) {
    return without_hopper();
  }
  return burst_cases(gpu, gemm_sweep(instruction), gemm_kernel);
}

Cases prefill_cases(Gpu& gpu) { return burst_cases(gpu, prefill_sweep(), prefill_kernel); }

Cases decode_cases(Gpu& gpu) {
  return burst_cases(gpu, decode_sweep(gpu.properties().sm_count), decode_kernel);
}

Cases rowwise_cases(Gpu& gpu) { return burst_cases(gpu, rowwise_sweep(), rowwise_kernel); }

Cases hopper_gemm_cases(Gpu& gpu) {
  return gpu.has_wgmma()
             ? burst_cases(gpu, hopper_gemm_sweep(gpu.properties().sm_count), hopper_gemm_kernel)
             : without_hopper();
}

Cases hopper_attention_cases(Gpu& gpu) {
  return gpu.has_wgmma() ? burst_cases(gpu, hopper_attention_sweep(gpu.properties().sm_count),
                                       hopper_attention_kernel)
                         : without_hopper();
}

std::vector<Row> load_rows(const std::string& load, const SustainedRun& run, double flop) {
  std::vector<Row> rows;
  const auto add = [&](const char* figure, const Summary& value, const char* unit) {
    rows.push_back(micro_row({.benchmark = load + figure,
                              .dtype = Dtype::bf16,
                              .value = value,
                              .unit = unit,
                              .clock_mhz = run.timing.clock_mhz}));
  };
  if (!run.readings.clocks_mhz.empty()) {
    add("_clock", summarise(run.readings.clocks_mhz), "MHz");
  }
  if (!run.readings.powers_w.empty()) {
    add("_power", summarise(run.readings.powers_w), "W");
  }
  add("_rate", summarise_rates(flop / 1e6, run.times_us), "TFLOP/s");
  return rows;
}

std::vector<Row> sustained_rows(Gpu& gpu, const Kernel& kernel, double flop, double duration_s) {
  const SustainedRun run = time_sustained(gpu, kernel, duration_s);
  std::vector<Row> rows = load_rows("sustained", run, flop);
  rows.insert(rows.begin(), with_timing(run.row, run.timing));
  return rows;
}

Kernel densest_gemm(Gpu& gpu, const GemmShape& shape) {
  const Instruction instruction = gpu.has_wgmma() ? Instruction::wgmma : Instruction::mma;
  std::size_t best = 0;
  int best_area = 0;
  for (std::size_t i = 0; i < gemm_tilings.size(); ++i) {
    const int area = gemm_tilings[i].tile_m * gemm_tilings[i].tile_n;
    if (gemm_tilings[i].instruction == instruction && area > best_area) {
      best = i;
      best_area = area;
    }
  }
  return gemm_kernel(gpu, {.shape = shape, .tiling = best});
}

std::vector<Row> idle_power_rows(const Gpu& gpu, double duration_s) {
  if (!gpu.sensors().power_w()) {
    throw Unsupported("NVML gives no power reading");
  }
  const Readings readings = watch(gpu.sensors(), [&] {
    std::this_thread::sleep_for(std::chrono::duration<double>(duration_s));
  });
  return {micro_row({.benchmark = "idle_power",
                     .value = summarise(readings.powers_w),
                     .unit = "W",
                     .clock_mhz = gpu.sensors().clock_mhz()})};
}

}  // namespace rooftile::measure
