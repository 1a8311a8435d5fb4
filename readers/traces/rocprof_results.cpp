#include "readers/traces/rocprof_results.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/core/error.h"
#include "base/text/text.h"
#include "readers/traces/json_values.h"

namespace rooftile {
namespace {

using json_values::count_of;
using json_values::each_item;
using json_values::number_of;
using json_values::text_of;
using json_values::Value;

constexpr std::string_view root = "/rocprofiler-sdk-tool";
constexpr Count most_records = Count{1} << 25;
constexpr Count gpu_agent = 2;

// A timestamp, which a script that rewrote the file may have made a float.
std::optional<Count> integer_of(Value value) {
  if (std::int64_t whole = 0; value.get(whole) == simdjson::SUCCESS) return whole;
  const Count rounded = count_of(value, -1);
  return rounded >= 0 ? std::optional(rounded) : std::nullopt;
}

// An id, which is written as {"handle": 7}.
Count handle_of(Value id) { return count_of(id["handle"], count_of(id)); }

// The grid's size is in threads.
Count blocks_of(Value dispatch) {
  double blocks = 1;
  for (const char* axis : {"x", "y", "z"}) {
    blocks *= std::ceil(number_of(dispatch["grid_size"][axis]) /
                        std::max(1.0, number_of(dispatch["workgroup_size"][axis])));
  }
  return block_count(blocks);
}

// A copy's name as the PyTorch profiler writes it.
std::string_view copy_name(std::string_view operation, bool stays_on_one_gpu) {
  if (operation.ends_with("HOST_TO_DEVICE")) return "Memcpy HtoD";
  if (operation.ends_with("DEVICE_TO_HOST")) return "Memcpy DtoH";
  return stays_on_one_gpu ? "Memcpy DtoD" : "Memcpy PtoP";
}

// One process's records. They name kernels and calls by number, and the lists of those names may
// come after them.
struct Records {
  struct Dispatch {
    GpuEvent event;
    Count agent = 0;
    Count kernel = 0;
  };
  // A call or a copy.
  struct Operation {
    ProfiledEvent event;
    Count kind = 0;
    Count operation = 0;
    Count from = 0;  // a copy's agents
    Count to = 0;
  };

  std::vector<Dispatch> dispatches;
  std::vector<Operation> calls;
  std::vector<Operation> copies;
  std::map<Count, CardFacts> gpus;                   // by agent
  std::unordered_map<Count, std::string> symbols;    // by kernel
  std::vector<std::vector<std::string>> operations;  // by kind

  [[nodiscard]] std::string_view name_of(const Operation& each) const {
    if (each.kind < 0 || each.kind >= std::ssize(operations)) return "";
    const std::vector<std::string>& names = operations[each.kind];
    return each.operation >= 0 && each.operation < std::ssize(names) ? names[each.operation]
                                                                     : std::string_view();
  }
};

class ResultsReader {
 public:
  ResultsReader(const std::string& file, NanosecondClock& clock, Trace& trace)
      : file_(file), clock_(clock), trace_(trace) {}

  // The root key holds a process, or a list of them. Within one, every object and list is entered
  // down to the items of the lists, so that no piece grows with the length of the run.
  bool enters(const JsonPiece& piece) {
    if (!piece.path.starts_with(root)) return piece.path.empty();
    const std::string_view rest = piece.path.substr(root.size());
    if (rest.empty() || rest == "/*") finish_process();
    return !within_process(piece).ends_with("/*");
  }

  void read(const JsonPiece& piece) {
    using Read = void (ResultsReader::*)(Value);
    static const std::map<std::string_view, Read> readers = {
        {"/agents/*", &ResultsReader::read_agent},
        {"/kernel_symbols/*", &ResultsReader::read_symbol},
        {"/strings/buffer_records/*", &ResultsReader::read_kind},
        {"/buffer_records/kernel_dispatch/*", &ResultsReader::read_dispatch},
        {"/buffer_records/hip_api/*", &ResultsReader::read_call},
        {"/buffer_records/memory_copy/*", &ResultsReader::read_copy}};
    if (!piece.path.starts_with(root)) return;
    const auto reader = readers.find(within_process(piece));
    if (reader == readers.end()) return;
    line_ = piece.line;
    if (list_ != reader->first) item_ = 0;
    list_ = reader->first;
    if (++item_ > most_records)
      refuse(fmt::format("is past the limit of {}; profile fewer steps", most_records));
    const Value value = parser_.parse(piece.text.data(), piece.text.size(), false);
    if (value.error() != simdjson::SUCCESS) refuse("is not valid JSON");
    (this->*reader->second)(value);
  }

  std::vector<RankProfile> finish() && {
    finish_process();
    return std::move(ranks_);
  }

 private:
  static std::string_view within_process(const JsonPiece& piece) {
    const std::string_view rest = piece.path.substr(root.size());
    return rest.starts_with("/*") ? rest.substr(2) : rest;
  }

  // The profiler writes all on one line, so the message also counts the list's items.
  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(
        fmt::format("{}:{}", file_, line_),
        fmt::format("item {} of {} {}", item_,
                    replace_all(std::string(list_.substr(1, list_.size() - 3)), "/", "."), cause));
  }

  void read_agent(Value agent) {
    if (count_of(agent["type"], gpu_agent) != gpu_agent) return;
    CardFacts& card = records_.gpus[handle_of(agent["id"])];
    card = {.name = std::string(text_of(agent["product_name"])),
            .sm_count = count_of(agent["cu_count"]),
            .clock = number_of(agent["max_engine_clk_fcompute"]) * megahertz};
    each_item(agent["mem_banks"], [&](std::size_t /*index*/, Value bank) {
      card.memory += Bytes(number_of(bank["size_in_bytes"]));
    });
  }

  // The formatted name may have been cut down to the function's, which says less of the kernel.
  void read_symbol(Value symbol) {
    for (const char* key : {"demangled_kernel_name", "formatted_kernel_name", "kernel_name"}) {
      std::string_view name = text_of(symbol[key]);
      if (name.ends_with(".kd")) name.remove_suffix(3);
      if (!name.empty()) records_.symbols.try_emplace(count_of(symbol["kernel_id"]), name);
    }
  }

  void read_kind(Value kind) {
    std::vector<std::string>& names = records_.operations.emplace_back();
    each_item(kind["operations"],
              [&](std::size_t /*index*/, Value name) { names.emplace_back(text_of(name)); });
  }

  ProfiledEvent timed(Value record, const std::string& lane) {
    std::optional<ProfiledEvent> event =
        clock_.event(integer_of(record["start_timestamp"]), integer_of(record["end_timestamp"]));
    if (!event)
      refuse(
          "has a start_timestamp or end_timestamp that is missing, out of order or out of range");
    trace_.counts.set_events(trace_.counts.events() + 1);
    event->lane = trace_.add_text(lane);
    event->correlation = count_of(record["correlation_id"]["internal"], -1);
    return *event;
  }

  // Older releases do not record the stream, and the default stream has no number.
  static std::string stream_of(Value record, const std::string& otherwise) {
    const Count stream = handle_of(record["stream_id"]);
    return stream != 0 ? std::to_string(stream) : otherwise;
  }

  void read_dispatch(Value record) {
    const Value info = record["dispatch_info"];
    const std::string queue = fmt::format("of queue {}", handle_of(info["queue_id"]));
    records_.dispatches.push_back({{timed(record, stream_of(record, queue)), true, blocks_of(info)},
                                   handle_of(info["agent_id"]),
                                   count_of(info["kernel_id"], -1)});
  }

  void read_call(Value record) {
    records_.calls.push_back(
        {timed(record, fmt::format("thread {}", count_of(record["thread_id"]))),
         count_of(record["kind"]), count_of(record["operation"])});
  }

  void read_copy(Value record) {
    records_.copies.push_back({timed(record, stream_of(record, "of copies")),
                               count_of(record["kind"]), count_of(record["operation"]),
                               handle_of(record["src_agent_id"]),
                               handle_of(record["dst_agent_id"])});
  }

  void finish_process() {
    Records records = std::exchange(records_, {});
    if (records.dispatches.empty()) return;
    ProcessProfile process;
    for (auto& [event, agent, kernel] : records.dispatches) {
      const auto symbol = records.symbols.find(kernel);
      if (symbol == records.symbols.end())
        throw InputError(
            file_, fmt::format("dispatches kernel_id {}, which is not in kernel_symbols", kernel));
      event.name = trace_.add_text(symbol->second);
      process.work[agent].push_back(event);
    }
    for (Records::Operation& copy : records.copies) {
      const auto gpu = process.work.find(process.work.contains(copy.from) ? copy.from : copy.to);
      copy.event.name = trace_.add_text(copy_name(records.name_of(copy), copy.from == copy.to));
      if (gpu != process.work.end()) gpu->second.push_back({copy.event, false});
    }
    for (Records::Operation& call : records.calls) {
      call.event.name = trace_.add_text(records.name_of(call));
      process.calls.push_back(call.event);
    }
    if (const auto card = records.gpus.find(records.dispatches.front().agent);
        card != records.gpus.end())
      note_card(card->second, trace_);
    std::ranges::move(ranks_of(std::move(process)), std::back_inserter(ranks_));
  }

  const std::string& file_;
  NanosecondClock& clock_;
  Trace& trace_;
  simdjson::dom::parser parser_;
  Records records_;
  std::vector<RankProfile> ranks_;
  Count line_ = 0;
  std::string_view list_;
  Count item_ = 0;
};

}  // namespace

std::vector<RankProfile> read_rocprof_results(ByteStream& stream, std::string start,
                                              NanosecondClock& clock, Trace& trace) {
  ResultsReader reader(stream.name(), clock, trace);
  split_json(stream, std::move(start), std::bind_front(&ResultsReader::enters, &reader),
             std::bind_front(&ResultsReader::read, &reader));
  return std::move(reader).finish();
}

}  // namespace rooftile
