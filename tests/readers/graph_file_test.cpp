#include "base/text/text.h"
#include "tests/readers/made_up_profile.h"

namespace rooftile::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

schema::Result run_table(const std::string& text, const std::string& fields = "device: h100") {
  const ScratchFolder folder;
  return replay(folder.write("g.csv", text), fields);
}

TEST(GraphFile, RowsRunInOrderUnlessTheySayWhatTheyWaitFor) {
  EXPECT_NEAR(run_table("name,recorded_us\na,10\nb,20\n").span_us(), 30, 1e-9);
  EXPECT_NEAR(run_table("id;after;recorded_us\nc;a b;1,5\na;;10\nb;;20\n").span_us(), 21.5, 1e-9);
  EXPECT_NEAR(run_table("id,after,stream,recorded_us\na,,s,10\nb,,s,20\nc,,t,25\n").span_us(), 30,
              1e-9);
}

TEST(GraphFile, AKernelWithOnlyItsBytesIsNamedWithItsShareOfThem) {
  const schema::Result result = run_table(
      "op,rows,cols,kernel,dram_bytes,repeats,caveat\n"
      "add,1000,1000,,,,routing is even\n,,,my::blur,1e6,3,\n,,,,1e6,,\n");
  EXPECT_THAT(result.warnings(),
              ::testing::ElementsAre("routing is even",
                                     ::testing::EndsWith(": my::blur (30.0% of the bytes)")));
}

TEST(GraphFile, ADumpedTraceRunsAsTheTraceDoes) {
  MadeUpProfile profile;
  profile.product(10, 1024);
  profile.kernel(10, 18, 90, 7, "xmma_gemm<a, b>");
  profile.call("cudaDeviceSynchronize", 20, 90);
  profile.kernel(130, 138, 50, 9);
  const ScratchFolder folder;
  Artifacts artifacts{.graph = ""};
  const schema::Result direct =
      replay(folder.write("t.json", profile.text()), "device: mi300x", &artifacts);
  EXPECT_NEAR(run_table(*artifacts.graph, "device: mi300x").span_us(), direct.span_us(), 1e-6);
}

// The replay of a step's dump, over the step.
double replayed_share(const std::string& stack, const std::string& fields) {
  const std::string machine = fmt::format("device: '{}', stack: {}", fixed_gpu, stack);
  Artifacts artifacts{.graph = ""};
  const schema::Result step =
      run_fields("command: train, seq: 1024, " + machine + ", " + fields, &artifacts);
  return run_table(*artifacts.graph, machine).span_us() / (step.step_time_s() * 1e6);
}

TEST(GraphFile, ADumpedStepReplaysWithinOnePercent) {
  for (const auto& [stack, fields] : std::vector<std::pair<std::string, std::string>>{
           {"nemo", "model: llama-3.2-1b, tp: 2, global_batch: 1"},
           {"nemo", "model: llama-3.2-1b, pp: 4, vpp: 2, dp: 4, global_batch: 16"},
           {"nemo", "model: llama-3.2-1b, pp: 2, dp: 8, schedule: zero_bubble, global_batch: 32"},
           {"megatron",
            "model: llama-3.2-1b, pp: 2, tp: 2, dp: 4, schedule: gpipe, global_batch: 8"},
           {"torchtitan", "model: llama-3.2-1b, dp: 16, zero: 3, global_batch: 32"},
           {"nemo", "model: gpt-oss-20b, dp: 4, ep: 4, dtype: bf16, global_batch: 4"}}) {
    EXPECT_NEAR(replayed_share(stack, fields), 1, 0.01) << stack << ", " << fields;
  }
}

TEST(GraphFile, ARowTakesAsLongAsTheSameKernel) {
  for (const auto& [columns, cells] : std::vector<std::pair<std::string, std::string>>{
           {"op,m,n,k,dtype", "gemm,4096,8192,8192,mxfp4"},
           {"op,m,n,k,dtype", "gemm,4096,8192,8192,w4a16"},
           {"op,batch,context,heads", "mla_decode,64,8192,128"},
           {"op,batch,seq,heads,kv_heads", "attention_prefill,2,4096,32,8"},
           {"op,batch,height,in_channels,out_channels", "conv2d,64,56,256,256"},
           {"op,tokens,hidden,ffn,experts,top_k", "moe,4096,4096,2048,64,4"},
           {"op,bytes,gpus,algorithm,protocol", "all_reduce,1e8,8,ring,simple"},
           {"op,rows,cols", "rmsnorm,65536,8192"}}) {
    std::string fields = on_fixed_machine + ", load: burst";
    const double replayed = run_table(fmt::format("{}\n{}", columns, cells), fields).time_us();
    for (std::size_t at = 0; at < split(columns, ',').size(); ++at)
      fields += fmt::format(", {}: {}", split(columns, ',')[at], split(cells, ',')[at]);
    EXPECT_NEAR(replayed / run_fields("command: kernel, cache: cold, " + fields).time_us(), 1, 0.01)
        << cells;
  }
}

TEST(GraphFile, ConcurrentKernelsShareTheMemory) {
  const auto span_us = [](const std::string& streams) {
    std::string table = "id,after,stream,op,rows,cols\n";
    for (int row = 0; row < 4; ++row)
      table += fmt::format("{},,{},add,65536,8192\n", row, streams[row]);
    return run_table(table, on_fixed_machine).span_us();
  };
  // Each row moves 3 GiB, so the four take 4,295 us at the pins' 3 TB/s.
  EXPECT_GT(span_us("abcd"), 4295);
  EXPECT_LE(span_us("abcd"), span_us("aaaa"));
}

TEST(GraphFile, ConcurrentCopiesShareTheHostLink) {
  // 1 GB each, at 50 GB/s.
  EXPECT_NEAR(run_table("id,after,stream,op,bytes\na,,a,host_copy,1e9\nb,,b,host_copy,1e9",
                        on_fixed_machine)
                  .span_us(),
              40'000, 10);
}

TEST(GraphFile, ADumpedPassTakesAsLongAsItsKernels) {
  Artifacts artifacts{.graph = ""};
  const schema::Result passes = run_fields(
      "command: infer, model: deepseek-v3, tp: 8, device: h200, output_tokens: 2, input_tokens: "
      "4096",
      &artifacts);
  EXPECT_NEAR(run_table(*artifacts.graph, "device: h200, stack: vllm").span_us() /
                  (passes.latency_ms() * 1e3),
              1, 0.05);
}

TEST(GraphFile, OtherColumnsPassAndAreNamed) {
  const schema::Result result = run_table("Notes,recorded_us,owner\nfirst,10,me\n");
  EXPECT_NEAR(result.span_us(), 10, 1e-9);
  EXPECT_THAT(result.warnings(), ::testing::Contains(HasSubstr("unused: 'Notes', 'owner'")));
  EXPECT_THAT(refusal([] { run_table("flop,recorded (seconds)\n1,1\n"); }),
              HasSubstr("'recorded_us'"));
}

TEST(GraphFile, RefusesASlipWithItsLine) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"op,m,n\ngemm,1,1", "gemm needs k"},
           {"op,context,heads,window\nmla_decode,8,8,4", "takes no window"},
           {"op,rows,cols\nsofmax,1,1", "'softmax'"},
           {"op,m,n,k\ngemm,1,1,0", "out of range"},
           {"id,after,recorded_us\na,b,1", "no row has the id 'b'"},
           {"id,after,name\na,,x", "needs an op"},
           {"version,recorded_us\n2,1", "version 2"}}) {
    EXPECT_THAT(refusal([&table = text] { run_table(table); }),
                AllOf(HasSubstr("g.csv:2"), HasSubstr(cause)));
  }
  EXPECT_THAT(refusal([] { run_table("op,rows,colls\ncopy,1,1"); }), HasSubstr("'cols'"));
  EXPECT_THAT(refusal([] { run_table("id,after,recorded_us\na,a,1"); }), HasSubstr("cycle"));
  EXPECT_THAT(refusal([] { run_table("recorded_us\n1", ""); }), HasSubstr("--device"));
}

}  // namespace
}  // namespace rooftile::testing
