#pragma once

#include <array>
#include <string_view>

#include "sim/gpu/tile_program.h"

namespace rooftile::gpu {

enum class Pipe : std::uint8_t { tensor, vector, special, load_store, shared };
inline constexpr std::size_t pipe_count = 5;
inline constexpr std::array<std::string_view, pipe_count> pipe_names = {
    "tensor", "vector", "special function", "load/store", "shared memory"};

// One value for each member of an enumeration.
template <class Enum, class Value, std::size_t Size>
struct EnumArray : std::array<Value, Size> {
  using std::array<Value, Size>::operator[];
  Value& operator[](Enum at) { return (*this)[static_cast<std::size_t>(at)]; }
  const Value& operator[](Enum at) const { return (*this)[static_cast<std::size_t>(at)]; }
};

using PipeCycles = EnumArray<Pipe, Cycles, pipe_count>;

// What an instruction asks of an otherwise idle SM. The trip to memory is not included.
struct InstructionTiming {
  Pipe pipe = Pipe::vector;
  Cycles busy;         // of `pipe`
  Cycles shared_busy;  // of shared memory, alongside
  // After the pipes are done: their depth, and the time that too few warps lose by leaving
  // partitions idle, which other warps can use.
  Cycles latency;
};

InstructionTiming time_instruction(const Instruction& instruction, const WarpGroup& group,
                                   const TileProgram& program, const Device& device);

// The sum over some instructions of a program.
struct Work {
  PipeCycles busy{};
  Flops tensor_flops;  // padding included
  Flops vector_flops;
  Flops special_results;
  Bytes received;  // by the SM
  Bytes read;      // from L2, which multicast makes fewer
  Bytes written;
  Bytes write_load;  // those, as the plain bytes that would take L2 as long
  double instructions = 0;

  void add(const Work& other, double times);
};

// A block's work, in its two parts.
struct BlockWork {
  Work per_step;
  Work per_block;
  Work per_extra_piece;  // when its steps are dealt out

  [[nodiscard]] Work of(double blocks, double steps) const;
};

BlockWork block_work(const TileProgram& program, const Device& device);

}  // namespace rooftile::gpu
