#include "readers/requests/request_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <tuple>

#include "base/core/error.h"
#include "base/files/file.h"
#include "base/tables/column_names.h"
#include "base/tables/csv_numbers.h"
#include "base/text/text.h"
#include "readers/requests/request_count.h"
#include "readers/requests/request_records.h"
#include "readers/requests/request_times.h"

namespace rooftile {
namespace {

// Rooftile's column names, and those of the OpenAI API, Azure, BurstGPT, Vidur, Mooncake and
// serving benchmarks.
const std::vector<std::string> input_names = {
    "input_tokens",       "prompt_tokens", "context_tokens",    "request_tokens",
    "num_prefill_tokens", "input_length",  "input_len",         "prompt_length",
    "prompt_len",         "isl",           "num_prompt_tokens", "num_input_tokens",
    "prompt_token_count"};
const std::vector<std::string> output_names = {
    "output_tokens",     "completion_tokens", "generated_tokens",     "response_tokens",
    "num_decode_tokens", "output_length",     "output_len",           "osl",
    "num_output_tokens", "generation_tokens", "num_generated_tokens", "candidates_token_count"};

std::vector<std::size_t> token_columns(const RequestRecords& records,
                                       const std::vector<std::string>& names, const char* what) {
  std::vector<std::size_t> columns = records.named(names);
  if (!columns.empty()) return columns;
  throw InputError(records.table.file,
                   fmt::format("has no column for the {} tokens; call it one of {}", what,
                               fmt::join(names.begin(), names.begin() + 6, ", ")));
}

// The row's token count in `columns`, which must agree. 0 if all are blank.
Count tokens_in(const RequestRecords& records, const CsvRow& row,
                const std::vector<std::size_t>& columns) {
  const std::vector<std::string>& header = records.table.header;
  std::optional<std::size_t> source;
  double tokens = 0;
  for (const std::size_t column : columns) {
    const std::string& cell = row.cells[column];
    if (is_blank(cell)) continue;
    double value = 0;
    const auto [stop, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
    if (error != std::errc() || stop != cell.data() + cell.size() || value < 0 ||
        value > longest_request || value != std::floor(value)) {
      throw InputError(records.place(row),
                       fmt::format("{} needs a whole number from 0 to {}, not {}", header[column],
                                   longest_request, in_quotes(cell)));
    }
    if (source && value != tokens) {
      throw InputError(records.place(row),
                       fmt::format("{} and {} differ; keep one", in_quotes(header[*source]),
                                   in_quotes(header[column])));
    }
    source = column;
    tokens = value;
  }
  return static_cast<Count>(tokens);
}

// Appends a request's hash_ids, such as "[0, 1, 2]", to `ids`. Hashes may take all 64 bits.
void add_blocks(std::string_view list, const std::function<std::string()>& place, Request& request,
                std::vector<Count>& ids) {
  constexpr std::string_view between = "[], ;\"";
  request.first_block = static_cast<std::uint32_t>(ids.size());
  for (std::size_t at = 0; (at = list.find_first_not_of(between, at)) != std::string_view::npos;) {
    const bool negative = list[at] == '-';
    const char* digits = &list[at] + (negative ? 1 : 0);
    std::uint64_t id = 0;
    const auto [stop, error] = std::from_chars(digits, std::to_address(list.end()), id);
    if (error != std::errc()) throw InputError(place(), "hash_ids needs a list of whole numbers");
    ids.push_back(static_cast<Count>(negative ? -id : id));
    ++request.blocks;
    at = stop - list.data();
    if (list.substr(at).starts_with(".0")) at += 2;  // as data frames write whole numbers
  }
}

// Infers the tokens per prefix-cache block. A prompt has a hash id for each block, except perhaps a
// partial last one. On a tie, published traces' sizes win, then other powers of two.
Count block_tokens_of(const RequestLoad& load, const std::string& file) {
  std::vector<Count> sizes = {512, 16};
  for (Count size = 1; size <= 65536; size *= 2) sizes.push_back(size);
  Count least = 1;
  Count hashed = 0;
  for (const Request& request : load.requests) {
    if (request.blocks == 0) continue;
    least = std::max(least, ceil_div(request.input_tokens, Count{request.blocks}));
    ++hashed;
  }
  sizes.push_back(least);
  std::pair<Count, Count> most;  // the requests that fit, and those with an id for every token
  Count best = 0;
  for (const Count size : sizes) {
    std::pair<Count, Count> fitting;
    for (const Request& request : load.requests) {
      const bool is_covered = request.blocks == ceil_div(request.input_tokens, size);
      const bool is_cut = request.blocks > 0 && request.blocks == request.input_tokens / size;
      fitting.first += is_covered || is_cut ? 1 : 0;
      fitting.second += is_covered && std::has_single_bit(static_cast<std::uint64_t>(size)) ? 1 : 0;
    }
    if (fitting > most) std::tie(most, best) = std::pair(fitting, size);
  }
  if (10 * most.first >= 9 * hashed) return best;
  throw InputError(file,
                   "no size of block fits its hash_ids to its prompts' lengths; give "
                   "--trace-block-tokens");
}

// Leaves in `records` only the rows that are requests. BurstGPT marks a failed one with no tokens,
// and the OpenAI API with no usage.
RequestLoad read_lengths(RequestRecords& records, const std::vector<std::size_t>& inputs,
                         const std::vector<std::size_t>& outputs) {
  const std::vector<std::size_t> hashes = records.named({"hash_ids"});
  RequestLoad load;
  std::vector<CsvRow> kept;
  for (CsvRow& row : records.table.rows) {
    const auto place = [&] { return records.place(row); };
    if (!row.problem.empty()) throw InputError(place(), row.problem);
    Request request{.input_tokens = tokens_in(records, row, inputs),
                    .output_tokens = tokens_in(records, row, outputs)};
    if (request.input_tokens == 0 || request.output_tokens == 0) {
      ++load.failed;
      continue;
    }
    if (std::ssize(load.requests) == most_requests)
      throw InputError(place(), fmt::format("a trace may have {} requests; cut it", most_requests));
    if (!hashes.empty() && !is_blank(row.cells[hashes[0]]))
      add_blocks(row.cells[hashes[0]], place, request, load.block_ids);
    load.requests.push_back(request);
    kept.push_back(std::move(row));
  }
  records.table.rows = std::move(kept);
  if (load.requests.empty())
    throw InputError(records.table.file, "holds no request that has tokens");
  return load;
}

void standardize_trace(CsvTable& table, const std::vector<std::size_t>& counts,
                       std::optional<std::size_t> time) {
  const bool is_dated = time && std::ranges::any_of(table.rows, [&](const CsvRow& row) {
                          return contains(row.cells[*time], ":");
                        });
  standardize_numbers(table, [&](const std::string& column) {
    if (time && !is_dated && column == table.columns[*time]) return Numbers::real;
    return std::ranges::count(counts, table.find(column)) > 0 ? Numbers::whole : Numbers::none;
  });
}

}  // namespace

RequestTrace read_request_trace(const std::filesystem::path& file, const TraceForm& given) {
  std::vector<std::string> known = {"hash_ids"};
  for (const auto* names : {&input_names, &output_names, &arrival_names()})
    known.insert(known.end(), names->begin(), names->end());
  if (!given.time_column.empty()) known.push_back(column_key(given.time_column));
  refuse_long_trace(file);
  RequestRecords records = read_request_records(read_text_file(file, largest_trace), file, known);
  const std::vector<std::size_t> inputs = token_columns(records, input_names, "prompt");
  const std::vector<std::size_t> outputs = token_columns(records, output_names, "output");
  if (records.table.rows.empty()) throw InputError(file, "holds no request");
  const std::optional<std::size_t> time = find_time_column(records, given.time_column);
  if (!records.is_json) {
    std::vector<std::size_t> counts = inputs;
    counts.insert(counts.end(), outputs.begin(), outputs.end());
    standardize_trace(records.table, counts, time);
  }

  RequestTrace trace{read_lengths(records, inputs, outputs), {.time_column = "none"}};
  auto& [load, form] = trace;
  if (!load.block_ids.empty()) {
    form.block_tokens = given.block_tokens > 0 ? given.block_tokens : block_tokens_of(load, file);
    load.block_tokens = form.block_tokens;
  }
  if (!time) return trace;
  form.time_column = records.table.header[*time];
  form.time_unit = given.time_unit;
  const std::vector<Seconds> arrivals = read_arrivals(records, *time, form);
  const Seconds first = std::ranges::min(arrivals);
  for (std::size_t index = 0; index < arrivals.size(); ++index)
    load.requests[index].arrival = arrivals[index] - first;
  std::ranges::stable_sort(load.requests, {}, &Request::arrival);
  load.has_arrivals = true;
  return trace;
}

}  // namespace rooftile
