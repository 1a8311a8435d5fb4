// The files as the simulator reads them.
#include "kernels/host/result_folder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "kernels/host/errors.h"
#include "kernels/host/text.h"
#include "tests/kernels/temporary_folder.h"

namespace rooftile::measure {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class Results : public testing::Test {
 protected:
  /// Writes the row, and returns its filled cells as the file has them, without those of all rows.
  std::string written(const Row& row) {
    folder.append(
        with_timing(row, {.cache = Cache::cold, .time_us = {12.5, 0.25, 15}, .clock_mhz = 1980}));
    std::istringstream file(temporary.read(row.file));
    std::string header;
    std::string line;
    std::getline(file, header);
    while (std::getline(file >> std::ws, line) && file.peek() != EOF) {
    }
    std::istringstream columns(header);
    std::istringstream cells(line);
    std::string text;
    for (std::string column, cell;
         std::getline(columns, column, ',') && std::getline(cells, cell, ',');) {
      if (!cell.empty()) {
        text.append(column).append("=").append(cell).append(" ");
      }
    }
    for (const std::string common :
         {"version=1 device=h100 ",
          " cache=cold launch=graph load=burst time_us=12.5 spread_us=0.25 samples=15 "
          "clock_mhz=1980 source=rooftile-measure "}) {
      text.erase(text.find(common), common.size());
    }
    return text;
  }

  TemporaryFolder temporary;
  ResultFolder folder{temporary.path(), "h100"};
  Row micro = micro_row({.benchmark = "launch_graph", .value = {1.5, 0, 3}, .unit = "us"});
};

TEST_F(Results, ReferenceGemmHasItsTiling) {
  EXPECT_EQ(written(kernel_row(GemmArguments{.shape = {2, 3, 8, 16}, .tiling = 2, .split_k = 5})),
            "stack=reference op=gemm dtype=bf16 batch=2 m=3 n=8 k=16 layout=nt instruction=mma "
            "tile_m=128 tile_n=256 tile_k=32 stages=4 warps=8 split_k=5");
}

TEST_F(Results, HopperKernelsNameTheirFeatures) {
  EXPECT_THAT(written(kernel_row(HopperGemmArguments{})),
              EndsWith("instruction=wgmma tile_m=128 tile_n=256 tile_k=64 "
                       "implementation=cluster+persistent+specialized+tma+mbarriers"));
  EXPECT_THAT(written(kernel_row(HopperAttentionArguments{.shape = {1, 8192, 8192, 32, 8, 128},
                                                          .pipeline = {4, false, 1}})),
              EndsWith("instruction=wgmma tile_m=128 tile_n=128 implementation=plain"));
}

TEST_F(Results, LibraryGemmHasNoTiling) {
  EXPECT_EQ(written(library_gemm_row({1, 3, 8, 16, Layout::tn}, Dtype::fp8)),
            "stack=cublaslt op=gemm dtype=fp8 batch=1 m=3 n=8 k=16 layout=tn "
            "implementation=fast_accumulation");
}

TEST_F(Results, Attention) {
  EXPECT_EQ(written(prefill_row({.shape = {2, 512, 512, 32, 8, 128, 64}})),
            "stack=reference op=attention_prefill dtype=bf16 batch=2 seq=512 heads=32 kv_heads=8 "
            "head_dim=128 window=64 kv_dtype=bf16 instruction=mma tile_m=128 tile_n=64 stages=3 "
            "warps=8");
  EXPECT_EQ(written(decode_row({.shape = {2, 1, 512, 32, 8, 128, 0}, .split_k = 7})),
            "stack=reference op=attention_decode dtype=bf16 batch=2 context=512 heads=32 "
            "kv_heads=8 head_dim=128 window=0 kv_dtype=bf16 instruction=mma tile_n=64 stages=3 "
            "warps=4 split_k=7");
}

TEST_F(Results, RowwiseAndCollective) {
  EXPECT_EQ(written(kernel_row(RowwiseArguments{.shape = {RowwiseOp::silu_mul, 9, 14336}})),
            "stack=reference op=silu_mul dtype=bf16 rows=9 cols=14336 warps=14");
  EXPECT_EQ(written(kernel_row(CollectiveShape{CollectiveOp::all_to_all, 8, 4 * gib})),
            "stack=nccl op=all_to_all dtype=bf16 gpus=8 gpus_per_node=8 bytes=4294967296");
}

TEST_F(Results, AreAddedToEarlierOnesEvenAfterACutLine) {
  const std::string header =
      "version,device,benchmark,dtype,instruction,footprint_bytes,sms,kernel,value,unit,spread,"
      "samples,clock_mhz,source\n";
  const std::string line = "1,h100,launch_graph,,,,,,1.5,us,0,3,,rooftile-measure\n";
  folder.append(micro);
  ResultFolder(temporary.path(), "h100").append(micro);
  EXPECT_EQ(temporary.read("micro.csv"), header + line + line);
  temporary.write("micro.csv", header + "1,h1");
  folder.append(micro);
  EXPECT_EQ(temporary.read("micro.csv"), header + "1,h1\n" + line);
}

TEST_F(Results, LeaveAFileWithOtherColumnsAlone) {
  temporary.write("micro.csv", "a,b\n1,2\n");
  EXPECT_THROW(folder.append(micro), UsageError);
  EXPECT_EQ(temporary.read("micro.csv"), "a,b\n1,2\n");
}

TEST_F(Results, QuoteWhatNeedsIt) {
  ResultFolder(temporary.path(), "lab \"A\", rack 2").append(micro);
  EXPECT_THAT(temporary.read("micro.csv"), HasSubstr("\n1,\"lab \"\"A\"\", rack 2\",launch_graph"));
  EXPECT_EQ(json_string("a\"b\\c\n"), R"("a\"b\\c\u000a")");
  EXPECT_EQ(slug(" NVIDIA H100 80GB  (HBM3)"), "nvidia-h100-80gb-hbm3");
}

TEST_F(Results, HoldTheCardsProperties) {
  folder.write({"NVIDIA H100", 9, 0, 132, 1980, 2619, 5120, 85'000'000'000, 52'428'800, 233'472,
                65'536, 2048, 700, 8, "580.1", "13.0"});
  EXPECT_EQ(temporary.read("properties.json"), R"({
  "version": 1,
  "device": "h100",
  "name": "NVIDIA H100",
  "compute_capability": "9.0",
  "sm_count": 132,
  "clock_mhz": 1980,
  "memory_clock_mhz": 2619,
  "memory_bus_bits": 5120,
  "memory_bytes": 85000000000,
  "l2_bytes": 52428800,
  "shared_memory_per_sm_bytes": 233472,
  "registers_per_sm": 65536,
  "max_threads_per_sm": 2048,
  "power_limit_w": 700,
  "gpu_count": 8,
  "driver_version": "580.1",
  "cuda_version": "13.0"
}
)");
}

TEST_F(Results, KeepEarlierPropertiesThatDiffer) {
  folder.write({.power_limit_w = 700});
  folder.write({.power_limit_w = 700});
  folder.write({.power_limit_w = 500});
  folder.write({});
  EXPECT_THAT(temporary.read("properties.json.1"), HasSubstr("700"));
  EXPECT_THAT(temporary.read("properties.json.2"), HasSubstr("500"));
  EXPECT_THAT(temporary.read("properties.json"), EndsWith("}\n"));
  EXPECT_THAT(temporary.read("properties.json"), Not(HasSubstr("power_limit_w")));
}

}  // namespace
}  // namespace rooftile::measure
