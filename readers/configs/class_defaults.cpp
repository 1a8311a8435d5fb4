#include "readers/configs/class_defaults.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/core/units.h"

namespace rooftile {
namespace {

constexpr std::array size_keys = {
    "num_hidden_layers", "hidden_size", "num_attention_heads",    "num_key_value_heads",
    "intermediate_size", "vocab_size",  "max_position_embeddings"};

struct ClassDefaults {
  std::string_view type;
  std::array<Count, size_keys.size()> sizes{};  // 0 where the class has none, or derives it
  std::string_view others;
};

// From the configuration classes of transformers 5.27. A key stands for its synonyms too.
// clang-format off
constexpr auto classes = std::to_array<ClassDefaults>({
    {"bamba", {}, "mamba_n_heads: 128, mamba_d_state: 256"},
    {"clip_vision_model", {12, 768, 12, 0, 3072}, "image_size: 224, patch_size: 32"},
    {"cohere2", {40, 8192, 64, 0, 22528, 256000, 8192}},
    {"deepseek_v32", {},
     "index_topk: 2048, index_n_heads: 64, index_head_dim: 128, q_lora_rank: 1536, "
     "kv_lora_rank: 512, qk_nope_head_dim: 128, qk_rope_head_dim: 64, v_head_dim: 128, "
     "num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 2048, n_shared_experts: 1, "
     "first_k_dense_replace: 3"},
    {"deepseek_v4", {},
     "head_dim: 512, qk_rope_head_dim: 64, q_lora_rank: 1024, o_groups: 8, o_lora_rank: 1024, "
     "sliding_window: 128, hc_mult: 4, index_topk: 512, index_n_heads: 64, index_head_dim: 128, "
     "n_routed_experts: 256, num_experts_per_tok: 6, moe_intermediate_size: 2048, "
     "n_shared_experts: 1"},
    {"ernie4_5_moe", {},
     "num_key_value_heads: 4, num_experts: 64, num_experts_per_tok: 6, moe_intermediate_size: 1536, "
     "n_shared_experts: 2, moe_layer_start_index: 1"},
    {"exaone_moe", {},
     "num_experts: 64, num_experts_per_tok: 8, moe_intermediate_size: 1024, n_shared_experts: 1"},
    {"falcon_h1", {},
     "mamba_n_heads: 128, mamba_d_state: 256, mamba_d_ssm: 1024, mamba_rms_norm: false, "
     "num_key_value_heads: 8"},
    {"falcon_mamba", {}, "state_size: 16, expand: 2"},
    {"gemma", {28, 3072, 16, 16, 24576, 256000, 8192}},
    {"gemma2", {26, 2304, 8, 4, 9216, 256000, 8192}},
    {"gemma3_text", {26, 2304, 8, 4, 9216, 262208, 131072}},
    {"gemma4_text", {30, 2304, 8, 0, 9216, 262144, 131072},
     "global_head_dim: 512, hidden_size_per_layer_input: 256, vocab_size_per_layer_input: 262144, "
     "enable_moe_block: false, num_key_value_heads: 4"},
    {"gemma4_unified_text", {}, "global_head_dim: 512, num_key_value_heads: 4"},
    {"glm4_moe_lite", {},
     "q_lora_rank: 768, kv_lora_rank: 512, qk_nope_head_dim: 192, qk_rope_head_dim: 64, "
     "v_head_dim: 256, num_experts: 64, num_experts_per_tok: 4, moe_intermediate_size: 1536, "
     "n_shared_experts: 1, first_k_dense_replace: 1"},
    {"glm_moe_dsa", {},
     "index_topk: 2048, index_n_heads: 32, index_head_dim: 128, first_k_dense_replace: 3, "
     "q_lora_rank: 2048, kv_lora_rank: 512, qk_nope_head_dim: 192, qk_rope_head_dim: 64, "
     "v_head_dim: 256, num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 2048, "
     "n_shared_experts: 1"},
    {"granite", {32, 4096, 32, 0, 11008, 32000, 2048}},
    {"granitemoehybrid", {}, "mamba_n_heads: 128, mamba_d_state: 256, shared_intermediate_size: 1024"},
    {"hy_v3", {},
     "num_key_value_heads: 8, head_dim: 128, num_experts: 192, num_experts_per_tok: 8, "
     "moe_intermediate_size: 1536, n_shared_experts: 1, first_k_dense_replace: 1"},
    {"jamba", {},
     "mamba_d_state: 16, mamba_expand: 2, attn_layer_period: 8, attn_layer_offset: 4, "
     "num_experts: 16, num_experts_per_tok: 2, expert_layer_period: 2, expert_layer_offset: 1, "
     "num_key_value_heads: 8"},
    {"kimi_linear", {27, 2304, 32, 0, 9216, 163840, 1048576},
     "first_k_dense_replace: 1, kv_lora_rank: 512, qk_nope_head_dim: 128, qk_rope_head_dim: 64, "
     "v_head_dim: 128, num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 1024, "
     "n_shared_experts: 1"},
    {"laguna", {},
     "first_k_dense_replace: 1, num_key_value_heads: 8, num_experts: 256, num_experts_per_tok: 8, "
     "moe_intermediate_size: 512, shared_expert_intermediate_size: 512"},
    {"lfm2", {32, 2560, 32, 0, 12288, 65536, 128000},
     "conv_L_cache: 3, block_auto_adjust_ff_dim: true, num_key_value_heads: 8"},
    {"lfm2_moe", {},
     "conv_L_cache: 3, num_dense_layers: 2, num_key_value_heads: 8, num_experts: 32, "
     "num_experts_per_tok: 4, moe_intermediate_size: 1792"},
    {"llama", {32, 4096, 32, 0, 11008, 32000, 2048}},
    {"mamba", {}, "state_size: 16, expand: 2"},
    {"mamba2", {}, "state_size: 128, num_heads: 128, head_dim: 64, n_groups: 8"},
    {"mimo_v2_flash", {},
     "v_head_dim: 128, first_k_dense_replace: 1, num_key_value_heads: 4, num_experts: 256, "
     "num_experts_per_tok: 8, moe_intermediate_size: 2048"},
    {"minimax", {}, "num_key_value_heads: 8"},
    {"minimax_m2", {}, "num_key_value_heads: 8, head_dim: 128"},
    {"minimax_m3", {},
     "num_local_experts: 128, num_experts_per_tok: 4, dense_intermediate_size: 12288, "
     "shared_intermediate_size: 3072, num_key_value_heads: 4"},
    {"minimax_m3_vl_text", {60, 6144, 64, 0, 3072, 200064, 524288},
     "num_local_experts: 128, num_experts_per_tok: 4, dense_intermediate_size: 12288, "
     "shared_intermediate_size: 3072, num_key_value_heads: 4"},
    {"ministral3", {}, "num_key_value_heads: 8"},
    {"mistral", {32, 4096, 32, 8, 14336, 32000, 131072}},
    {"mistral4", {},
     "q_lora_rank: 1024, kv_lora_rank: 256, qk_nope_head_dim: 64, qk_rope_head_dim: 64, "
     "v_head_dim: 128, num_experts: 128, num_experts_per_tok: 4, moe_intermediate_size: 2048, "
     "n_shared_experts: 1"},
    {"mllama_text_model", {40, 4096, 32, 8, 14336, 128256, 131072},
     "cross_attention_layers: [3, 8, 13, 18, 23, 28, 33, 38]"},
    {"nemotron_h", {},
     "num_key_value_heads: 8, mamba_num_heads: 128, n_groups: 8, ssm_state_size: 128"},
    {"perception_encoder", {}, "mlp_ratio: 5.8333"},
    {"qwen2", {32, 4096, 32, 32, 22016, 151936, 32768}},
    {"qwen3", {32, 4096, 32, 32, 22016, 151936, 32768}},
    {"qwen3_5_moe_text", {40, 2048, 16, 0, 0, 248320, 32768},
     "num_key_value_heads: 2, full_attention_interval: 4, linear_num_key_heads: 16, "
     "linear_num_value_heads: 32, linear_key_head_dim: 128, linear_value_head_dim: 128, "
     "num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 512, "
     "shared_expert_intermediate_size: 512"},
    {"qwen3_5_text", {32, 4096, 16, 0, 12288, 248320, 32768},
     "num_key_value_heads: 4, full_attention_interval: 4, linear_num_key_heads: 16, "
     "linear_num_value_heads: 32, linear_key_head_dim: 128, linear_value_head_dim: 128"},
    {"qwen3_next", {},
     "num_key_value_heads: 2, full_attention_interval: 4, linear_num_key_heads: 16, "
     "linear_num_value_heads: 32, linear_key_head_dim: 128, linear_value_head_dim: 128, "
     "num_experts: 512, num_experts_per_tok: 10, moe_intermediate_size: 512, "
     "shared_expert_intermediate_size: 512"},
    {"seed_oss", {}, "num_key_value_heads: 8"},
    {"siglip_vision_model", {12, 768, 12, 0, 3072}, "image_size: 224, patch_size: 16"},
    {"smollm3", {}, "num_key_value_heads: 4"},
    {"solar_open", {},
     "num_key_value_heads: 8, head_dim: 128, num_experts: 128, num_experts_per_tok: 8, "
     "moe_intermediate_size: 1280, n_shared_experts: 1"},
    {"step3p5", {45, 4096, 64, 0, 11264, 128815, 128000},
     "n_routed_experts: 288, num_experts_per_tok: 8, moe_intermediate_size: 1280, "
     "share_expert_dim: 1280, first_k_dense_replace: 3, num_key_value_heads: 8"},
    {"step3p5_vision", {47, 1536}, "mlp_ratio: 5.8333, image_size: 728"},
});
// clang-format on

}  // namespace

Node class_defaults(std::string_view type, bool nested, std::string_view family) {
  const auto* found = std::ranges::find(classes, type, &ClassDefaults::type);
  if (found == classes.end())
    return family.empty() ? Node{Node::Kind::map} : class_defaults(family, false);
  std::string sizes;
  for (std::size_t index = 0; nested && index < size_keys.size(); ++index) {
    if (found->sizes[index] > 0)
      sizes += fmt::format("{}: {}, ", size_keys[index], found->sizes[index]);
  }
  return parse_document(fmt::format("{{{}{}}}", sizes, found->others),
                        fmt::format("the defaults of {}", type));
}

}  // namespace rooftile
