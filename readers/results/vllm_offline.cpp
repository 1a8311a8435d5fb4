#include <utility>

#include "base/text/text.h"
#include "readers/results/client_load.h"
#include "readers/results/log_lines.h"
#include "readers/results/servers.h"
#include "readers/results/tools.h"

namespace rooftile::results {
namespace {

// A record of the JSON file has only the figures. One from a log has the arguments too.
Run run_of_engine(const Facts& record) {
  Run run;
  run.columns.set("source", "vllm-bench");
  run.columns.set("stack", release_of("vllm", record.text({"version"})));
  add_vllm_arguments(record, run);
  return run;
}

Run latency_run(const Facts& record) {
  Run run = run_of_engine(record);
  set_static_batch(record.positive({"batch_size"}), run);
  run.columns.set("input_tokens", record.positive({"input_len"}));
  run.columns.set("output_tokens", record.positive({"output_len"}));
  // Its percentiles are over repeats of the batch, and not over requests.
  run.columns.set("latency_ms", in_milliseconds(record.positive({"avg_latency"})));
  return run;
}

Run throughput_run(const Facts& record, Facts flags) {
  Run run = run_of_engine(record);
  const std::optional<double> requests = record.positive({"num_requests", "num_prompts"});
  ClientLoad load{.is_unlimited = true, .completed = requests};
  load.output_tokens = quotient(record.number({"output_total"}), requests);
  if (!load.output_tokens) load.output_tokens = record.positive({"output_len"});
  if (!load.output_tokens) load.output_tokens = flags.positive({"output_tokens"});
  load.input_tokens = quotient(record.number({"prompt_total"}), requests);
  if (!load.input_tokens) load.input_tokens = record.positive({"input_len"});
  std::optional<double> rate = record.positive({"output_rate"});
  // The JSON file counts prompts and answers together.
  if (const auto both = quotient(record.number({"total_num_tokens"}), requests);
      both && load.output_tokens) {
    load.input_tokens = *both - *load.output_tokens;
    rate = *load.output_tokens * record.number({"requests_per_second"}).value_or(0);
  }
  if (rate > 0) run.columns.set("output_tokens_per_s", rate);
  flags.erase({"concurrency"});  // offline, it caps the batch and stands for no clients
  set_load(load, flags, run);
  if (!flags.has("request_rate")) run.columns.erase({"request_rate"});
  return run;
}

}  // namespace

std::optional<Run> read_vllm_offline_record(const Facts& record, const Facts& flags) {
  if (record.has("avg_latency") && record.has("latencies.0")) return latency_run(record);
  if (record.has("requests_per_second") && record.has("total_num_tokens"))
    return throughput_run(record, flags);
  return std::nullopt;
}

std::vector<Run> read_vllm_offline_log(const Log& log) {
  if (!contains(log.text, "Avg latency: ") && !contains(log.text, " output tokens/s")) return {};
  std::vector<Run> runs;
  Facts record;
  Count line = 0;
  const auto end_run = [&] {
    if (line == 0) return;
    runs.push_back(record.has("avg_latency") ? latency_run(record)
                                             : throughput_run(record, log.flags));
    runs.back().line = std::exchange(line, 0);
    check_run_count(runs.size(), log.file);
    record = {};
  };
  for (LogLines lines(log.text); lines.next();) {
    const auto latency = lines.number_after("Avg latency: ", "seconds");
    const auto rate = lines.number_after("total tokens/s, ", "output tokens/s");
    if (lines.has("Namespace(")) {
      end_run();
      record = python_facts(lines.after("Namespace("));
    } else if (lines.has("LLM engine (v")) {
      end_run();
      record.set("version", lines.after("LLM engine (v", ")"));
      record.copy(python_facts(lines.after("with config: ")),
                  {"model", "tensor_parallel_size", "pipeline_parallel_size", "quantization"});
    } else if (latency || rate) {
      end_run();
      line = lines.number();
      record.set(latency ? "avg_latency" : "output_rate", latency ? latency : rate);
    } else if (lines.has("Total num prompt tokens:") && lines.is_whole()) {
      record.set("prompt_total", lines.number_after("Total num prompt tokens:"));
    } else if (lines.has("Total num output tokens:") && lines.is_whole()) {
      record.set("output_total", lines.number_after("Total num output tokens:"));
    }
  }
  end_run();
  return runs;
}

}  // namespace rooftile::results
