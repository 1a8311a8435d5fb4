#pragma once

#include <string>
#include <vector>

#include "arch/device.h"
#include "sim/gpu/grid.h"

// A kernel as the engine runs it: grids of thread blocks, whose warp groups each run a prologue, a
// loop and an epilogue of instructions on whole tiles.
namespace rooftile::gpu {

inline constexpr Bytes sector{32};  // the least that memory moves

// An array in device memory, stored tile after tile.
struct Buffer {
  std::string name;
  Bytes size;  // of the tiles that the program touches
  Bytes tile;
  double resident = 0;   // share that starts in the last-level cache
  double alignment = 1;  // of its rows, as a share of a thread's widest access
  Bytes run;    // consecutive bytes that DRAM gives for each row of a tile; 0 for the whole tile
  Bytes row;    // that an SM asks for with each row of a tile; 0 for whole lines
  Bytes pitch;  // from one such row to the next in memory; 0 if they adjoin
  bool atomic = false;      // stores add to it, in L2
  bool through_l1 = false;  // an SM keeps what it has read, if that is little

  // The share of extra time that DRAM needs for it, to open a row for each run.
  [[nodiscard]] double run_cost(const Hbm& hbm) const {
    return run > Bytes(0) ? hbm.run_overhead / run : 0;
  }
  // The bytes that DRAM gives for each one used, to a block that has drifted from the neighbours
  // with which it shares its runs.
  [[nodiscard]] double stray_cost() const { return row > Bytes(0) ? std::max(1.0, run / row) : 1; }
  // The time that its reads need of the few slices that a small buffer lies in, over the time that
  // they would need of them all. 0 where that can be no limit.
  [[nodiscard]] double crowding(const Cache& l2) const {
    const double factor = l2.interleave * l2.slices / std::max({size, l2.interleave, Bytes(1)});
    // A cached table's one sector stands for every block's own entry.
    const bool is_table = tile <= sector && resident == 1;
    return factor > 1 && !through_l1 && !is_table ? factor : 0;
  }
  // Of a tile, that lie apart in memory.
  [[nodiscard]] double rows() const { return row > Bytes(0) ? std::max(1.0, tile / row) : 1; }
  // The bytes of the aligned pieces of size `unit` that its rows touch, for each byte of the rows.
  [[nodiscard]] double padding_to(Bytes unit) const;
  // Until the last of a tile's runs has come from DRAM.
  [[nodiscard]] Seconds dram_latency(const Hbm& hbm) const {
    return hbm.latency + hbm.tail_latency * late_chance();
  }
  // What DRAM's full load adds to that.
  [[nodiscard]] Seconds queue_latency(const Hbm& hbm) const;
  // That one of a tile's runs finds its bank busy.
  [[nodiscard]] double late_chance() const;
};

// Tile number offset + stride . block index + step_stride * step. Its address within the buffer is
// that times the tile's size.
struct TileAddress {
  int buffer = 0;
  BlockIndex stride{};
  Count step_stride = 0;
  Count multicast = 1;  // blocks of a cluster that share one read from L2
  Count offset = 0;
  Count step_repeat = 1;  // consecutive steps that take the same tile
  bool split = false;     // those blocks each keep their part only, and multiply as one

  [[nodiscard]] Count at(const BlockIndex& block, Count step) const {
    if (step_repeat > 1) step /= step_repeat;
    return offset + stride[0] * block[0] + stride[1] * block[1] + stride[2] * block[2] +
           stride[3] * block[3] + step_stride * step;
  }
  bool operator==(const TileAddress&) const = default;
};

enum class Opcode {
  copy,     // a tile from device memory to shared memory
  load,     // a tile from device memory to registers
  store,    // a tile to device memory
  mma,      // on the tensor pipe, reading `bytes` of shared memory meanwhile
  vector,   // on the vector pipe, likewise
  integer,  // addressing and counting on that pipe, at `sm.integer_share` of its rate
  special,  // exponentials and reciprocals
  shared,   // reads or writes `bytes` of shared memory
  scalar,   // dependent work that holds up the group for `cycles`, and no pipe
  issue,    // takes only issue slots, as branches and a warp's scalar instructions do
  wait,
  arrive,
};

// When a block's steps are dealt out (stream-K), which of its pieces run an instruction.
enum class Pieces {
  all,
  last,    // the one with the last step, or a whole block
  others,  // those before it
  merging  // the last, if there are others
};

inline constexpr int no_barrier = -1;

// A barrier has a phase for each step if it is signalled in loops, or else one for each block. A
// phase completes when every instruction that signals the barrier has completed for it.
struct Instruction {
  Opcode opcode = Opcode::arrive;
  Flops flops;
  Bytes bytes;
  Cycles cycles;
  TileAddress tile;
  // `wait` waits for this barrier. Any other instruction that names one signals it on completion,
  // and its group goes on meanwhile; without one, the group waits for the instruction.
  int barrier = no_barrier;
  Count lag = 0;  // `wait` is for the phase this many before the current one
  Pieces pieces = Pieces::all;
  bool fitted = false;     // its `cycles` are a library's wait, which no mechanism explains
  bool alongside = false;  // its group goes on at once, and nothing waits for it

  [[nodiscard]] Instruction signalling(int to) const {
    Instruction result = *this;
    result.barrier = to;
    return result;
  }
  [[nodiscard]] Instruction only(Pieces which) const {
    Instruction result = *this;
    result.pieces = which;
    return result;
  }
  [[nodiscard]] bool reads_memory() const {
    return opcode == Opcode::copy || opcode == Opcode::load;
  }
  [[nodiscard]] bool uses_memory() const { return reads_memory() || opcode == Opcode::store; }
  [[nodiscard]] bool signals() const { return opcode != Opcode::wait && barrier != no_barrier; }
};

inline Instruction copy(TileAddress tile) { return {.opcode = Opcode::copy, .tile = tile}; }
inline Instruction load(TileAddress tile) { return {.opcode = Opcode::load, .tile = tile}; }
inline Instruction store(TileAddress tile) { return {.opcode = Opcode::store, .tile = tile}; }
inline Instruction mma(Flops flops, Bytes operands = {}) { return {Opcode::mma, flops, operands}; }
inline Instruction vector(Flops flops, Bytes operands = {}) {
  return {Opcode::vector, flops, operands};
}
inline Instruction integer(Flops flops) { return {Opcode::integer, flops}; }
inline Instruction issue(Flops flops) { return {Opcode::issue, flops}; }
inline Instruction special(Flops results) { return {Opcode::special, results}; }
inline Instruction shared(Bytes bytes) { return {.opcode = Opcode::shared, .bytes = bytes}; }
inline Instruction scalar(Cycles cycles) { return {.opcode = Opcode::scalar, .cycles = cycles}; }
inline Instruction fitted_wait(Cycles cycles) {
  return {.opcode = Opcode::scalar, .cycles = cycles, .fitted = true};
}
inline Instruction arrive(int barrier) { return {.opcode = Opcode::arrive, .barrier = barrier}; }
inline Instruction wait(int barrier, Count lag = 0) {
  return {.opcode = Opcode::wait, .barrier = barrier, .lag = lag};
}

struct WarpGroup {
  std::string name;
  // 0 for a stream of prefetches that the other groups' warps issue between their own work.
  Count warps = 0;
  std::vector<Instruction> prologue;
  std::vector<Instruction> loop;
  std::vector<Instruction> epilogue;
};

struct TileProgram {
  std::string name;
  std::vector<Grid> grids;  // launched one after another, with no gap
  std::vector<Buffer> buffers;
  std::vector<WarpGroup> groups;  // the last one finishes the block's work
  Bytes registers;                // per block
  Bytes shared_memory;
  Bytes tensor_memory;
  std::size_t matrix_instruction = 0;  // among the device's
  MathFormat format = MathFormat::bf16;

  bool bulk_copies = false;  // a copy engine moves the tiles, where the device has one
  // A group starts on the slot's next block as soon as it is done with its part of this one.
  bool persistent = false;
  // Neighbouring blocks go to the same die, as libraries arrange. Hardware deals them round robin.
  bool keeps_neighbours_together = false;
  // Stream-K: the steps of this many blocks at the end are dealt evenly over the device.
  Count dealt_blocks = 0;
  // The most blocks that run at once, as where a persistent kernel is launched with fewer than the
  // device holds. 0 for no limit.
  Count slots = 0;
  // No SM takes more than its even part of the blocks of a last, partial wave.
  bool spreads_tail = false;

  int add_buffer(Buffer buffer) {
    buffers.push_back(std::move(buffer));
    return static_cast<int>(buffers.size()) - 1;
  }
  [[nodiscard]] Bytes bytes_of(const TileAddress& tile) const { return buffers[tile.buffer].tile; }
  // What reaches one SM.
  [[nodiscard]] Bytes received(const TileAddress& tile) const {
    return bytes_of(tile) / (tile.split ? tile.multicast : 1);
  }
  // The time that L2 needs for the instruction's bytes, over that for plain whole lines.
  [[nodiscard]] double l2_cost(const Instruction& instruction, const Device& device) const;
  [[nodiscard]] Count blocks() const;
  [[nodiscard]] Count warps() const;
};

// Blocks that fit on one SM at once; 0 if not even one does.
Count blocks_per_sm(const TileProgram& program, const Sm& sm);

// Blocks that run at once on the whole device.
Count wave_of(const TileProgram& program, const Sm& sm);

// Refuses a program that the device cannot run, saying which resource or rule it breaks.
void check_program(const TileProgram& program, const Device& device);

}  // namespace rooftile::gpu
