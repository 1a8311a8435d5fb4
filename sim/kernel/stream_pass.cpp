#include "sim/kernel/stream_pass.h"

#include <cmath>

namespace rooftile::kernel {
namespace {

constexpr Bytes registers_per_thread{32 * 4};
// Values are 16-bit far more often than not, and kernels are written for that.
constexpr Bytes usual_value{2};

constexpr int loaded = 0;

struct RowLayout {
  Count blocks;
  Count steps;
  Count warps;
  double values_per_step;
};

RowLayout lay_out(const StreamPass& pass, const Sm& sm, const RowwiseKernels& library,
                  Count warps) {
  // A pass that sums many arrays gives each thread fewer values.
  const Bytes per_value = std::max(usual_value, pass.input.per_value / 4);
  // Below one value, some threads of a row's block have none.
  const double per_thread =
      std::max(pass.block_per_row ? 0.25 : 1.0, library.load_width / per_value);
  const bool by_row = pass.reductions > 0 || pass.block_per_row || library.block_per_row;
  Count rows = pass.rows;
  if (library.packs_rows) {
    const auto full_blocks =
        static_cast<Count>(std::ceil(pass.values / per_thread / as_double(library.threads)));
    rows = std::min(rows, std::max(full_blocks, sm.count));
  }
  const double values = by_row ? pass.values / as_double(rows) : pass.values;
  if (warps == 0) {
    const Count limit = std::min(library.threads, sm.max_threads);
    const double threads = std::min(values / per_thread, as_double(limit));
    warps = static_cast<Count>(std::ceil(threads / as_double(sm.warp_size)));
  }
  const auto pieces =
      static_cast<Count>(std::ceil(values / (per_thread * product(warps, sm.warp_size))));
  return {by_row ? rows : pieces, by_row ? pieces : 1, warps, values / as_double(pieces)};
}

}  // namespace

gpu::TileProgram stream_program(const StreamPass& pass, const Sm& sm, const RowwiseKernels& library,
                                Count warps) {
  const RowLayout layout = lay_out(pass, sm, library, warps);
  gpu::TileProgram program{
      .name = pass.name,
      .grids = {{.extent = {layout.blocks, 1, 1, 1}, .steps = gpu::fixed_steps(layout.steps)}},
      .registers =
          std::min(sm.registers, registers_per_thread * product(layout.warps, sm.warp_size))};
  const auto tiles_of = [&](const char* name, const StreamPass::Array& array,
                            Count steps_per_tile) {
    const int buffer = program.add_buffer(
        {name, array.per_value * pass.values,
         array.per_value * layout.values_per_step * as_double(steps_per_tile), array.resident});
    return gpu::TileAddress{buffer, {layout.steps / steps_per_tile}, steps_per_tile == 1 ? 1 : 0};
  };

  gpu::WarpGroup group{.name = "threads", .warps = layout.warps};
  if (library.block_latency > Cycles(0)) group.prologue = {gpu::fitted_wait(library.block_latency)};
  add_lookups(pass.lookups, program, group.prologue);
  group.loop.reserve(6);
  std::optional<gpu::Instruction> input;
  if (pass.input.per_value > Bytes(0)) {
    input = gpu::load(tiles_of("input", pass.input, 1));
    group.loop.push_back(input->signalling(loaded));
  }
  if (pass.state.per_value > Bytes(0)) {
    group.loop.push_back(gpu::load(tiles_of("state", pass.state, 1)).signalling(loaded));
  }
  if (!group.loop.empty()) group.loop.push_back(gpu::wait(loaded));
  // A later pass takes each piece of the row once more, so its cost is counted in the same step.
  if (input && pass.reductions > 0) group.loop.insert(group.loop.end(), library.passes - 1, *input);
  group.loop.push_back(gpu::vector(pass.vector * layout.values_per_step));
  if (const Flops special = pass.special + library.slow_ops; special > Flops(0)) {
    group.loop.push_back(gpu::special(special * layout.values_per_step));
  }
  if (library.step_latency > Cycles(0))
    group.loop.push_back(gpu::fitted_wait(library.step_latency));
  // Shuffles within each warp, and then across the warps through shared memory.
  const Bytes exchange =
      sm.shared_bandwidth * sm.shared_latency * std::log2(as_double(sm.warp_size));
  for (int i = 0; i < pass.reductions; ++i) {
    group.epilogue.push_back(gpu::shared(exchange * ratio(layout.warps, 32)));
  }
  if (pass.output.per_value > Bytes(0)) {
    if (pass.reductions > 0) {
      group.epilogue.push_back(gpu::store(tiles_of("output", pass.output, layout.steps)));
    } else {
      group.loop.push_back(gpu::store(tiles_of("output", pass.output, 1)));
    }
  }
  program.groups.push_back(std::move(group));
  return program;
}

gpu::TileProgram stream_program(const StreamPass& pass, const Target& target) {
  // A small pass gives its threads less each, so as to reach every SM, unless its blocks are fixed.
  RowwiseKernels library = target.library.rowwise();
  const Sm& sm = target.device.sm;
  if (pass.load_width > Bytes(0)) library.load_width = pass.load_width;
  if (pass.block_per_row) {
    library.threads *= 2;
  } else {
    library.load_width = std::min(library.load_width,
                                  usual_value * pass.values / product(sm.count, library.threads));
  }
  return stream_program(pass, sm, library, 0);
}

}  // namespace rooftile::kernel
