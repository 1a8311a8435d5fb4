#include "readers/configs/unknown_structures.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"

namespace rooftile {
namespace {

struct Structure {
  std::string_view name;
  std::vector<std::string_view> marks;            // substrings of the keys that reveal it
  std::vector<std::string_view> understood_with;  // keys that show a supported variant
};

bool is_switched_on(const Node& node) {
  if (node.kind != Node::Kind::scalar) return !node.children.empty();
  return node.text != "0" && lower(node.text) != "false";
}

void refuse_unsupported_keys(const Config& config) {
  static const std::vector<Structure> structures = {
      {"attention blocks that several layers share", {"hybrid_layer_ids", "num_mem_blocks"}},
      {"recurrent layers other than Mamba, gated delta nets, short convolutions and lightning "
       "attention",
       {"mamba", "ssm_", "state_size", "conv_kernel", "block_types"},
       {"mamba_num_heads", "mamba_n_heads", "mamba_expand", "expand", "linear_num_value_heads",
        "linear_num_heads"}},
      {"experts in this form",
       {"experts", "moe_"},
       {"num_local_experts", "num_experts", "n_routed_experts", "moe_top_k", "moe_k",
        "enable_moe_block"}},
      {"expert layers of this kind", {"moe_topk", "zero_expert_num", "parallel_attn_mlp_res"}},
      {"sparse attention with no indexer's shape", {"index_topk"}, {"index_n_heads"}},
      {"indexers that pool their keys", {"index_kpool"}},
      {"memories of n-grams", {"engram_"}},
      {"encoders and their cross-attention", {"is_encoder_decoder", "add_cross_attention"}},
      {"alternating updates of the residual stream", {"altup_"}},
      {"layers that repeat or share their caches in this way", {"use_cla", "H_cycles"}},
  };
  for (const Structure& structure : structures) {
    const auto present = [&](std::string_view key) { return config.find({key}) != nullptr; };
    if (std::ranges::any_of(structure.understood_with, present)) continue;
    for (const Node& child : config.node().children) {
      const auto in_key = [&](std::string_view mark) { return contains(child.key, mark); };
      if (!is_switched_on(child) || std::ranges::none_of(structure.marks, in_key)) continue;
      throw InputError(
          child.place,
          fmt::format("{}: {} cannot be modelled; 'rooftile list models' shows some that can",
                      child.key, structure.name));
    }
  }
}

}  // namespace

void refuse_unknown_structures(const Config& config) {
  refuse_unsupported_keys(config);
  if (const Node* mlp = config.find({"ffn_config"}); mlp != nullptr && mlp->kind == Node::Kind::map)
    refuse_unsupported_keys(Config(*mlp));
}

}  // namespace rooftile
