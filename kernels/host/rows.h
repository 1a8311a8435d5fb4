// The rows of the measurement files. This is the one place that knows their columns.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/common/shapes.h"
#include "kernels/host/statistics.h"
#include "kernels/host/twin.h"
#include "kernels/reference/hopper_arguments.h"

namespace rooftile::measure {

struct Cell {
  std::string column;
  std::string text;
};

/// A row without the `version`, `device` and `source` that all share. The cells that it lacks are
/// empty.
struct Row {
  std::string file;
  std::vector<Cell> cells;
  std::optional<Twin> twin;  // that a cell names

  /// Empty if there is no such cell.
  [[nodiscard]] std::string at(const std::string& column) const;
  void set(const std::string& column, const std::string& text);
};

/// Those between `version,device` and `source`.
std::vector<std::string> columns_of(const std::string& file);

enum class Cache : std::uint8_t { warm, cold };
enum class Launch : std::uint8_t { graph, eager };
enum class Load : std::uint8_t { burst, sustained };

struct Timing {
  Cache cache = Cache::warm;
  Launch launch = Launch::graph;
  Load load = Load::burst;
  Summary time_us;
  std::optional<double> clock_mhz;
  std::optional<double> power_w;
};

// A kernel's row, with its shape and the tiling that tells it from its siblings.
Row kernel_row(const GemmArguments& arguments);
Row library_gemm_row(const GemmShape& shape, Dtype dtype);
Row prefill_row(const AttentionArguments& arguments);
Row decode_row(const AttentionArguments& arguments);
Row kernel_row(const RowwiseArguments& arguments);
Row kernel_row(const CollectiveShape& shape);
Row kernel_row(const HopperGemmArguments& arguments);
Row kernel_row(const HopperAttentionArguments& arguments);

Row with_twin(Row row, const std::optional<Twin>& twin);

/// The rest of a kernel's row.
Row with_timing(Row row, const Timing& timing);

/// The filled cells after `stack`, as "gemm bf16 batch=1 m=16 ...".
std::string label(const Row& row);

/// The filled cells, as "stack=reference op=gemm ...".
std::string scenario_text(const Row& row);

struct MicroResult {
  std::string benchmark;
  std::optional<Dtype> dtype;
  std::optional<Instruction> instruction;
  std::optional<std::int64_t> footprint_bytes;
  std::optional<int> sms;
  std::string kernel;  // of an experiment, as scenario_text() gives it
  Summary value;
  std::string unit;
  std::optional<double> clock_mhz;
};

Row micro_row(const MicroResult& result);

}  // namespace rooftile::measure
