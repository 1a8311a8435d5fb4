#include "readers/configs/expert_config.h"

namespace rooftile {
namespace {

constexpr Count most_experts = 16384;

void place_experts(const Config& config, Model& model) {
  const Count first =
      config
          .count({"first_k_dense_replace", "num_dense_layers", "moe_layer_start_index"},
                 most_layers, 0)
          .value_or(0);
  const Count last = config.count({"moe_layer_end_index"}, most_layers, -1).value_or(-1);
  const Count step = config.required(
      {"decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval"}, most_layers, 1);
  const Node* frequency = config.find({"moe_layer_freq"});
  const bool listed = frequency != nullptr && frequency->kind == Node::Kind::list;
  const Node* types =
      list_of_layers(config, {"mlp_layer_types", listed ? "moe_layer_freq" : ""}, model);
  const Count every =
      listed ? 1 : config.required({"moe_layer_freq", "expert_layer_period"}, most_layers, 1);
  const Count offset = config.count({"expert_layer_offset"}, every - 1, 0).value_or(0);
  const LayerNumbers dense(config, {"mlp_only_layers"});
  const LayerNumbers named(config, {"moe_layers_enum"});
  const auto is_sparse = [&](Count index) {
    if (types != nullptr)
      return types->children[index].text != "0" && types->children[index].text != "dense";
    if (config.find({"moe_layers_enum"}) != nullptr) return named.contains(index);
    return index >= first && (last < 0 || index <= last) && (index + 1) % step == 0 &&
           index % every == offset && !dense.contains(index);
  };
  for (Count index = 0; index < model.depth(); ++index) {
    if (is_sparse(index)) model.layers[index].feed_forward = FeedForward::experts;
  }
}

}  // namespace

void read_experts(const Config& config, Model& model) {
  const Count count =
      config
          .count({"num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts"},
                 most_experts, 0)
          .value_or(0);
  const Count granite_shared =
      config.count({"shared_intermediate_size"}, largest_extent, 0).value_or(0);
  if (count <= 1 || !config.flag({"is_moe", "use_moe", "enable_moe", "enable_moe_block"}, true)) {
    if (granite_shared > 0) model.mlp = granite_shared;
    return;
  }
  ExpertShape& experts = model.experts;
  experts = {count,
             config.required({"num_experts_per_tok", "experts_per_token", "num_experts_per_token",
                              "top_k_experts", "moe_top_k", "moe_k"},
                             count),
             config.required({"moe_intermediate_size", "expert_intermediate_size"}, largest_extent,
                             model.mlp)};
  const Count shared =
      config.count({"n_shared_experts", "num_shared_experts", "moe_num_shared_experts"}, 64, 0)
          .value_or(0);
  experts.shared_width =
      config
          .count({"shared_expert_intermediate_size", "moe_shared_expert_intermediate_size",
                  "share_expert_dim", "share_expert_dims"},
                 largest_extent, 0)
          .value_or(granite_shared > 0 ? granite_shared : shared * experts.width);
  experts.shared_gate =
      experts.shared_width > 0 && config.find({"shared_expert_intermediate_size"}) != nullptr;
  experts.groups = config.required({"n_group", "num_expert_group"}, count, 1);
  experts.groups_per_token = config.required({"topk_group"}, experts.groups, experts.groups);
  experts.latent =
      config.count({"moe_latent_size", "routed_expert_hidden_size"}, model.hidden, 0).value_or(0);
  experts.latent_norm = experts.latent > 0 && config.flag({"latent_moe_use_norm"}, false);
  // Gemma 4's experts run beside the dense MLP.
  experts.own_norms = config.find({"enable_moe_block"}) != nullptr;
  if (experts.own_norms) experts.shared_width = model.mlp;
  model.mlp = config.required({"dense_intermediate_size"}, largest_extent, model.mlp);
  place_experts(config, model);
}

}  // namespace rooftile
