#pragma once

#include <optional>

#include "readers/results/results.h"

// The readers of each tool's files. One that is given another tool's file returns nothing.
namespace rooftile::results {

struct Log {
  std::string_view text;
  const std::string& file;
  const Facts& flags;
};

// Reads one JSON object.
using RecordReader = std::optional<Run> (*)(const Facts& record, const Facts& flags);
// Reads what a tool printed, or a table of its own form.
using LogReader = std::vector<Run> (*)(const Log& log);

// `vllm bench serve`, benchmark_serving.py, and SGLang's bench_serving, which began as its copy.
std::optional<Run> read_serving_record(const Facts& record, const Facts& flags);
std::vector<Run> read_serving_summaries(const Log& log);

// `vllm bench latency` and `vllm bench throughput`.
std::optional<Run> read_vllm_offline_record(const Facts& record, const Facts& flags);
std::vector<Run> read_vllm_offline_log(const Log& log);

// SGLang's bench_one_batch and bench_one_batch_server.
std::optional<Run> read_sglang_batch_record(const Facts& record, const Facts& flags);

// AIPerf, and GenAI-Perf before it.
std::optional<Run> read_aiperf_record(const Facts& record, const Facts& flags);
std::vector<Run> read_aiperf_tables(const Log& log);

std::vector<Run> read_megatron_log(const Log& log);
std::vector<Run> read_torchtitan_log(const Log& log);
std::vector<Run> read_vllm_startup(const Log& log);

}  // namespace rooftile::results
