#include "readers/traces/graph_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "arch/catalog.h"
#include "base/core/error.h"
#include "base/schema/fields.h"
#include "base/schema/graph.pb.h"
#include "base/tables/column_names.h"
#include "base/tables/csv_numbers.h"
#include "base/text/text.h"
#include "sim/operators/shape_fields.h"

namespace rooftile {
namespace {

using schema::GraphRow;

// In the order of GraphNode::Kind.
constexpr std::array<std::string_view, 4> kinds = {"kernel", "copy", "host", "join"};

struct Row {
  GraphRow own;
  schema::Scenario shape;
};

// The columns: the row's own, and the fields of every operator's shape. `of_shapes` are those
// that only some operators take.
struct Columns {
  std::map<std::string, const Field*> fields;
  std::set<std::string> of_shapes;

  Columns() {
    for (const Field* field : fields_of(*GraphRow::descriptor())) fields[field->name()] = field;
    for (const Signature& op : operator_signatures()) {
      for (const std::string& name : fields_in({"op dtype", op.needs, op.options}))
        fields[name] = schema::Scenario::descriptor()->FindFieldByName(name);
      for (const std::string& name : fields_in({op.needs, op.options})) of_shapes.insert(name);
    }
    of_shapes.erase("gpus");  // on any other row, it is the size of the job
  }
};

const Columns& columns() {
  static const Columns all;
  return all;
}

const Field* graph_field(const std::string& column) {
  const auto found = columns().fields.find(column);
  return found != columns().fields.end() ? found->second : nullptr;
}

// Rewrites flags in an operator's error message as column names: --kv-heads becomes kv_heads.
std::string flags_to_columns(const std::string& message) {
  std::vector<std::string> words = split(message, ' ');
  for (std::string& word : words) {
    if (word.starts_with("--")) word = replace_all(word.substr(2), "-", "_");
  }
  return fmt::format("{}", fmt::join(words, " "));
}

Row row_of(const CsvTable& table, const CsvRow& cells) {
  const std::string place = table.place(cells.line);
  if (!cells.problem.empty()) throw InputError(place, cells.problem);
  Row both;
  const GraphRow& row = both.own;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const Field* field = graph_field(table.columns[column]);
    if (field == nullptr || is_blank(cells.cells[column])) continue;
    const bool is_own = field->containing_type() == GraphRow::descriptor();
    set_field(is_own ? static_cast<Message&>(both.own) : both.shape, field->name(),
              cells.cells[column], place);
  }
  if (row.has_version() && row.version() != format_version) {
    throw InputError(place,
                     fmt::format("version {} is not one that this release reads; it reads {}",
                                 row.version(), format_version));
  }
  return both;
}

Shape shape_in(const GraphRow& row, schema::Scenario fields) {
  const Signature& op = signature_of(fields.op());
  const std::vector<std::string> taken = fields_in({op.needs, op.options});
  for (const std::string& name : columns().of_shapes) {
    if (has_field(fields, name) && std::ranges::count(taken, name) == 0)
      throw InputError(fmt::format("{} takes no {}; leave that cell empty", op.name, name));
  }
  Shape shape{.rank_stride = row.rank_stride(),
              .bytes_per_rank = row.bytes_per_rank(),
              .stated = fields.SerializeAsString()};
  shape.op = read_operator(fields);
  if (row.has_peer()) shape.ends = {row.rank(), row.peer()};
  if (row.has_cached_inputs() || row.has_cached_weights() || row.has_cached_outputs())
    shape.residency = {row.cached_inputs(), row.cached_weights(), row.cached_outputs()};
  return shape;
}

void write_shape(const Shape& shape, Row& both) {
  both.shape = shape.fields();
  GraphRow& row = both.own;
  if (shape.rank_stride > 1) row.set_rank_stride(shape.rank_stride);
  if (shape.ends)
    row.set_peer(shape.ends->first == row.rank() ? shape.ends->second : shape.ends->first);
  if (shape.bytes_per_rank) row.set_bytes_per_rank(true);
  if (!shape.residency) return;
  row.set_cached_inputs(shape.residency->inputs);
  row.set_cached_weights(shape.residency->weights);
  row.set_cached_outputs(shape.residency->outputs);
}

GraphNode node_of(const GraphRow& row, const schema::Scenario& shape, bool ordered, Trace& trace) {
  const auto kind = row.has_kind() ? std::ranges::find(kinds, row.kind()) - kinds.begin() : 0;
  GraphNode node{.kind = static_cast<GraphNode::Kind>(kind),
                 .launched = row.launched(),
                 .rank = static_cast<GraphIndex>(row.rank()),
                 .name = trace.add_text(row.has_name()   ? row.name()
                                        : shape.has_op() ? shape.op()
                                                         : row.kernel()),
                 .kernel = trace.add_text(row.kernel()),
                 .stream = trace.add_text(row.has_stream() || !ordered ? row.stream() : "compute"),
                 .rendezvous = trace.add_text(row.meeting()),
                 .shape = shape.has_op() ? trace.add_shape(shape_in(row, shape)) : no_index,
                 .repeats = static_cast<GraphIndex>(row.repeats()),
                 .share = row.share(),
                 .launch_delay = row.launch_delay_us() * microsecond,
                 .gap = row.gap_us() * microsecond,
                 .blocks = row.blocks(),
                 .flops = Flops(row.flop()),
                 .bytes = Bytes(row.dram_bytes())};
  if (row.has_recorded_us()) node.recorded = row.recorded_us() * microsecond;
  if (node.kind != GraphNode::Kind::join && !shape.has_op() && !node.recorded && !row.has_flop() &&
      !row.has_dram_bytes())
    throw InputError("needs an op with its shape, or recorded_us, or flop or dram_bytes");
  return node;
}

Row row_for(const OperatorGraph& trace, const GraphNode& node) {
  Row both;
  GraphRow& row = both.own;
  if (node.rank > 0) row.set_rank(node.rank);
  if (node.kind != GraphNode::Kind::kernel)
    row.set_kind(std::string(kinds.at(static_cast<std::size_t>(node.kind))));
  row.set_name(trace.text(node.name));
  if (node.kernel != 0) row.set_kernel(trace.text(node.kernel));
  if (node.stream != 0) row.set_stream(trace.text(node.stream));
  if (node.rendezvous != 0) row.set_meeting(trace.text(node.rendezvous));
  if (node.shape != no_index) write_shape(trace.shapes[node.shape], both);
  if (node.repeats > 1) row.set_repeats(node.repeats);
  if (node.share != 1) row.set_share(node.share);
  if (node.recorded) row.set_recorded_us(*node.recorded / microsecond);
  if (node.launch_delay > Seconds(0)) row.set_launch_delay_us(node.launch_delay / microsecond);
  if (node.gap > Seconds(0)) row.set_gap_us(node.gap / microsecond);
  if (!node.launched) row.set_launched(false);
  if (node.blocks > 0) row.set_blocks(node.blocks);
  if (node.flops > Flops(0)) row.set_flop(node.flops.value());
  if (node.bytes > Bytes(0)) row.set_dram_bytes(node.bytes.value());
  return both;
}

std::string cell_of(const Message& message, const Field& field) {
  if (field.is_repeated()) {
    std::vector<std::string> items(message.GetReflection()->FieldSize(message, &field));
    for (int index = 0; index < std::ssize(items); ++index)
      items[index] = value_text(message, field, index, 12);
    return fmt::format("[{}]", fmt::join(items, ","));
  }
  if (!message.GetReflection()->HasField(message, &field)) return "";
  const std::optional<double> number = value_number(message, field, -1);
  return number ? fmt::format("{:.12g}", *number) : value_text(message, field, -1, 12);
}

// Parses the table, or returns nothing if it lacks a graph's columns.
std::optional<CsvTable> graph_table(std::string_view text, const std::string& file,
                                    std::vector<std::string>& unused) {
  std::vector<std::string> known;
  for (const auto& [name, field] : columns().fields) known.push_back(name);
  std::optional<CsvTable> table = parse_csv(text, file, known);
  const std::array graph_columns = {"op", "after", "recorded_us", "flop", "dram_bytes"};
  const auto is_present = [&](const char* name) { return table->find(name).has_value(); };
  if (!table || std::ranges::none_of(graph_columns, is_present)) return std::nullopt;
  for (std::size_t index = 0; index < table->columns.size(); ++index) {
    if (table->columns[index].empty() || graph_field(table->columns[index]) != nullptr) continue;
    check_spelling(*table, index, known);
    unused.push_back(table->header[index]);
  }
  standardize_numbers(*table, [](const std::string& column) {
    return graph_field(column) != nullptr ? numbers_of(*graph_field(column)) : Numbers::none;
  });
  return table;
}

}  // namespace

std::optional<Trace> parse_graph(std::string_view text, const std::string& file) {
  std::vector<std::string> unused;
  const std::optional<CsvTable> table = graph_table(text, file, unused);
  if (!table) return std::nullopt;
  // Without `after`, each rank's rows run in their order.
  const bool ordered = !table->find("after");
  Trace trace;
  trace.file = file;
  trace.counts.set_format("graph");
  if (!unused.empty()) trace.warnings.push_back(unused_columns_note(file, unused));
  std::unordered_map<std::string, GraphIndex> indices;
  std::vector<std::string> afters;
  std::map<std::pair<GraphIndex, GraphIndex>, GraphIndex> latest;  // on each rank's streams
  for (const CsvRow& cells : table->rows) {
    const auto [row, shape] = row_of(*table, cells);
    try {
      const GraphIndex node = trace.add(node_of(row, shape, ordered, trace));
      const auto [last, first] = latest.try_emplace({row.rank(), trace.nodes[node].stream}, node);
      if (ordered && !first) trace.follow(std::exchange(last->second, node), node);
      trace.ids.push_back(row.has_id() ? row.id() : fmt::format("on line {}", cells.line));
      if (!indices.emplace(trace.ids.back(), node).second)
        throw InputError("repeats the id " + in_quotes(row.id()));
    } catch (const InputError& error) {
      throw InputError(table->place(cells.line), flags_to_columns(error.what()));
    }
    afters.push_back(row.after());
    if (row.has_recorded_on()) trace.recorded_on = row.recorded_on();
    if (row.has_caveat()) trace.warnings.push_back(row.caveat());
    if (row.has_job_gpus()) trace.gpus = row.job_gpus();
  }
  for (GraphIndex node = 0; node < std::ssize(afters); ++node) {
    for (const std::string& id : split(afters[node], ' ')) {
      if (id.empty()) continue;
      const auto found = indices.find(id);
      if (found == indices.end())
        throw InputError(table->place(table->rows[node].line) + ": after",
                         "no row has the id " + in_quotes(id));
      trace.follow(found->second, node);
    }
  }
  return trace;
}

std::string graph_text(const OperatorGraph& graph, Count gpus, const std::string& recorded_on) {
  std::vector<std::string> afters(graph.nodes.size());
  for (const auto& [earlier, later] : graph.edges)
    afters[later] += fmt::format("{}n{}", afters[later].empty() ? "" : " ", earlier);
  const auto row_at = [&](std::size_t node) {
    Row row = row_for(graph, graph.nodes[node]);
    row.own.set_id(fmt::format("n{}", node));
    row.own.set_after(afters[node]);
    if (node > 0) return row;
    row.own.set_version(format_version);
    if (!recorded_on.empty()) row.own.set_recorded_on(recorded_on);
    if (gpus > 0) row.own.set_job_gpus(gpus);
    return row;
  };
  Row used;
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    const Row row = row_at(node);
    used.own.MergeFrom(row.own);
    used.shape.MergeFrom(row.shape);
  }
  std::vector<const Field*> fields;
  std::vector<const Field*> of_shapes;
  GraphRow::GetReflection()->ListFields(used.own, &fields);
  schema::Scenario::GetReflection()->ListFields(used.shape, &of_shapes);
  // What a row does comes after its name, and before the details of its timing.
  fields.insert(std::ranges::upper_bound(fields, GraphRow::kNameFieldNumber, {}, &Field::number),
                of_shapes.begin(), of_shapes.end());
  std::vector<std::string> cells;
  cells.reserve(fields.size());
  for (const Field* field : fields) cells.push_back(field->name());
  std::string text = csv_line(cells);
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    const Row row = row_at(node);
    for (std::size_t at = 0; at < fields.size(); ++at) {
      const bool is_own = fields[at]->containing_type() == GraphRow::descriptor();
      cells[at] = cell_of(is_own ? static_cast<const Message&>(row.own) : row.shape, *fields[at]);
    }
    text += csv_line(cells);
  }
  return text;
}

}  // namespace rooftile
