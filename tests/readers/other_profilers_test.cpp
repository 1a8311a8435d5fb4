// Nsight Systems' SQLite export, rocprofv3's JSON, and the formats that are only named.
#include <sqlite3.h>
#include <zlib.h>

#include <fstream>
#include <sstream>

#include "arch/card_name.h"
#include "base/text/text.h"
#include "readers/measurements/evidence.h"
#include "readers/traces/read_trace.h"
#include "tests/readers/made_up_profile.h"

namespace rooftile::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string bytes_in(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string stored_example(const std::string& name) {
  return bytes_in(std::filesystem::path(ROOFTILE_SOURCE_DIR) / "tests/formats" / name);
}

class OtherProfilers : public ::testing::Test {
 protected:
  // The example of two GPUs in one process, after these statements.
  std::string exported(const std::string& statements = "",
                       const std::string& name = "report.sqlite") {
    const std::string file = folder.write(name, stored_example("nsys/two-gpus.sqlite"));
    sqlite3* database = nullptr;
    sqlite3_open(file.c_str(), &database);
    EXPECT_EQ(sqlite3_exec(database, statements.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
        << sqlite3_errmsg(database);
    sqlite3_close(database);
    return file;
  }

  // The example of two kernels, with a text replaced.
  std::string results(std::string_view from = "", std::string_view to = "",
                      const std::string& name = "41_results.json") {
    const std::string text = stored_example("rocprof/results.json");
    EXPECT_THAT(text, HasSubstr(std::string(from)));
    return folder.write(name, from.empty() ? text : replace_all(text, from, to));
  }

  static std::string gzipped(const std::string& file) {
    const std::string bytes = bytes_in(file);
    gzFile out = gzopen((file + ".gz").c_str(), "wb1");
    gzwrite(out, bytes.data(), bytes.size());
    gzclose(out);
    return file + ".gz";
  }

  static std::string refused(const std::string& file) {
    return refusal([&] { replay(file); });
  }

  ScratchFolder folder;
};

TEST_F(OtherProfilers, AnExportHasARankForEachGpu) {
  const schema::Result result = replay(exported());
  EXPECT_EQ(result.scenario().device(), "h100-sxm");
  EXPECT_EQ(result.trace_counts().format(), "nsys");
  EXPECT_EQ(result.trace_counts().nccl_kernels(), 2);
  EXPECT_EQ(result.trace_counts().kernels_without_launch(), 0);
  ASSERT_EQ(result.ranks_size(), 2);
  EXPECT_NEAR(result.ranks(0).recorded_time_us(), 120, 1e-9);
  EXPECT_NEAR(result.ranks(1).recorded_time_us(), 220, 1e-9);
  EXPECT_NEAR(result.span_us(), 322, 1e-6);
  EXPECT_THAT(result.warnings(), Contains(HasSubstr("--cuda-graph-trace=node")));
}

TEST_F(OtherProfilers, ProcessesKeepTheirOwnLaunchesThoughTheirNumbersCoincide) {
  const Trace trace = read_trace(exported(R"(
      DROP TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE; DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE correlationId > 2;
      INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (60000, 70000, 8 << 24, 0, 7, 2, 1, 1, 1, 1);
      INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (48000, 53000, (8 << 24) + 9, 2, 3);)"));
  std::vector<double> delays;
  for (const GraphNode& node : trace.nodes) {
    if (node.kind == GraphNode::Kind::kernel)
      delays.push_back(std::round(node.launch_delay / microsecond));
  }
  EXPECT_THAT(delays, ::testing::ElementsAre(5, 7));
}

TEST_F(OtherProfilers, AnExportsCopyFollowsTheHostsLinkAndHoldsTheHost) {
  const Trace trace = read_trace(exported());
  const auto copy = std::ranges::find(trace.nodes, GraphNode::Kind::copy, &GraphNode::kind);
  ASSERT_NE(copy, trace.nodes.end());
  EXPECT_EQ(trace.text(copy->kernel), "Memcpy HtoD (Pageable)");
  EXPECT_TRUE(std::ranges::any_of(trace.edges, [&](const auto& edge) {
    return edge.first == copy - trace.nodes.begin() &&
           trace.text(trace.nodes[edge.second].name) == "cudaMemcpy";
  }));
}

TEST_F(OtherProfilers, TheFilesOfAFolderAreSetSideBySideByTheirSessionsStarts) {
  exported("", "job/report_90001.sqlite");
  exported("UPDATE TARGET_INFO_SESSION_START_TIME SET utcEpochNs = utcEpochNs + 40001",
           "job/report_90002.sqlite");
  folder.write("job/report_90001.nsys-rep", "NVIDIA Tegra Profiler Report");
  const schema::Result result = replay(folder.path() / "job");
  EXPECT_EQ(result.scenario().gpus(), 4);
  EXPECT_NEAR(result.recorded_span_us(), 362.001, 1e-6);
}

TEST_F(OtherProfilers, ReadsAnExportHoweverItWasSaved) {
  for (const std::string& file :
       {gzipped(exported()), exported("", "50% #1?.db"),
        gzipped(exported("PRAGMA journal_mode = WAL", "wal.sqlite")),
        exported(
            "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME demangledName TO shortName; "
            "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP gridZ; DROP TABLE "
            "TARGET_INFO_CUDA_DEVICE; "
            "DROP TABLE CUPTI_ACTIVITY_KIND_RUNTIME; DROP TABLE TARGET_INFO_SESSION_START_TIME",
            "older.sqlite")}) {
    const std::string before = bytes_in(file);
    EXPECT_NEAR(replay(file).recorded_time_us(), 340, 1e-6) << file;
    EXPECT_EQ(bytes_in(file), before);
  }
}

TEST_F(OtherProfilers, RefusesAnExportThatIsDamagedOrAnotherTools) {
  EXPECT_THAT(refused(exported("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET end = 0 WHERE rowid = 2")),
              AllOf(HasSubstr("row 2 of CUPTI_ACTIVITY_KIND_KERNEL"), HasSubstr("out of order")));
  EXPECT_THAT(refused(exported("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET end = 9e18")),
              HasSubstr("out of range"));
  EXPECT_THAT(refused(exported("DELETE FROM StringIds")), HasSubstr("not in StringIds"));
  EXPECT_THAT(
      refused(folder.write("cut.sqlite", stored_example("nsys/two-gpus.sqlite").substr(0, 3000))),
      HasSubstr("cut short"));
  EXPECT_THAT(refused(exported("ALTER TABLE StringIds RENAME TO rocpd_string_1")),
              HasSubstr("--output-format json"));
  EXPECT_THAT(refused(exported("ALTER TABLE StringIds RENAME TO StringTable")),
              HasSubstr("nvprof"));
  EXPECT_THAT(refused(exported("DROP TABLE StringIds")),
              HasSubstr("not an export of Nsight Systems"));
}

TEST_F(OtherProfilers, NoViewOrComputedColumnOfAnExportRuns) {
  const std::string dropped =
      "DROP TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE; DROP TABLE CUPTI_ACTIVITY_KIND_KERNEL;";
  EXPECT_THAT(refused(exported(dropped +
                               "CREATE VIEW CUPTI_ACTIVITY_KIND_KERNEL AS WITH RECURSIVE r(start) "
                               "AS (SELECT 1 UNION ALL SELECT start + 1 FROM r) SELECT * FROM r")),
              HasSubstr("has no GPU kernels; profile with nsys"));
  EXPECT_THAT(refused(exported(
                  dropped + "CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, demangledName, end AS "
                            "(start + 1)); INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1, 1)")),
              HasSubstr("start or end is missing"));
}

TEST_F(OtherProfilers, RocprofsKernelsAreFoundByTheirIdsAndLaunches) {
  for (const std::string& file :
       {results(), gzipped(results()), results("9000028000", "9000028000.0", "float.json")}) {
    const schema::Result result = replay(file);
    EXPECT_EQ(result.scenario().device(), "mi300x");
    EXPECT_EQ(result.operators(0).name(), "Cijk_Alik_Bljk_BBS_MT256x256x64");
    EXPECT_NEAR(result.operators(0).time_us(), 100, 1e-6);
    EXPECT_EQ(result.operators(1).name(), "scale");
    EXPECT_EQ(result.trace_counts().kernels_without_launch(), 0);
    EXPECT_NEAR(result.span_us(), 151, 1e-6);
    EXPECT_THAT(result.warnings(), IsEmpty());
  }
  const Trace trace = read_trace(results());
  EXPECT_EQ(trace.text(trace.nodes[0].kernel), "Memcpy HtoD");
  EXPECT_EQ(trace.nodes[1].blocks, 1024);
}

TEST_F(OtherProfilers, WithoutTheHostsCallsTheGapsKeepTheirLength) {
  std::string text = replace_all(stored_example("rocprof/results.json"), "hip_api", "hsa_api");
  text = replace_all(replace_all(text, "9000129000", "9000629000"), "9000179000", "9000679000");
  const std::string file = folder.write("late.json", replace_all(text, "262144", "256"));
  const schema::Result result = replay(file, "scale: [clock=2]");
  EXPECT_NEAR(result.span_us(), 50 + 501 + 25, 1e-6);
  EXPECT_EQ(result.families(0).name(), "gemm");
  EXPECT_THAT(result.warnings(), Contains(HasSubstr("--hip-runtime-trace")));
}

TEST_F(OtherProfilers, RocprofsProcessesAreRanksInOneFileOrInSeveral) {
  const std::string text = stored_example("rocprof/results.json");
  const std::size_t first = text.find('[') + 1;
  const std::string process = text.substr(first, text.rfind(']') - first);
  const auto ranks_in = [&](const std::string& processes) {
    return replay(folder.write("all.json", R"({"rocprofiler-sdk-tool": )" + processes + "}"))
        .ranks_size();
  };
  EXPECT_EQ(ranks_in(process), 1);
  EXPECT_EQ(ranks_in(fmt::format("[{0}, {0}]", process)), 2);
  results("", "", "job/4100_results.json");
  results("", "", "job/4200_results.json");
  results("kernel_dispatch", "none", "job/4000_results.json");
  EXPECT_EQ(replay(folder.path() / "job").scenario().gpus(), 2);
}

TEST_F(OtherProfilers, RefusesRocprofsResultsWithTheirPlaceAndCause) {
  EXPECT_THAT(
      refused(results("9000179000", "1")),
      AllOf(HasSubstr("item 2 of buffer_records.kernel_dispatch"), HasSubstr("out of order")));
  EXPECT_THAT(refused(results(R"({"kernel_id":9,)", R"({"kernel_id":8,)")),
              HasSubstr("kernel_id 9, which is not in kernel_symbols"));
  EXPECT_THAT(refused(results("\"cu_count\":304", "\"cu_count\":x")),
              HasSubstr("item 2 of agents is not valid JSON"));
  EXPECT_THAT(refused(results("kernel_dispatch", "none")), HasSubstr("rocprofv3 --kernel-trace"));
  EXPECT_THAT(
      refused(folder.write("cut.json", stored_example("rocprof/results.json").substr(0, 900))),
      HasSubstr("cut short"));
}

TEST_F(OtherProfilers, ACardWithoutANameIsKnownByItsSize) {
  const auto on = [&](std::string_view properties, const std::string& fields = "") {
    MadeUpProfile profile;
    profile.kernel(0, 8, 100);
    return replay(
        folder.write("t.json",
                     replace_all(profile.text(), R"("name": "NVIDIA H100 80GB HBM3")", properties)),
        fields);
  };
  EXPECT_EQ(on(R"("name": "", "numSms": 304, "totalGlobalMem": 206141652992)").scenario().device(),
            "mi300x");
  EXPECT_EQ(on(R"("name": "AMD Radeon Graphics", "numSms": 304, "totalGlobalMem": 274861129728)")
                .scenario()
                .device(),
            "mi325x");
  const char* either = R"("numSms": 256, "totalGlobalMem": 309220868096)";
  EXPECT_EQ(on(either).scenario().device(), "mi355x");
  EXPECT_THAT(on(either).warnings(), Contains(HasSubstr("mi355x and mi350x")));
  EXPECT_EQ(on(either, "device: mi350x").scenario().recorded_on(), "mi350x");
  EXPECT_THAT(refusal([&] { on(R"("numSms": 7, "totalGlobalMem": 8589934592)"); }),
              HasSubstr("7 SMs and 8 GiB"));
  EXPECT_THAT(
      refusal([&] { on(R"("name": "Acme 9", "numSms": 304, "totalGlobalMem": 206141652992)"); }),
      HasSubstr("Acme 9"));
  EXPECT_EQ(devices_of_size({"", 288 * gibibyte, 256, 2200 * megahertz}),
            std::vector<std::string>{"mi350x"});
}

TEST_F(OtherProfilers, AFormatWithoutAReaderIsNamedWithItsRemedy) {
  using namespace std::string_literals;
  const std::string binary = "\x0a\x7f\x08\x01\x02";
  for (const auto& [name, content, said] : std::vector<std::array<std::string, 3>>{
           {"a.nsys-rep", binary, "nsys export --type sqlite"},
           {"renamed", "NVIDIA Tegra Profiler Report 2025" + binary, "a report of Nsight Systems"},
           {"a.qdstrm", binary, "nsys import"},
           {"a.pftrace", binary, "Perfetto"},
           {"a.bin", "NVR\0\x01\x02\x03"s, "ncu --import"},
           {"host.xplane.pb", binary, "XPlane"},
           {"a.csv", "\"Kind\",\"Kernel_Name\",\"Correlation_Id\",\"Start_Timestamp\"\n1,2,3,4\n",
            "a table from rocprofv3"},
           {"b.csv", "Time (%),Total Time (ns),Instances,Name\n1,2,3,k\n", "nsys stats"},
           {"et.json", R"({"schema": "1.1.1", "nodes": []})", "chakra_converter"},
           {"a.zip", "PK\x03\x04" + binary, "unpack it"}})
    EXPECT_THAT(refused(folder.write(name, content)), HasSubstr(said)) << name;
  folder.write("job/a.nsys-rep", binary);
  EXPECT_THAT(refused(folder.path() / "job"), HasSubstr("nsys export"));
}

TEST_F(OtherProfilers, ValidateSaysThatTheyHaveNoShapes) {
  for (const std::string& file : {exported(), results()})
    EXPECT_THAT(refusal([&] { read_evidence({file}); }), HasSubstr("not their shapes"));
}

}  // namespace
}  // namespace rooftile::testing
