#include "readers/traces/kineto_events.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/core/error.h"
#include "base/text/text.h"
#include "readers/traces/json_values.h"
#include "readers/traces/torch_operators.h"
#include "workloads/graph/kernel_names.h"

namespace rooftile {
namespace {

using json_values::count_of;
using json_values::each_item;
using json_values::number_of;
using json_values::text_of;
using json_values::Value;

Dims dims_of(Value list) {
  Dims dims;
  each_item(list, [&](std::size_t /*index*/, Value item) {
    if (item.is_number()) dims.push_back(count_of(item));
  });
  return dims;
}

std::vector<TorchArgument> arguments_of(Value args) {
  std::vector<TorchArgument> arguments;
  each_item(args["Input Dims"], [&](std::size_t /*index*/, Value dims) {
    std::vector<Dims>& tensors = arguments.emplace_back().tensors;
    if (dims.at(0).is_array()) {
      each_item(dims, [&](std::size_t /*index*/, Value one) { tensors.push_back(dims_of(one)); });
    } else if (dims.at(0).is_number()) {
      tensors.push_back(dims_of(dims));
    }
  });
  const auto fill = [&](std::string_view key, auto set) {
    each_item(args[key], [&](std::size_t index, Value item) {
      if (index < arguments.size()) set(arguments[index], item);
    });
  };
  fill("Input type", [](TorchArgument& to, Value item) { to.type = text_of(item); });
  fill("Input Strides", [](TorchArgument& to, Value item) { to.strides = dims_of(item); });
  fill("Concrete Inputs", [](TorchArgument& to, Value item) { to.value = text_of(item); });
  return arguments;
}

std::optional<Shape> collective_shape(CollectiveKind kind, Bytes bytes, Count gpus, Count stride) {
  if (bytes < Bytes(0) || bytes > Bytes(largest_message) || gpus < 0 ||
      as_double(gpus) > most_ranks)
    return {};
  return Shape{Collective{kind, bytes, kind == CollectiveKind::send_recv ? 2 : gpus},
               stride >= 1 && as_double(stride) <= most_ranks ? stride : 1};
}

std::optional<Shape> described_collective(Value args) {
  const std::optional<CollectiveKind> kind = collective_named(text_of(args["Collective name"]));
  const std::optional<Bytes> size = torch_value_size(text_of(args["dtype"]));
  if (!kind || !size) return {};
  // "[0, 8, 16]"
  const std::vector<std::string> ranks = split(text_of(args["Process Group Ranks"]), ',');
  const double apart =
      ranks.size() > 1 && !ranks[0].empty()
          ? std::strtod(ranks[1].c_str(), nullptr) - std::strtod(ranks[0].c_str() + 1, nullptr)
          : 1;
  const double values =
      std::max(number_of(args["In msg nelems"]), number_of(args["Out msg nelems"]));
  return collective_shape(*kind, *size * values, count_of(args["Group size"]),
                          std::abs(apart) <= most_ranks ? std::llround(apart) : 1);
}

// Older traces give only the input of "nccl:all_reduce", and not the group.
std::optional<Shape> named_collective(std::string_view name, Value args) {
  const std::optional<CollectiveKind> kind = collective_named(name);
  if (!kind) return {};
  const std::vector<TorchArgument> arguments = arguments_of(args);
  if (arguments.empty() || arguments[0].tensors.size() != 1) return {};
  Bytes bytes = torch_value_size(arguments[0].type).value_or(Bytes(0));
  for (const Count extent : arguments[0].tensors[0]) bytes *= as_double(extent);
  std::optional<Shape> shape =
      bytes > Bytes(0) ? collective_shape(*kind, bytes, 0, 1) : std::nullopt;
  if (shape)
    shape->bytes_per_rank = *kind == CollectiveKind::all_gather && name.starts_with("nccl:");
  return shape;
}

class EventReader {
 public:
  EventReader(const std::string& file, std::optional<double>& origin, Trace& trace)
      : file_(file), origin_(origin), trace_(trace) {}

  // The events are the items of traceEvents, or of a file that is itself a list.
  bool enters(const JsonPiece& piece) {
    const bool lists_events =
        piece.text == "[" && (piece.path.empty() || piece.path == "/traceEvents");
    line_ = piece.line;
    if (lists_events && std::exchange(has_events_, true)) refuse("has traceEvents twice; keep one");
    return lists_events || piece.path.empty();
  }

  void read(const JsonPiece& piece) {
    const bool is_event = piece.path.ends_with("/*");
    if (!is_event && piece.path != "/deviceProperties" && piece.path != "/distributedInfo") return;
    line_ = piece.line;
    if (is_event) trace_.counts.set_events(trace_.counts.events() + 1);
    const Value value = parser_.parse(piece.text.data(), piece.text.size(), false);
    if (value.error() != simdjson::SUCCESS) {
      if (!is_event) refuse(fmt::format("{} is not valid JSON", piece.path.substr(1)));
      return skip_invalid_event(piece.text);
    }
    is_event ? read_event(value) : read_metadata(value);
  }

  RankProfile finish() && {
    if (!has_events_) {
      throw InputError(file_,
                       "is JSON, but has no traceEvents; name the file that torch.profiler's "
                       "export_chrome_trace wrote, or the results of rocprofv3");
    }
    if (!cards_.empty())
      note_card(cards_.contains(used_card_) ? cards_.at(used_card_) : cards_.begin()->second,
                trace_);
    if (unreadable_ > 0) {
      trace_.warnings.push_back(
          fmt::format("of the events of {}, {} could not be read as JSON and were passed over; "
                      "none of them is an operator or a GPU's work",
                      file_, unreadable_));
    }
    return std::move(profile_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(fmt::format("{}:{}", file_, line_), cause);
  }

  // PyTorch writes Python names without escaping them, so some events are invalid JSON. Those are
  // skipped, unless they affect a kernel's time or shape.
  void skip_invalid_event(std::string_view text) {
    if (contains(text, "\"correlation\"") || contains(text, "\"cpu_op\"") ||
        contains(text, "\"nccl:") || contains(lower(text), "\"kernel\""))
      refuse("has an event that is not valid JSON");
    ++unreadable_;
  }

  void read_metadata(Value value) {
    if (value.is_array()) {
      return each_item(value, [&](std::size_t index, Value card) {
        cards_[count_of(card["id"], static_cast<Count>(index))] = {
            std::string(text_of(card["name"])), Bytes(number_of(card["totalGlobalMem"])),
            count_of(card["numSms"])};
      });
    }
    const double rank = number_of(value["rank"], -1);
    const double gpus = number_of(value["world_size"]);
    if (rank >= most_ranks || gpus > most_ranks)
      refuse(fmt::format("has over {} ranks", most_ranks));
    if (rank >= 0) profile_.rank = static_cast<GraphIndex>(rank);
    trace_.gpus = std::max<Count>(trace_.gpus, gpus >= 1 ? std::llround(gpus) : 0);
  }

  GraphIndex lane_of(Value process, Value thread) {
    lane_.clear();
    for (Value part : {process, thread}) {
      if (part.is_string()) lane_ += text_of(part);
      if (!part.is_string()) fmt::format_to(std::back_inserter(lane_), "{}", count_of(part));
      lane_ += ':';
    }
    lane_.pop_back();
    return trace_.add_text(lane_);
  }

  ProfiledEvent timed(Value event) {
    const double start = number_of(event["ts"], NAN);
    const double length = number_of(event["dur"], NAN);
    if (!origin_) origin_ = start;
    if (std::isnan(start + length) || std::abs(start - *origin_) > longest_microseconds ||
        length < 0 || length > longest_microseconds)
      refuse("has an event whose ts or dur is missing, negative or out of range");
    return {.start = (start - *origin_) * microsecond,
            .end = (start - *origin_ + length) * microsecond,
            .name = trace_.add_text(text_of(event["name"])),
            .lane = lane_of(event["pid"], event["tid"]),
            .correlation = count_of(event["args"]["correlation"], -1)};
  }

  void set_shape(const std::optional<Shape>& shape, Value args, ProfiledEvent& event) {
    if (!shape) return;
    event.shape = trace_.add_shape(*shape);
    if (std::holds_alternative<Collective>(shape->op))
      event.group = trace_.add_text(text_of(args["Process Group Name"]));
  }

  void read_operator(Value event, std::string_view name) {
    ProfiledEvent& op = profile_.operators.emplace_back(timed(event));
    const Value args = event["args"];
    if (is_known_torch_operator(name)) {
      if (const auto known = torch_operator(name, arguments_of(args)))
        set_shape(Shape{*known}, args, op);
    } else if (name == "record_param_comms") {
      set_shape(described_collective(args), args, op);
    } else if (guess_kernel(name).family == KernelFamily::communication) {
      set_shape(named_collective(name, args), args, op);
    }
  }

  void read_work(Value event, bool is_kernel) {
    GpuEvent& work = profile_.work.emplace_back(GpuEvent{timed(event), is_kernel});
    const Value args = event["args"];
    if (is_kernel && used_card_ < 0) used_card_ = count_of(args["device"]);
    const Dims grid = dims_of(args["grid"]);
    if (!grid.empty()) work.blocks = block_count(values_in(grid));
    if (trace_.text(work.name).starts_with("nccl"))
      set_shape(described_collective(args), args, work);
  }

  void read_event(Value event) {
    if (text_of(event["ph"]) != "X") return;
    const std::string category = lower(text_of(event["cat"]));
    const std::string_view name = text_of(event["name"]);
    if (category == "cpu_op" || category == "operator") {
      trace_.counts.set_operators(trace_.counts.operators() + 1);
      if (event["args"]["Input Dims"].is_array())
        trace_.counts.set_operators_with_dims(trace_.counts.operators_with_dims() + 1);
      read_operator(event, name);
    } else if (category == "user_annotation" && name.starts_with("nccl:")) {
      read_operator(event, name);
    } else if (category == "cuda_runtime" || category == "cuda_driver" || category == "runtime") {
      profile_.calls.push_back(timed(event));
    } else if (category == "kernel" || category.ends_with("memcpy") ||
               category.ends_with("memset")) {
      read_work(event, category == "kernel");
    } else if (const Value args = event["args"];
               category == "cuda_sync" && args["wait_on_stream"].is_number()) {
      profile_.waits.push_back({lane_of(event["pid"], args["stream"]),
                                lane_of(event["pid"], args["wait_on_stream"]),
                                count_of(args["correlation"], -1),
                                count_of(args["wait_on_cuda_event_record_corr_id"], -1)});
    }
  }

  const std::string& file_;
  std::optional<double>& origin_;
  Trace& trace_;
  simdjson::dom::parser parser_;
  RankProfile profile_;
  std::string lane_;
  std::map<Count, CardFacts> cards_;
  bool has_events_ = false;
  Count used_card_ = -1;
  Count line_ = 0;
  Count unreadable_ = 0;
};

}  // namespace

RankProfile read_profile(ByteStream& stream, std::string start, std::optional<double>& origin,
                         Trace& trace) {
  EventReader reader(stream.name(), origin, trace);
  split_json(stream, std::move(start), std::bind_front(&EventReader::enters, &reader),
             std::bind_front(&EventReader::read, &reader));
  return std::move(reader).finish();
}

}  // namespace rooftile
