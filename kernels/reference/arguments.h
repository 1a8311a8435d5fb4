// The reference kernels' tilings and arguments: all that their callers need to know.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/common/numbers.h"
#include "kernels/common/shapes.h"

namespace rooftile::measure {

enum class Instruction : std::uint8_t { mma, wgmma };

/// The steps that a ring of cp.async stages keeps in flight. A wgmma step may still be reading
/// during the next step, so its ring has one fewer.
constexpr int steps_in_flight(int stages, Instruction reader) {
  return reader == Instruction::wgmma ? stages - 2 : stages - 1;
}

/// Rows of a GEMM's tiles that are launched together.
constexpr int gemm_band = 8;
/// KV heads whose prefill blocks are launched together.
constexpr int prefill_band = 2;

struct GemmTiling {
  Instruction instruction = Instruction::mma;
  int tile_m = 0;
  int tile_n = 0;
  int tile_k = 0;
  int stages = 0;
  int warps_m = 0;
  int warps_n = 0;

  [[nodiscard]] constexpr int warps() const { return warps_m * warps_n; }
  [[nodiscard]] constexpr int shared_bytes() const {
    return stages * (tile_m + tile_n) * tile_k * 2;
  }
};

// The mma tilings stay under the 99 KiB that every GPU since Ampere gives a block.
inline constexpr std::array gemm_tilings{
    GemmTiling{Instruction::mma, 128, 128, 32, 4, 2, 2},
    GemmTiling{Instruction::mma, 128, 128, 32, 2, 2, 2},
    GemmTiling{Instruction::mma, 128, 256, 32, 4, 2, 4},
    GemmTiling{Instruction::mma, 128, 128, 64, 3, 2, 4},
    GemmTiling{Instruction::mma, 64, 64, 64, 4, 2, 2},
    GemmTiling{Instruction::mma, 16, 128, 64, 4, 1, 4},
    GemmTiling{Instruction::wgmma, 128, 128, 64, 5, 8, 1},
    GemmTiling{Instruction::wgmma, 128, 256, 64, 4, 8, 1},
};

/// The layout is nt, and n and k are multiples of 8.
struct GemmArguments {
  GemmShape shape;
  std::size_t tiling = 0;  // in gemm_tilings
  int split_k = 1;
  const Bf16* a = nullptr;
  const Bf16* b = nullptr;
  Bf16* c = nullptr;
  float* partials = nullptr;  // [split_k, batch, m, n]

  [[nodiscard]] constexpr std::int64_t partial_bytes() const {
    return split_k == 1 ? 0 : 4 * shape.results() * split_k;
  }
};

/// Each warp takes 16 query rows.
struct PrefillTiling {
  int head_dim = 0;
  int tile_m = 0;
  int tile_n = 0;
  int stages = 0;

  [[nodiscard]] constexpr int warps() const { return tile_m / 16; }
};

inline constexpr std::array prefill_tilings{
    PrefillTiling{128, 128, 64, 3},
    PrefillTiling{128, 64, 64, 2},
    PrefillTiling{64, 128, 64, 3},
};

/// Each warp takes 16 of a step's keys.
struct DecodeTiling {
  int head_dim = 0;
  int tile_n = 0;
  int stages = 0;

  [[nodiscard]] constexpr int warps() const { return tile_n / 16; }
};

inline constexpr std::array decode_tilings{DecodeTiling{128, 64, 3}, DecodeTiling{64, 64, 4}};

/// A KV head's queries share one 16-row operand.
constexpr int max_decode_group = 16;

struct AttentionArguments {
  AttentionShape shape;
  std::size_t tiling = 0;  // in prefill_tilings or decode_tilings
  int split_k = 1;         // decode only
  const Bf16* q = nullptr;
  const Bf16* k = nullptr;
  const Bf16* v = nullptr;
  Bf16* result = nullptr;
  float* partials = nullptr;  // [batch, heads, split_k, partial_floats()]

  /// A split's weighted values, then its largest score and the sum of its weights.
  [[nodiscard]] constexpr int partial_floats() const { return shape.head_dim + 2; }
  [[nodiscard]] constexpr std::int64_t partial_bytes() const {
    return split_k == 1 ? 0
                        : std::int64_t{4} * shape.batch * shape.heads * split_k * partial_floats();
  }
};

/// A row stays in registers, this many chunks to a thread.
constexpr int rowwise_chunks = 4;
constexpr int max_rowwise_cols = 1024 * rowwise_chunks * chunk_values;

/// `cols` is a multiple of 8, up to max_rowwise_cols.
struct RowwiseArguments {
  RowwiseShape shape;
  const Bf16* input = nullptr;
  const Bf16* weight = nullptr;  // rmsnorm only
  Bf16* result = nullptr;

  [[nodiscard]] constexpr int warps() const {
    return ceil_div(shape.cols, 32 * rowwise_chunks * chunk_values);
  }
};

struct Grid {
  int blocks = 0;
  int threads = 0;
  int shared_bytes = 0;
  int cluster = 1;  // consecutive blocks
};

}  // namespace rooftile::measure
