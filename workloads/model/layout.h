#pragma once

#include <optional>
#include <string_view>

#include "sim/operators/operator.h"
#include "workloads/model/model.h"

namespace rooftile {

// How a job lies on its GPUs. From neighbours outward, training's ranks go tp, cp, copies, pp, and
// a server's go tp, cp, attention_dp, pp, copies. The experts' ranks are neighbours within a stage.
struct Layout {
  Count tp = 1;
  Count copies = 1;  // of the model: data-parallel ranks, or a server's replicas
  Count gpus_per_node = 1;
  Count pp = 1;
  Count cp = 1;
  Count attention_dp = 1;
  Count ep = 1;
  Count expert_tp = 1;  // in training; those ranks are neighbours, and ep goes round them

  [[nodiscard]] Count gpus() const { return tp * cp * attention_dp * pp * copies; }
  // The groups of tp ranks in a server's stage, each of which has other tokens.
  [[nodiscard]] Count token_ranks() const { return cp * attention_dp; }
  // A collective of `size` ranks that lie `stride` apart, while all other such groups run theirs.
  [[nodiscard]] Collective over(Count size, Count stride, CollectiveKind kind, Bytes bytes) const;
  // A send from each of a stage's `stage_gpus` ranks to its counterpart in another stage.
  [[nodiscard]] Collective between(Count from, Count to, Count stage_gpus, Bytes bytes) const;
};

struct LayoutRequest {
  bool serving = false;
  std::optional<Count> gpus;
  std::optional<Count> tp;
  std::optional<Count> copies;
  std::optional<Count> pp;
  std::optional<Count> split;  // cp in training, and attention_dp in a server
  Count ep = 1;
  Count gpus_per_node = 1;
  Count redundant_experts = 0;
  Count prompt_cp = 1;  // of a server
};

// The first of copies, tp, pp and the split that is left out follows from gpus, and the others are
// 1. An impossible layout is refused with the rule that it breaks and the nearest values that keep
// it.
Layout resolve_layout(const Model& model, const LayoutRequest& request);

// "64 or 72": the positive multiples of `step` on either side of `value`.
std::string nearest_multiples(Count value, Count step);
// "4 or 8": the divisors of `whole` on either side of `value`.
std::string nearest_divisors(Count value, Count whole);

}  // namespace rooftile
