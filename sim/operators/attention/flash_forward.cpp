#include <fmt/format.h>

#include "sim/operators/attention/flash_program.h"

namespace rooftile::kernel {
namespace {

enum Barrier { queries_full, keys_full, keys_empty, values_full, values_empty, scores_full };
enum Axis : std::size_t { kv_heads, query_tiles, splits };

class ForwardBuilder {
 public:
  ForwardBuilder(const AttentionProblem& problem, const Tiling& tiling)
      : problem_(problem),
        op_(problem.op),
        unit_(problem.unit),
        library_(problem.library),
        tiling_(tiling),
        known_(problem.target.wanted.known),
        program_(unit_.program(problem.decodes() ? "attention_decode" : "attention_prefill")),
        // Overlapped kernels give each team its own rows, so one's softmax hides behind another's
        // MMA.
        teams_(unit_.overlaps() ? std::clamp<Count>(tiling.m / unit_.long_edge(), 1,
                                                    ceil_div(tiling.warps, unit_.team()))
                                : 1) {}

  gpu::TileProgram build() && {
    for (const Sequences& sequences : problem_.sequences) add_grid(sequences);
    program_.groups.push_back(loaders());
    const bool split = tiling_.split > 1;
    const Bytes size = (split ? fp32_size : std::max(size_of(op_.dtype), Bytes(2))) *
                       problem_.query_rows() * product(op_.value_width(), tiling_.split);
    const int result =
        program_.add_buffer({"result", size, size / product(program_.blocks(), teams_),
                             split ? 1 : problem_.target.residency.outputs});
    program_.groups.push_back(multipliers(result));
    for (Count team = 1; team < teams_; ++team) {
      program_.groups.push_back(program_.groups.back());
      program_.groups.back().name = fmt::format("multipliers {}", team + 1);
      program_.groups.back().epilogue.back().tile.offset = team;
    }
    const Bytes queries = size_of(op_.dtype) * product(tiling_.m, op_.head_dim);
    (keeps_queries_in_registers() ? program_.registers : program_.shared_memory) = queries;
    // Scores in tensor memory are read into registers for the softmax.
    if (unit_.sums_in_tensor_memory())
      program_.registers += fp32_size * product(tiling_.m, tiling_.n);
    unit_.allocate(program_, size_of(op_.kv_dtype) * product(tiling_.n, cached_width()),
                   tiling_.stages, fp32_size * product(tiling_.m, op_.value_width() + tiling_.n));
    return std::move(program_);
  }

 private:
  // Where tiles pass through registers anyway, shared memory is the scarcer of the two.
  [[nodiscard]] bool keeps_queries_in_registers() const {
    return problem_.target.device.sm.copy == CopyPath::registers;
  }

  [[nodiscard]] Count cached_width() const {
    return op_.head_dim + (op_.values_in_keys() ? 0 : op_.value_width());
  }

  // Query tiles go from the last, which sees the most keys, to the first, so that the tail is
  // short.
  [[nodiscard]] gpu::Grid prefill_grid(Count tokens) const {
    const Count packed = problem_.packed();
    const Count tiles = ceil_div(tokens * packed, tiling_.m);
    const Count per_step = tiling_.n * packed;
    gpu::StepRange steps{.axis = query_tiles,
                         .repeat = problem_.group() / packed,
                         .end = {-tiling_.m, tiles * tiling_.m + per_step - 1, per_step,
                                 ceil_div(tokens, tiling_.n)}};
    if (!op_.causal) {
      steps.end = {.offset = ceil_div(tokens, tiling_.n)};
    } else if (op_.visible_keys(tokens) < tokens) {
      steps.first = {-tiling_.m, (tiles - 1) * tiling_.m - (op_.window - 1) * packed, per_step};
    }
    return {.extent = {1, tiles * steps.repeat, 1, 1},
            // Blocks of one length have no tail to shorten, so each head's run together.
            .band = op_.causal || known_.band > 0 ? problem_.heads_together(tokens) : 1,
            .steps = steps};
  }

  [[nodiscard]] gpu::Grid decode_grid(Count keys) const {
    const Count tiles =
        problem_.packed() > 1 ? ceil_div(problem_.group(), tiling_.m) : problem_.group();
    return {.extent = {1, tiles, tiling_.split, 1},
            .band = std::max<Count>(1, known_.band),
            .steps = gpu::split_steps(ceil_div(keys, tiling_.n), tiling_.split, splits)};
  }

  void add_grid(const Sequences& sequences) {
    const Count keys = problem_.decodes() ? op_.visible_keys(sequences.tokens) : sequences.tokens;
    gpu::Grid grid = problem_.decodes() ? decode_grid(keys) : prefill_grid(keys);
    grid.origin[kv_heads] = heads_;
    grid.extent[kv_heads] = sequences.count * op_.kv_heads;
    heads_ += grid.extent[kv_heads];
    keys_ += product(grid.extent[kv_heads], keys);
    key_tiles_ += product(grid.extent[kv_heads], ceil_div(keys, tiling_.n));
    most_key_tiles_ = std::max(most_key_tiles_, ceil_div(keys, tiling_.n));
    program_.grids.push_back(grid);
  }

  [[nodiscard]] Count most_query_tiles() const {
    return program_.grids.front().extent[query_tiles];
  }

  gpu::WarpGroup loaders() {
    const Residency& resident = problem_.target.residency;
    const auto cached = [&](const char* name, Count width) {
      const Bytes size = size_of(op_.kv_dtype) * keys_ * as_double(width);
      const int buffer = program_.add_buffer(
          {name, size, size / key_tiles_, problem_.decodes() ? resident.weights : resident.inputs});
      return gpu::copy({buffer, {most_key_tiles_}, 1, std::max<Count>(1, known_.cluster)});
    };
    const Bytes size = size_of(op_.dtype) * problem_.query_rows() * as_double(op_.head_dim);
    const int queries = program_.add_buffer(
        {"queries", size, size / ratio(program_.blocks(), tiling_.split), resident.inputs});
    gpu::WarpGroup group{
        .name = "loaders",
        .warps = unit_.specialized() ? unit_.team() : 0,
        .prologue = {gpu::copy({queries, {most_query_tiles(), 1}}).signalling(queries_full)}};
    group.loop.reserve(5);
    group.loop.push_back(gpu::wait(keys_empty, tiling_.stages));
    if (known_.prefetch > 0)
      group.loop.push_back(
          gpu::wait(op_.values_in_keys() ? keys_full : values_full, known_.prefetch));
    group.loop.push_back(cached("keys", op_.head_dim).signalling(keys_full));
    if (!op_.values_in_keys()) {
      group.loop.push_back(gpu::wait(values_empty, tiling_.stages));
      group.loop.push_back(cached("values", op_.value_width()).signalling(values_full));
    }
    return group;
  }

  [[nodiscard]] gpu::WarpGroup multipliers(int result) const {
    const Count rows = ceil_div(tiling_.m, teams_);
    const Count warps = tiling_.warps / teams_;
    const Count width = op_.value_width();
    // Each warp takes whole rows, to keep the softmax to itself, unless there are too few of them.
    const Count readers =
        unit_.reads_shared() ? 1 : std::clamp<Count>(rows / unit_.long_edge(), 1, warps);
    const Bytes stored = size_of(op_.kv_dtype);
    const Bytes query = keeps_queries_in_registers() ? Bytes(0) : size_of(op_.dtype);
    Flops vector = library_.softmax * product(rows, tiling_.n) + Flops(product(2, rows, width));
    if (stored < Bytes(2)) vector += library_.widen * ratio(tiling_.n * cached_width(), teams_);

    gpu::WarpGroup group{
        .name = "multipliers", .warps = warps, .prologue = {gpu::wait(queries_full)}};
    std::vector<gpu::Instruction>& loop = group.loop;
    loop.reserve(9);
    loop.push_back(gpu::wait(keys_full));
    const gpu::Instruction scores =
        unit_.multiply({rows, tiling_.n, op_.head_dim, query, stored * readers}, 1);
    if (unit_.overlaps() && unit_.sums_in_tensor_memory() && teams_ == 1) {
      // A lone team has room for two tiles of scores, so the next is made during this softmax.
      loop.push_back(scores.signalling(op_.values_in_keys() ? scores_full : keys_empty));
    } else {
      loop.push_back(scores);
      if (!op_.values_in_keys()) loop.push_back(gpu::arrive(keys_empty));
    }
    const auto softmax = [&] {
      if (library_.step_latency > Cycles(0))
        loop.push_back(gpu::fitted_wait(library_.step_latency));
      loop.push_back(gpu::vector(vector));
      loop.push_back(gpu::special(Flops(product(rows, tiling_.n))));
    };
    const gpu::Instruction sums =
        unit_.multiply({rows, width, tiling_.n, Bytes(0), stored * readers}, 1);
    const Barrier used = op_.values_in_keys() ? keys_empty : values_empty;
    if (!unit_.overlaps()) softmax();
    if (!op_.values_in_keys()) loop.push_back(gpu::wait(values_full));
    if (unit_.overlaps()) {
      // The loop is skewed: this product belongs to the step before, and runs beside this softmax.
      loop.push_back(sums.signalling(used));
      softmax();
    } else {
      loop.push_back(sums);
      loop.push_back(gpu::arrive(used));
    }

    const double values = product(rows, width);
    const Count per_tile = teams_ * tiling_.split;
    group.epilogue = {gpu::fitted_wait(library_.block_latency),
                      gpu::vector(Flops(4 * values), Bytes(4 * values)),
                      gpu::store({result, {per_tile * most_query_tiles(), per_tile, teams_}})};
    return group;
  }

  const AttentionProblem& problem_;
  const Attention& op_;
  const MatrixUnit& unit_;
  const AttentionKernels& library_;
  const Tiling& tiling_;
  const KnownKernel& known_;
  gpu::TileProgram program_;
  Count teams_;
  // Over the grids so far.
  Count heads_ = 0;
  double keys_ = 0;
  double key_tiles_ = 0;
  Count most_key_tiles_ = 0;
};

}  // namespace

double AttentionProblem::query_rows() const {
  double rows = 0;
  for (const auto [count, tokens] : sequences)
    rows += product(count, op.heads, decodes() ? 1 : tokens);
  return rows;
}

Count AttentionProblem::heads_together(Count tokens) const {
  if (target.wanted.known.band > 0) return target.wanted.known.band;
  const Bytes per_head = size_of(op.kv_dtype) * product(tokens, op.head_dim + op.value_width());
  const Cache& l2 = target.device.l2;
  return std::max<Count>(1, static_cast<Count>(l2.capacity / l2.instances / 2 / per_head));
}

gpu::TileProgram flash_forward(const AttentionProblem& problem, const Tiling& tiling) {
  return ForwardBuilder(problem, tiling).build();
}

}  // namespace rooftile::kernel
