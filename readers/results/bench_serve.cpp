#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text/text.h"
#include "readers/results/client_load.h"
#include "readers/results/log_lines.h"
#include "readers/results/servers.h"
#include "readers/results/tools.h"

namespace rooftile::results {
namespace {

// ShareGPT's prompts and answers deviate by about their mean.
constexpr double sharegpt_variation = 1;

void set_figures(const Facts& record, Run& run) {
  for (const auto& [ours, theirs] : {std::pair{"ttft", "ttft"},
                                     {"tpot", "tpot"},
                                     {"itl", "itl"},
                                     {"latency", "e2el"},
                                     {"latency", "e2e_latency"}}) {
    for (const auto& [ending, statistic] : {std::pair{"", "mean"},
                                            {"_p50", "p50"},
                                            {"_p50", "median"},
                                            {"_p90", "p90"},
                                            {"_p99", "p99"}}) {
      if (const auto value = record.positive({fmt::format("{}_{}_ms", statistic, theirs)}))
        run.columns.set(fmt::format("{}{}_ms", ours, ending), value);
    }
  }
  // The mean gap is the time per token again, with long answers weighing more.
  run.columns.erase({"itl_ms"});
  run.columns.set("output_tokens_per_s", record.positive({"output_throughput"}));
}

// The deviation over the mean of the lengths on one `side`, "input" or "output".
std::optional<double> variation_of(const Facts& record, const std::string& side,
                                   std::optional<double> mean, bool is_sglang) {
  const Facts lengths = record.under(side + "_lens.");
  if (lengths.has("mean")) return quotient(lengths.number({"deviation"}), lengths.number({"mean"}));
  const std::string dataset = record.text({"dataset_name"});
  if (dataset == "sharegpt") return sharegpt_variation;
  const std::optional<double> range = record.number({"random_range_ratio"});
  if (!dataset.starts_with("random") || !range || *range < 0 || *range > 1) return std::nullopt;
  // SGLang draws from that share of the length up to all of it, and so did vLLM before it drew
  // around the length. The mean tells which.
  const auto share = quotient(mean, record.number({fmt::format("random_{}_len", side)}));
  const bool is_from_below = is_sglang || *range == 1 || (*range > 0 && share < (3 + *range) / 4);
  return (is_from_below ? (1 - *range) / (1 + *range) : *range) / std::numbers::sqrt3;
}

ClientLoad load_of(const Facts& record, bool is_sglang) {
  const std::optional<double> completed = record.number({"completed"});
  ClientLoad load{.rate = record.positive({"request_rate"}),
                  .is_unlimited = record.text({"request_rate"}) == "inf",
                  .clients = record.positive({"max_concurrency"}),
                  .completed = completed,
                  .failed = record.number({"failed"}),
                  .served = quotient(completed, record.number({"duration"})),
                  .input_tokens = quotient(record.number({"total_input_tokens"}), completed),
                  .output_tokens = quotient(record.number({"total_output_tokens"}), completed)};
  if (const auto sent = record.number({"num_prompts"}); !load.failed && sent && completed)
    load.failed = *sent - *completed;
  load.input_variation = variation_of(record, "input", load.input_tokens, is_sglang);
  load.output_variation = variation_of(record, "output", load.output_tokens, is_sglang);
  return load;
}

// A backend is the client's protocol. Only some name the server, and the others are taken to have
// reached the tool's own.
void set_stack(const Facts& record, const Facts& flags, bool is_sglang, Run& run) {
  const std::string backend = lower(record.text({"backend"}));
  const bool is_plain = backend.empty() || backend.starts_with("openai");
  if (backend.starts_with("sglang") || (is_plain && is_sglang)) {
    run.columns.set("stack", "sglang");
  } else if (backend.starts_with("vllm") || is_plain) {
    run.columns.set("stack", release_of("vllm", vllm_version_on(record.text({"date"}))));
  } else if (backend == "trt" || backend.starts_with("tensorrt")) {
    run.columns.set("stack", "trtllm");
  } else if (!flags.has("stack")) {
    run.warnings.push_back(fmt::format(
        "no stack describes the backend {}, so the default is used; --stack names another",
        in_quotes(backend)));
  }
}

// The key of the JSON file for each label of the summary.
const std::vector<std::pair<std::string, std::string>>& summary_labels() {
  static const auto labels = [] {
    std::vector<std::pair<std::string, std::string>> all = {
        {"Backend", "backend"},
        {"Traffic request rate", "request_rate"},
        {"Request rate configured", "request_rate"},
        {"Burstiness factor", "burstiness"},
        {"Maximum request concurrency", "max_concurrency"},
        {"Max request concurrency", "max_concurrency"},
        {"Max reqeuest concurrency", "max_concurrency"},  // as SGLang 0.4 spells it
        {"Successful requests", "completed"},
        {"Failed requests", "failed"},
        {"Benchmark duration", "duration"},
        {"Total input tokens", "total_input_tokens"},
        {"Total generated tokens", "total_output_tokens"},
        {"Total generated tokens (retokenized)", "total_output_tokens_retokenized"},
        {"Output token throughput", "output_throughput"},
        {"Accept length", "accept_length"},
        {"Acceptance length", "accept_length"}};
    for (const char* statistic : {"Mean", "Median", "P50", "P90", "P99"}) {
      for (const char* figure : {"TTFT", "TPOT", "ITL", "E2EL", "E2E Latency"}) {
        const std::string label = fmt::format("{} {}", statistic, figure);
        all.emplace_back(label, canonical_key(label) + "_ms");
      }
    }
    return all;
  }();
  return labels;
}

// Gathers each summary, and what was printed before it, into the record that the tool would save.
class SummaryReader {
 public:
  explicit SummaryReader(const Log& log) : log_(log), lines_(log.text) {}

  std::vector<Run> read() && {
    while (lines_.next()) {
      if (lines_.has("Namespace(")) {
        read_arguments(python_facts(lines_.after("Namespace(")));
      } else if (lines_.has("==========")) {
        end_summary();
      } else {
        read_figure();
      }
    }
    end_summary();
    return std::move(runs_);
  }

 private:
  void read_arguments(const Facts& arguments) {
    end_summary();
    record_ = {};
    record_.copy(arguments,
                 {"model", "tokenizer", "backend", "dataset_name", "random_input_len",
                  "random_output_len", "random_range_ratio", "random_prefix_len", "request_rate",
                  "max_concurrency", "burstiness", "num_prompts", "ramp_up_strategy"});
  }

  void read_figure() {
    const std::size_t colon = lines_.text().rfind(':');
    if (colon == std::string_view::npos) return;
    std::string_view label = trim(lines_.text().substr(0, colon));
    const std::string_view value = trim(lines_.text().substr(colon + 1));
    // A whole figure has two decimals.
    if (!lines_.is_whole() && (value.size() < 3 || value[value.size() - 3] != '.')) return;
    for (const std::string_view unit : {" (ms)", " (s)", " (tok/s)", " (RPS)"}) {
      if (label.ends_with(unit)) label.remove_suffix(unit.size());
    }
    for (const auto& [known, key] : summary_labels()) {
      if (!label.ends_with(known)) continue;
      if (key == "completed" || key == "backend" || known == "Traffic request rate") end_summary();
      if (key == "completed") line_ = lines_.number();
      record_.set(key, value);
    }
  }

  void end_summary() {
    if (!record_.number({"completed"})) return;
    // The releases that count failures print any rate and any cap in the summary itself.
    if (record_.has("failed") && !record_.has("request_rate")) record_.set("request_rate", "inf");
    const bool is_cut = !record_.has("output_throughput");
    if (is_cut) record_.set("output_throughput", "0");
    if (std::optional<Run> run = read_serving_record(record_, log_.flags)) {
      run->line = line_;
      if (is_cut) run->problem = "the summary stops before its figures, so it was cut short";
      runs_.push_back(std::move(*run));
      check_run_count(runs_.size(), log_.file);
    }
    // One command can print several summaries, which share only the model.
    Facts next;
    next.copy(record_, {"model", "tokenizer", "backend"});
    record_ = std::move(next);
  }

  const Log& log_;
  LogLines lines_;
  Facts record_;
  Count line_ = 0;
  std::vector<Run> runs_;
};

}  // namespace

std::optional<Run> read_serving_record(const Facts& record, const Facts& flags) {
  if (!record.has("completed") || !record.has("output_throughput")) return std::nullopt;
  const bool is_sglang = record.has("total_output_tokens_retokenized");
  Run run;
  run.model.name = record.text({"model_id", "model", "tokenizer_id", "tokenizer"});
  run.columns.set("source", is_sglang ? "sglang-bench" : "vllm-bench");
  set_figures(record, run);
  set_load(load_of(record, is_sglang), flags, run);
  set_stack(record, flags, is_sglang, run);
  // vLLM's burstiness is the shape of a gamma distribution of the gaps between arrivals.
  if (const auto shape = record.positive({"burstiness"});
      shape && *shape != 1 && run.columns.text({"command"}) == "serve")
    run.columns.set("burstiness", 1 / std::sqrt(*shape));
  if (record.text({"dataset_name"}) == "random")
    run.columns.set("shared_prefix_tokens", record.positive({"random_prefix_len"}));
  if (record.has("ramp_up_strategy"))
    run.problem = "the request rate was ramped up, which is not modelled";
  // vLLM's --metadata puts the user's own keys beside the others.
  run.columns.set("tp", record.positive({"tp", "tp_size", "tensor_parallel_size"}));
  run.settings.set("pipeline_parallel_size",
                   record.positive({"pp", "pp_size", "pipeline_parallel_size"}));
  run.settings.set("data_parallel_size", record.positive({"dp", "dp_size", "data_parallel_size"}));
  run.settings.copy(record, {"quantization", "kv_cache_dtype"});
  add_sglang_server(record.under("server_info."),
                    record.positive({"accept_length", "spec_decode_acceptance_length"}), run);
  return run;
}

std::vector<Run> read_serving_summaries(const Log& log) {
  if (!contains(log.text, "Successful")) return {};
  return SummaryReader(log).read();
}

}  // namespace rooftile::results
