#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/device.h"

// Tables of microbenchmarks, such as the micro.csv of rooftile-measure.
namespace rooftile {

enum class Level { l2, l3, dram };

std::string_view name_of(Level level);

struct MicroRow {
  std::string file;
  std::string place;
  std::string device;
  std::string benchmark;
  std::string dtype;
  std::string instruction;
  std::optional<Bytes> footprint;
  std::optional<Level> level;  // for a cited figure whose footprint is not known
  Count sms = 0;
  // For an experiment on a kernel, its scenario, as "op=gemm m=16 n=4096 k=4096".
  std::string kernel;
  double value = 0;  // in `unit`
  std::string unit;  // the benchmark's base unit, as base/text/quantity_text.h names it
  std::optional<Hertz> clock;
  std::string source;
  // Why the row cannot be used, without its place; usually empty.
  std::string error;
};

bool is_micro_table(std::string_view text, const std::string& file);

// Parses every row. A bad one is kept, with its `error` set.
std::vector<MicroRow> parse_micro_table(std::string_view text, const std::string& file);

// The memory level that serves the row's whole footprint; empty if it straddles two levels.
std::optional<Level> level_of(const MicroRow& row, const Device& device);

// The execution time that the tensor_latency benchmark measures on top of the instruction's
// latency, because it waits for each asynchronous MMA, 128 columns wide, to complete.
Cycles serial_product_time(const MatrixInstruction& instruction, const Tensor& tensor);

}  // namespace rooftile
