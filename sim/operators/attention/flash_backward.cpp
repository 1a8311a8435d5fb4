#include <fmt/format.h>

#include "sim/operators/attention/flash_program.h"

namespace rooftile::kernel {
namespace {

enum Barrier { keys_full, full, empty, added, weighed };

// The first keys are seen by the most queries, so the tail is short.
gpu::Grid backward_grid(const AttentionProblem& problem, const Tiling& tiling,
                        Sequences sequences) {
  const Count tokens = sequences.tokens;
  const Count heads = sequences.count * problem.op.heads;
  const Count tiles = ceil_div(tokens, tiling.n);
  const Count reach = tiling.n + problem.op.visible_keys(tokens) - 1;
  const Count shift = problem.op.causal ? tiling.n : 0;
  return {.extent = {heads, tiles, 1, 1},
          // Each head also streams its queries' gradients, in and out, which is twice as much.
          .band = problem.heads_together(2 * tokens, heads, tiles),
          .steps = {.axis = 1,
                    .first = {shift, 0, tiling.m},
                    .end = {shift, reach + tiling.m - 1, tiling.m, ceil_div(tokens, tiling.m)}}};
}

}  // namespace

gpu::TileProgram flash_backward(const AttentionProblem& problem, const Tiling& tiling) {
  const Attention& op = problem.op;
  const MatrixUnit& unit = problem.unit;
  const Residency& resident = problem.target.residency;
  gpu::TileProgram program = unit.program("attention_backward");
  Count heads = 0;
  double query_tiles = 0;
  for (const Sequences& sequences : problem.sequences) {
    gpu::Grid& grid = program.grids.emplace_back(backward_grid(problem, tiling, sequences));
    grid.origin[0] = heads;
    heads += grid.extent[0];
    query_tiles += product(grid.extent[0], grid.steps.end.most);
  }

  const Bytes value = size_of(op.dtype);
  const Count both = op.head_dim + op.value_width();
  const auto tiles_of = [&](const char* name, Bytes row, bool stepped, double share) {
    const Bytes size = row * problem.query_rows();
    const gpu::Grid& longest = program.grids.front();
    const int buffer = program.add_buffer(
        {name, size, size / (stepped ? query_tiles : as_double(program.blocks())), share});
    return stepped ? gpu::TileAddress{buffer, {longest.steps.end.most}, 1}
                   : gpu::TileAddress{buffer, {longest.extent[1], 1}};
  };
  const gpu::TileAddress keys = tiles_of("keys and values", value * both, false, resident.inputs);
  const gpu::TileAddress queries =
      tiles_of("queries and output gradients", value * both, true, resident.inputs);
  const gpu::TileAddress query_sums =
      tiles_of("query gradients",
               (problem.target.wanted.known.narrow_atomics ? value : fp32_size) * op.head_dim, true,
               resident.outputs);
  program.buffers.back().atomic = true;
  const gpu::TileAddress key_sums =
      tiles_of("key and value gradients", value * both, false, resident.outputs);
  program.groups.push_back(
      {.name = "loaders",
       .warps = unit.specialized() ? unit.team() : 0,
       .prologue = {gpu::copy(keys).signalling(keys_full)},
       .loop = {gpu::wait(empty, tiling.stages), gpu::copy(queries).signalling(full)}});

  const Count teams = unit.specialized() ? std::clamp<Count>(tiling.n / unit.long_edge(), 1,
                                                             ceil_div(tiling.warps, unit.team()))
                                         : 1;
  const Count n = ceil_div(tiling.n, teams);
  const Count warps = tiling.warps / teams;
  const double scores = product(tiling.m, n);
  // Two products give the scores and their gradients, and three more the gradients of Q, K and V.
  const gpu::Instruction first = unit.multiply({n, tiling.m, both, value, value}, warps);
  const gpu::Instruction second =
      unit.multiply({n, both + op.head_dim, tiling.m, value, value}, warps);
  const Flops softmax = (problem.library.softmax + Flops(4)) * scores;
  for (Count team = 0; team < teams; ++team) {
    program.groups.push_back(
        {.name = team > 0 ? fmt::format("multipliers {}", team + 1) : "multipliers",
         .warps = warps,
         .prologue = {gpu::wait(keys_full)},
         .loop = {gpu::wait(full), first, gpu::special(Flops(scores)),
                  gpu::vector(softmax, value * scores), second, gpu::arrive(empty)},
         .epilogue = {gpu::fitted_wait(problem.library.block_latency),
                      gpu::vector(Flops(product(2, n, both)))}});
    if (problem.library.backward_interleaves) {
      std::vector<gpu::Instruction>& loop = program.groups.back().loop;
      loop[2].barrier = loop[3].barrier = weighed;
      loop.insert(loop.begin() + 2, gpu::wait(weighed, 1));
    }
    if (problem.library.backward_latency > Cycles(0))
      program.groups.back().loop.push_back(gpu::fitted_wait(problem.library.backward_latency));
  }
  gpu::WarpGroup& last = program.groups.back();
  last.loop.push_back(gpu::store(query_sums).signalling(added));
  last.epilogue.push_back(gpu::store(key_sums));

  const bool keeps_in_registers = problem.target.device.sm.copy == CopyPath::registers;
  program.shared_memory = value * product(tiling.m, tiling.n);
  (keeps_in_registers ? program.registers : program.shared_memory) +=
      value * product(tiling.n, both);
  unit.allocate(program, value * product(tiling.m, both), tiling.stages,
                fp32_size * product(tiling.n, both + tiling.m));
  return program;
}

}  // namespace rooftile::kernel
