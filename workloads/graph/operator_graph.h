#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arch/machine.h"
#include "sim/operators/operator.h"

// The work of hosts and GPUs, and what waits for what. A model's layers, a training step, a
// profiler's trace and a graph file all take this form, and sim/graph/executor.h runs it.
namespace rooftile {

using GraphIndex = std::int32_t;
inline constexpr GraphIndex no_index = -1;

// An operator, described so that it can be placed on any machine.
struct Shape {
  Operator op;  // a collective of 0 GPUs is over the whole job
  Count rank_stride = 1;
  std::optional<std::pair<Count, Count>> ends;  // the ranks of a collective of two
  bool bytes_per_rank = false;                  // a gather's size is that of one rank's part
  std::optional<Residency> residency;
  // The serialised fields that a file gave, in which some formats can be left to the stack.
  std::string stated;

  // The shape as the scenario fields that a graph file would give.
  [[nodiscard]] schema::Scenario fields() const;
  // "gemm bf16 m=8944 n=1024 k=2816"
  [[nodiscard]] std::string text() const;
  // The operator as it runs in a job of `gpus` on `machine`, and what it finds in the cache there.
  [[nodiscard]] std::pair<Operator, Residency> on(const Machine& machine, Count gpus) const;

  auto operator<=>(const Shape&) const = default;
};

// The inverse of Shape::on: the shape that gives `op`'s placement on nodes of this size.
Shape shape_of(const Collective& op, Count gpus_per_node);

// The streams of models. Each value is also the index of its name among any graph's texts.
enum class Stream : std::uint8_t { none, compute, side, host, gather, reduce, send, exchange };

constexpr GraphIndex index_of(Stream stream) { return static_cast<GraphIndex>(stream); }

struct GraphNode {
  // A join only gathers dependencies.
  enum class Kind : std::uint8_t { kernel, copy, host, join };

  Kind kind = Kind::kernel;
  bool launched = true;  // false for work that was queued before the recording began
  GraphIndex rank = 0;
  // Indices into the graph's `texts`, where 0 is the empty string.
  GraphIndex name = 0;
  GraphIndex kernel = 0;
  GraphIndex stream = 0;      // runs one of its rank's nodes at a time
  GraphIndex rendezvous = 0;  // nodes with the same one start together
  GraphIndex shape = no_index;
  GraphIndex repeats = 1;  // consecutive runs, as for identical layers
  double share = 1;        // of the shape's time, where it took several kernels
  std::optional<Seconds> recorded;
  Seconds launch_delay;  // after a host's node that it waits for
  Seconds gap;           // after any other
  // For a kernel without a shape; 0 where unknown.
  Count blocks = 0;
  Flops flops;
  Bytes bytes;
};

struct OperatorGraph {
  std::vector<GraphNode> nodes;
  std::vector<std::pair<GraphIndex, GraphIndex>> edges;  // the earlier, then the later
  std::vector<std::string> texts = {"",       "compute", "side", "host copies",
                                    "gather", "reduce",  "send", "exchange"};
  std::vector<Shape> shapes;
  // For messages: where it was read from, and the nodes' ids if it names them.
  std::string file;
  std::vector<std::string> ids;

  GraphIndex add(const GraphNode& node);
  GraphIndex add(GraphNode node, std::string name, std::optional<Shape> shape = {});
  void follow(GraphIndex earlier, GraphIndex later);

  [[nodiscard]] const std::string& text(GraphIndex index) const { return texts[index]; }
  // "node 12 ('aten::mm') of rank 0"
  [[nodiscard]] std::string label(GraphIndex node) const;
};

// Adds graphs to another, each after the one before.
class GraphChain {
 public:
  explicit GraphChain(OperatorGraph& whole, Count rank = 0) : whole_(whole), rank_(rank) {}

  // `prefix` goes before its nodes' names.
  void append(const OperatorGraph& part, double repeats = 1, const std::string& prefix = "");
  // The nodes that wait for no other of the chain, and those that no other waits for.
  [[nodiscard]] const std::vector<GraphIndex>& heads() const { return heads_; }
  [[nodiscard]] const std::vector<GraphIndex>& tails() const { return tails_; }

 private:
  OperatorGraph& whole_;
  Count rank_;
  std::vector<GraphIndex> heads_;
  std::vector<GraphIndex> tails_;
};

}  // namespace rooftile
