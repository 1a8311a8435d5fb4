#include "sim/operators/index_top_k/index_top_k.h"

#include <cmath>

#include "sim/kernel/lowering.h"
#include "sim/kernel/reuse.h"
#include "sim/operators/new_tokens.h"

namespace rooftile {
namespace {

using kernel::fp32_size;

constexpr std::string_view name = "index_top_k";
constexpr Bytes index_size{4};

// The tokens that see more than `top_k` keys. The others take all of theirs, and read no score.
NewTokens choosers_of(const IndexTopK& op) {
  NewTokens choosers = NewTokens::of(op);
  choosers.tokens = std::clamp<Count>(op.context - op.top_k * op.compression, 0, op.tokens);
  return choosers;
}

// A histogram of 256 bins is summed in eight steps, and three more clear it and find the bin of the
// threshold. Each step reads shared memory, writes it and waits for the whole block.
Cycles round_latency(const Sm& sm) { return (sm.shared_latency * 2 + sm.barrier_latency) * 11; }

// A block takes a row. It counts the scores by their leading bits, and then reads them again to
// keep those above the threshold's bin and to refine those in it. Rows are taken at their mean
// length, and a step stands for one piece of the row in both passes.
gpu::TileProgram select_program(const IndexTopK& op, const TopKKernels& library,
                                const kernel::Target& target) {
  enum Barrier { found, full, empty };
  constexpr Count loads_in_flight = 2;  // of each thread in each pass
  const Sm& sm = target.device.sm;
  const Count warps = ceil_div(std::min(library.threads, sm.max_threads), sm.warp_size);
  const Count threads = warps * sm.warp_size;
  const NewTokens choosers = choosers_of(op);
  const Count rows = choosers.batch * choosers.tokens;
  const Count all_rows = op.batch * op.tokens;
  const double length = rows > 0 ? choosers.keys_seen() / as_double(rows) : 0;
  const auto steps = static_cast<Count>(std::ceil(length / product(threads, loads_in_flight)));

  constexpr Bytes candidates{128 * 1024};  // so large that a block has its SM to itself
  gpu::TileProgram program{.name = std::string(name),
                           .registers = std::min(sm.registers, fp32_size * product(32, threads)),
                           .shared_memory = std::min(sm.shared_capacity, candidates)};
  if (rows > 0)
    program.grids.push_back({.extent = {rows, 1, 1, 1}, .steps = gpu::fixed_steps(steps)});
  if (rows < all_rows)
    program.grids.push_back({.extent = {all_rows - rows, 1, 1, 1}, .origin = {rows}});
  const Bytes list = index_size * op.top_k;
  const int lists =
      program.add_buffer({"indices", list * all_rows, list, target.residency.outputs});
  gpu::WarpGroup loads{.name = "loads"};
  // A block looks up its row's length, and where its sequence's keys start.
  kernel::add_lookups(2, program, loads.prologue);
  loads.prologue.push_back(gpu::arrive(found));
  gpu::WarpGroup workers{.name = "threads", .warps = warps, .prologue = {gpu::wait(found)}};
  // In decoding, the page table turns the chosen positions into places in the cache.
  kernel::add_lookups(NewTokens::of(op).are_few() ? 1 : 0, program, workers.epilogue);
  workers.epilogue.push_back(gpu::store({lists, {1}}));
  if (rows == 0) {
    program.groups = {loads, workers};
    return program;
  }

  const Bytes row = fp32_size * length;
  const double piece = length / as_double(steps);
  const double running = as_double(std::min(rows, gpu::wave_of(program, sm)));
  const double kept = kernel::surviving_share(row * running, target.device.last_cache().capacity);
  const auto pass = [&](const char* buffer, double resident) {
    const int index = program.add_buffer({buffer, row * rows, fp32_size * piece, resident});
    return gpu::load({index, {steps}, 1}).signalling(full);
  };
  loads.loop = {gpu::wait(empty, 3), pass("scores", target.residency.inputs),
                pass("scores again", std::max(kept, target.residency.inputs))};
  workers.loop = {gpu::wait(full), gpu::vector(library.score_work * (2 * piece), fp32_size * piece),
                  gpu::scalar(round_latency(sm) * ratio(library.rounds, steps)),
                  gpu::arrive(empty)};
  program.groups = {loads, workers};
  return program;
}

}  // namespace

std::vector<Spelling<IndexTopK>> IndexTopK::spellings() {
  return {{{name, name, "context|seq top_k", "batch compression", ""}, [](schema::Scenario& s) {
             const NewTokens shape = read_new_tokens(s);
             return IndexTopK{shape.batch, shape.tokens, shape.context, s.top_k(),
                              shape.compression};
           }}};
}

void IndexTopK::write(schema::Scenario& fields) const {
  fields.set_op(std::string(name));
  fields.set_dtype("fp32");
  write_new_tokens(NewTokens::of(*this), fields);
  fields.set_top_k(top_k);
}

// Each score is compared at least once.
Arithmetic IndexTopK::arithmetic() const {
  return {.vector = Flops(2 * choosers_of(*this).keys_seen())};
}

Footprint IndexTopK::footprint() const {
  return {.inputs = fp32_size * choosers_of(*this).keys_seen(),
          .outputs = index_size * product(batch, tokens, top_k)};
}

kernel::Lowering IndexTopK::lower(const kernel::Target& target) const {
  const TopKKernels& library = target.library.for_format(DType::fp32).index_top_k;
  kernel::Lowering lowering{.launches = {select_program(*this, library, target)},
                            .overhead = library.overhead};
  lowering.tiling.warps = lowering.launches.front().warps();
  return lowering;
}

}  // namespace rooftile
