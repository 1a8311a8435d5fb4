#include "readers/traces/chakra.h"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/core/error.h"
#include "base/documents/document.h"
#include "base/schema/chakra.pb.h"
#include "base/text/text.h"
#include "readers/traces/torch_operators.h"
#include "readers/traces/trace_formats.h"
#include "workloads/graph/kernel_names.h"

namespace rooftile {
namespace {

namespace chakra = schema::chakra;
using enum CollectiveKind;

enum NodeType { metadata = 1, memory_load, memory_store, compute, sender, receiver, collective };

constexpr std::uint32_t largest_record = 64 << 20;
// Indexed by Chakra's comm_type. A rooted collective maps to a modelled one that moves the same
// bytes, and a barrier to an empty all-reduce.
constexpr std::array<CollectiveKind, 10> kinds_by_number = {
    all_reduce, broadcast,  all_gather,     all_gather,     reduce_scatter,
    broadcast,  all_to_all, reduce_scatter, reduce_scatter, all_reduce};

// Writers disagree on an attribute's type, so any number will do.
std::optional<double> number_in(const chakra::Node& node, std::string_view name) {
  for (const chakra::Attribute& a : node.attr()) {
    if (a.name() != name || a.number_case() == chakra::Attribute::NUMBER_NOT_SET) continue;
    return a.as_double() + a.as_float() + a.as_int32() + as_double(a.as_int64()) + a.as_uint32() +
           as_double(a.as_uint64()) + a.as_sint32() + as_double(a.as_sint64()) + a.as_fixed32() +
           as_double(a.as_fixed64()) + a.as_sfixed32() + as_double(a.as_sfixed64()) +
           (a.as_bool() ? 1 : 0);
  }
  return std::nullopt;
}

std::string text_in(const chakra::Node& node, std::string_view name) {
  for (const chakra::Attribute& attribute : node.attr()) {
    if (attribute.name() == name && attribute.has_text()) return attribute.text();
  }
  const std::optional<double> number = number_in(node, name);
  return number ? fmt::format("{}", *number) : "";
}

// Parses a Python list as YAML. Text that is not valid YAML gives no items.
Node list_in(const std::string& text) {
  try {
    return parse_document(text, "");
  } catch (const InputError&) {
    return {};
  }
}

// A scalar, or a list of them, as the profiler writes it.
std::string python_text(const Node& value) {
  if (value.children.empty()) return value.text;
  std::string list;
  for (const Node& item : value.children) list += (list.empty() ? "[" : ", ") + item.text;
  return list + "]";
}

std::vector<TorchArgument> listed_arguments(const chakra::Operands& inputs) {
  const Node types = list_in(inputs.types());
  const Node values = list_in(inputs.values());
  std::vector<TorchArgument> arguments;
  const Node shapes = list_in(inputs.shapes());
  for (const Node& shape : shapes.children) {
    TorchArgument& argument = arguments.emplace_back();
    if (arguments.size() <= types.children.size())
      argument.type = types.children[arguments.size() - 1].text;
    if (arguments.size() <= values.children.size())
      argument.value = python_text(values.children[arguments.size() - 1]);
    if (!argument.type.starts_with("Tensor")) continue;
    Dims& dims = argument.tensors.emplace_back();
    for (const Node& extent : shape.children)
      dims.push_back(std::strtoll(extent.text.c_str(), nullptr, 10));
  }
  return arguments;
}

}  // namespace

class ChakraRank {
 public:
  ChakraRank(ChakraReader& reader, const std::string& file, GraphIndex rank)
      : reader_(reader), trace_(reader.trace_), file_(file), rank_(rank) {}

  void read(ByteStream& stream, std::string buffer) {
    std::size_t at = 0;
    const auto have = [&](std::size_t bytes) {
      if (buffer.size() - at < bytes) buffer.erase(0, std::exchange(at, 0));
      while (buffer.size() - at < bytes && stream.read_into(buffer)) {
      }
      return buffer.size() - at >= bytes;
    };
    chakra::Node node;
    for (record_ = 1; have(1); ++record_) {
      have(10);
      google::protobuf::io::CodedInputStream head(
          reinterpret_cast<const std::uint8_t*>(buffer.data() + at),
          static_cast<int>(std::min<std::size_t>(10, buffer.size() - at)));
      std::uint64_t size = 0;
      if (!head.ReadVarint64(&size) || size > largest_record) refuse_record("has no sound length");
      at += head.CurrentPosition();
      if (!have(size)) refuse_record("is cut short");
      if (!node.ParseFromArray(buffer.data() + at, static_cast<int>(size)))
        refuse_record("is not a Chakra message");
      at += size;
      if (node.has_type() || record_ > 1) add(node);
    }
    if (nodes_.empty())
      throw InputError(file_, "has no nodes, so it is not a Chakra or a profiler's trace");
    link();
  }

 private:
  struct ParsedNode {
    GraphIndex node;
    std::vector<std::uint64_t> ctrl_deps;
    std::vector<std::uint64_t> data_deps;
    GraphIndex shape = no_index;  // of a host's operator
  };

  [[noreturn]] void refuse_record(const std::string& cause) const {
    if (nodes_.empty() && record_ <= 2) {
      throw InputError(
          file_, fmt::format("{} (as Chakra, its record {} {})", no_known_format, record_, cause));
    }
    throw InputError(file_, fmt::format("record {} {}", record_, cause));
  }

  [[nodiscard]] double bounded(const chakra::Node& node, std::string_view name, double most,
                               double otherwise = 0) const {
    const double value = number_in(node, name).value_or(otherwise);
    if (std::isnan(value) || value < 0 || value > most)
      refuse_record(fmt::format("has {} {}; use 0 to {}", name, value, most));
    return value;
  }

  void count(const chakra::Node& node) const {
    schema::TraceCounts& counts = trace_.counts;
    const auto one_if = [&](int type) { return node.type() == type ? 1 : 0; };
    counts.set_nodes(counts.nodes() + 1);
    counts.set_compute_nodes(counts.compute_nodes() + one_if(compute));
    counts.set_collective_nodes(counts.collective_nodes() + one_if(collective));
    counts.set_send_nodes(counts.send_nodes() + one_if(sender));
    counts.set_receive_nodes(counts.receive_nodes() + one_if(receiver));
    counts.set_ctrl_deps(counts.ctrl_deps() + node.ctrl_deps_size());
    counts.set_data_deps(counts.data_deps() + node.data_deps_size());
    counts.set_duration_us(counts.duration_us() + as_double(node.duration_micros()));
    counts.set_comm_bytes(counts.comm_bytes() + bounded(node, "comm_size", largest_message));
  }

  void note_groups(const std::string& values) {
    const std::size_t from = values.find("[{");
    const std::size_t to = values.rfind("}]");
    if (from == std::string::npos || to == std::string::npos || to < from) return;
    const Node groups = list_in(values.substr(from, to + 2 - from));
    for (const Node& group : groups.children) {
      const Node* name = group.find("pg_name");
      const Node* ranks = group.find("ranks");
      if (name == nullptr || ranks == nullptr) continue;
      std::vector<Count>& members = reader_.listed_groups_[name->text] = {};
      for (const Node& rank : ranks->children)
        members.push_back(
            std::clamp<Count>(std::strtoll(rank.text.c_str(), nullptr, 10), 0, most_ranks - 1));
    }
  }

  void add_transfer(const chakra::Node& source, GraphNode& node) {
    const auto index = static_cast<GraphIndex>(trace_.nodes.size());
    const Bytes bytes(bounded(source, "comm_size", largest_message));
    if (source.type() == collective) {
      const std::string group = text_in(source, "pg_name");
      const auto kind =
          static_cast<std::size_t>(bounded(source, "comm_type", kinds_by_number.size() - 1));
      node.stream = trace_.add_text("collectives " + group);
      reader_.collectives_[group][rank_].push_back({index, kinds_by_number[kind], bytes});
      return;
    }
    const Count from = std::llround(bounded(source, "comm_src", most_ranks - 1, rank_));
    const Count to = std::llround(bounded(source, "comm_dst", most_ranks - 1, rank_));
    // PyTorch's converter names no peer, so its transfers cannot be paired.
    if (number_in(source, source.type() == sender ? "comm_dst" : "comm_src")) {
      auto& [sends, receives] =
          reader_.channels_[{from, to, std::llround(bounded(source, "comm_tag", 1e18))}];
      (source.type() == sender ? sends : receives).push_back(index);
    }
    node.stream = trace_.add_text(source.type() == sender ? "sends" : "receives");
    node.shape =
        trace_.add_shape({.op = Collective{send_recv, bytes, 2}, .ends = std::pair(from, to)});
  }

  void add(const chakra::Node& source) {
    if (source.type() < 0 || source.type() > collective || (source.type() == 0 && nodes_.empty()))
      refuse_record(fmt::format("has the unknown node type {}", source.type()));
    if (as_double(source.duration_micros()) > 1e13) refuse_record("lasts more than 100 days");
    count(source);
    std::string name = source.name();
    std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
    GraphNode node{.rank = rank_,
                   .name = trace_.add_text(name),
                   .recorded = as_double(source.duration_micros()) * microsecond};
    ParsedNode read{.ctrl_deps = {source.ctrl_deps().begin(), source.ctrl_deps().end()},
                    .data_deps = {source.data_deps().begin(), source.data_deps().end()}};
    if (source.type() <= metadata) {
      node.kind = GraphNode::Kind::join;
      note_groups(source.inputs().values());
    } else if (number_in(source, "is_cpu_op").value_or(0) != 0) {
      node.kind = GraphNode::Kind::host;
      node.stream = trace_.add_text("thread " + text_in(source, "tid"));
      if (is_known_torch_operator(name)) {
        if (const auto op = torch_operator(name, listed_arguments(source.inputs())))
          read.shape = trace_.add_shape({*op});
      }
    } else if (source.type() >= sender) {
      node.kernel = node.name;
      add_transfer(source, node);
    } else {
      node.kernel = std::exchange(node.name, trace_.add_text(short_kernel_name(name)));
      node.stream = trace_.add_text("compute");
      node.flops = Flops(bounded(source, "num_ops", 1e20));
      node.bytes = Bytes(bounded(source, "tensor_size", 1e15));
    }
    read.node = trace_.add(node);
    trace_.ids.push_back(fmt::format("{}.{}", rank_, source.id()));
    if (!index_of_id_.emplace(source.id(), nodes_.size()).second)
      refuse_record(fmt::format("repeats the id {}", source.id()));
    nodes_.push_back(std::move(read));
  }

  // Adds the edges: data dependencies if there are any, or else control ones. In traces from
  // PyTorch, control edges are the call stack, and would form cycles with the data edges.
  void link() {
    const bool by_data =
        std::ranges::any_of(nodes_, [](const ParsedNode& each) { return !each.data_deps.empty(); });
    const auto absent = [&](const std::vector<std::uint64_t>& ids) {
      return std::ranges::count_if(ids,
                                   [&](std::uint64_t id) { return !index_of_id_.contains(id); });
    };
    std::map<std::size_t, std::vector<GraphIndex>> kernels;  // by the operator that launched them
    for (const ParsedNode& read : nodes_) {
      trace_.counts.set_absent_ctrl_deps(trace_.counts.absent_ctrl_deps() + absent(read.ctrl_deps));
      trace_.counts.set_absent_data_deps(trace_.counts.absent_data_deps() + absent(read.data_deps));
      for (const std::uint64_t id : by_data ? read.data_deps : read.ctrl_deps) {
        const auto found = index_of_id_.find(id);
        if (found == index_of_id_.end()) continue;
        trace_.follow(nodes_[found->second].node, read.node);
        const GraphNode& node = trace_.nodes[read.node];
        if (by_data && id == read.data_deps.front() && nodes_[found->second].shape != no_index &&
            node.kind == GraphNode::Kind::kernel && trace_.text(node.stream) == "compute")
          kernels[found->second].push_back(read.node);
      }
    }
    for (const auto& [place, launched] : kernels) {
      for (const GraphIndex index : launched) {
        trace_.nodes[index].name = trace_.nodes[nodes_[place].node].name;
        trace_.nodes[index].shape = nodes_[place].shape;
        trace_.nodes[index].share = 1 / as_double(launched.size());
      }
    }
  }

  ChakraReader& reader_;
  Trace& trace_;
  const std::string& file_;
  GraphIndex rank_;
  Count record_ = 0;
  std::vector<ParsedNode> nodes_;
  std::unordered_map<std::uint64_t, std::size_t> index_of_id_;
};

void ChakraReader::add_rank(ByteStream& stream, std::string start, GraphIndex rank) {
  ranks_.push_back(rank);
  ChakraRank(*this, stream.name(), rank).read(stream, std::move(start));
}

void ChakraReader::join_collectives() {
  for (const auto& [group, by_rank] : collectives_) {
    std::vector<Count> members = listed_groups_[group];
    // A group that is not listed is the ranks that use it, and with one file it is the whole job.
    if (members.empty() && !group.empty() && ranks_.size() > 1) {
      for (const auto& [rank, exchanges] : by_rank) members.push_back(rank);
    }
    const Count stride =
        members.size() > 1 ? std::max<Count>(1, std::abs(members[1] - members[0])) : 1;
    const auto& [first_rank, first] = *by_rank.begin();
    for (const auto& [rank, exchanges] : by_rank) {
      if (exchanges.size() != first.size()) {
        throw InputError(
            trace_.file,
            fmt::format("in group '{}', rank {} has {} collectives and rank {} has {}, so "
                        "they would wait for ever",
                        group, first_rank, first.size(), rank, exchanges.size()));
      }
      for (std::size_t at = 0; at < exchanges.size(); ++at) {
        GraphNode& node = trace_.nodes[exchanges[at].node];
        node.shape = trace_.add_shape(
            {.op = Collective{exchanges[at].kind, exchanges[at].bytes, std::ssize(members)},
             .rank_stride = stride,
             .bytes_per_rank = exchanges[at].kind == all_gather});
        if (by_rank.size() > 1) node.rendezvous = trace_.add_text(fmt::format("{}#{}", group, at));
      }
    }
  }
}

// A receive whose sender was not read takes the transfer's time itself.
void ChakraReader::join_sends() {
  for (const auto& [channel, ends] : channels_) {
    const auto& [sends, receives] = ends;
    const auto [from, to, tag] = channel;
    if (std::ranges::find(ranks_, from) == ranks_.end()) continue;
    if (receives.size() > sends.size()) {
      throw InputError(trace_.file,
                       fmt::format("{} waits for a send with tag {} that rank {} never makes",
                                   trace_.label(receives[sends.size()]), tag, from));
    }
    for (std::size_t at = 0; at < receives.size(); ++at) {
      GraphNode& node = trace_.nodes[receives[at]];
      node = {.kind = GraphNode::Kind::join, .rank = node.rank, .name = node.name};
      trace_.follow(sends[at], receives[at]);
    }
  }
}

void ChakraReader::finish() {
  if (ranks_.size() > 1) trace_.gpus = std::ranges::max(ranks_) + 1;
  join_collectives();
  join_sends();
}

}  // namespace rooftile
