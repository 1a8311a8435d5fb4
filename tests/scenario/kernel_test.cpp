#include "scenario/kernel/kernel.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/text/text.h"
#include "scenario/simulator.h"
#include "scenario/vocabulary.h"
#include "tests/support/files.h"
#include "tests/support/fixed.h"

namespace rooftile {
namespace {

using ::testing::HasSubstr;

// From "field=value field=value", on an H100 unless it says otherwise.
schema::Result run(const std::string& fields) {
  static const Simulator simulator;
  schema::Scenario scenario;
  for (const std::string& field :
       split("command=kernel device=h100-sxm calibration=none " + fields, ' ')) {
    const std::size_t equals = field.find('=');
    set_field(scenario, field.substr(0, equals), field.substr(equals + 1), "");
  }
  return simulator.run(scenario);
}

// A shape for each family of operators, and for those that differ from their family.
const std::map<std::string_view, std::string> shapes = {
    {"gemm", "m=300 n=4096 k=4096 dtype=fp8"},
    {"conv2d", "height=56 in_channels=64 out_channels=128"},
    {"attention_prefill", "lengths=100,700,2000 heads=8"},
    {"attention_decode", "context=9000 heads=8 kv_heads=1"},
    {"mla_prefill", "seq=1000 heads=16"},
    {"mla_decode", "context=1000 heads=128 kv_dtype=fp8"},
    {"moe", "tokens=100 hidden=1024 ffn=512 experts=16 top_k=2"},
    {"scan", "seq=300 heads=8 kv_heads=4"},
    {"mamba1_scan", "seq=300 cols=512"},
    {"short_conv", "seq=300 cols=512"},
    {"index_scores", "seq=300 context=9000 heads=32"},
    {"index_top_k", "seq=300 context=9000 top_k=2048"},
    {"sparse_mla", "seq=300 context=9000 heads=8 top_k=2048"},
    {"sparse_attention_layer", "model=glm-5 seq=300 context=9000 heads=8"},
    {"rowwise", "rows=100 cols=5000"},
    {"exchange", "tokens=100 hidden=1024 experts=16 top_k=2 expert_groups=4 groups_per_token=2"},
    {"collective", "bytes=1MiB"}};

std::string shape_of(std::string_view op) {
  constexpr std::string_view backward = "_backward";
  const auto own = shapes.find(op.substr(0, op.rfind(backward)));
  return own != shapes.end() ? own->second : shapes.at(family_of_op(op));
}

TEST(Kernel, EveryOperatorReadsBackAsItWasWritten) {
  for (const Signature& signature : operator_signatures()) {
    const std::string name(signature.name);
    for (const std::string dtype : {"bf16", "fp32"}) {
      schema::Scenario fields =
          run(fmt::format("fidelity=roofline op={} {} dtype={}", name, shape_of(name), dtype))
              .scenario();
      const Operator op = read_operator(fields);
      schema::Scenario written;
      write_operator(op, written);
      EXPECT_TRUE(read_operator(written) == op) << name << ": " << written.ShortDebugString();
    }
  }
}

TEST(Kernel, EveryOperatorsBreakdownSumsToItsTime) {
  for (const std::string& op : kernel_ops()) {
    const schema::Result result = run("op=" + op + " " + shape_of(op));
    double sum = 0;
    for (const schema::TimePart& part : result.breakdown()) sum += part.time_us();
    EXPECT_NEAR(sum / result.time_us(), 1, 1e-9) << op;
    EXPECT_GE(result.time_us(), result.roofline_time_us()) << op;
  }
}

TEST(Kernel, ASparseLayerHasItsProjectionsItsIndexerAndItsAttention) {
  const std::string layer =
      "op=sparse_attention_layer model=glm-5 stack=generic fidelity=analytic ";
  // Down to the latent rows, up to 8 heads, their two absorbed products, and out.
  constexpr double projections =
      6144 * (2048 + 576) + 2048 * 8 * 256 + 8 * 512 * (192 + 256) + 8 * 256 * 6144;
  constexpr double indexer = 2048 * 32 * 128 + 6144 * (128 + 32) + 32 * 128 * 9000;
  constexpr double attention = 8 * 2048 * (576 + 512);
  double in_products = 0;
  const schema::Result result = run(layer + "batch=3 context=9000 heads=8");
  for (const schema::TimePart& part : result.breakdown()) {
    // The passes over three rows have under 100,000 FLOP each, and the products over a million.
    if (part.flop() > 1e6) in_products += part.flop();
  }
  EXPECT_DOUBLE_EQ(in_products, 2 * 3 * (projections + indexer + attention));
  EXPECT_THROW(run("op=sparse_attention_layer model=llama-3-8b seq=8"), InputError);
  EXPECT_THROW(run(layer + "seq=9 context=8"), InputError);
}

TEST(Kernel, HowARowWasTimedComesFromItThenItsSourceThenItsStack) {
  const std::string gemm = "op=gemm m=16 n=2048 k=2048 ";
  EXPECT_EQ(run(gemm + "stack=torch source=my-lab").scenario().launch(), "eager");
  EXPECT_EQ(run(gemm + "stack=torch source=vidur/1").scenario().launch(), "none");
  EXPECT_EQ(run(gemm + "stack=torch source=vidur launch=graph").scenario().launch(), "graph");
}

TEST(Kernel, LaunchCacheAndLoadEachCostWhatTheyShould) {
  const std::string small = "op=gemm m=16 n=2048 k=2048 split_k=1 calibration=none ";
  const double bare = run(small + "launch=none").time_us();
  EXPECT_NEAR(run(small + "launch=graph").time_us() - bare, 0.5, 1e-9);
  EXPECT_NEAR(run(small + "launch=eager").time_us() - bare, 10.5, 1e-9);
  EXPECT_EQ(run(small + "cache=warm").dram_bytes(), 0);
  EXPECT_NEAR(run(small + "cache=cold").dram_bytes() / (2 * 2048 * 2048), 1, 0.02);
  const std::string large = "op=gemm m=4096 n=4096 k=4096 calibration=none ";
  EXPECT_GT(run(large + "load=sustained").time_us(), run(large + "load=burst").time_us() * 1.03);
  EXPECT_GT(run(large + "weights=random").time_us(),
            run(large + "weights=constant").time_us() * 1.03);
}

TEST(Kernel, WeightsAreRandomUnlessTheSourcesBenchmarkHadThemConstant) {
  const std::string gemm = "op=gemm m=8192 n=8192 k=8192 fidelity=analytic stack=";
  const auto time = [&](const std::string& fields) { return run(gemm + fields).time_us(); };
  for (const std::string stack : {"vllm", "sglang", "trtllm"})
    EXPECT_EQ(time(stack), time(stack + " weights=random")) << stack;
  const std::string published = " source=aiconfigurator/1.0";
  EXPECT_EQ(time("vllm" + published), time("vllm weights=constant"));
  EXPECT_LT(time("vllm" + published), time("vllm weights=random" + published));
  EXPECT_EQ(time("trtllm" + published), time("trtllm"));
}

// 16.3 ms was measured on eight RTX 4090s, at blog.chlc.cc.
TEST(Kernel, GeForceCardsReduceThroughTheHost) {
  for (const std::string device : {"rtx-4090", "rtx-3090"}) {
    const schema::Result result = run("op=all_reduce gpus=8 bytes=128MiB device=" + device);
    EXPECT_EQ(result.limit(), "host link");
    EXPECT_NEAR(result.time_us() / 16'253, 1, 0.1);
    EXPECT_EQ(run("op=all_reduce gpus=2 bytes=8KiB stack=vllm device=" + device).algorithm(),
              "ring");
  }
}

TEST(Kernel, AStackResolvesTheDtype) {
  const std::string gemm = "op=gemm m=64 n=64 k=256 dtype=mxfp4 device=mi355x ";
  EXPECT_EQ(run(gemm + "stack=vllm").scenario().activation_dtype(), "bf16");
  EXPECT_EQ(run(gemm + "stack=aiter").scenario().activation_dtype(), "mxfp4");
  EXPECT_THAT(run("op=gemm m=64 n=64 k=256 dtype=fp8 device=a100").warnings(),
              ::testing::Contains(HasSubstr("has no fp8 matrix hardware")));
}

TEST(Kernel, MxFormatsRunAtTheRateOfTheirUnits) {
  const auto time = [](const std::string& fields) {
    return run("op=gemm m=8192 n=8192 k=8192 fidelity=analytic " + fields).time_us();
  };
  for (const std::string stack : {"generic", "vllm", "trtllm"}) {
    const std::string blackwell = "device=b200 stack=" + stack + " dtype=";
    EXPECT_GE(time(blackwell + "mxfp8"), time(blackwell + "fp8")) << stack;
    EXPECT_LT(time(blackwell + "mxfp8"), 1.1 * time(blackwell + "fp8")) << stack;
    EXPECT_NEAR(time(blackwell + "fp6") / time(blackwell + "mxfp8"), 1, 0.2) << stack;
  }
  EXPECT_LT(time("device=mi355x dtype=mxfp6"), 0.9 * time("device=mi355x dtype=mxfp8"));
  const auto experts = [](const std::string& dtype) {
    return run("op=moe tokens=256 hidden=2048 ffn=1024 experts=16 top_k=2 stack=vllm "
               "fidelity=analytic dtype=" +
               dtype)
        .time_us();
  };
  EXPECT_NEAR(experts("mxfp8") / experts("w8a16"), 1, 0.2);
  EXPECT_GT(time("dtype=mxfp8"), 1.5 * time("dtype=fp8"));  // Hopper widens it
}

TEST(Kernel, WarnsOfASubstitutedFormatAndOfAnEstimatedDevice) {
  const std::string gemm = "op=gemm m=512 n=512 k=512 fidelity=analytic ";
  const schema::Result turing = run(gemm + "device=t4 dtype=bf16");
  EXPECT_EQ(turing.time_us(), run(gemm + "device=t4 dtype=fp16").time_us());
  EXPECT_THAT(turing.warnings(), ::testing::Contains(HasSubstr("the arithmetic is in fp16")));
  const auto says_estimate = ::testing::Contains(HasSubstr("is an estimate"));
  for (const char* device : {"device=rubin", "device=mi455x", "device=tpu-v7", "device=trainium2"})
    EXPECT_THAT(run(gemm + device).warnings(), says_estimate) << device;
  const schema::Result built = run(gemm + "device=gb300");
  const schema::Result guessed = run(gemm + "device=gb300 set=estimated=true");
  EXPECT_THAT(built.warnings(), ::testing::Not(says_estimate));
  EXPECT_GT(guessed.high_time_us(), built.high_time_us());
}

TEST(Kernel, ADirtyCacheWritesBackHalfOfWhatASmallKernelDisplaces) {
  const std::string reading =
      "op=gemm m=16 n=4096 k=2048 fidelity=analytic scale=hbm.bandwidth=0.01 "
      "launch=none cache=";
  EXPECT_NEAR(run(reading + "dirty").time_us() / run(reading + "cold").time_us(), 1.5, 0.03);
}

TEST(Kernel, SettingALibrarysFieldReplacesItsSpecialCases) {
  const std::string gemm =
      "op=gemm m=64 n=64 k=64 stack=trtllm dtype=fp8 set=stack.kernels.gemm.overhead=";
  EXPECT_NEAR(run(gemm + "30us").time_us() - run(gemm + "10us").time_us(), 20, 1e-6);
}

TEST(Kernel, AnImpossibleShapeSaysWhatToChange) {
  const auto refused = [](const std::string& fields) {
    return testing::refusal([&] { run(fields); });
  };
  EXPECT_THAT(refused("op=gemm m=1"), HasSubstr("gemm needs --n, --k"));
  EXPECT_THAT(refused("op=attention_decode context=8 heads=32 kv_heads=5"),
              HasSubstr("5 does not divide the 32 query heads"));
  EXPECT_THAT(refused("op=moe tokens=1 hidden=64 ffn=64 experts=8 top_k=9"),
              HasSubstr("9 is more than the 8 experts"));
  EXPECT_THAT(refused("op=moe tokens=1 hidden=64 ffn=64 experts=8 top_k=1 ep=6"),
              HasSubstr("use 2"));
}

const std::string fixed = "device=" + testing::fixed_gpu + " stack=" + testing::fixed_stack + " ";

TEST(Kernel, ALockedClockHoldsThroughABurstAndYieldsToASustainedLoad) {
  const std::string gemm = fixed + "op=gemm m=8192 n=8192 k=8192 fidelity=analytic ";
  const schema::Result locked = run(gemm + "locked_mhz=1000");
  EXPECT_EQ(locked.clock_mhz(), 1000);
  // 2 x 8192^3 FLOP at 132 x 4096 FLOP a cycle
  EXPECT_NEAR(locked.roofline_time_us(), 2033.6, 0.1);
  EXPECT_EQ(run(gemm + "locked_mhz=2000").clock_mhz(), 2000);
  EXPECT_LT(run(gemm + "locked_mhz=2000 load=sustained").clock_mhz(), 2000);
  EXPECT_THAT(testing::refusal([&] { run(gemm + "locked_mhz=2001"); }),
              HasSubstr("above the top clock"));
}

TEST(Kernel, TheLimitIsTheFieldThatPaysMost) {
  const std::string gemm = fixed + "op=gemm m=8192 n=8192 k=8192 ";
  EXPECT_EQ(run(gemm + "locked_mhz=1000").limit_path(), "tensor.rate");
  // The tensor cores are still the busiest part, but more of them would only lower the clock.
  EXPECT_EQ(run(gemm + "load=sustained set=power.limit=300W").limit_path(), "power.limit");
  const schema::Result streaming = run(fixed + "op=add rows=65536 cols=8192");
  EXPECT_EQ(streaming.limit(), "dram");
  EXPECT_EQ(streaming.limit_path(), "hbm.bandwidth");
  EXPECT_EQ(run(fixed + "op=add rows=1 cols=8 launch=eager").limit_path(), "stack.launch.eager");
}

TEST(Kernel, SaysWhatShareOfItsTimeIsFitted) {
  const std::string gemm =
      fixed + "op=gemm m=128 n=128 k=64 fidelity=analytic tile_m=128 tile_n=128";
  EXPECT_EQ(run(gemm).fitted_wait_share(), 0);
  for (const char* microsecond_more : {"overhead=1us", "block_latency=2000"}) {
    const schema::Result result =
        run(fmt::format("{} set=stack.kernels.gemm.{}", gemm, microsecond_more));
    EXPECT_NEAR(result.fitted_wait_share() * result.time_us(), 1, 1e-6) << microsecond_more;
  }
}

TEST(Kernel, RefusesFieldsThatContradictEachOther) {
  for (const auto& [fields, cause] : std::vector<std::pair<std::string, std::string>>{
           {"op=attention_prefill seq=64 heads=1 causal=false window=8", "needs causal"},
           {"op=attention_prefill seq=64 heads=1 atomics=bf16", "attention_backward only"},
           {"op=gemm m=8 n=8 k=8 group_m=2 swizzle=2", "leave one out"},
           {"op=gemm m=8 n=8 k=8 cluster_m=4 cluster_n=4", "at most 8 blocks"}}) {
    EXPECT_THAT(testing::refusal([&given = fields] { run(given); }), HasSubstr(cause));
  }
}

TEST(Breakdown, NoPartBeatsItsRoofline) {
  for (const char* fields :
       {"op=moe tokens=8192 hidden=4096 ffn=14336 experts=8 top_k=2",
        "op=moe tokens=4 hidden=4096 ffn=14336 experts=8 top_k=2",
        "op=gemm m=8192 n=128 k=8192 dtype=fp8", "op=attention_decode context=9000 heads=8",
        "op=attention_prefill seq=2048 heads=8 attention=unfused",
        "op=attention_backward seq=2048 heads=8"}) {
    const schema::Result result = run(fields);
    double flop = 0;
    for (const schema::TimePart& part : result.breakdown()) {
      EXPECT_GE(part.time_us(), part.roofline_us()) << fields << ": " << part.name();
      flop += part.flop();
    }
    EXPECT_NEAR(flop / result.flop(), 1, 1e-9) << fields;
  }
}

TEST(Breakdown, GivesALaunchItsTrafficOnTheChipAndItsExponentials) {
  const schema::TimePart part =
      run("op=attention_prefill seq=1024 heads=1 causal=false kv_cache=false tile_m=128 tile_n=128")
          .breakdown(0);
  EXPECT_DOUBLE_EQ(part.exponentials(), 1024 * 1024);
  // Eight blocks each read all keys and values, and look up two sectors. The queries and the
  // results pass once.
  EXPECT_NEAR(part.l2_bytes(), (8 * 2 + 2) * 1024 * 128 * 2 + 8 * 2 * 32, 1);
  EXPECT_GT(part.shared_memory_bytes(), part.l2_bytes());
}

TEST(Kernel, PromotedSumsHalveTheTileWhereTheTensorCoresNeedThem) {
  const std::string product = "op=gemm m=8192 n=16384 k=8192 dtype=fp8 fidelity=analytic";
  const schema::Result fast = run(product);
  const schema::Result promoted = run(product + " promotes_sums=true");
  EXPECT_THAT(fast.kernel().tiling(), HasSubstr("256x160"));
  EXPECT_THAT(promoted.kernel().tiling(), HasSubstr("128x160"));
  EXPECT_GT(promoted.time_us(), fast.time_us());
  EXPECT_EQ(run(product + " device=b200-sxm promotes_sums=true").time_us(),
            run(product + " device=b200-sxm").time_us());
}

}  // namespace
}  // namespace rooftile
