#pragma once

#include <compare>
#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/dtype.h"
#include "base/core/units.h"
#include "sim/kernel/residency.h"

// What an operator is made of. An operator is what one GPU is asked to do: it has a shape and no
// time. Each subfolder defines one, as a struct of the folder's name.
namespace rooftile {

namespace schema {
class Scenario;
}
namespace kernel {
struct Lowering;
struct Target;
}  // namespace kernel

// The line that a replay sums an operator's time on.
enum class KernelFamily { gemm, attention, communication, other };

// The distinct bytes of each kind of operand.
struct Footprint {
  Bytes inputs;
  Bytes weights;
  Bytes outputs;
  Bytes in_place;  // of the outputs, those that overwrite what was read

  [[nodiscard]] Bytes total() const { return inputs + weights + outputs; }
  // The room that they take in a cache.
  [[nodiscard]] Bytes distinct() const { return total() - in_place; }
};

// The work that no kernel can avoid, so without masked scores or padding.
struct Arithmetic {
  Flops matrix;
  std::optional<Precision> operands;  // of the matrix work, if there is any
  bool sparse = false;                // 2:4 hardware can skip half of the matrix work
  Flops vector;
};

// One name under which flags, tables and graph files ask for an operator. Each list holds the names
// of scenario fields between spaces.
struct Signature {
  std::string_view name;
  // The names of one family share their measured errors where one of them has none of its own.
  std::string_view family;
  std::string_view needs;    // "a|b" takes either
  std::string_view options;  // further fields of the shape
  std::string_view tuning;   // fields that choose a kernel or its data, which a graph does not have
};

template <class Op>
struct Spelling {
  Signature signature;
  // From fields that have what the signature needs. It also writes the defaults that it chose.
  std::function<Op(schema::Scenario&)> read;
};

// `write` sets `op` and the fields that one of the spellings reads back as the same operator.
template <class Op>
concept DescribedOperator =
    std::totally_ordered<Op> && requires(const Op op, schema::Scenario fields) {
      { Op::family } -> std::convertible_to<KernelFamily>;
      { Op::spellings() } -> std::same_as<std::vector<Spelling<Op>>>;
      op.write(fields);
      { op.arithmetic() } -> std::same_as<Arithmetic>;
      { op.footprint() } -> std::same_as<Footprint>;
    };

// Communication is planned by sim/network, and all else is lowered to tile programs.
template <class Op>
concept CompleteOperator =
    DescribedOperator<Op> && (Op::family == KernelFamily::communication ||
                              requires(const Op op, kernel::Target target) { op.lower(target); });

}  // namespace rooftile
