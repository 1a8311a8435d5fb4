#include <cmath>
#include <utility>

#include "sim/kernel/selection.h"
#include "sim/kernel/stream_pass.h"
#include "sim/operators/new_tokens.h"
#include "sim/operators/sparse_mla/sparse_mla.h"
#include "sim/operators/sparse_tiles.h"

// FlashMLA's sparse kernels. A block keeps `tiling.m` heads of one token, and gathers `tiling.n` of
// its keys a step. The keys fill shared memory, so a step's products and its softmax take turns.
namespace rooftile::kernel {
namespace {

enum Barrier { queries_full, full, empty, added };
enum Axis : std::size_t { head_tiles, splits, queries, sequences };

bool decodes(const SparseMla& op) {
  return op.paged && !op.backward && NewTokens::of(op).are_few();
}

const SparseKernels& kernels_of(const SparseMla& op, const Target& target) {
  const FormatKernels& kernels = target.library.for_format(op.kv_dtype);
  return decodes(op) ? kernels.sparse_decode : kernels.sparse_prefill;
}

// A kernel that looks nothing up does not know a list's length, and walks its padding too. The
// lists of compressed keys differ too much in length for that.
bool walks_padding(const SparseMla& op, const SparseKernels& library) {
  return library.lookups == 0 && op.compression == 1;
}

// Grouped-query kernels are compiled for their group's size.
Count heads_together(const SparseMla& op, const SparseKernels& library) {
  const Count group = op.heads / op.kv_heads;
  const Count tile = query_tile_for(library, group);
  return op.values_in_keys ? tile : std::min(tile, round_up(group, 16));
}

// The share of a query's `listed` keys that it finds in the cache because another query gathered
// them. A key is fetched when it is first chosen, and again if the cache cannot hold all that are
// in use.
double reused_share(const SparseMla& op, double listed, const Device& device) {
  if (op.tokens == 1) return 0;
  const double distinct = op.distinct_keys();
  const double together =
      std::clamp(ratio(device.sm.count, op.tokens), 1.0, product(op.batch, op.kv_heads));
  const Bytes in_use = size_of(op.kv_dtype) * as_double(op.cached_width()) * distinct * together;
  const double kept = op.scattered ? std::min(1.0, device.last_cache().capacity / in_use) : 1;
  return std::clamp(
      (listed * as_double(op.tokens) - distinct) * kept / (listed * as_double(op.tokens - 1)), 0.0,
      1.0);
}

class SparseBuilder {
 public:
  SparseBuilder(const SparseMla& op, const Target& target)
      : op_(op),
        target_(target),
        library_(kernels_of(op, target)),
        format_(target.device.math_format(
            library_.narrows_queries && size_of(op.kv_dtype) == Bytes(1) ? op.kv_dtype : op.dtype)),
        unit_(target, format_,
              {.specialized = op.values_in_keys,
               .persistent = false,
               .bulk_copies = library_.bulk_copies,
               .max_cluster = op.backward ? 1 : library_.max_cluster}),
        rows_(heads_together(op, library_)),
        cluster_(rows_ > 64 ? unit_.cluster() : 1),
        listed_(walks_padding(op, library_)
                    ? op.listed_keys()
                    : static_cast<Count>(
                          std::ceil(op.attended_keys() / product(op.batch, op.tokens)))) {}

  [[nodiscard]] Lowering lower() const {
    Lowering lowering = op_.backward ? lower_backward() : lower_forward();
    lowering.overhead = library_.overhead;
    return lowering;
  }

 private:
  [[nodiscard]] Count group() const { return op_.heads / op_.kv_heads; }
  [[nodiscard]] double query_rows() const { return product(op_.batch, op_.tokens, op_.heads); }
  [[nodiscard]] bool widens() const { return is_widened(op_.kv_dtype, format_); }
  // Of a key's value in shared memory.
  [[nodiscard]] Bytes staged() const { return widens() ? Bytes(2) : size_of(op_.kv_dtype); }
  // Two SMs that multiply as one each keep half of the keys.
  [[nodiscard]] Count keepers() const { return unit_.pairs() ? cluster_ : 1; }

  [[nodiscard]] Lowering fitted(Count split) const {
    Lowering lowering = fit_tiles({.instruction = unit_.name(),
                                   .m = rows_ / cluster_,
                                   .n = library_.key_tile,
                                   .stages = library_.stages,
                                   .warps = 2 * target_.device.sm.partitions,
                                   .split = split},
                                  target_, [&](const Tiling& tiling) { return build(tiling); });
    lowering.tiling.split = lowering.launches.front().grids.front().extent[splits];
    return lowering;
  }

  // Where the queries are too few to fill the device, several blocks share each one's keys.
  [[nodiscard]] Lowering lower_forward() const {
    const double blocks =
        product(op_.batch, op_.tokens, op_.kv_heads, ceil_div(group(), rows_), cluster_);
    Selection selection(target_.device);
    Count last = 0;
    for (const Count waves : {0, 1, 2}) {
      const auto filling = static_cast<Count>(product(waves, target_.device.sm.count) / blocks);
      const Count split = target_.wanted.split > 0
                              ? target_.wanted.split
                              : std::clamp<Count>(filling, 1, library_.max_split);
      if (std::exchange(last, split) == split) continue;
      Lowering lowering = fitted(split);
      if (const Count parts = lowering.tiling.split; parts > 1) {
        lowering.launches.push_back(stream_program(
            {.name = "combine splits",
             .values = query_rows() * as_double(op_.value_dim),
             .input = {fp32_size * parts, 1},
             .output = {std::max(size_of(op_.dtype), Bytes(2)), target_.residency.outputs},
             .vector = Flops(product(2, parts))},
            target_));
      }
      selection.offer(std::move(lowering));
    }
    return std::move(selection).best();
  }

  [[nodiscard]] Lowering lower_backward() const {
    const Residency& resident = target_.residency;
    Lowering lowering = fitted(1);
    lowering.prepend(stream_program({.name = "prepare gradients",
                                     .values = query_rows() * as_double(op_.value_dim),
                                     .input = {2 * size_of(op_.dtype), resident.inputs},
                                     .vector = Flops(6)},
                                    target_));
    lowering.launches.push_back(stream_program(
        {.name = "convert gradients",
         .values = product(op_.batch, op_.kv_heads, op_.cached_width()) * op_.distinct_keys(),
         .input = {fp32_size, resident.outputs},
         .output = {size_of(op_.kv_dtype), resident.outputs},
         .vector = Flops(2)},
        target_));
    return lowering;
  }

  // A step's rows of `value` bytes a value, as those that all of a sequence's queries take and
  // those that this query alone brings into the cache.
  [[nodiscard]] std::vector<gpu::TileAddress> gathered(const std::string& name, Bytes value,
                                                       double resident, Count steps,
                                                       gpu::TileProgram& program) const {
    const Bytes row = value * op_.cached_width();
    const double listed = as_double(listed_);
    const double reused = reused_share(op_, listed, target_.device);
    const double fetched = listed * (reused + (1 - reused) * as_double(op_.tokens));
    std::vector<gpu::TileAddress> tiles;
    const auto add = [&](const std::string& part, double share, Count copies) {
      if (share < 1e-6) return;
      const int buffer = program.add_buffer(
          {.name = part,
           .size = row * listed * share * product(copies, op_.batch, op_.kv_heads),
           .tile = row * listed * share / steps,
           .resident = resident * std::min(1.0, op_.distinct_keys() / fetched),
           .run = op_.scattered ? row : Bytes(0)});
      tiles.push_back({.buffer = buffer,
                       .stride = {0, 0, copies > 1 ? steps : 0, copies * steps},
                       .step_stride = 1,
                       .multicast = cluster_,
                       .split = keepers() > 1});
    };
    add("reused " + name, reused, 1);
    add(name, 1 - reused, op_.tokens);
    return tiles;
  }

  [[nodiscard]] std::vector<gpu::Instruction> compute(const Tiling& tiling) const {
    const Count readers = unit_.reads_shared() ? 1 : tiling.warps;
    const Bytes key = staged() / keepers();
    const double scores = product(tiling.m, tiling.n);
    std::vector<gpu::Instruction> loop = {gpu::wait(full)};
    if (library_.step_latency > Cycles(0)) loop.push_back(gpu::fitted_wait(library_.step_latency));
    if (widens())
      loop.push_back(gpu::vector(library_.widen * ratio(tiling.n * op_.cached_width(), cluster_)));
    // The backward pass makes the scores and their gradients, and then those of Q, K and V.
    const Count depth = op_.head_dim + (op_.backward ? op_.value_dim : 0);
    const Count width = op_.value_dim + (op_.backward ? 2 * op_.head_dim : 0);
    const bool rescales = !op_.backward && !unit_.sums_in_tensor_memory();
    loop.insert(
        loop.end(),
        {unit_.multiply({tiling.m, tiling.n, depth, query_in_shared(), key}, readers),
         gpu::vector(library_.score_work * scores +
                     Flops(rescales ? product(2, tiling.m, op_.value_dim) : 0)),
         gpu::special(Flops(scores)),
         unit_.multiply({tiling.m, width, tiling.n, Bytes(0), key}, readers), gpu::arrive(empty)});
    return loop;
  }

  // Where tiles pass through registers anyway, the queries stay there.
  [[nodiscard]] Bytes query_in_shared() const {
    if (target_.device.sm.copy == CopyPath::registers) return Bytes(0);
    return library_.narrows_queries ? std::min(staged(), size_of(op_.dtype)) : size_of(op_.dtype);
  }

  [[nodiscard]] gpu::TileProgram build(const Tiling& tiling) const {
    const Residency& resident = target_.residency;
    gpu::TileProgram program = unit_.program(op_.backward   ? "sparse_backward"
                                             : decodes(op_) ? "sparse_decode"
                                                            : "sparse_prefill");
    const Count steps =
        ceil_div(walks_padding(op_, library_) ? op_.top_k + op_.window : listed_, tiling.n);
    const Count split = std::min(tiling.split, steps);
    const Count tiles = round_up(ceil_div(group(), tiling.m), cluster_);
    program.grids = {{.extent = {tiles, split, op_.tokens, op_.batch * op_.kv_heads},
                      .steps = gpu::split_steps(steps, split, splits)}};
    const auto per_block = [&](const char* name, Bytes size, Count parts, double share) {
      const int buffer =
          program.add_buffer({name, size * parts, size / ratio(program.blocks(), split), share});
      return gpu::TileAddress{
          buffer, {1, parts > 1 ? tiles : 0, tiles * parts, tiles * parts * op_.tokens}};
    };
    const Footprint bytes = op_.footprint();

    gpu::WarpGroup loaders{.name = "loaders",
                           .warps = unit_.specialized() ? unit_.team() : 0,
                           .loop = {gpu::wait(empty, tiling.stages)}};
    add_lookups(library_.lookups, program, loaders.prologue);
    loaders.prologue.push_back(
        gpu::copy(per_block("queries and indices", bytes.inputs, 1, resident.inputs))
            .signalling(queries_full));
    add_lookups(1, program, loaders.loop);
    for (const gpu::TileAddress& keys :
         gathered("keys", size_of(op_.kv_dtype), resident.weights, steps, program))
      loaders.loop.push_back(gpu::copy(keys).signalling(full));

    gpu::WarpGroup multipliers{.name = "multipliers",
                               .warps = tiling.warps,
                               .prologue = {gpu::wait(queries_full)},
                               .loop = compute(tiling)};
    if (op_.backward) {
      for (const gpu::TileAddress& sums :
           gathered("key gradients", fp32_size, resident.outputs, steps, program)) {
        program.buffers[sums.buffer].atomic = true;
        multipliers.loop.push_back(gpu::store(sums).signalling(added));
      }
    }
    const Count width = op_.backward ? op_.head_dim : op_.value_dim;
    const Bytes result = split > 1 ? fp32_size : std::max(size_of(op_.dtype), Bytes(2));
    const double values = product(tiling.m, width);
    multipliers.epilogue = {gpu::fitted_wait(library_.block_latency),
                            gpu::vector(Flops(4 * values), Bytes(4 * values)),
                            gpu::store(per_block("result", result * query_rows() * as_double(width),
                                                 split, split > 1 ? 1 : resident.outputs))};
    program.groups = {std::move(loaders), std::move(multipliers)};

    const double kept = product(tiling.m, op_.head_dim + (op_.backward ? op_.value_dim : 0));
    program.shared_memory = query_in_shared() * kept;
    if (query_in_shared() == Bytes(0)) program.registers = size_of(op_.dtype) * kept;
    unit_.allocate(program, staged() * ratio(tiling.n * op_.cached_width(), keepers()),
                   tiling.stages, fp32_size * product(tiling.m, width + tiling.n));
    return program;
  }

  const SparseMla& op_;
  const Target& target_;
  const SparseKernels& library_;
  MathFormat format_;
  MatrixUnit unit_;
  Count rows_;     // heads that share one gather
  Count cluster_;  // blocks that divide them
  Count listed_;   // keys that a query gathers, on average
};

}  // namespace
}  // namespace rooftile::kernel

namespace rooftile {

kernel::Lowering SparseMla::lower(const kernel::Target& target) const {
  return kernel::SparseBuilder(*this, target).lower();
}

}  // namespace rooftile
