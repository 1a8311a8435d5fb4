#pragma once

#include <initializer_list>

#include "sim/kernel/matrix_unit.h"
#include "sim/operators/scan/scan.h"

// A scan cuts each prompt into chunks. Within a chunk it multiplies matrices, and from one chunk to
// the next it passes a state.
namespace rooftile::kernel {

// An array that has a tile for each head and chunk.
struct ChunkArray {
  const char* name = "";
  Bytes tile;
  double resident = 0;
  bool of_group = false;     // the heads of a group share the tile
  bool of_sequence = false;  // there is one for all the chunks
  bool is_sliced = false;    // each of a head's blocks takes its own part

  [[nodiscard]] ChunkArray sliced() const {
    ChunkArray result = *this;
    result.is_sliced = true;
    return result;
  }
};

// One scan on one machine, with the arrays that every kind has.
struct ScanProblem {
  ScanProblem(const Scan& scan, const Target& on, Count chunk_tokens, bool fused);

  // An array that one launch leaves for another.
  [[nodiscard]] ChunkArray scratch(const char* name, Bytes tile) const {
    return {name, tile, cached};
  }
  // Of a chunk's tokens, with `width` values each.
  [[nodiscard]] Bytes rows(Count width) const { return value * filled * as_double(width); }
  // A launch that streams through each head's chunks.
  [[nodiscard]] gpu::TileProgram pass(const char* name, const ChunkArray& input,
                                      const ChunkArray& output) const;

  const Scan& op;
  const Target& target;
  const ScanKernels& library;
  Count chunk;
  Count chunks;   // of a sequence
  double filled;  // the mean number of tokens in a chunk
  Bytes value;
  double cached;  // the share of what one launch writes that the next finds in the cache
  ChunkArray queries;
  ChunkArray keys;
  ChunkArray values;
  ChunkArray gates;
  ChunkArray results;
  ChunkArray first_state;
  ChunkArray last_state;
};

struct ChunkLayout {
  const char* name = "";
  Count slices = 1;       // blocks for each head
  bool serial = false;    // a block walks its sequence's chunks; otherwise it has one of them
  bool by_group = false;  // a block serves all the heads of a group
  std::string_view instruction;
  const FusedScan* fused = nullptr;  // for such a kernel, whose block has its SM to itself
};

// Writes a kernel as Triton compiles one: the block's warps go through each phase together, and a
// phase starts when the one before has ended. Only other blocks on the SM hide its waits.
class ChunkKernel {
 public:
  ChunkKernel(const ScanProblem& problem, const ChunkLayout& layout);

  // The arrays share one trip to memory. A sequence's own come before its first chunk.
  ChunkKernel& load(std::initializer_list<ChunkArray> arrays);
  // Warps of their own fetch these for the chunks ahead.
  ChunkKernel& prefetch(std::initializer_list<ChunkArray> arrays);
  // The phases so far get warps of their own, which go on to the next chunk from here.
  ChunkKernel& hand_over(const char* name);
  ChunkKernel& multiply(Count m, Count n, Count k);
  // Scales, masks and converts `values`, and passes them through shared memory into the layout of
  // their next use.
  ChunkKernel& convert(Count values, Count exponentials = 0);
  // Dependent exchanges of a few values through shared memory, and sums over the whole block.
  ChunkKernel& exchange(double times);
  ChunkKernel& reduce(double times);
  // A sequence's own arrays come after its last chunk.
  ChunkKernel& store(std::initializer_list<ChunkArray> arrays);
  [[nodiscard]] gpu::TileProgram build();

 private:
  gpu::TileAddress tiles_of(const ChunkArray& array);
  // Those of a head's state that one block has.
  [[nodiscard]] double state_values(const ChunkArray& state) const;
  [[nodiscard]] gpu::Instruction conversion(double values) const;

  const ScanProblem& problem_;
  const Sm& sm_;
  ChunkLayout layout_;
  MatrixUnit unit_;
  gpu::TileProgram program_;
  gpu::WarpGroup threads_;
  int barriers_;
};

// The launches of each kind, forward or backward.
Lowering lower_delta_scan(const Scan& op, const Target& target);
Lowering lower_decay_scan(const Scan& op, const Target& target);

// Names the main launch's tiles, and adds the library's overhead.
Lowering scan_lowering(const ScanProblem& problem, std::vector<gpu::TileProgram> launches,
                       std::string_view main);

}  // namespace rooftile::kernel
