#pragma once

#include <map>
#include <unordered_map>

#include "base/schema/result.pb.h"
#include "workloads/graph/operator_graph.h"

namespace rooftile {

inline constexpr double most_ranks = 1 << 20;
inline constexpr double largest_message = 1e13;  // bytes

// A graph that was read from files, with what those say of its recording.
class Trace : public OperatorGraph {
 public:
  std::string card;         // as its driver names it
  std::string recorded_on;  // the built-in device that matches the card
  // For a card without a name, all the built-in devices of its size. The first is `recorded_on`.
  std::vector<std::string> lookalikes;
  Count gpus = 0;  // of the whole job, if the trace says
  std::optional<Seconds> recorded_span;
  schema::TraceCounts counts;
  std::vector<std::string> warnings;

  Trace();

  // Whether a profiler wrote it, and it is not a graph or a Chakra trace.
  [[nodiscard]] bool is_profile() const { return recorded_span.has_value(); }

  // These intern a text or a shape, and return its index.
  GraphIndex add_text(std::string_view text);
  GraphIndex add_shape(const Shape& shape);

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, GraphIndex, TextHash, std::equal_to<>> text_indices_;
  std::map<Shape, GraphIndex> shape_indices_;
};

}  // namespace rooftile
