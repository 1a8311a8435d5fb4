#include <algorithm>

#include "base/text/text.h"
#include "readers/results/log_lines.h"
#include "readers/results/servers.h"
#include "readers/results/tools.h"

namespace rooftile::results {
namespace {

// The tokens in a block of the KV cache, unless --block-size is given.
constexpr double usual_block = 16;

class StartupReader {
 public:
  explicit StartupReader(const Log& log) : log_(log), lines_(log.text) {}

  std::vector<Run> read() && {
    while (lines_.next()) {
      read_arguments();
      read_memory();
    }
    end_run();
    return std::move(runs_);
  }

 private:
  void read_arguments() {
    for (const std::string_view label :
         {"non-default args: {", "args: Namespace(", "with config: "}) {
      const bool is_engine = label == "with config: ";
      if (!lines_.has(label) || (is_engine && !lines_.has("LLM engine"))) continue;
      // The engines of a data-parallel server each print their line, before any has a cache.
      if (!is_engine || figures_.has("kv_cache_tokens") || figures_.has("kv_capacity_gib"))
        end_run();
      if (line_ == 0) line_ = lines_.number();
      const Facts printed = python_facts(lines_.after(label));
      for (const auto& [name, value] : printed.all()) arguments_.set(name, value);
      if (is_engine) arguments_.set("version", lines_.after("LLM engine (v", ")"));
    }
    if (const auto tokens = lines_.number_after("enabled with max_num_batched_tokens=", "."))
      arguments_.set("max_num_batched_tokens", tokens);
    for (const std::string_view label :
         {"x gpu_memory_utilization (", "Desired GPU memory utilization is ("}) {
      if (const auto share = lines_.number_after(label, ")"))
        arguments_.set("gpu_memory_utilization", share);
    }
  }

  // Each worker prints its own figures. The fullest GPU has the most weights and the least room.
  void keep(std::string_view name, std::optional<double> value) {
    if (!value) return;
    if (line_ == 0) line_ = lines_.number();
    const double earlier = figures_.number({name}).value_or(*value);
    figures_.set(name,
                 name == "weights_gib" ? std::max(earlier, *value) : std::min(earlier, *value));
  }

  void read_memory() {
    // The releases that print GB mean GiB.
    for (const std::string_view label : {"Model loading took", "Loading model weights took"})
      keep("weights_gib", lines_.number_after(label, "G"));
    for (const std::string_view label :
         {"Available KV cache memory:", "reserved for KV Cache is", " kv_cache_size="})
      keep("kv_capacity_gib", lines_.number_after(label, "GiB"));
    keep("kv_cache_tokens", lines_.number_after("GPU KV cache size:", "tokens"));
    if (const auto blocks = lines_.number_after(" blocks:", "# CPU blocks"))
      keep("kv_cache_tokens", *blocks * arguments_.number({"block_size"}).value_or(usual_block));
  }

  void end_run() {
    if (line_ == 0) return;
    Run run;
    run.line = line_;
    run.columns.set("command", "infer");
    run.columns.set("source", "vllm-startup");
    run.columns.set("stack", release_of("vllm", arguments_.text({"version"})));
    add_vllm_arguments(arguments_, run);
    for (const auto& [name, value] : figures_.all())
      run.columns.set(name, figures_.positive({name}));
    if (figures_.all().empty()) {
      run.problem = "the log stops before the server has loaded its weights";
    } else if (!run.columns.has("kv_capacity_gib") && !run.columns.has("kv_cache_tokens")) {
      run.warnings.emplace_back("the server made no KV cache, so only its weights are compared");
    }
    runs_.push_back(std::move(run));
    check_run_count(runs_.size(), log_.file);
    arguments_ = figures_ = {};
    line_ = 0;
  }

  const Log& log_;
  LogLines lines_;
  Count line_ = 0;  // where the start-up began, or 0 before one
  Facts arguments_;
  Facts figures_;
  std::vector<Run> runs_;
};

}  // namespace

std::vector<Run> read_vllm_startup(const Log& log) {
  const auto is_there = [&](std::string_view mark) { return contains(log.text, mark); };
  if (!is_there("LLM engine (v") && !is_there("Available KV cache memory:") &&
      !is_there("GPU KV cache size:") && !is_there(", # CPU blocks:"))
    return {};
  return StartupReader(log).read();
}

}  // namespace rooftile::results
