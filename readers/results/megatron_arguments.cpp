#include "readers/results/megatron_arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"

namespace rooftile::results {
namespace {

// The list's only item, as Megatron prints settings that may differ by layer.
std::string only_item(std::string text) {
  if (text.starts_with('[') && text.ends_with(']') && !contains(text, ","))
    return python_value(std::string_view(text).substr(1, text.size() - 2));
  return text;
}

// Megatron-DeepSpeed counts a dense MLP as one expert.
std::optional<double> experts_in(const Facts& arguments) {
  const std::optional<double> count = leading_number(only_item(arguments.text({"num_experts"})));
  return count > 1 ? count : std::nullopt;
}

void add_experts(const Facts& arguments, Facts& shape) {
  shape.set("num_experts", experts_in(arguments));
  shape.set("num_experts_per_tok", arguments.text({"moe_router_topk", "topk"}));
  shape.set("moe_intermediate_size", arguments.text({"moe_ffn_hidden_size", "ffn_hidden_size"}));
  shape.set("moe_shared_expert_intermediate_size",
            arguments.positive({"moe_shared_expert_intermediate_size"}));
  shape.set("n_group", arguments.positive({"moe_router_num_groups"}));
  if (shape.has("n_group")) shape.set("topk_group", arguments.positive({"moe_router_group_topk"}));
  // Either a period, or a list with a 1 for each layer of experts.
  const std::string layers = arguments.text({"moe_layer_freq", "expert_interval"});
  const auto dense = std::ranges::count(layers.substr(0, layers.find('1')), '0');
  if (const std::size_t zeros = layers.find("[0]*"); zeros <= 1) {
    // Primus leaves the list as it was typed, such as ([0]*3+[1]*58).
    shape.set("first_k_dense_replace", leading_number(layers.substr(zeros + 4)));
  } else if (layers.starts_with('[') && dense == std::ranges::count(layers, '0')) {
    if (dense > 0) shape.set("first_k_dense_replace", as_double(dense));
  } else if (layers != "1") {
    shape.set("moe_layer_freq", layers);
  }
}

StatedModel model_of(const Facts& arguments) {
  StatedModel model{.name = arguments.text({"tokenizer_model"})};
  Facts& shape = model.shape;
  const bool is_gated = arguments.is_true("swiglu") || arguments.is_true("quick_geglu");
  const bool learns_positions = arguments.text({"position_embedding_type"}) == "learned_absolute" ||
                                !arguments.has("position_embedding_type");
  const bool is_latent = arguments.is_true("multi_latent_attention");
  if (is_latent) {
    shape.set("model_type", "deepseek_v3");
    shape.copy(arguments, {"q_lora_rank", "kv_lora_rank", "v_head_dim"});
    shape.set("qk_nope_head_dim", arguments.text({"qk_head_dim"}));
    shape.set("qk_rope_head_dim", arguments.text({"qk_pos_emb_head_dim"}));
  } else if (is_gated) {
    shape.set("model_type", arguments.is_true("qk_layernorm") ? "qwen3" : "llama");
  } else {
    const bool rotates = !learns_positions || arguments.is_true("use_rotary_position_embeddings");
    shape.set("model_type", rotates ? "nemotron" : "gpt2");
  }
  if (!is_latent) shape.set("head_dim", arguments.text({"kv_channels"}));
  shape.copy(arguments, {"hidden_size", "num_attention_heads", "num_key_value_heads",
                         "max_position_embeddings"});
  if (arguments.is_true("group_query_attention") && !is_latent)
    shape.set("num_key_value_heads", arguments.text({"num_query_groups"}));
  shape.set("num_hidden_layers", arguments.text({"num_layers", "encoder_num_layers"}));
  shape.set("intermediate_size", arguments.text({"ffn_hidden_size"}));
  shape.set("vocab_size", arguments.text({"padded_vocab_size", "vocab_size"}));
  shape.set("num_nextn_predict_layers", arguments.positive({"mtp_num_layers"}));
  shape.set("tie_word_embeddings",
            arguments.is_true("untie_embeddings_and_output_weights") ? "false" : "true");
  if (arguments.is_true("add_bias_linear")) {
    shape.set("attention_bias", "true");
    shape.set("mlp_bias", "true");
  }
  if (experts_in(arguments)) add_experts(arguments, shape);
  model.is_partial =
      arguments.has("hybrid_override_pattern") || arguments.has("window_size") ||
      arguments.is_true("is_hybrid_model") || arguments.has("hybrid_layer_pattern") ||
      arguments.has("experimental_attention_variant") || arguments.has("linear_attention_type");
  return model;
}

std::string stack_of(const Facts& arguments) {
  if (arguments.has("deepspeed")) return "megatron-deepspeed";
  const auto is_primus = [](const auto& entry) { return contains(entry.first, "primus"); };
  if (std::ranges::any_of(arguments.all(), is_primus)) return "primus";
  // A dump from before Transformer Engine has no choice of implementation.
  const bool is_early = arguments.has("num_layers") && arguments.has("DDP_impl") &&
                        !arguments.has("transformer_impl");
  return is_early ? "megatron@2022" : "megatron";
}

// The layers of each chunk in a layout such as "Et*3|(tt|)*29m|L", in which t is a layer.
std::vector<Count> layers_in_layout(std::string layout) {
  constexpr std::size_t longest = 8192;
  for (std::size_t star = layout.find('*'); star != std::string::npos; star = layout.find('*')) {
    const std::size_t end =
        std::min(layout.find_first_not_of("0123456789", star + 1), layout.size());
    const double times = leading_number(layout.substr(star + 1, end - star - 1)).value_or(0);
    if (star == 0 || times < 1) return {};
    const std::size_t start = layout[star - 1] == ')' ? layout.rfind('(', star) : star - 1;
    if (start == std::string::npos ||
        product(star - start, times) + as_double(layout.size()) > longest)
      return {};
    const std::string part = layout.substr(start, star - start);
    std::string repeated;
    for (int copy = 0; copy < times; ++copy) repeated += part;
    layout.replace(start, end - start, repeated);
  }
  std::vector<Count> layers;
  for (const std::string& chunk : split(layout, '|'))
    layers.push_back(std::ranges::count(chunk, 't'));
  return layers;
}

void set_stage_layers(const Facts& arguments, Run& run) {
  if (const std::string layout = arguments.text({"pipeline_model_parallel_layout"});
      contains(layout, "|")) {
    run.columns.set("stage_layers", fmt::format("{}", fmt::join(layers_in_layout(layout), ",")));
  }
  const auto first = arguments.number({"decoder_first_pipeline_num_layers"});
  const auto last = arguments.number({"decoder_last_pipeline_num_layers"});
  const double stages = arguments.number({"pipeline_model_parallel_size"}).value_or(1);
  constexpr double most_stages = 256;
  if ((first || last) && stages >= 2 && stages <= most_stages &&
      !arguments.has("virtual_pipeline_model_parallel_size")) {
    const double others =
        arguments.number({"num_layers"}).value_or(0) - first.value_or(0) - last.value_or(0);
    std::vector<double> layers(static_cast<std::size_t>(stages),
                               others / std::max(1.0, stages - (first ? 1 : 0) - (last ? 1 : 0)));
    if (first) layers.front() = *first;
    if (last) layers.back() = *last;
    run.columns.set("stage_layers", fmt::format("{}", fmt::join(layers, ",")));
  }
  if (run.columns.has("stage_layers")) return;
  run.settings.copy(arguments,
                    {"pipeline_model_parallel_layout", "decoder_first_pipeline_num_layers",
                     "decoder_last_pipeline_num_layers"});
}

void set_recompute(const Facts& arguments, Run& run) {
  std::string recompute = arguments.text({"recompute_granularity"});
  if (arguments.is_true("checkpoint_activations") || arguments.has("activations_checkpoint_method"))
    recompute = "full";
  if (recompute == "full" && arguments.text({"recompute_method"}) == "block") {
    const auto number = [&](std::string_view name) {
      return arguments.positive({name}).value_or(1);
    };
    const double chunk = number("num_layers") / number("pipeline_model_parallel_size") /
                         number("virtual_pipeline_model_parallel_size");
    if (const double again = number("recompute_num_layers"); again < chunk) {
      if (2 * again < chunk) recompute = "none";
      run.warnings.push_back(
          fmt::format("{:g} of each chunk's {:g} layers are recomputed, which is simulated as {}",
                      again, chunk, recompute == "none" ? "none" : "all"));
    }
  }
  if (const std::string modules = arguments.text({"recompute_modules"});
      recompute == "selective" && !modules.empty() && only_item(modules) != "core_attn") {
    run.warnings.push_back(fmt::format(
        "recompute_modules {} is simulated as the stack's selective recomputation", modules));
  }
  run.columns.set("recompute", recompute.empty() ? "none" : recompute);
}

void set_attention(const Facts& arguments, Run& run) {
  const std::string backend = arguments.text({"attention_backend"});
  const auto is_flash = [](const auto& entry) {
    return entry.first.starts_with("use_flash_attn") && entry.second == "true";
  };
  const bool is_fused = std::ranges::any_of(arguments.all(), is_flash) ||
                        (arguments.text({"transformer_impl"}) == "transformer_engine" &&
                         !backend.ends_with("unfused") && !backend.ends_with("local"));
  run.columns.set("attention", is_fused ? "flash" : "unfused");
}

}  // namespace

void add_megatron_arguments(const Facts& arguments, Run& run) {
  run.columns.set("stack", stack_of(arguments));
  if (!arguments.has("hidden_size")) return;
  run.model = model_of(arguments);
  Facts& settings = run.settings;
  settings.copy(arguments, {"world_size",
                            "tensor_model_parallel_size",
                            "pipeline_model_parallel_size",
                            "virtual_pipeline_model_parallel_size",
                            "context_parallel_size",
                            "global_batch_size",
                            "micro_batch_size",
                            "seq_length",
                            "sequence_parallel",
                            "bf16",
                            "fp16",
                            "fp8",
                            "fp8_recipe",
                            "fp4",
                            "use_distributed_optimizer",
                            "use_torch_fsdp2",
                            "use_megatron_fsdp",
                            "use_custom_fsdp",
                            "data_parallel_sharding_strategy",
                            "overlap_grad_reduce",
                            "tp_comm_overlap",
                            "optimizer",
                            "optimizer_cpu_offload",
                            "cpu_offloading",
                            "distribute_saved_activations"});
  if (arguments.is_true("fp8_hybrid") || arguments.is_true("fp8_e4m3")) settings.set("fp8", "true");
  if (arguments.text({"params_dtype"}) == "float32" && !settings.has("fp8"))
    run.columns.set("dtype", "fp32");
  if (arguments.is_true("deepspeed")) {
    settings.erase({"use_distributed_optimizer"});
    settings.copy(arguments, {"zero_stage"});
  }
  if (const auto ranks = arguments.number({"ds_sequence_parallel_size"}); ranks > 1) {
    settings.set("context_parallel_size", ranks);
    run.columns.set("cp_method", "all_to_all");  // DeepSpeed-Ulysses
  }
  if (arguments.number({"pipeline_model_parallel_size"}) > 1)
    settings.copy(arguments, {"overlap_p2p_comm"});
  if (arguments.number({"context_parallel_size"}) > 1)
    settings.set("cp_comm_type", only_item(arguments.text({"cp_comm_type"})));
  if (arguments.is_true("use_precision_aware_optimizer"))
    settings.copy(arguments, {"exp_avg_dtype"});
  if (experts_in(arguments)) {
    settings.copy(arguments, {"expert_model_parallel_size", "expert_tensor_parallel_size",
                              "overlap_moe_expert_parallel_comm", "moe_expert_capacity_factor"});
    // Before experts had a degree of their own, they were split as the attention is.
    if (!settings.has("expert_tensor_parallel_size"))
      run.columns.set("expert_tp", arguments.text({"tensor_model_parallel_size"}));
    if (!settings.has("expert_model_parallel_size"))
      run.columns.set("ep", arguments.text({"moe_expert_parallel_size"}));
    run.columns.set("mtp_modules", arguments.number({"mtp_num_layers"}).value_or(0));
  }
  if (const auto copies = arguments.number({"num_distributed_optimizer_instances"}); copies > 1) {
    run.warnings.push_back(fmt::format(
        "the optimizer's state has {:g} copies; give the ranks of one as --zero-group", *copies));
  }
  set_stage_layers(arguments, run);
  set_recompute(arguments, run);
  set_attention(arguments, run);
}

}  // namespace rooftile::results
