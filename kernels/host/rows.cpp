#include "kernels/host/rows.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <map>
#include <sstream>
#include <type_traits>
#include <utility>

#include "kernels/host/text.h"

namespace rooftile::measure {
namespace {

template <class Value>
Cell cell(const char* column, const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return {column, name(value)};
  } else if constexpr (std::is_integral_v<Value>) {
    return {column, std::to_string(value)};
  } else if constexpr (std::is_floating_point_v<Value>) {
    return {column, decimal(value)};
  } else {
    return {column, value};
  }
}

template <class Value>
Cell cell(const char* column, const std::optional<Value>& value) {
  return value ? cell(column, *value) : Cell{column, ""};
}

void append(Row& row, std::initializer_list<Cell> cells) {
  row.cells.insert(row.cells.end(), cells);
}

Row start(const char* file, const char* stack, const std::string& op, Dtype dtype) {
  return {.file = file, .cells = {cell("stack", stack), cell("op", op), cell("dtype", dtype)}};
}

Row start_gemm(const char* stack, const GemmShape& shape, Dtype dtype) {
  Row row = start("gemm.csv", stack, "gemm", dtype);
  append(row, {cell("batch", shape.batch), cell("m", shape.m), cell("n", shape.n),
               cell("k", shape.k), cell("layout", shape.layout)});
  return row;
}

Row start_attention(const std::string& op, const char* length, const AttentionShape& shape,
                    Instruction instruction = Instruction::mma) {
  Row row = start((op + ".csv").c_str(), "reference", op, Dtype::bf16);
  append(row, {cell("batch", shape.batch), cell(length, shape.keys), cell("heads", shape.heads),
               cell("kv_heads", shape.kv_heads), cell("head_dim", shape.head_dim),
               cell("window", shape.window), cell("kv_dtype", Dtype::bf16),
               cell("instruction", instruction)});
  return row;
}

/// The features that are on, as "cluster+persistent+tma".
std::string features_of(const Pipeline& pipeline) {
  const Loading& loading = loadings.at(pipeline.loading);
  std::string text;
  for (const auto& [is_on, feature] :
       {std::pair(pipeline.cluster > 1, "cluster"), std::pair(pipeline.persistent, "persistent"),
        std::pair(loading.specialized, "specialized"), std::pair(loading.tma, "tma"),
        std::pair(loading.mbarriers, "mbarriers")}) {
    if (is_on) {
      text += (text.empty() ? "" : "+") + std::string(feature);
    }
  }
  return text.empty() ? "plain" : text;
}

}  // namespace

std::string Row::at(const std::string& column) const {
  const auto found = std::find_if(cells.begin(), cells.end(),
                                  [&](const Cell& one) { return one.column == column; });
  return found != cells.end() ? found->text : "";
}

void Row::set(const std::string& column, const std::string& text) {
  std::erase_if(cells, [&](const Cell& one) { return one.column == column; });
  cells.push_back({column, text});
}

std::vector<std::string> columns_of(const std::string& file) {
  static const std::map<std::string, std::string> shapes{
      {"gemm.csv", "batch,m,n,k,layout,instruction,tile_m,tile_n,tile_k,stages,warps,split_k"},
      {"attention_prefill.csv",
       "batch,seq,heads,kv_heads,head_dim,window,kv_dtype,instruction,tile_m,tile_n,stages,warps"},
      {"attention_decode.csv",
       "batch,context,heads,kv_heads,head_dim,window,kv_dtype,instruction,tile_n,stages,warps,"
       "split_k"},
      {"rowwise.csv", "rows,cols,warps"},
      {"collective.csv", "gpus,gpus_per_node,bytes"}};
  const std::string variant = "implementation,weights,set,twin,";
  const std::string timing = "cache,launch,load,time_us,spread_us,samples,clock_mhz,power_w";
  std::istringstream names(file == "micro.csv"
                               ? "benchmark,dtype,instruction,footprint_bytes,sms,kernel,value,"
                                 "unit,spread,samples,clock_mhz"
                               : "stack,op,dtype," + shapes.at(file) + "," +
                                     (file == "collective.csv" ? "" : variant) + timing);
  std::vector<std::string> columns;
  for (std::string column; std::getline(names, column, ',');) {
    columns.push_back(column);
  }
  return columns;
}

Row kernel_row(const GemmArguments& arguments) {
  const GemmTiling& tiling = gemm_tilings.at(arguments.tiling);
  Row row = start_gemm("reference", arguments.shape, Dtype::bf16);
  append(row, {cell("instruction", tiling.instruction), cell("tile_m", tiling.tile_m),
               cell("tile_n", tiling.tile_n), cell("tile_k", tiling.tile_k),
               cell("stages", tiling.stages), cell("warps", tiling.warps()),
               cell("split_k", arguments.split_k)});
  return row;
}

Row library_gemm_row(const GemmShape& shape, Dtype dtype) {
  Row row = start_gemm("cublaslt", shape, dtype);
  if (dtype == Dtype::fp8) {
    row.set("implementation", "fast_accumulation");
  }
  return row;
}

Row prefill_row(const AttentionArguments& arguments) {
  const PrefillTiling& tiling = prefill_tilings.at(arguments.tiling);
  Row row = start_attention("attention_prefill", "seq", arguments.shape);
  append(row, {cell("tile_m", tiling.tile_m), cell("tile_n", tiling.tile_n),
               cell("stages", tiling.stages), cell("warps", tiling.warps())});
  return row;
}

Row decode_row(const AttentionArguments& arguments) {
  const DecodeTiling& tiling = decode_tilings.at(arguments.tiling);
  Row row = start_attention("attention_decode", "context", arguments.shape);
  append(row, {cell("tile_n", tiling.tile_n), cell("stages", tiling.stages),
               cell("warps", tiling.warps()), cell("split_k", arguments.split_k)});
  return row;
}

Row kernel_row(const RowwiseArguments& arguments) {
  const RowwiseShape& shape = arguments.shape;
  Row row = start("rowwise.csv", "reference", name(shape.op), Dtype::bf16);
  append(row,
         {cell("rows", shape.rows), cell("cols", shape.cols), cell("warps", arguments.warps())});
  return row;
}

Row kernel_row(const CollectiveShape& shape) {
  Row row = start("collective.csv", "nccl", name(shape.op), Dtype::bf16);
  append(row,
         {cell("gpus", shape.gpus), cell("gpus_per_node", shape.gpus), cell("bytes", shape.bytes)});
  return row;
}

Row kernel_row(const HopperGemmArguments& arguments) {
  Row row = start_gemm("reference", arguments.shape, Dtype::bf16);
  append(row, {cell("instruction", Instruction::wgmma), cell("tile_m", hopper_tile_m),
               cell("tile_n", hopper_gemm_tile_n), cell("tile_k", panel_cols),
               cell("implementation", features_of(arguments.pipeline))});
  return row;
}

Row kernel_row(const HopperAttentionArguments& arguments) {
  Row row = start_attention("attention_prefill", "seq", arguments.shape, Instruction::wgmma);
  append(row, {cell("tile_m", hopper_tile_m), cell("tile_n", hopper_key_tile),
               cell("implementation", features_of(arguments.pipeline))});
  return row;
}

Row with_twin(Row row, const std::optional<Twin>& twin) {
  if (twin) {
    row.set("twin", twin->name);
    row.twin = twin;
  }
  return row;
}

Row with_timing(Row row, const Timing& timing) {
  append(row, {{"cache", timing.cache == Cache::warm ? "warm" : "cold"},
               {"launch", timing.launch == Launch::graph ? "graph" : "eager"},
               {"load", timing.load == Load::burst ? "burst" : "sustained"},
               cell("time_us", timing.time_us.median),
               cell("spread_us", timing.time_us.spread),
               cell("samples", timing.time_us.samples),
               cell("clock_mhz", timing.clock_mhz),
               cell("power_w", timing.power_w)});
  return row;
}

std::string label(const Row& row) {
  std::string text = row.cells.at(1).text + " " + row.cells.at(2).text;
  for (std::size_t i = 3; i < row.cells.size(); ++i) {
    if (!row.cells[i].text.empty()) {
      text += " " + row.cells[i].column + "=" + row.cells[i].text;
    }
  }
  return text;
}

std::string scenario_text(const Row& row) {
  std::string text;
  for (const Cell& one : row.cells) {
    if (!one.text.empty()) {
      text += (text.empty() ? "" : " ") + one.column + "=" + one.text;
    }
  }
  return text;
}

Row micro_row(const MicroResult& result) {
  return {.file = "micro.csv",
          .cells = {cell("benchmark", result.benchmark), cell("dtype", result.dtype),
                    cell("instruction", result.instruction),
                    cell("footprint_bytes", result.footprint_bytes), cell("sms", result.sms),
                    cell("kernel", result.kernel), cell("value", result.value.median),
                    cell("unit", result.unit), cell("spread", result.value.spread),
                    cell("samples", result.value.samples), cell("clock_mhz", result.clock_mhz)}};
}

}  // namespace rooftile::measure
