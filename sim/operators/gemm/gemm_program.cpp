#include "sim/operators/gemm/gemm_program.h"

#include <bit>
#include <cmath>

#include "sim/kernel/reuse.h"

namespace rooftile::kernel {
namespace {

// Stream-K's last piece adds up the others in turn, so there must be few.
constexpr Count most_pieces = 4;

enum Barrier { full, empty, sums_full, sums_empty };
enum Axis : std::size_t { rows, columns, splits, batches };

// Tiles that wrap round an operand's edge load `factor` times its bytes, and find the repeats in
// L2.
void repeat_rows(gpu::Buffer& buffer, double factor) {
  buffer.tile *= factor;
  buffer.size *= factor;
  buffer.resident = 1 - (1 - buffer.resident) / factor;
}

class GemmBuilder {
 public:
  GemmBuilder(const GemmProblem& problem, const Tiling& tiling)
      : problem_(problem),
        op_(problem.op),
        unit_(problem.unit),
        device_(problem.target.device),
        residency_(problem.target.residency),
        tiling_(tiling),
        known_(problem.target.wanted.known),
        alignment_(alignment_of(op_)),
        copy_width_(problem.copy_width()),
        steps_(ceil_div(op_.k, tiling.k)),
        row_tiles_(problem.row_tiles(tiling.m)),
        column_tiles_(ceil_div(op_.n, tiling.n)),
        program_(unit_.program("gemm")) {
    if (known_.swizzle > 0 && problem.group_rows.empty()) pad_to_bands();
  }

  gpu::TileProgram build() && {
    add_grids();
    // Sums in tensor memory are written out by warps of their own, during the next tile's loop.
    const bool has_writers = unit_.sums_in_tensor_memory() && unit_.specialized();
    program_.groups.push_back(loaders());
    if (has_writers) program_.groups.push_back({.name = "writers", .warps = device_.sm.partitions});
    program_.groups.push_back(multipliers());
    allocate();

    const Count wave =
        std::max<Count>(1, gpu::blocks_per_sm(program_, device_.sm)) * device_.sm.count;
    for (gpu::Grid& grid : program_.grids) grid.band = band_of(grid.extent[rows], wave);
    if (tiling_.stream_k.value_or(false) && tiling_.split == 1 && program_.grids.size() == 1) {
      program_.dealt_blocks = blocks_to_deal(program_.blocks(), wave);
    }
    gpu::WarpGroup& writers = program_.groups[1];
    writers.epilogue = write_result(has_writers ? sums_full : empty, wave);
    if (has_writers) {
      writers.epilogue.push_back(gpu::arrive(sums_empty));
      program_.groups.back().prologue.push_back(gpu::wait(sums_empty, 2));
      program_.groups.back().epilogue = {gpu::wait(empty), gpu::arrive(sums_full)};
    }
    if (known_.along_m) transpose_grids();
    return std::move(program_);
  }

 private:
  // CUTLASS narrows a band to suit the grid's shorter side, and pads both sides to whole bands.
  void pad_to_bands() {
    const Count per_product = row_tiles_ / op_.batch;
    const Count shorter = std::min(per_product, column_tiles_);
    const Count swizzle = std::min<Count>(
        static_cast<Count>(std::bit_floor(static_cast<std::size_t>(known_.swizzle))),
        shorter >= 6   ? 8
        : shorter >= 3 ? 4
                       : shorter);
    const Count high = swizzle * std::max<Count>(1, known_.cluster);
    const Count wide = swizzle * std::max<Count>(1, known_.cluster_n);
    row_tiles_ = op_.batch * round_up(per_product, high);
    column_tiles_ = round_up(column_tiles_, wide);
    band_ = known_.along_m ? wide : high;
  }

  // A grid's bands lie along its first axis.
  void transpose_grids() {
    for (gpu::Grid& grid : program_.grids) std::swap(grid.extent[rows], grid.extent[columns]);
    for (gpu::WarpGroup& group : program_.groups) {
      for (auto* section : {&group.prologue, &group.loop, &group.epilogue}) {
        for (gpu::Instruction& each : *section)
          std::swap(each.tile.stride[rows], each.tile.stride[columns]);
      }
    }
  }

  // A compiler that runs out of registers first holds fewer addresses and fragments. If the sums
  // alone leave no room, each step takes them from local memory, in L1, and puts them back.
  void allocate() {
    constexpr double fewest_working = 24;
    // ptxas gives up about so many registers where one more block then fits.
    constexpr double trimmed = 1.07;
    const Bytes sums = problem_.held_sums(tiling_.m, tiling_.n);
    const double threads = product(tiling_.warps, device_.sm.warp_size);
    double working = problem_.working_registers(tiling_);
    Bytes held = sums;
    if (unit_.copies_by_thread() && !unit_.sums_in_tensor_memory()) {
      const double most = std::min(as_double(device_.sm.max_registers_per_thread),
                                   device_.sm.registers / fp32_size / threads);
      held = std::min(sums, fp32_size * std::max(0.0, most - fewest_working) * threads);
      const double wished = working + held / fp32_size / threads;
      const double file = device_.sm.registers / fp32_size / threads;
      const double for_one_more = file / (std::floor(file / wished) + 1);
      working -= wished - std::min(most, wished < for_one_more * trimmed ? std::floor(for_one_more)
                                                                         : wished);
      if (held < sums) program_.groups.back().loop.push_back(gpu::shared(2 * sums));
    }
    unit_.allocate(program_, problem_.stage_bytes(tiling_), problem_.buffers(tiling_), held,
                   working);
  }

  void add_grid(Count tiles, Count products) {
    if (products == 0) return;
    const gpu::Grid* last = program_.grids.empty() ? nullptr : &program_.grids.back();
    program_.grids.push_back(
        {.extent = {tiles, column_tiles_, tiling_.split, products},
         .origin = {0, 0, 0, last != nullptr ? last->origin[batches] + last->extent[batches] : 0},
         .steps = gpu::split_steps(steps_, tiling_.split, splits)});
  }

  // Groups that fill one tile only stream their weights; the larger ones, evened out, reuse them.
  void add_grids() {
    const std::span<const Count> groups = problem_.group_rows;
    const Count large = groups.empty()
                            ? op_.batch
                            : std::partition_point(groups.begin(), groups.end(), [&](Count m) {
                                return m > tiling_.m;
                              }) - groups.begin();
    const Count small = op_.batch - large;
    if (large > 0) {
      const Count tiles = row_tiles_ - small;
      add_grid(tiles / large + 1, tiles % large);
      add_grid(tiles / large, large - tiles % large);
    }
    add_grid(1, small);
  }

  [[nodiscard]] Count most_row_tiles() const { return program_.grids.front().extent[rows]; }

  // Rows of tiles to launch together, so that a wave's operands are fewest.
  [[nodiscard]] Count band_of(Count tiles, Count wave) const {
    if (band_ > 0) return band_;
    const double aspect =
        size_of(op_.precision.weight) * tiling_.n / (size_of(op_.precision.activation) * tiling_.m);
    const double ideal = std::max(1.0, std::sqrt(ratio(wave, device_.l2.instances) * aspect));
    return ceil_div(tiles, std::max<Count>(1, std::llround(as_double(tiles) / ideal)));
  }

  // An operand whose rows lie along k, or else across it: then they are `length` values long, and a
  // tile has `edge` of them. The blocks beside it read the rest of such a line at the same time.
  // Narrow weights are packed in whole lines.
  [[nodiscard]] gpu::Buffer with_rows(gpu::Buffer buffer, DType dtype, bool along_k, Count edge,
                                      Count length) const {
    // MX scales lie in an array of their own, and do not push a row past its line. The other
    // formats' kernels were fitted with their scales in the rows.
    const Bytes value = dtype == DType::mxfp8   ? Bytes(1)
                        : dtype == DType::mxfp6 ? Bytes(0.75)
                                                : size_of(dtype);
    const Bytes row = value * as_double(along_k ? tiling_.k : edge);
    const bool packed = size_of(dtype) < size_of(op_.precision.activation);
    const Bytes pitch = value * as_double(along_k ? op_.k : length);
    // A loop without a pipeline has plain loads, and asynchronous copies bypass L1.
    buffer.through_l1 = unit_.copies_by_thread() && (steps_ == 1 || tiling_.stages == 1);
    if (pitch > row) buffer.run = along_k && !packed ? row : std::max(row, device_.l2.line);
    if (packed || pitch <= row) return buffer;
    buffer.row = row;
    buffer.pitch = pitch;
    return buffer;
  }

  // What it takes to ask for a tile. One thread hands the copy engine a box for each line's width.
  // Without one, every warp issues its own copies and works out their addresses.
  void add_copy(gpu::WarpGroup& group, const gpu::TileAddress& tile) const {
    if (const Cycles interval = device_.sm.bulk_copy_interval;
        program_.bulk_copies && interval > Cycles(0)) {
      const double boxes = std::ceil(program_.buffers[tile.buffer].row / device_.l2.line);
      group.loop.push_back(gpu::scalar(interval * std::max(1.0, boxes)));
    }
    group.loop.push_back(gpu::copy(tile).signalling(full));
  }

  [[nodiscard]] gpu::Instruction addressing(double per_warp) const {
    return gpu::integer(Flops(per_warp * product(2, tiling_.warps, device_.sm.warp_size)));
  }

  // Finding a block's addresses is a chain of dependent instructions, of which half are
  // multiply-adds or uniform and leave the integer pipe free. Threads' copies past the end of k are
  // masked, but still write their zeros, as do those that fill the pipeline beyond the last step.
  void add_setup(std::vector<gpu::Instruction>& prologue) const {
    if (problem_.library.block_instructions > 0) {
      const double count = problem_.library.block_instructions + 3 * copy_instructions();
      prologue.push_back(addressing(count / 2));
      prologue.push_back(gpu::scalar(Cycles(count)));
    }
    if (!unit_.copies_by_thread()) return;
    const double masked = (as_double(steps_) - ratio(op_.k, tiling_.k)) / as_double(tiling_.split) +
                          as_double(steps_ > 1 ? tiling_.stages - 1 : 0);
    if (masked > 0) prologue.push_back(gpu::shared(problem_.stage_bytes(tiling_) * masked));
  }

  gpu::WarpGroup loaders() {
    const Footprint sizes = op_.footprint();
    // Edge tiles are evened out: each holds the same share of its operand.
    const Bytes inputs = sizes.inputs * (problem_.rows() / product(op_.batch, op_.m));
    const Count repeat = std::min(op_.input_overlap, steps_);
    const Count input_steps = ceil_div(steps_, repeat);
    gpu::TileAddress input{
        .buffer = program_.add_buffer(with_rows(
            {"input", inputs, inputs * ratio(op_.input_overlap, steps_) / as_double(row_tiles_),
             residency_.inputs, alignment_},
            op_.precision.activation, op_.layout != Transposes::tn, tiling_.m, op_.m)),
        .stride = {input_steps, 0, 0, input_steps * most_row_tiles()},
        .step_stride = 1,
        .step_repeat = repeat};
    gpu::TileAddress weight{
        .buffer = program_.add_buffer(with_rows(
            {"weight", sizes.weights, sizes.weights / product(op_.batch, column_tiles_, steps_),
             residency_.weights, std::min(alignment_, problem_.library.weight_access / Bytes(16))},
            op_.precision.weight, op_.layout == Transposes::nt, tiling_.n, op_.n)),
        .stride = {0, steps_, 0, steps_ * column_tiles_},
        .step_stride = 1};
    if (gpu::Buffer& packed = program_.buffers[weight.buffer]; problem_.library.packs_weights)
      packed.run = packed.row = packed.pitch = {};
    if (problem_.library.wraps_edges) {
      repeat_rows(program_.buffers[input.buffer], product(row_tiles_, tiling_.m) / problem_.rows());
      repeat_rows(program_.buffers[weight.buffer], ratio(column_tiles_ * tiling_.n, op_.n));
    }
    const Count cluster = unit_.cluster();
    const bool rows_share = program_.grids.back().extent[rows] >= cluster;
    if (problem_.paired(tiling_)) {
      weight.multicast = 2;
      weight.split = true;
      // Two such pairs make a cluster, and share the input.
      if (column_tiles_ >= cluster && known_.cluster == 0) input.multicast = cluster;
    } else if (known_.cluster > 0 || known_.cluster_n > 0) {
      weight.multicast = rows_share ? std::max<Count>(1, known_.cluster) : 1;
    } else if (rows_share &&
               (column_tiles_ < cluster || program_.bytes_of(weight) >= program_.bytes_of(input))) {
      weight.multicast = cluster;
    } else if (column_tiles_ >= cluster) {
      input.multicast = cluster;
    }
    if (known_.cluster_n > 0 && column_tiles_ >= known_.cluster_n)
      input.multicast = known_.cluster_n;
    gpu::WarpGroup group{.name = "loaders", .warps = unit_.specialized() ? unit_.team() : 0};
    add_lookups(problem_.library.lookups, program_, group.prologue);
    add_setup(group.prologue);
    group.loop.reserve(6);
    group.loop.push_back(gpu::wait(empty, problem_.buffers(tiling_)));
    // Where the computing warps copy too, they do so only once an earlier step has arrived.
    const bool one_behind =
        problem_.library.fragments_are_a_stage && unit_.copies_by_thread() && unit_.reads_shared();
    if (one_behind && tiling_.stages > 1) group.loop.push_back(gpu::wait(full, tiling_.stages - 1));
    add_copy(group, input);
    add_copy(group, weight);
    return group;
  }

  // Of each warp, in one step. A tuned kernel's copies take their addresses from a few registers,
  // but a narrow one has too many for that, and works out each with its own test of the bounds.
  [[nodiscard]] double copy_instructions() const {
    constexpr double for_narrow_copy = 4;
    const double each =
        std::max(problem_.library.copy_instructions, copy_width_ < 1 ? for_narrow_copy : 0);
    return each * problem_.copies_per_thread(tiling_) / alignment_;
  }

  [[nodiscard]] gpu::WarpGroup multipliers() const {
    gpu::WarpGroup group{.name = "multipliers", .warps = tiling_.warps};
    std::vector<gpu::Instruction>& loop = group.loop;
    loop.reserve(5);
    loop.push_back(gpu::wait(full));
    if (problem_.library.step_latency > Cycles(0))
      loop.push_back(gpu::fitted_wait(problem_.library.step_latency));
    if (const Flops conversion = problem_.conversion_flops(tiling_); conversion > Flops(0)) {
      loop.push_back(gpu::vector(conversion));
    }
    // Narrow copies overflow the load/store unit's queue, and a warp that waits for room in it
    // issues no product.
    if (copy_width_ < 1) {
      loop.push_back(
          gpu::scalar(problem_.stage_bytes(tiling_) / copy_width_ / device_.sm.load_store_rate));
    }
    gpu::Instruction multiply = unit_.multiply(problem_.step_of(tiling_), tiling_.warps);
    // Around asynchronous copies, ptxas gives each warp two barriers and three empty loads in a
    // step. Each takes a turn of shared memory.
    if (unit_.copies_by_thread() && tiling_.stages > 1 && steps_ > 1)
      multiply.bytes += fp32_size * product(5, tiling_.warps, device_.sm.warp_size);
    if (op_.sparse && multiply.opcode == gpu::Opcode::mma)
      multiply.flops *= 1 / device_.tensor.sparse_speedup;
    // A team that waits for each product leaves the tensor pipe to another, if the tile has two.
    const bool overlaps =
        unit_.overlaps() && (problem_.library.overlapped || tiling_.m > unit_.long_edge());
    // The warps issue their copies and addressing beside the product.
    const double instructions = problem_.library.step_instructions + copy_instructions();
    if (instructions > 0) {
      loop.push_back(multiply.signalling(empty));
      loop.push_back(addressing(instructions));
      if (!overlaps) loop.push_back(gpu::wait(empty));
    } else if (overlaps) {
      loop.push_back(multiply.signalling(empty));
    } else {
      loop.push_back(multiply);
      loop.push_back(gpu::arrive(empty));
    }
    return group;
  }

  gpu::TileAddress result_tiles(const char* name, Bytes value, double resident) {
    const Bytes size = value * problem_.rows() * product(op_.n, tiling_.split);
    const Count plane = most_row_tiles() * column_tiles_;
    gpu::Buffer buffer{name, size, size / as_double(program_.blocks()), resident, alignment_};
    if (column_tiles_ > 1) {
      buffer.row = std::max(Bytes(1), value * as_double(tiling_.n));
      buffer.pitch = value * as_double(op_.n);
    }
    return {program_.add_buffer(std::move(buffer)),
            {1, most_row_tiles(), plane, plane * tiling_.split}};
  }

  // Each split adds its sums to the tile's workspace after the one before it, and the last writes
  // the result. Every block is given an even share of that traffic.
  std::vector<gpu::Instruction> merge_in_turn(std::vector<gpu::Instruction> epilogue) {
    const double values = problem_.rows() * as_double(op_.n);
    const Count plane = most_row_tiles() * column_tiles_;
    const Bytes workspace = fp32_size * values;
    const gpu::TileAddress sums{
        program_.add_buffer(
            {"workspace", workspace, workspace / ratio(program_.blocks(), tiling_.split),
             surviving_share(workspace + op_.footprint().total(), device_.lasting_cache())}),
        {1, most_row_tiles(), 0, plane}};
    const Bytes value =
        size_of(op_.precision.result) * problem_.result_share / as_double(tiling_.split);
    epilogue.push_back(gpu::fitted_wait(problem_.library.merge_latency));
    epilogue.push_back(gpu::load(sums));
    epilogue.push_back(gpu::store(sums));
    if (op_.accumulates)
      epilogue.push_back(gpu::load(result_tiles("addend", value, residency_.outputs)));
    epilogue.push_back(gpu::store(result_tiles("result", value, residency_.outputs)));
    return epilogue;
  }

  std::vector<gpu::Instruction> write_result(Barrier ready, Count wave) {
    using gpu::Pieces;
    std::vector<gpu::Instruction> epilogue;
    epilogue.reserve(6);
    epilogue.push_back(gpu::wait(ready));
    if (problem_.library.block_latency > Cycles(0))
      epilogue.push_back(gpu::fitted_wait(problem_.library.block_latency));
    if (const Count dealt = program_.dealt_blocks; dealt > 0) {
      const gpu::TileAddress partial = result_tiles("partial sums", fp32_size, 1);
      program_.buffers.back().size = program_.bytes_of(partial) * as_double(dealt);
      epilogue.push_back(gpu::store(partial).only(Pieces::others));
      if (const Cycles latency = problem_.library.merge_latency; latency > Cycles(0)) {
        for (const Pieces which : {Pieces::others, Pieces::merging})
          epilogue.push_back(gpu::fitted_wait(latency).only(which));
      }
      epilogue.insert(epilogue.end(), ceil_div(wave, dealt),
                      gpu::load(partial).only(Pieces::merging));
    }
    if (tiling_.split > 1 && problem_.library.splits_in_turn)
      return merge_in_turn(std::move(epilogue));
    const bool split = tiling_.split > 1;
    const Bytes value = split ? fp32_size : size_of(op_.precision.result) * problem_.result_share;
    if (op_.accumulates && !split) {
      epilogue.push_back(
          gpu::load(result_tiles("addend", value, residency_.outputs)).only(Pieces::last));
    }
    // Sums are cleared and converted, and pass through shared memory to be stored in whole lines.
    const double tile = product(tiling_.m, tiling_.n);
    epilogue.push_back(
        gpu::vector(Flops(5 * tile) / copy_width_, value * tile * (1 + 1 / copy_width_))
            .only(Pieces::last));
    // They do so a slab at a time, between two barriers.
    const double slab = product(128, device_.sm.warp_size);
    const Cycles round = 2 * device_.sm.barrier_latency + device_.sm.shared_latency;
    if (tile > slab) epilogue.push_back(gpu::scalar(round * (tile / slab - 1)).only(Pieces::last));
    const Bytes partials = fp32_size * problem_.rows() * product(op_.n, tiling_.split);
    const double resident =
        split ? std::min(1.0, device_.lasting_cache() / partials) : residency_.outputs;
    epilogue.push_back(gpu::store(result_tiles("result", value, resident)).only(Pieces::last));
    return epilogue;
  }

  const GemmProblem& problem_;
  const Gemm& op_;
  const MatrixUnit& unit_;
  const Device& device_;
  const Residency& residency_;
  const Tiling& tiling_;
  const KnownKernel& known_;
  double alignment_;
  double copy_width_;
  Count steps_;
  Count row_tiles_;  // of all the products
  Count column_tiles_;
  Count band_ = known_.band > 0 ? known_.band : problem_.library.band;
  gpu::TileProgram program_;
};

}  // namespace

Count blocks_to_deal(Count blocks, Count wave) {
  const Count tail = blocks % wave;
  if (tail == 0 || tail * most_pieces >= wave) return tail;
  return blocks > wave ? tail + wave : 0;
}

gpu::TileProgram gemm_program(const GemmProblem& problem, const Tiling& tiling) {
  return GemmBuilder(problem, tiling).build();
}

}  // namespace rooftile::kernel
