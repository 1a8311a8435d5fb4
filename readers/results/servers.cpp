#include "readers/results/servers.h"

#include <fmt/format.h>

#include <cmath>

#include "arch/catalog.h"
#include "base/text/text.h"

namespace rooftile::results {
namespace {

double version_number(std::string_view version) {
  std::vector<std::string> parts = split(version, '.');
  parts.resize(3);
  double number = 0;
  for (const std::string& part : parts) number = 1000 * number + leading_number(part).value_or(0);
  return number;
}

// The chance that a guess holds, at which a pass with `guesses` gives `tokens` on average.
double acceptance_rate(double tokens, double guesses) {
  double rate = 0.5;
  for (int halving = 2; halving < 16; ++halving) {
    const bool is_low = (1 - std::pow(rate, guesses + 1)) / (1 - rate) < tokens;
    rate += std::ldexp(is_low ? 1 : -1, -halving);
  }
  return std::round(1000 * rate) / 1000;
}

}  // namespace

std::string release_of(const std::string& stack, std::string_view version) {
  if (!leading_number(version)) return stack;
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all = builtin_names(Kind::stack);
    const Node aliases = builtin_document("aliases.yaml");
    for (const Node& alias : aliases.find("stack")->children) all.push_back(alias.key);
    return all;
  }();
  std::string nearest = stack;
  double least = HUGE_VAL;
  for (const std::string& name : names) {
    if (!name.starts_with(stack + '@')) continue;
    const double ahead = version_number(name.substr(stack.size() + 1)) - version_number(version);
    // The older of two that are equally near wins.
    const double distance = std::abs(ahead) + (ahead > 0 ? 0.5 : 0);
    if (distance < least) nearest = name;
    least = std::min(least, distance);
  }
  return standard_name(Kind::stack, nearest);
}

std::string_view vllm_version_on(std::string_view date) {
  const std::string_view start = date.substr(0, 8);
  if (start.size() < 8 || !is_digits(start)) return "";
  // Release 0.6, of September 2024, moved most of the host's work out from between the passes.
  if (start < "20240904") return "0.5";
  return start < "20260101" ? "0.10" : "";
}

void add_vllm_arguments(const Facts& arguments, Run& run) {
  if (const std::string name = arguments.text({"model", "model_tag"}); !name.empty())
    run.model.name = name;
  run.settings.copy(
      arguments, {"tensor_parallel_size", "pipeline_parallel_size", "data_parallel_size",
                  "enable_expert_parallel", "decode_context_parallel_size", "dtype", "quantization",
                  "kv_cache_dtype", "gpu_memory_utilization", "max_num_batched_tokens",
                  "block_size", "enable_prefix_caching", "enable_chunked_prefill", "cpu_offload_gb",
                  "num_gpu_blocks_override", "kv_cache_memory_bytes", "num_scheduler_steps",
                  "enable_lora", "speculative_config"});
  run.columns.set("max_context", arguments.positive({"max_seq_len", "max_model_len"}));
  run.columns.set("max_running", arguments.positive({"max_num_seqs"}));
  if (arguments.is_true("enforce_eager")) run.columns.set("eager", "true");
}

void add_sglang_server(const Facts& server, std::optional<double> accepted, Run& run) {
  if (server.has("decode.0.tp_size") || server.has("disaggregation_mode")) {
    run.problem =
        "the server has pools for prefill and decode; state them in a table, with prefill_replicas";
  }
  if (server.has("model_path")) run.model.name = server.text({"model_path"});
  if (server.has("version"))
    run.columns.set("stack", release_of("sglang", server.text({"version"})));
  run.settings.copy(server, {"tp_size",
                             "pp_size",
                             "dp_size",
                             "ep_size",
                             "enable_dp_attention",
                             "enable_ep_moe",
                             "dtype",
                             "quantization",
                             "kv_cache_dtype",
                             "mem_fraction_static",

                             "chunked_prefill_size",
                             "max_running_requests",
                             "page_size",
                             "enable_mixed_chunk",
                             "disable_radix_cache",
                             "disable_cuda_graph",
                             "enable_two_batch_overlap",
                             "ep_num_redundant_experts",
                             "cpu_offload_gb",
                             "disable_overlap_schedule",
                             "enable_hierarchical_cache",
                             "enable_lora",
                             "torchao_config"});
  run.columns.set("max_context", server.positive({"context_length"}));
  if (!server.is_true("disable_cuda_graph")) run.settings.copy(server, {"cuda_graph_max_bs"});
  if (server.has("ep_size")) run.settings.erase({"enable_ep_moe"});
  if (const auto passes = server.number({"scheduler_recv_interval"}); passes > 1)
    run.columns.set("poll_passes", passes);
  if (!server.has("speculative_algorithm")) {
    if (accepted > 1) {
      run.warnings.push_back(
          fmt::format("the server speculated, with {:g} tokens for each pass", *accepted));
      run.needs.emplace_back("draft_tokens");
    }
    return;
  }
  run.settings.copy(server,
                    {"speculative_algorithm", "speculative_num_steps", "speculative_eagle_topk"});
  const std::optional<double> guesses = server.positive({"speculative_num_steps"});
  if (guesses && accepted) run.columns.set("acceptance_rate", acceptance_rate(*accepted, *guesses));
  // SGLang's client shares a chunk's gap among its tokens, so that it is no gap between passes.
  run.columns.erase({"itl_p50_ms", "itl_p90_ms", "itl_p99_ms"});
}

}  // namespace rooftile::results
