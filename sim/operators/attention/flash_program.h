#pragma once

#include "sim/kernel/matrix_unit.h"
#include "sim/operators/attention/attention.h"

// Flash attention: scores are made, normalised and used a tile at a time, and never stored.
namespace rooftile::kernel {

inline bool packs_heads(const Attention& op, const AttentionKernels& library) {
  const Count group = op.heads / op.kv_heads;
  return (group >= library.min_packed_heads && group <= library.max_packed_heads) ||
         (library.packs_lone_tokens && op.tokens == 1);
}

struct AttentionProblem {
  const Attention& op;
  const Target& target;
  const AttentionKernels& library;
  MatrixUnit unit;
  std::vector<Sequences> sequences = sequences_of(op);

  // Query heads for each KV head.
  [[nodiscard]] Count group() const { return op.heads / op.kv_heads; }
  // Those of them whose queries share tiles: all, or each by itself.
  [[nodiscard]] Count packed() const { return packs_heads(op, library) ? group() : 1; }
  [[nodiscard]] bool decodes() const { return op.pass == AttentionPass::decode; }
  // Rows of queries, over all heads.
  [[nodiscard]] double query_rows() const;
  // Of `heads`, those to launch together, so that their keys and values stay in L2.
  [[nodiscard]] Count heads_together(Count tokens, Count heads, Count blocks_per_head) const;
};

// Prefill and decode. A block keeps `tiling.m` query rows, and takes `tiling.n` keys a step.
gpu::TileProgram flash_forward(const AttentionProblem& problem, const Tiling& tiling);

// A block keeps `tiling.n` keys and their gradients, and takes `tiling.m` queries a step.
gpu::TileProgram flash_backward(const AttentionProblem& problem, const Tiling& tiling);

}  // namespace rooftile::kernel
