#include <zlib.h>

#include "readers/measurements/evidence.h"
#include "readers/traces/torch_operators.h"
#include "tests/readers/made_up_profile.h"
#include "workloads/graph/operator_graph.h"

namespace rooftile::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;

class Profiles : public ::testing::Test {
 protected:
  // A kernel of a few blocks is scaled by the clock alone, so this halves its time exactly.
  static constexpr const char* twice_as_fast = "scale: [clock=2]";

  void small_kernel(double launched, double start, double length, int stream = 7) {
    profile.kernel(launched, start, length, stream, "some_kernel", R"(, "grid": [2, 1, 1])");
  }

  [[nodiscard]] schema::Result run(const std::string& fields = "durations: recorded") const {
    return replay(folder.write("trace.json", profile.text()), fields);
  }

  [[nodiscard]] std::string packed(const std::string& text) const {
    std::string file = folder.path() / "trace.json.gz";
    gzFile out = gzopen(file.c_str(), "wb1");
    gzwrite(out, text.data(), text.size());
    gzclose(out);
    return file;
  }

  ScratchFolder folder;
  MadeUpProfile profile;
};

TEST_F(Profiles, AGpuBoundStreamShrinksWithItsKernels) {
  for (int at = 0; at < 4; ++at) small_kernel(10 * at, 8 + 1001 * at, 1000);
  EXPECT_NEAR(run().span_us(), 4003, 1e-6);
  EXPECT_NEAR(run(twice_as_fast).span_us(), 2003, 1e-6);
  EXPECT_NEAR(run(twice_as_fast).time_us(), 2000, 1e-6);
  EXPECT_NEAR(run(twice_as_fast).recorded_time_us(), 4000, 1e-6);
}

TEST_F(Profiles, HostBoundGapsStayHostBound) {
  for (int at = 0; at < 4; ++at) small_kernel(1000 * at, 1000 * at + 8, 100);
  EXPECT_NEAR(run(twice_as_fast).span_us(), 3050, 1e-6);
  EXPECT_NEAR(run(twice_as_fast).idle_share(), 1 - 200.0 / 3050, 1e-9);
}

TEST_F(Profiles, ASynchronisationWaitsForTheWorkAndNotForItsRecordedTime) {
  small_kernel(0, 8, 1000);
  profile.call("cudaStreamSynchronize", 10, 1002);
  small_kernel(1112, 1120, 100);
  EXPECT_NEAR(run().span_us(), 1212, 1e-6);
  EXPECT_NEAR(run(twice_as_fast).span_us(), 1212 - 500 - 50, 1e-6);
}

TEST_F(Profiles, AStreamWaitsForTheWorkThatHeldItUp) {
  small_kernel(0, 8, 1000);
  small_kernel(10, 1009, 200, 9);
  EXPECT_NEAR(run(twice_as_fast).span_us(), 601, 1e-6);
}

TEST_F(Profiles, AnEventBindsOnASlowerGpuThoughItDidNotInTheRecording) {
  small_kernel(0, 8, 100);
  profile.call("cudaStreamWaitEvent", 140, 2);
  small_kernel(150, 158, 100, 9);
  EXPECT_NEAR(run("scale: [clock=0.25]").span_us(), 800, 1e-6);
}

TEST_F(Profiles, ARecordedWaitIsFollowed) {
  small_kernel(0, 8, 100);
  small_kernel(150, 158, 100, 9);
  EXPECT_NEAR(run("scale: [clock=0.25]").span_us(), 550, 1e-6);
  profile.event(
      "cuda_sync", "Stream Wait Event", 9, 141, 1,
      R"("stream": 9, "wait_on_stream": 7, "correlation": 2, "wait_on_cuda_event_record_corr_id": 2)");
  EXPECT_NEAR(run("scale: [clock=0.25]").span_us(), 800, 1e-6);
}

TEST_F(Profiles, NoKernelKeepsItsRecordedStart) {
  small_kernel(0, 8, 100);
  small_kernel(10, 50000, 100);
  EXPECT_NEAR(run().recorded_span_us(), 50092, 1e-6);
  EXPECT_NEAR(run().span_us(), 200, 1e-6);
}

TEST_F(Profiles, ALaunchThatFoundTheQueueFullIsNoHostTime) {
  double host = 0;
  for (int at = 0; at < 600; ++at) {
    const std::string correlation = fmt::format(R"("correlation": {})", at);
    const double returned = std::max(host + 5, 8 + 400.0 * (at - 299) + 1);
    profile.call("cudaLaunchKernel", host, returned - host, correlation);
    profile.event("kernel", "some_kernel", 7, 8 + 400 * at, 400,
                  correlation + R"(, "grid": [1, 1, 1])");
    host = returned + 1;
  }
  EXPECT_NEAR(run("scale: [clock=8]").span_us(), 600 * 50, 1);
}

TEST_F(Profiles, AnOperatorWithShapesIsSimulatedOnceForAllItsKernels) {
  profile.product(10, 4096);
  profile.kernel(10, 18, 900, 7, "xmma_gemm");
  profile.kernel(11, 919, 100, 7, "splitKreduce_kernel");
  profile.kernel(30, 1020, 1000);
  const schema::Result result = run("durations: simulated");
  const schema::Result gemm = run_fields(
      "command: kernel, op: gemm, device: h100, stack: torch, m: 4096, n: 4096, k: 4096, "
      "launch: graph, cache: cold");
  EXPECT_NEAR((result.time_us() - 1000) / gemm.time_us(), 1, 0.03);
  EXPECT_NEAR(result.scaled_share(), 1000 / result.time_us(), 1e-9);
  EXPECT_NEAR(result.simulated_share() + result.scaled_share(), 1, 1e-9);
  EXPECT_NEAR(run("durations: scaled").time_us(), 2000, 1e-6);
  EXPECT_EQ(result.scenario().device(), "h100-sxm");
}

TEST_F(Profiles, ACollectiveInsideARowwiseOperatorDoesNotTakeItsShape) {
  profile.event("cpu_op", "aten::sum", 100, 9, 8,
                R"("Input Dims": [[4096, 4096]], "Input type": ["c10::BFloat16"])");
  profile.kernel(10, 18, 900, 7, "ncclDevKernel_AllReduce_Sum_bf16");
  const schema::Result result = run("");
  EXPECT_NEAR(result.time_us(), 900, 1e-6);
  EXPECT_EQ(result.simulated_share(), 0);
}

TEST_F(Profiles, AKernelWithoutAShapeFollowsItsLikelyBound) {
  profile.kernel(0, 8, 5000, 7, "vectorized_elementwise_kernel");
  profile.kernel(10, 5009, 5000, 7, "sm90_xmma_gemm_bf16_tilesize128x128x64");
  const schema::Result result = run(fmt::format("{}, recorded_on: '{}', scale: [hbm.bandwidth=0.5]",
                                                on_fixed_machine, fixed_gpu));
  EXPECT_NEAR(result.families(0).time_us(), 5000, 200);
  EXPECT_NEAR(result.families(1).time_us(), 10000, 200);
  EXPECT_THAT(result.warnings(), Contains(HasSubstr("record_shapes")));
}

TEST_F(Profiles, TheRanksOfACollectiveWaitForEachOther) {
  const std::string sum =
      R"(, "Collective name": "allreduce", "In msg nelems": 1000000, "dtype": "Float",
                          "Group size": 2, "Process Group Name": "0")";
  for (const int rank : {0, 1}) {
    MadeUpProfile own;
    own.kernel(0, 8, rank == 0 ? 10 : 1000, 7, "some_kernel", R"(, "grid": [1, 1, 1])");
    own.kernel(10, rank == 0 ? 19 : 1009, rank == 0 ? 1090 : 100, 9, "ncclDevKernel_AllReduce",
               sum);
    folder.write(fmt::format("job/{}.json", 5 - rank), own.text(rank, 2));
  }
  const schema::Result result =
      replay(folder.path() / "job", fmt::format("durations: simulated, {}", twice_as_fast));
  ASSERT_EQ(result.ranks_size(), 2);
  EXPECT_NEAR(result.ranks(0).span_us(), result.ranks(1).span_us(), 1e-6);
  EXPECT_NEAR(result.span_us(), 500 + result.families(0).time_us() / 2, 2);
  EXPECT_NEAR(replay(folder.path() / "job", "durations: recorded").span_us(), 1101, 4);
  // Scaled, rank 0 waits as long as it did, or with a faster clock from its launch at 18 us until
  // rank 1 arrives at 509.
  EXPECT_NEAR(replay(folder.path() / "job").time_us(), 2200, 1e-6);
  const schema::Result scaled = replay(folder.path() / "job", twice_as_fast);
  const double transfer = scaled.ranks(1).time_us() - 500;
  EXPECT_NEAR(scaled.ranks(0).time_us(), 5 + (509 - 18) + transfer, 1e-6);
  EXPECT_NEAR(scaled.span_us(), 501 + transfer, 1e-6);
}

TEST_F(Profiles, RefusesRanksThatAreNotOfOneRun) {
  const auto refusal_with = [&](double second_start, const std::string& second_collective) {
    for (const int rank : {0, 1}) {
      MadeUpProfile own;
      own.kernel(rank * second_start, rank * second_start + 8, 100, 9, "ncclDevKernel",
                 fmt::format(R"(, "Collective name": "{}", "In msg nelems": 1000, "dtype": "Float",
                                  "Group size": 2, "Process Group Name": "0")",
                             rank == 0 ? "allreduce" : second_collective));
      folder.write(fmt::format("job/{}.json", rank), own.text(rank, 2));
    }
    return refusal([&] { replay(folder.path() / "job"); });
  };
  EXPECT_THAT(refusal_with(5e6, "allreduce"), HasSubstr("their clocks differ"));
  EXPECT_THAT(refusal_with(0, "broadcast"), HasSubstr("different collectives in group '0'"));
}

TEST_F(Profiles, ReadsAFileHoweverItWasSaved) {
  // Several of the reader's pieces long, with brackets and quotes inside names.
  for (int at = 0; at < 8000; ++at) profile.kernel(10 * at, 10 * at + 8, 2, 7, R"(k]}\"{[\\)");
  const std::string text = profile.text();
  std::string wide = "\xff\xfe";
  for (const char c : text) wide.append({c, '\0'});
  const std::size_t list = text.find('[');
  for (const std::string& file :
       {packed(text), folder.write("mark.json", "\xef\xbb\xbf" + text),
        folder.write("wide.json", wide),
        folder.write("list.json", text.substr(list, text.find("],\n\"device") + 1 - list))}) {
    EXPECT_EQ(replay(file, "device: h100").kernel_count(), 8000) << file;
  }
}

TEST_F(Profiles, RefusesWhatIsCutShortForeignOrExcessive) {
  for (int at = 0; at < 50; ++at) small_kernel(10 * at, 10 * at + 8, 2);
  const auto refused = [&](const std::string& file) { return refusal([&] { replay(file); }); };
  const auto with = [&](const std::string& content) {
    return refused(folder.write("t.json", content));
  };
  EXPECT_THAT(with(profile.text().substr(0, 3000)),
              AllOf(HasSubstr("t.json:"), HasSubstr("cut short")));
  const std::string cut = packed(profile.text());
  std::filesystem::resize_file(cut, 300);
  EXPECT_THAT(refused(cut), HasSubstr("cut short"));
  EXPECT_THAT(with(R"({"hidden_size": 4096})"), HasSubstr("no traceEvents"));
  EXPECT_THAT(with(R"({"traceEvents": []})"), HasSubstr("no GPU kernels"));
  EXPECT_THAT(with(R"([{"ph": "X", "cat": "kernel", "ts": 1, "dur": -1}])"), HasSubstr("negative"));
  EXPECT_THAT(with(profile.text() + "\n" + profile.text()), HasSubstr("a second JSON document"));
  EXPECT_THAT(with(R"([{"ph": "X", "cat": "cpu_op", "name": "\m"}])"), HasSubstr("not valid JSON"));
  EXPECT_THAT(with(R"({"distributedInfo": {"rank": x}, "traceEvents": []})"),
              HasSubstr("distributedInfo is not valid JSON"));
  EXPECT_THAT(with("Dear diary,\n"), HasSubstr("is not a PyTorch profiler trace"));
  EXPECT_THAT(with(std::string("\x89PNG\r\n\x1a\n\0\0\0\r", 12)),
              HasSubstr("is not a PyTorch profiler trace"));
  EXPECT_THAT(with(std::string(1000, '[')), HasSubstr("nested"));
  EXPECT_THAT(with(""), HasSubstr("is empty"));
  EXPECT_THAT(refused(folder.path() / "absent.json"), HasSubstr("cannot be read"));
}

TEST_F(Profiles, GivesRowsToValidate) {
  for (const double at : {0, 1, 2}) {
    profile.product(1000 * at + 10, 2048);
    profile.kernel(1000 * at + 10, 1000 * at + 18, 30 + at * at, 7, "xmma_gemm");
  }
  const Evidence evidence = read_evidence({packed(profile.text())});
  ASSERT_EQ(evidence.rows.size(), 1);
  EXPECT_NEAR(evidence.rows[0].measured.at("time_us"), 31, 1e-6);
  EXPECT_GT(Simulator().run(evidence.rows[0].scenario).time_us(), 17);
}

TEST(TorchOperators, BecomeOurs) {
  const auto tensor = [](const Dims& dims, const Dims& strides = {}) {
    return TorchArgument{{dims}, strides, "c10::Half"};
  };
  const auto shape = [](std::string_view name, const std::vector<TorchArgument>& arguments) {
    const std::optional<Operator> op = torch_operator(name, arguments);
    return op ? Shape{*op}.text() : "";
  };
  EXPECT_EQ(shape("aten::addmm", {tensor({8}), tensor({2, 4}, {4, 1}), tensor({4, 8}, {1, 4})}),
            "gemm fp16 m=2 n=8 k=4");
  EXPECT_EQ(shape("aten::bmm", {tensor({3, 2, 4}, {8, 1, 2}), tensor({3, 4, 8})}),
            "gemm fp16 batch=3 m=2 n=8 k=4 layout=tn");
  EXPECT_EQ(
      shape("aten::_flash_attention_forward", {tensor({2, 512, 8, 64}), tensor({2, 512, 2, 64})}),
      "attention_prefill fp16 batch=2 seq=512 heads=8 kv_heads=2 head_dim=64");
  EXPECT_EQ(shape("aten::_scaled_dot_product_flash_attention",
                  {tensor({2, 8, 1, 64}), tensor({2, 8, 99, 64})}),
            "attention_decode fp16 batch=2 context=99 heads=8 head_dim=64");
  EXPECT_EQ(shape("aten::add_", {tensor({8, 4096}), tensor({8, 4096})}),
            "add bf16 rows=8 cols=4096");
  EXPECT_EQ(shape("aten::mul", {tensor({8, 4096}), tensor({4096})}),
            "strided_copy bf16 rows=8 cols=4096");
  EXPECT_EQ(shape("aten::mm", {tensor({0, 4}), tensor({4, 8})}), "");
  EXPECT_EQ(shape("aten::mm", {}), "");
  const auto value = [](const char* text) { return TorchArgument{.value = text}; };
  const TorchArgument heads = tensor({2, 8, 512, 64});
  EXPECT_EQ(shape("aten::_scaled_dot_product_flash_attention",
                  {heads, heads, heads, value("0."), value("False")}),
            "attention_prefill fp16 batch=2 seq=512 heads=8 head_dim=64 causal=false");
  // A recorded time says more than a stand-in for unequal lengths does.
  EXPECT_EQ(shape("aten::_scaled_dot_product_flash_attention", {heads, tensor({2, 8, 77, 64})}),
            "");
  EXPECT_EQ(shape("aten::cudnn_convolution", {tensor({2, 8, 9, 17}), tensor({32, 4, 3, 3}),
                                              value("[1, 2]"), value("[1, 2]"), value("[1, 2]")}),
            "gemm fp16 batch=2 m=162 n=16 k=36 input_overlap=4");
  EXPECT_EQ(shape("aten::_softmax", {tensor({4, 100, 8}), value("1")}),
            "softmax fp16 rows=32 cols=100");
  EXPECT_EQ(shape("aten::index_select", {tensor({8, 4096}), value("0"), tensor({2})}), "");
}

}  // namespace
}  // namespace rooftile::testing
