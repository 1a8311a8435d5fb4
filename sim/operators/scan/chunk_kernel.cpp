#include "sim/operators/scan/chunk_kernel.h"

#include <cmath>
#include <utility>

#include "sim/kernel/reuse.h"
#include "sim/kernel/stream_pass.h"

namespace rooftile::kernel {
namespace {

enum Barrier { full, empty, first_free };

constexpr Count stages = 3;

// Separate kernels leave each other a state for each chunk, and about four arrays like the values.
double cached_share(const Scan& op, const Target& target, Count chunks, bool fused) {
  const double scratch = product(op.batch, op.heads, op.head_dim) *
                         (product(chunks, op.state_dim) + product(4, op.tokens));
  return surviving_share(op.footprint().total() + size_of(op.dtype) * (fused ? 0 : scratch),
                         target.device.lasting_cache());
}

}  // namespace

ScanProblem::ScanProblem(const Scan& scan, const Target& on, Count chunk_tokens, bool fused)
    : op(scan),
      target(on),
      library(on.library.for_format(scan.dtype).scan),
      chunk(chunk_tokens),
      chunks(ceil_div(scan.tokens, chunk_tokens)),
      filled(ratio(scan.tokens, chunks)),
      value(size_of(scan.dtype)),
      cached(cached_share(scan, on, chunks, fused)) {
  const double read = std::min(cached, on.residency.inputs);
  const double written = std::min(cached, on.residency.outputs);
  const Bytes state = fp32_size * product(op.state_dim, op.head_dim);
  queries = {.name = "queries", .tile = rows(op.state_dim), .resident = read, .of_group = true};
  keys = {.name = "keys", .tile = rows(op.state_dim), .resident = read, .of_group = true};
  values = {"values", rows(op.head_dim), read};
  gates = {"gates", fp32_size * filled * as_double(op.gates()), read};
  results = {"results", rows(op.head_dim), written};
  first_state = {.name = "first state",
                 .tile = state,
                 .resident = std::min(cached, on.residency.weights),
                 .of_sequence = true};
  last_state = {.name = "last state", .tile = state, .resident = written, .of_sequence = true};
}

gpu::TileProgram ScanProblem::pass(const char* name, const ChunkArray& input,
                                   const ChunkArray& output) const {
  const double tiles =
      product(op.batch, output.of_group ? op.kv_heads : op.heads, output.of_sequence ? 1 : chunks);
  const double per_tile = std::max(1.0, output.tile / Bytes(2));
  return stream_program({.name = name,
                         .values = tiles * per_tile,
                         .input = {input.tile / per_tile, input.resident},
                         .output = {output.tile / per_tile, cached},
                         .vector = Flops(input.tile > Bytes(0) ? 8 : 1)},
                        target);
}

ChunkKernel::ChunkKernel(const ScanProblem& problem, const ChunkLayout& layout)
    : problem_(problem),
      sm_(problem.target.device.sm),
      layout_(layout),
      unit_(problem.target, problem.target.device.math_format(problem.op.dtype),
            {.instruction = layout.instruction,
             .specialized = layout.fused != nullptr,
             .persistent = false}),
      program_(unit_.program(layout.name)),
      threads_{.name = "threads", .warps = sm_.partitions * (layout.fused != nullptr ? 2 : 1)},
      barriers_(first_free) {
  const Scan& op = problem.op;
  program_.grids = {{.extent = {layout.slices, layout.by_group ? 1 : op.heads / op.kv_heads,
                                layout.serial ? 1 : problem.chunks, op.batch * op.kv_heads},
                     .steps = gpu::fixed_steps(layout.serial ? problem.chunks : 1)}};
  // A block looks up its sequence, and then that one's bounds.
  add_lookups(2, program_, threads_.prologue);
}

gpu::TileAddress ChunkKernel::tiles_of(const ChunkArray& array) {
  const gpu::BlockIndex& extent = program_.grids.front().extent;
  const Count slices = array.is_sliced ? layout_.slices : 1;
  const Count per_chunk = slices * (array.of_group ? 1 : extent[1]);
  const Count per_sequence = per_chunk * (array.of_sequence ? 1 : problem_.chunks);
  const Bytes tile = array.tile / slices;
  const int buffer = program_.add_buffer(
      {array.name, tile * product(per_sequence, extent[3]), tile, array.resident});
  return {buffer,
          {array.is_sliced ? 1 : 0, array.of_group ? 0 : slices, per_chunk, per_sequence},
          array.of_sequence ? 0 : per_chunk};
}

ChunkKernel& ChunkKernel::load(std::initializer_list<ChunkArray> arrays) {
  const bool once = arrays.begin()->of_sequence;
  std::vector<gpu::Instruction>& section = once ? threads_.prologue : threads_.loop;
  Bytes staged;
  for (const ChunkArray& array : arrays) {
    const gpu::TileAddress tile = tiles_of(array);
    section.push_back((once ? gpu::load(tile) : gpu::copy(tile)).signalling(barriers_));
    if (!once) staged += program_.bytes_of(tile);
  }
  section.push_back(gpu::wait(barriers_++));
  if (once) section.push_back(conversion(state_values(*arrays.begin())));
  program_.shared_memory = std::max(program_.shared_memory, staged);
  return *this;
}

ChunkKernel& ChunkKernel::prefetch(std::initializer_list<ChunkArray> arrays) {
  gpu::WarpGroup loaders{.name = "loaders",
                         .warps = unit_.specialized() ? unit_.team() : 0,
                         .loop = {gpu::wait(empty, stages)}};
  for (const ChunkArray& array : arrays) {
    loaders.loop.push_back(gpu::copy(tiles_of(array)).signalling(full));
    program_.shared_memory += program_.buffers.back().tile * stages;
  }
  program_.groups.push_back(std::move(loaders));
  threads_.loop.push_back(gpu::wait(full));
  return *this;
}

ChunkKernel& ChunkKernel::hand_over(const char* name) {
  threads_.loop.push_back(gpu::arrive(barriers_));
  program_.groups.push_back({.name = name,
                             .warps = sm_.partitions,
                             .loop = std::exchange(threads_.loop, {gpu::wait(barriers_)})});
  ++barriers_;
  return *this;
}

ChunkKernel& ChunkKernel::multiply(Count m, Count n, Count k) {
  threads_.loop.push_back(unit_.multiply({m, n, k, problem_.value, problem_.value},
                                         unit_.reads_shared() ? 1 : threads_.warps));
  // Sums in tensor memory are put there, awaited and fetched from there.
  return unit_.sums_in_tensor_memory() ? exchange(2) : *this;
}

double ChunkKernel::state_values(const ChunkArray& state) const {
  return ratio(problem_.op.state_dim * problem_.op.head_dim, state.is_sliced ? layout_.slices : 1);
}

gpu::Instruction ChunkKernel::conversion(double values) const {
  const Flops work =
      layout_.fused != nullptr ? layout_.fused->value_work : problem_.library.value_work;
  return gpu::vector(work * values, problem_.value * (2 * values));
}

ChunkKernel& ChunkKernel::convert(Count values, Count exponentials) {
  if (exponentials > 0) threads_.loop.push_back(gpu::special(Flops(as_double(exponentials))));
  threads_.loop.push_back(conversion(as_double(values)));
  return exchange(1);
}

ChunkKernel& ChunkKernel::exchange(double times) {
  threads_.loop.push_back(gpu::scalar((sm_.shared_latency * 2 + sm_.barrier_latency) * times));
  return *this;
}

// The warps each shuffle their part into one value, and exchange those twice: to sum them, and to
// hand the sum to every thread.
ChunkKernel& ChunkKernel::reduce(double times) {
  const double shuffles = std::log2(as_double(sm_.warp_size));
  threads_.loop.push_back(gpu::scalar(sm_.shared_latency * shuffles * times));
  return exchange(2 * times);
}

ChunkKernel& ChunkKernel::store(std::initializer_list<ChunkArray> arrays) {
  for (const ChunkArray& array : arrays) {
    if (array.of_sequence) threads_.epilogue.push_back(conversion(state_values(array)));
    (array.of_sequence ? threads_.epilogue : threads_.loop).push_back(gpu::store(tiles_of(array)));
  }
  return *this;
}

gpu::TileProgram ChunkKernel::build() {
  // Three blocks of four warps fit in 256 KiB with so many, and measured times step at that wave.
  constexpr Count registers_per_thread = 168;
  if (!program_.groups.empty()) threads_.loop.push_back(gpu::arrive(empty));
  program_.registers = std::min(
      sm_.registers, fp32_size * product(registers_per_thread, threads_.warps, sm_.warp_size));
  if (const FusedScan* fused = layout_.fused) {
    threads_.prologue.push_back(gpu::fitted_wait(fused->block_latency));
    threads_.loop.push_back(gpu::fitted_wait(fused->step_latency));
    program_.registers = sm_.registers;
  }
  // Tiles that do not fit at once are taken in pieces along the sum.
  program_.shared_memory = std::min(program_.shared_memory, sm_.shared_capacity);
  program_.groups.push_back(std::move(threads_));
  return std::move(program_);
}

Lowering scan_lowering(const ScanProblem& problem, std::vector<gpu::TileProgram> launches,
                       std::string_view main) {
  Lowering lowering{.launches = std::move(launches), .overhead = problem.library.overhead};
  const auto found = std::ranges::find(lowering.launches, main, &gpu::TileProgram::name);
  lowering.main = found - lowering.launches.begin();
  lowering.tiling = {.instruction = MatrixUnit(problem.target, found->format, {}).name(),
                     .m = problem.chunk,
                     .n = ceil_div(problem.op.head_dim, found->grids.front().extent[0]),
                     .warps = found->groups.back().warps};
  return lowering;
}

}  // namespace rooftile::kernel
