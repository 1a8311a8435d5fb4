#include "readers/results/client_load.h"
#include "readers/results/tools.h"

namespace rooftile::results {

std::optional<Run> read_sglang_batch_record(const Facts& record, const Facts& /*flags*/) {
  if (!record.has("batch_size") || !record.has("overall_throughput")) return std::nullopt;
  Run run;
  Facts& columns = run.columns;
  columns.set("source", "sglang-bench");
  columns.set("stack", "sglang");
  set_static_batch(record.positive({"batch_size"}), run);
  columns.set("input_tokens", record.positive({"input_len"}));
  columns.set("output_tokens", record.positive({"output_len"}));
  // A static batch has its first tokens when its last prompt is done. The file's output_throughput
  // is not read, since some releases leave the prompts' time out of it.
  columns.set("ttft_ms", in_milliseconds(record.positive({"last_ttft", "prefill_latency"})));
  columns.set("latency_ms", in_milliseconds(record.positive({"latency", "total_latency"})));
  columns.set("itl_p50_ms", in_milliseconds(record.positive({"median_decode_latency"})));
  if (record.number({"acc_length"}) > 1)
    run.warnings.emplace_back("the server speculated; give --draft-tokens to simulate that");
  return run;
}

}  // namespace rooftile::results
