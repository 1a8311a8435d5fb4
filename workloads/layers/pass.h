#pragma once

#include "arch/stack.h"
#include "workloads/layers/tape.h"
#include "workloads/model/layout.h"
#include "workloads/model/shard.h"

namespace rooftile {

enum class Recompute { none, selective, full };
enum class ContextMethod { ring, all_to_all };

// One pass of some tokens through a part of a model, on one rank.
struct Pass {
  const Model& model;
  Tape& tape;
  Layout layout;
  Formats formats;
  Count batch = 1;
  Count tokens = 1;            // of each sequence, before cp splits them
  bool narrow_inputs = false;  // quantisation is fused into the operator before a GEMM

  // For serving only. A server adds each residual in the norm after it.
  const Serving* server = nullptr;
  Count cached_tokens = 0;  // of each sequence, before a prompt's `tokens`

  // For training only.
  Training software;
  bool sequence_parallel = false;
  bool flash = true;
  Recompute recompute = Recompute::none;
  ContextMethod context_method = ContextMethod::ring;
  Count lora_rank = 0;
  Routing routing{Routing::Kind::balanced};
  DType gradient_dtype = DType::fp32;
  bool accumulates = false;  // weight gradients are added to earlier ones
  bool qlora = false;
  // A token's experts lie in so many of the groups.
  Count expert_groups = 1;
  Count groups_per_token = 1;

  [[nodiscard]] bool recomputes(Selective part) const {
    return recompute == Recompute::selective && software.selective == part;
  }
  [[nodiscard]] bool forgets(bool Training::* result) const {
    return recompute == Recompute::selective && software.*result;
  }
  [[nodiscard]] bool serves() const { return server != nullptr; }
  [[nodiscard]] bool fuses(Fusion group) const { return serves() && server->fuses.contains(group); }
  [[nodiscard]] Count rows() const { return batch * ceil_div(tokens, layout.cp); }
  // This rank's rows of the residual stream.
  [[nodiscard]] Count own_rows() const {
    return sequence_parallel ? ceil_div(rows(), layout.tp) : rows();
  }
};

}  // namespace rooftile
