// The arguments of the kernels that use Hopper's pipeline, and the switches for its features.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/reference/arguments.h"

namespace rooftile::measure {

/// The features that are compiled in. TMA and warp specialisation both need mbarriers.
struct Loading {
  bool tma = true;          // or cp.async, and plain stores
  bool specialized = true;  // a warp group of its own loads, or the computing warps do
  bool mbarriers = true;    // or one barrier of the whole block for each slot

  constexpr bool operator==(const Loading&) const = default;
};

inline constexpr std::array loadings{
    Loading{},
    Loading{.specialized = false},
    Loading{.tma = false},
    Loading{.tma = false, .specialized = false},
    Loading{.tma = false, .specialized = false, .mbarriers = false},
};

struct Pipeline {
  std::size_t loading = 0;  // in loadings
  bool persistent = true;   // or one block for each tile
  int cluster = 2;          // or 1; multicast needs TMA
  int sms = 0;              // that persistent blocks fill

  /// The clusters to launch for so many tiles of a whole cluster.
  [[nodiscard]] constexpr int clusters(int tiles) const {
    return persistent ? std::min(tiles, sms / cluster) : tiles;
  }
};

/// Tiles are stored as panels of 64 columns, the width of the 128-byte swizzle.
constexpr int panel_cols = 64;
constexpr int panel_row_bytes = 2 * panel_cols;

/// Two warp groups compute 64 rows each.
constexpr int hopper_tile_m = 128;
constexpr int hopper_warps = 8;
constexpr int hopper_slots = 4;
constexpr int hopper_gemm_tile_n = 256;
constexpr int hopper_head_dim = 128;
constexpr int hopper_key_tile = 128;

/// What a tensor map says. Each list starts with the contiguous dimension.
struct TensorLayout {
  std::array<std::uint64_t, 3> extents{};
  std::array<std::uint64_t, 2> strides{};  // in bytes, of all dimensions but the first
  std::array<std::uint32_t, 3> box{};
};

/// A row-major array [batch, rows, cols], which TMA moves in boxes of `box_rows` x panel_cols.
struct Tensor {
  /// The same, as a CUtensorMap. The launcher encodes it.
  alignas(64) std::array<std::uint64_t, 16> map{};
  Bf16* data = nullptr;
  int batch = 0;
  int rows = 0;
  int cols = 0;
  int box_rows = 0;

  [[nodiscard]] constexpr TensorLayout layout() const {
    const auto width = static_cast<std::uint64_t>(cols);
    const auto height = static_cast<std::uint64_t>(rows);
    return {.extents = {width, height, static_cast<std::uint64_t>(batch)},
            .strides = {2 * width, 2 * width * height},
            .box = {panel_cols, static_cast<std::uint32_t>(box_rows), 1}};
  }
};

/// The corner of a box. What lies beyond the tensor is read as zeros, and is not written.
struct Corner {
  int batch = 0;
  int row = 0;
  int col = 0;
};

/// The layout is nt, and n and k are multiples of 8. A cluster's blocks lie along m, and share B.
struct HopperGemmArguments {
  GemmShape shape;
  Pipeline pipeline;
  std::array<Tensor, 3> tensors{};  // A, B and C

  /// Rows of tiles in a band: a wave of 16 x 8 tiles reads as much of A as of B.
  static constexpr int band = 16;

  constexpr void bind(const Bf16* a, const Bf16* b, Bf16* c) {
    tensors = {Tensor{{}, const_cast<Bf16*>(a), shape.batch, shape.m, shape.k, hopper_tile_m},
               Tensor{{},
                      const_cast<Bf16*>(b),
                      shape.batch,
                      shape.n,
                      shape.k,
                      hopper_gemm_tile_n / pipeline.cluster},
               Tensor{{}, c, shape.batch, shape.m, shape.n, 16}};
  }
};

/// Causal prefill with no window. A cluster's blocks take query heads of one KV head, and share K
/// and V.
struct HopperAttentionArguments {
  AttentionShape shape;
  Pipeline pipeline;
  std::array<Tensor, 4> tensors{};  // Q, K, V and the result

  /// KV heads that are launched together: as many as keep 32 MiB of keys and values in L2.
  /// Persistent blocks get even shares only of a single band, whose tiles grow steadily shorter.
  [[nodiscard]] constexpr int band() const {
    const auto fitting = static_cast<int>(32 * mib) / (4 * hopper_head_dim * shape.keys);
    return std::max(1, std::min(fitting, shape.batch * shape.kv_heads));
  }

  constexpr void bind(const Bf16* q, const Bf16* k, const Bf16* v, Bf16* result) {
    const auto tensor = [&](const Bf16* data, int heads, int box_rows) {
      return Tensor{{},         const_cast<Bf16*>(data), shape.batch,
                    shape.keys, heads * hopper_head_dim, box_rows};
    };
    const int shared_rows = hopper_key_tile / pipeline.cluster;
    tensors = {tensor(q, shape.heads, hopper_tile_m), tensor(k, shape.kv_heads, shared_rows),
               tensor(v, shape.kv_heads, shared_rows), tensor(result, shape.heads, 16)};
  }
};

}  // namespace rooftile::measure
