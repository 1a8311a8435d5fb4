// What is recorded of a row's launches. The PTX here has only the names of nvcc's entries.
#include "kernels/host/twin.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>

#include "kernels/host/experiments.h"
#include "kernels/host/result_folder.h"
#include "kernels/host/text.h"
#include "tests/kernels/emulated_gpu.h"
#include "tests/kernels/temporary_folder.h"

namespace rooftile::measure {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

std::string entry_of(const std::string& kernel) {
  return "_ZN8rooftile7measure16reference_kernelINS0_" + kernel + "EEEvNT_9ArgumentsE";
}

std::string pointer_at(std::size_t offset, int array) {
  return R"({"offset":)" + std::to_string(offset) + R"(,"array":)" + std::to_string(array);
}

class Twins : public testing::Test {
 protected:
  Twins() {
    std::string entries;
    for (const char* kernel : {"10GemmKernelILm0EE", "10GemmKernelILm4EE", "16GemmReduceKernel",
                               "16HopperGemmKernelILm0EE"}) {
      entries += ".visible .entry " + entry_of(kernel) + "(\n";
    }
    kept.write("k.compute_80.ptx", "\n.target sm_80\n" + entries);
    kept.write("k.compute_80.sm_80.cubin", "");
    kept.write("k.compute_90a.ptx", "\n.target sm_90a\n" + entries +
                                        "\t.file\t1 \"/home/me/gemm.h\"\n\t.file\t2 \"near.h\"\n");
    kept.write("k.compute_90a.cubin", "");
    gpu.code = KeptCode(kept.path());
  }

  Row row_of(const Kernel& kernel) {
    return launch_once(gpu, kernel, make_operands(gpu, kernel.problem, 1).front());
  }

  Twin twin_for(const Kernel& kernel) { return row_of(kernel).twin.value_or(Twin()); }

  TemporaryFolder kept;
  EmulatedGpu gpu;
  GemmArguments split{.shape = {1, 8, 8, 256}, .tiling = 4, .split_k = 2};
};

TEST_F(Twins, HaveEachLaunchWithItsArgumentAndItsArrays) {
  const Row row = row_of(gemm_kernel(gpu, split));
  const Twin twin = row.twin.value_or(Twin());
  EXPECT_EQ(row.at("twin"), twin.name);
  EXPECT_THAT(twin.json, HasSubstr(entry_of("10GemmKernelILm4EE") +
                                   R"(","kernel":"GemmKernel<4>","grid":[2],"block":[128],)"
                                   R"("cluster":[1],"shared_bytes":65536,"parameters":[{"hex":")"
                                   "01000000080000000800000000010000"));
  EXPECT_LT(twin.json.find("GemmKernel<4>"), twin.json.find(R"("kernel":"GemmReduceKernel")"));
  EXPECT_THAT(twin.json, HasSubstr(R"({"name":"scratch","bytes":512,"element_bytes":4})"));
  EXPECT_THAT(twin.json, HasSubstr(pointer_at(offsetof(GemmArguments, a), 0)));
  EXPECT_THAT(twin.json, HasSubstr(pointer_at(offsetof(GemmArguments, c), 2)));
  EXPECT_THAT(twin.json, HasSubstr(pointer_at(offsetof(GemmArguments, partials), 3)));
}

TEST_F(Twins, HaveTheTensorMapsAndTheCluster) {
  const Twin twin =
      twin_for(hopper_gemm_kernel(gpu, {.shape = {1, 8, 16, 64}, .pipeline = {.sms = 2}}));
  EXPECT_THAT(twin.json, HasSubstr(R"("cluster":[2])"));
  EXPECT_THAT(twin.json,
              HasSubstr(pointer_at(offsetof(HopperGemmArguments, tensors) + sizeof(Tensor), 1) +
                        R"(,"extents":[64,16,1],"strides":[128,2048],"box":[64,128,1]})"));
}

TEST_F(Twins, TakeTheCodeOfTheGpusArchitecture) {
  const Module hopper = twin_for(gemm_kernel(gpu, split)).modules.at(0);
  gpu.card.compute_major = 8;
  const Module ampere = twin_for(gemm_kernel(gpu, split)).modules.at(0);
  EXPECT_EQ(hopper.target, "sm_90a");
  EXPECT_THAT(hopper.binary_file, EndsWith("k.compute_90a.cubin"));
  EXPECT_EQ(ampere.target, "sm_80");
  EXPECT_THAT(ampere.binary_file, EndsWith("k.compute_80.sm_80.cubin"));
  EXPECT_NE(hopper.name, ampere.name);
}

TEST_F(Twins, AreLeftOutWhereTheCodeWasNotKept) {
  const Row row = row_of(rowwise_kernel(gpu, {.shape = {RowwiseOp::softmax, 2, 64}}));
  EXPECT_FALSE(row.twin);
  EXPECT_THAT(scenario_text(row), Not(HasSubstr("twin")));
}

TEST_F(Twins, GoWithAnExperimentsRow) {
  const Row row = beside_copy_rows(gpu, gemm_kernel(gpu, split), Beside::host_copy).front();
  EXPECT_THAT(row.at("kernel"), EndsWith(" twin=" + row.twin.value_or(Twin()).name));
}

TEST_F(Twins, AreSavedOnceWithTheirCode) {
  const TemporaryFolder out;
  const Row row = row_of(gemm_kernel(gpu, split));
  for (const Row& one : {row, row, row_of(gemm_kernel(gpu, {.shape = {1, 8, 8, 32}}))}) {
    ResultFolder(out.path(), "h100").append(one);
  }
  const std::string saved = out.read("twins.jsonl");
  EXPECT_EQ(std::ranges::count(saved, '\n'), 3);
  std::string ptx = kept.read("k.compute_90a.ptx");
  const std::string folder = "/home/me/";
  EXPECT_THAT(saved, HasSubstr(json_string(ptx.erase(ptx.find(folder), folder.size()))));
  EXPECT_THAT(saved, HasSubstr(R"({"name":")" + row.at("twin") + R"(","version":1,"twin":{)"));
  EXPECT_THAT(out.read("gemm.csv"), HasSubstr("," + row.at("twin") + ","));
}

}  // namespace
}  // namespace rooftile::measure
