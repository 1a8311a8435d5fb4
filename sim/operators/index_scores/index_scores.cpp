#include "sim/operators/index_scores/index_scores.h"

#include "sim/operators/new_tokens.h"
#include "sim/operators/sparse_tiles.h"

namespace rooftile::kernel {
namespace {

// DeepGEMM's kernels. A block keeps `tiling.m` rows of queries, which are all the heads of a few
// tokens, and streams their keys past them. A product and the sum over its heads take turns.
class ScoresBuilder {
 public:
  ScoresBuilder(const IndexScores& op, const Target& target)
      : op_(op),
        shape_(NewTokens::of(op)),
        target_(target),
        library_(target.library.for_format(op.dtype).index_scores),
        unit_(target, target.device.math_format(op.dtype), {.bulk_copies = library_.bulk_copies}) {}

  [[nodiscard]] Lowering lower() const {
    const Count m = decodes() ? query_tile_for(library_, rows()) : library_.query_tiles.back();
    Lowering lowering = fit_tiles({.instruction = unit_.name(),
                                   .m = m,
                                   .n = library_.key_tile,
                                   .stages = library_.stages,
                                   .warps = 2 * target_.device.sm.partitions},
                                  target_, [&](const Tiling& tiling) { return build(tiling); });
    lowering.overhead = library_.overhead;
    if (decodes()) lowering.tiling.stream_k = true;
    return lowering;
  }

 private:
  enum Barrier { queries_full, full, empty, stored };

  [[nodiscard]] bool decodes() const { return op_.paged && !op_.backward && shape_.are_few(); }
  // Of one sequence.
  [[nodiscard]] Count rows() const { return op_.tokens * op_.heads; }

  // The prompt kernel takes the batch as one list of tokens. A tile with tokens of several short
  // sequences walks the keys of them all.
  [[nodiscard]] gpu::Grid grid_of(const Tiling& tiling) const {
    const Count together = decodes() ? 1 : std::clamp<Count>(tiling.m / rows(), 1, op_.batch);
    gpu::Grid grid{.extent = {ceil_div(op_.batch, together), ceil_div(rows(), tiling.m), 1, 1},
                   .band = 1,
                   .steps = gpu::fixed_steps(ceil_div(shape_.keys() * together, tiling.n))};
    if (together > 1 || decodes()) return grid;
    // Each run of so many tokens sees one more tile of keys than the run before.
    const Count run = tiling.n * op_.compression;
    const Count middle = op_.context - op_.tokens + std::min(run, op_.tokens) / 2 + 1;
    grid.steps = {.axis = 1,
                  .repeat = std::max<Count>(1, run * op_.heads / tiling.m),
                  .end = {1, ceil_div(middle, run), 1, grid.steps.end.offset}};
    return grid;
  }

  [[nodiscard]] gpu::TileProgram build(const Tiling& tiling) const {
    gpu::TileProgram program =
        unit_.program(op_.backward ? "index_scores_backward" : "index_scores");
    const gpu::Grid grid = program.grids.emplace_back(grid_of(tiling));
    // The decoding kernel deals the tiles of keys evenly over the SMs.
    if (decodes()) program.dealt_blocks = grid.blocks();
    const gpu::StepSummary steps = grid.summarize_steps();
    const Residency& resident = target_.residency;
    const auto per_block = [&](const char* name, Bytes size, double share) {
      const int buffer = program.add_buffer({name, size, size / grid.blocks(), share});
      return gpu::TileAddress{buffer, {grid.extent[1], 1}};
    };
    const auto per_key_tile = [&](const char* name, Bytes size, double share) {
      const Bytes tile = size / product(grid.extent[0], steps.longest);
      return gpu::TileAddress{program.add_buffer({name, size, tile, share}), {steps.longest}, 1};
    };
    const Footprint bytes = forward_footprint();
    const gpu::TileAddress scores{
        program.add_buffer({"scores", bytes.outputs, bytes.outputs / steps.total,
                            op_.backward ? resident.inputs : resident.outputs}),
        {grid.extent[1] * steps.longest, steps.longest},
        1};

    gpu::WarpGroup loaders{
        .name = "loaders",
        .warps = unit_.specialized() ? unit_.team() : 0,
        .loop = {
            gpu::wait(empty, tiling.stages),
            gpu::copy(per_key_tile("keys", bytes.weights, resident.weights)).signalling(full)}};
    add_lookups(library_.lookups + (decodes() ? 1 : 0), program, loaders.prologue);
    loaders.prologue.push_back(
        gpu::copy(per_block("queries", bytes.inputs, resident.inputs)).signalling(queries_full));

    const Bytes value = size_of(op_.dtype);
    const Count readers = unit_.reads_shared() ? 1 : tiling.warps;
    const gpu::Instruction products =
        unit_.multiply({tiling.n, tiling.m, op_.head_dim, value, value}, readers);
    const gpu::Instruction sums = gpu::vector(library_.score_work * product(tiling.m, tiling.n));
    gpu::WarpGroup multipliers{
        .name = "multipliers", .warps = tiling.warps, .prologue = {gpu::wait(queries_full)}};
    if (library_.block_latency > Cycles(0))
      multipliers.prologue.push_back(gpu::fitted_wait(library_.block_latency));
    Bytes kept = fp32_size * product(tiling.m, tiling.n);
    if (op_.backward) {
      // The scores are made again for the rectifier's mask. Two more products give the gradients.
      loaders.loop.push_back(gpu::copy(scores).signalling(full));
      const gpu::TileAddress key_sums =
          per_key_tile("key gradients", fp32_size * product(op_.batch, shape_.keys(), op_.head_dim),
                       resident.outputs);
      program.buffers.back().atomic = true;
      multipliers.loop = {gpu::wait(full),
                          products,
                          sums,
                          sums,
                          products,
                          products,
                          gpu::arrive(empty),
                          gpu::store(key_sums).signalling(stored)};
      multipliers.epilogue = {
          gpu::store(per_block("query gradients", bytes.inputs, resident.outputs))};
      kept += fp32_size * product(tiling.m, op_.head_dim);
    } else {
      multipliers.loop = {gpu::wait(full), products, gpu::arrive(empty), sums,
                          gpu::store(scores).signalling(stored)};
    }
    program.groups = {std::move(loaders), std::move(multipliers)};
    program.shared_memory = value * product(tiling.m, op_.head_dim);
    unit_.allocate(program, value * product(tiling.n, op_.head_dim), tiling.stages, kept);
    return program;
  }

  [[nodiscard]] Footprint forward_footprint() const {
    IndexScores forward = op_;
    forward.backward = false;
    return forward.footprint();
  }

  const IndexScores& op_;
  NewTokens shape_;
  const Target& target_;
  const SparseKernels& library_;
  MatrixUnit unit_;
};

}  // namespace
}  // namespace rooftile::kernel

namespace rooftile {
namespace {

constexpr std::string_view forward_name = "index_scores";
constexpr std::string_view backward_name = "index_scores_backward";

IndexScores read_index_scores(bool backward, schema::Scenario& s) {
  const NewTokens shape = read_new_tokens(s);
  default_to(s, "head_dim", "128");
  const Precision precision = precision_in(s);
  return {.batch = shape.batch,
          .tokens = shape.tokens,
          .context = shape.context,
          .heads = s.heads(),
          .head_dim = s.head_dim(),
          .compression = shape.compression,
          .dtype = precision.weight == DType::int4 ? precision.activation : precision.weight,
          .backward = backward,
          .paged = !s.has_paged() || s.paged()};
}

}  // namespace

std::vector<Spelling<IndexScores>> IndexScores::spellings() {
  constexpr std::string_view needs = "context|seq heads";
  constexpr std::string_view options = "batch head_dim compression paged";
  constexpr std::string_view tuning = "instruction tile_m tile_n stages";
  return {{{forward_name, forward_name, needs, options, tuning},
           std::bind_front(read_index_scores, false)},
          {{backward_name, forward_name, needs, options, tuning},
           std::bind_front(read_index_scores, true)}};
}

void IndexScores::write(schema::Scenario& fields) const {
  fields.set_op(std::string(backward ? backward_name : forward_name));
  fields.set_dtype(std::string(name_of(dtype)));
  write_new_tokens(NewTokens::of(*this), fields);
  fields.set_heads(heads);
  fields.set_head_dim(head_dim);
  if (!paged) fields.set_paged(false);
}

Arithmetic IndexScores::arithmetic() const {
  const double scores = NewTokens::of(*this).keys_seen() * as_double(heads);
  return {.matrix = Flops(scores * product(backward ? 6 : 2, head_dim)),
          .operands = Precision{dtype, dtype, DType::fp32},
          .vector = Flops(2 * scores)};
}

// Each head of a query has an fp32 weight, and each key in plain 8 bits an fp32 scale.
Footprint IndexScores::footprint() const {
  using kernel::fp32_size;
  const NewTokens shape = NewTokens::of(*this);
  const Bytes row = size_of(dtype) * head_dim;
  const Bytes scale = size_of(dtype) == Bytes(1) ? fp32_size : Bytes(0);
  const Bytes queries = (row + fp32_size) * shape.queries() * as_double(heads);
  const Bytes keys = (row + scale) * product(batch, shape.keys());
  const Bytes scores = fp32_size * shape.keys_seen();
  if (!backward) return {queries, keys, scores};
  return {queries + scores, keys, queries + row * product(batch, shape.keys())};
}

kernel::Lowering IndexScores::lower(const kernel::Target& target) const {
  return kernel::ScoresBuilder(*this, target).lower();
}

}  // namespace rooftile
