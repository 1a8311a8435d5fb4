#include <fmt/format.h>

#include "sim/operators/attention/flash_program.h"

namespace rooftile::kernel {
namespace {

// Each team has a barrier for its turn, from the last of these on.
enum Barrier {
  queries_full,
  queries_empty,
  keys_full,
  keys_empty,
  values_full,
  values_empty,
  scores_full,
  weighed,
  first_turn
};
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
        teams_(count_teams()) {}

  gpu::TileProgram build() && {
    for (const Sequences& sequences : problem_.sequences) add_grid(sequences);
    program_.groups.push_back(loaders());
    const bool split = tiling_.split > 1;
    const Bytes size = (split ? fp32_size : std::max(size_of(op_.dtype), Bytes(2))) *
                       problem_.query_rows() * product(op_.value_width(), tiling_.split);
    const int result =
        program_.add_buffer({"result", size, size / product(program_.blocks(), teams_),
                             split ? 1 : problem_.target.residency.outputs});
    for (Count team = 0; team < teams_; ++team)
      program_.groups.push_back(multipliers(team, result));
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
  // A team has a warp on each partition and rows of its own, so one's softmax hides behind
  // another's products. Warps that wait for each asynchronous product stay in step, as one team.
  [[nodiscard]] Count count_teams() const {
    if (unit_.reads_shared() && !unit_.overlaps()) return 1;
    return std::max<Count>(1, std::min(tiling_.m / unit_.long_edge(),
                                       tiling_.warps / problem_.target.device.sm.partitions));
  }

  // Where tiles pass through registers anyway, shared memory is the scarcer of the two.
  [[nodiscard]] bool keeps_queries_in_registers() const {
    return problem_.target.device.sm.copy == CopyPath::registers;
  }

  [[nodiscard]] Count cached_width() const {
    return op_.head_dim + (op_.values_in_keys() ? 0 : op_.value_width());
  }

  // Query tiles go from the last, which sees the most keys, to the first, so that the tail is
  // short.
  [[nodiscard]] gpu::Grid prefill_grid(Count tokens, Count heads) const {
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
            .band = (op_.causal && library_.orders_heads) || known_.band > 0
                        ? problem_.heads_together(tokens, heads, tiles * steps.repeat)
                        : 1,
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
    gpu::Grid grid =
        problem_.decodes() ? decode_grid(keys) : prefill_grid(keys, sequences.count * op_.kv_heads);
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
    gpu::WarpGroup group{.name = "loaders", .warps = unit_.specialized() ? unit_.team() : 0};
    // The queries have one buffer, so a persistent block's next tile starts only after its loop.
    group.prologue.reserve(2 + library_.lookups);
    if (program_.persistent) group.prologue.push_back(gpu::wait(queries_empty, 1));
    add_lookups(library_.lookups, program_, group.prologue);
    group.prologue.push_back(
        gpu::copy({queries, {most_query_tiles(), 1}}).signalling(queries_full));
    group.loop.reserve(6);
    group.loop.push_back(gpu::wait(keys_empty, tiling_.stages));
    add_lookups(library_.looks_up_pages ? 1 : 0, program_, group.loop);
    group.loop.push_back(cached("keys", op_.head_dim).signalling(keys_full));
    if (!op_.values_in_keys()) {
      group.loop.push_back(gpu::wait(values_empty, tiling_.stages));
      group.loop.push_back(cached("values", op_.value_width()).signalling(values_full));
    }
    return group;
  }

  // A warp issues in order, so its vector work overlaps only the exponentials of a neighbour on its
  // partition. A specialised kernel's teams take turns at the softmax, which keeps each
  // beside another's products.
  void add_softmax(Count team, Count rows, std::vector<gpu::Instruction>& loop) const {
    // An exponential by Cody and Waite's reduction and a cubic takes six instructions.
    constexpr Flops polynomial{12};
    const double scores = product(rows, tiling_.n);
    Flops vector = (library_.softmax + polynomial * library_.emulated_share) * scores;
    // Sums in tensor memory are rescaled by other warps, and only when the maximum has grown much.
    if (!unit_.sums_in_tensor_memory()) vector += Flops(product(2, rows, op_.value_width()));
    if (size_of(op_.kv_dtype) < Bytes(2))
      vector += library_.widen * ratio(tiling_.n * cached_width(), teams_);
    const bool takes_turns = unit_.specialized() && unit_.overlaps() && teams_ > 1;
    const auto turn = [&](Count of) { return static_cast<int>(first_turn + of % teams_); };
    if (takes_turns) loop.push_back(gpu::wait(turn(team), team == 0 ? 1 : 0));
    if (library_.step_latency > Cycles(0)) loop.push_back(gpu::fitted_wait(library_.step_latency));
    const bool has_neighbours = teams_ == 1 && tiling_.warps > problem_.target.device.sm.partitions;
    loop.push_back(gpu::vector(vector).signalling(has_neighbours ? weighed : gpu::no_barrier));
    loop.push_back(gpu::special(Flops(scores * (1 - library_.emulated_share))));
    if (has_neighbours) loop.push_back(gpu::wait(weighed));
    if (takes_turns) loop.push_back(gpu::arrive(turn(team + 1)));
  }

  [[nodiscard]] gpu::WarpGroup multipliers(Count team, int result) const {
    const Count rows = ceil_div(tiling_.m, teams_);
    const Count warps = tiling_.warps / teams_;
    const Count width = op_.value_width();
    // Each warp takes whole rows, to keep the softmax to itself, unless there are too few of them.
    const Count readers =
        unit_.reads_shared() ? 1 : std::clamp<Count>(rows / unit_.long_edge(), 1, warps);
    const Bytes stored = size_of(op_.kv_dtype);
    const Bytes query = keeps_queries_in_registers() ? Bytes(0) : size_of(op_.dtype);
    // The tiles on the diagonal, or the last one, take a comparison and a selection for each score.
    // At a window's far edge they take two comparisons.
    const Count edge = op_.causal && !problem_.decodes()
                           ? std::max(tiling_.n, tiling_.m / problem_.packed())
                           : tiling_.n;
    const Count masked =
        edge * (op_.visible_keys(op_.tokens) < op_.tokens && !problem_.decodes() ? 3 : 1);
    gpu::WarpGroup group{
        .name = team > 0 ? fmt::format("multipliers {}", team + 1) : "multipliers",
        .warps = warps,
        .prologue = {gpu::wait(queries_full), gpu::integer(Flops(product(4, rows, masked)))}};
    std::vector<gpu::Instruction>& loop = group.loop;
    loop.reserve(11);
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
    const gpu::Instruction sums =
        unit_.multiply({rows, width, tiling_.n, Bytes(0), stored * readers}, 1);
    const Barrier used = op_.values_in_keys() ? keys_empty : values_empty;
    if (!unit_.overlaps()) add_softmax(team, rows, loop);
    if (!op_.values_in_keys()) loop.push_back(gpu::wait(values_full));
    if (unit_.overlaps()) {
      // The loop is skewed: this product belongs to the step before, and runs beside this softmax.
      loop.push_back(sums.signalling(used));
      add_softmax(team, rows, loop);
    } else {
      loop.push_back(sums);
      loop.push_back(gpu::arrive(used));
    }
    group.epilogue = write_result(team, rows, sums, result);
    return group;
  }

  [[nodiscard]] std::vector<gpu::Instruction> write_result(Count team, Count rows,
                                                           const gpu::Instruction& sums,
                                                           int result) const {
    std::vector<gpu::Instruction> epilogue;
    epilogue.reserve(6);
    if (program_.persistent) epilogue.push_back(gpu::arrive(queries_empty));
    // In a skewed loop the last product has no softmax to run beside. The first step counted it.
    if (unit_.overlaps()) epilogue.push_back(gpu::scalar(sums.flops / unit_.rate()));
    if (library_.block_latency > Cycles(0))
      epilogue.push_back(gpu::fitted_wait(library_.block_latency));
    const double values = product(rows, op_.value_width());
    const Count per_tile = teams_ * tiling_.split;
    epilogue.push_back(gpu::vector(Flops(4 * values), Bytes(4 * values)));
    epilogue.push_back(gpu::store({.buffer = result,
                                   .stride = {per_tile * most_query_tiles(), per_tile, teams_},
                                   .offset = team}));
    return epilogue;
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

// Each band starts with its longest blocks, which are twice the mean. It takes a few waves of
// shorter ones to even those out, so no band is narrower than that, and the last is no exception.
Count AttentionProblem::heads_together(Count tokens, Count heads, Count blocks_per_head) const {
  constexpr Count fewest_waves = 4;
  if (target.wanted.known.band > 0) return target.wanted.known.band;
  const Bytes per_head = size_of(op.kv_dtype) * product(tokens, op.head_dim + op.value_width());
  const Cache& l2 = target.device.l2;
  const Count fewest = ceil_div(fewest_waves * target.device.sm.count, blocks_per_head);
  Count band = std::max(fewest, static_cast<Count>(l2.capacity / l2.instances / 2 / per_head));
  // After many bands, a ragged end is a small part of the time.
  while (band < heads && heads < 16 * band && heads % band != 0 && heads % band < fewest) ++band;
  return band;
}

gpu::TileProgram flash_forward(const AttentionProblem& problem, const Tiling& tiling) {
  return ForwardBuilder(problem, tiling).build();
}

}  // namespace rooftile::kernel
