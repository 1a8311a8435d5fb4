#pragma once

#include "arch/kernel_library.h"
#include "sim/operators/definition.h"

namespace rooftile {

// A host copy goes between one GPU and its CPU. A dispatch sends tokens to their experts' GPUs, and
// a combine brings the results back.
enum class CollectiveKind {
  all_reduce,
  all_gather,
  reduce_scatter,
  all_to_all,
  send_recv,
  broadcast,
  host_copy,
  dispatch,
  combine
};
enum class Algorithm { ring, tree, in_switch, hierarchical, one_shot, two_shot, direct };

std::string_view name_of(CollectiveKind kind);
std::string_view name_of(Algorithm algorithm);
std::string_view name_of(ProtocolKind protocol);

// One GPU's tokens, and how they choose their experts.
struct RoutedTokens {
  Count tokens = 1;
  Count hidden = 1;
  DType dtype = DType::bf16;  // in which they travel
  Count experts = 1;
  Count top_k = 1;
  Count groups = 1;
  Count groups_per_token = 1;
  bool spread = false;  // each goes to as many GPUs as it can

  // How many of `places` nodes or GPUs hold one of a token's experts, on average.
  [[nodiscard]] double places_reached(Count places) const;
  [[nodiscard]] Bytes bytes() const { return size_of(dtype) * product(tokens, hidden); }
  auto operator<=>(const RoutedTokens&) const = default;
};

struct Collective {
  CollectiveKind kind = CollectiveKind::all_reduce;
  Bytes bytes;  // as nccl-tests counts it: the whole buffer, gathered or not yet scattered
  Count gpus = 1;
  Count gpus_per_node = 1;    // of this group
  Count groups_per_node = 1;  // that run at once and share the node's NICs
  Count node_stride = 1;      // from one of its nodes to the next
  // The library chooses unless these are given.
  std::optional<Algorithm> algorithm;
  std::optional<ProtocolKind> protocol;
  std::optional<RoutedTokens>
      routed;  // of a dispatch or a combine, whose `bytes` are one copy of it

  static constexpr KernelFamily family = KernelFamily::communication;
  static std::vector<Spelling<Collective>> spellings();
  void write(schema::Scenario& fields) const;
  [[nodiscard]] Arithmetic arithmetic() const;
  [[nodiscard]] Footprint footprint() const;
  auto operator<=>(const Collective&) const = default;
};

}  // namespace rooftile
