// A server's decode steps, which have no shapes: their kernels by name, and matched to a model.
#include "tests/readers/made_up_profile.h"
#include "workloads/graph/kernel_names.h"

namespace rooftile::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* thin_gemm = "nvjet_tst_128x8_64x12_2x1_v_bz_TNT";
constexpr const char* wide_gemm = "nvjet_tst_256x128_64x4_1x2_h_bz_coopA_TNT";
constexpr const char* flash_3 =
    "void "
    "cutlass::device_kernel<flash::enable_sm90_or_later<flash::FlashAttnFwdSm90<int>>>(Params)";

TEST(KernelNames, TellTheLikelyBound) {
  EXPECT_EQ(guess_kernel("Cijk_Alik_Bljk_BBS_MT256x32x64").bound, LikelyBound::memory);
  EXPECT_EQ(guess_kernel("nvjet_tst_144x128_64x6").bound, LikelyBound::matrix_units);
  EXPECT_EQ(guess_kernel("paged_attention_ll4mi").family, KernelFamily::attention);
  EXPECT_EQ(guess_kernel("multimem_all_reduce_kernel").bound, LikelyBound::links);
  EXPECT_EQ(short_kernel_name("void at::(anonymous namespace)::fill<float, a::b<1>>(int, a::c)"),
            "fill");
}

TEST(KernelNames, TellDecodeAttentionFromPrefillAndFromTheKernelsAroundIt) {
  for (const char* name :
       {"kernel_unified_attention_3d", "kernel_unified_attention_2d", "reduce_segments",
        "kernel_paged_attention_2d",
        "void flashinfer::BatchDecodeWithPagedKVCacheKernel<2>(Params)",
        "flashinfer::mla::BatchMLAPagedAttentionKernel<1>", "_fwd_grouped_kernel_stage1",
        "_fwd_kernel_stage2", "kernel_mha", "mmha::masked_multihead_attention_kernel<half>",
        "fmhaSm100Kernel_QkvBfloat16H128PagedKvDenseP16VarSeqQ8Kv128StaticSwapsAbForGen",
        "aiter::pa_bf16_noquant_gqa8_1tg_4w", "aiter::mla_a16w16_qh16_m16x4_n16x1_coex0_mask1",
        "flash::flash_fwd_splitkv_mla_kernel<T>"}) {
    EXPECT_EQ(guess_kernel(name).family, KernelFamily::attention) << name;
    EXPECT_EQ(guess_kernel(name).bound, LikelyBound::memory) << name;
  }
  for (const char* name :
       {"pytorch_flash::flash_fwd_kernel<T>", "flash_bwd_dq_dk_dv_loop_kernel", "attn_fwd",
        "aiter::pa_sparse_prefill_fwd", flash_3,
        "fmhaSm100aKernel_QkvE4m3OBfloat16H64PagedKvCausalP16VarSeqQ128Kv128PersistentContext"})
    EXPECT_EQ(guess_kernel(name).bound, LikelyBound::matrix_units) << name;
  for (const char* name :
       {"vllm::reshape_and_cache_flash_kernel<T>", "flashinfer::norm::FusedAddRMSNormKernel<8>",
        "flashinfer::activation::act_and_mul_kernel<T>", "create_flashinfer_kv_indices_triton",
        "fp8_blockscale_gemm::scale_1x128_kernel<T>",
        "flash::prepare_varlen_num_blocks_kernel(int)", "triton_poi_fused_add_all_reduce_0",
        "triton_red_fused__scaled_dot_product_attention_1",
        "expandInputRowsKernel<T>(GroupedGemmInput)"}) {
    EXPECT_EQ(guess_kernel(name).family, KernelFamily::other) << name;
    EXPECT_EQ(guess_kernel(name).bound, LikelyBound::memory) << name;
  }
}

class DecodeTrace : public ::testing::Test {
 protected:
  void launch(std::string_view call = "cudaGraphLaunch") {
    profile.call(call, now, 5, fmt::format(R"("correlation": {})", ++launches));
    now += 8;
  }

  void kernel(std::string_view name, double length) {
    profile.event("kernel", name, 7, now, length, fmt::format(R"("correlation": {})", launches));
    now += length + 1;
  }

  // A layer of llama-3-8b for 8 sequences of 4,096 tokens, at about an H100's times.
  void fused_layer() {
    kernel("fused_add_rms_norm_kernel", 3);
    kernel(thin_gemm, 20);
    kernel("rotary_embedding_kernel", 3);
    kernel(flash_3, 48);
    kernel("cutlass::device_kernel<flash::FlashAttnFwdCombine<int>>", 2);
    kernel(thin_gemm, 12);
    kernel("cublasLt::splitKreduce_kernel<32>", 2);
    kernel(thin_gemm, 82);
    kernel("act_and_mul_kernel", 3);
    kernel(thin_gemm, 43);
  }

  void pass(int layers = 32) {
    launch();
    for (int layer = 0; layer < layers; ++layer) fused_layer();
    kernel(thin_gemm, 350);
    kernel("argmax", 10);
  }

  [[nodiscard]] schema::Result run(const std::string& fields,
                                   Artifacts* artifacts = nullptr) const {
    return replay(folder.write("trace.json", profile.text()), fields, artifacts);
  }

  static schema::ReplayedKernels line(const schema::Result& result, const std::string& name) {
    const auto found = std::ranges::find(result.operators(), name, &schema::ReplayedKernels::name);
    return found != result.operators().end() ? *found : schema::ReplayedKernels();
  }

  // The limits of a GEMM without a tile in its name, and of the attention before it.
  std::vector<std::string> limits_after(std::string_view call, std::string_view gemm,
                                        std::string_view after = "other") {
    profile = {};
    launch(call);
    kernel(gemm, 100);
    kernel(flash_3, 100);
    kernel(after, 5);
    kernel("deep_gemm::sm90_fp8_gemm_1d2d_impl<7>", 100);
    const schema::Result result = run("");
    return {line(result, "device_kernel").limit(), line(result, "sm90_fp8_gemm_1d2d_impl").limit()};
  }

  const std::string llama = "model: llama-3-8b, batch: 8, context: 4096";
  ScratchFolder folder;
  MadeUpProfile profile;
  double now = 0;
  int launches = 0;
};

TEST_F(DecodeTrace, AKernelForBothPhasesIsJudgedByItsNeighbours) {
  EXPECT_THAT(limits_after("cudaLaunchKernel", wide_gemm), ElementsAre("tensor", "tensor"));
  EXPECT_THAT(limits_after("cudaLaunchKernel", thin_gemm), ElementsAre("dram", "dram"));
  EXPECT_THAT(limits_after("cudaGraphLaunch", wide_gemm), ElementsAre("dram", "dram"));
  EXPECT_THAT(limits_after("cudaLaunchKernel", wide_gemm, "flash_fwd_combine_kernel"),
              ElementsAre("dram", "dram"));
}

TEST_F(DecodeTrace, KernelsTakeTheModelsOperatorsInOrder) {
  pass();
  pass();
  const schema::Result result = run(llama);
  EXPECT_EQ(result.scenario().stack(), "vllm");
  EXPECT_EQ(result.model_match().passes(), 2);
  // All but the first norm and the sampling of each pass.
  EXPECT_EQ(result.model_match().kernels(), result.kernel_count() - 4);
  EXPECT_THAT(result.model_match().unmatched_operators(), IsEmpty());
  EXPECT_THAT(result.warnings(), IsEmpty());
  EXPECT_NEAR(result.time_us(), result.recorded_time_us(), 1e-6);
  EXPECT_EQ(line(result, "mlp_up").shape(), "gemm bf16 m=8 n=28672 k=4096");
  for (const auto& [name, time] : {std::pair{"qkv", 20},
                                   {"decode attention", 50},
                                   {"attention_out", 14},
                                   {"mlp_up", 82},
                                   {"mlp_down", 43}})
    EXPECT_NEAR(line(result, name).recorded_time_us(), 64 * time, 1e-6) << name;
  EXPECT_NEAR(line(result, "lm_head").recorded_time_us(), 700, 1e-6);
}

TEST_F(DecodeTrace, MatchedKernelsKeepToTheMemorysRateAndSmallOnesToTheirFixedCost) {
  pass();
  const schema::Result result = run(llama + ", set: [hbm.bandwidth=500GB/s]");
  const double cache_bytes = 32.0 * 8 * 4096 * 8 * 128 * 2 * 2;
  EXPECT_GT(line(result, "decode attention").time_us(), cache_bytes / 500e3);
  EXPECT_GT(line(result, "mlp_up").time_us(), 32.0 * 28672 * 4096 * 2 / 500e3);
  EXPECT_LT(line(result, "rotary_embedding_kernel").time_us(), 1.2 * 32 * 3);
}

TEST_F(DecodeTrace, UnfusedProjectionsShareTheirOperator) {
  launch();
  for (int layer = 0; layer < 32; ++layer) {
    for (const double length : {14, 6, 6}) kernel(thin_gemm, length);
    kernel("repeat_keys", 200);
    kernel("flash_fwd_kernel", 50);
    for (const double length : {14, 42, 42, 43}) kernel(thin_gemm, length);
  }
  const schema::Result result = run(llama);
  EXPECT_EQ(line(result, "qkv").kernels(), 96);
  EXPECT_NEAR(line(result, "mlp_up").recorded_time_us(), 32 * 84, 1e-6);
  EXPECT_FALSE(line(result, "repeat_keys").has_shape());
  EXPECT_THAT(result.model_match().unmatched_operators(), ElementsAre("lm_head"));
}

TEST_F(DecodeTrace, ALargeBatchDecodesWithTheKernelsOfAPrompt) {
  launch();
  for (int layer = 0; layer < 32; ++layer) {
    kernel(wide_gemm, 26);
    kernel("flash_fwd_kernel", 120);
    for (const double length : {18, 100, 50}) kernel(wide_gemm, length);
  }
  const schema::Result result = run("model: llama-3-8b, batch: 256, context: 256");
  EXPECT_EQ(line(result, "decode attention").kernels(), 32);
}

TEST_F(DecodeTrace, ExpertsAndCollectivesAreMatchedToo) {
  launch();
  for (int layer = 0; layer < 32; ++layer) {
    kernel(thin_gemm, 12);
    kernel("kernel_mha", 25);
    kernel(thin_gemm, 8);
    kernel("cross_device_reduce_1stage", 9);
    kernel(thin_gemm, 4);
    kernel("fused_moe_kernel", 330);
    kernel("fused_moe_kernel", 170);
    kernel("cross_device_reduce_1stage", 9);
  }
  kernel(thin_gemm, 50);
  const schema::Result result = run("model: mixtral-8x7b, batch: 8, context: 4096, tp: 2");
  EXPECT_THAT(result.model_match().unmatched_operators(), IsEmpty());
  EXPECT_NEAR(line(result, "experts").recorded_time_us(), 32 * 500, 1e-6);
  EXPECT_NEAR(line(result, "router").recorded_time_us(), 32 * 4, 1e-6);
  EXPECT_NEAR(result.model_match().matched_share(), 1, 1e-9);
  EXPECT_EQ(result.scenario().gpus(), 2);
}

TEST_F(DecodeTrace, TheTimesTellWhetherSharedExpertsRanBeforeTheRouter) {
  for (const std::vector<double>& after_attention : {std::vector<double>{3, 9, 6}, {9, 6, 3}}) {
    profile = {};
    launch();
    for (int layer = 0; layer < 61; ++layer) {
      for (const double length : {12, 9, 5}) kernel(thin_gemm, length);
      kernel("flash_fwd_splitkv_mla_kernel", 30);
      for (const double length : {5, 24}) kernel(thin_gemm, length);
      for (const double length : layer < 3 ? std::vector<double>{50, 26} : after_attention)
        kernel(thin_gemm, length);
    }
    const schema::Result result = run("model: deepseek-v3, batch: 8, context: 4096, tp: 2");
    EXPECT_NEAR(line(result, "router").recorded_time_us(), 58 * 3, 1e-6);
    EXPECT_NEAR(line(result, "latent_down").recorded_time_us(), 61 * 12, 1e-6);
  }
}

TEST_F(DecodeTrace, APassThatTheRecordingCutsIsLeftOut) {
  pass(10);
  pass();
  EXPECT_EQ(run(llama).model_match().passes(), 1);
  EXPECT_EQ(line(run(llama), "qkv").kernels(), 32);
}

TEST_F(DecodeTrace, TheDumpedGraphKeepsTheMatch) {
  pass();
  Artifacts artifacts{.graph = ""};
  const double matched = run(llama + ", device: a100", &artifacts).time_us();
  EXPECT_NEAR(
      replay(folder.write("graph.csv", *artifacts.graph), "device: a100, stack: vllm").time_us() /
          matched,
      1, 1e-6);
}

TEST_F(DecodeTrace, RefusesAModelOfAnotherDepth) {
  pass(36);
  pass(36);
  EXPECT_THAT(
      refusal([&] { return run(llama); }),
      AllOf(HasSubstr("does not fit"), HasSubstr("32 attention calls"), HasSubstr("72 kernels")));
}

TEST_F(DecodeTrace, SaysWhenTheSizesCannotBeTheTraces) {
  pass();
  EXPECT_THAT(refusal([&] { return run(llama + ", dtype: fp32"); }), HasSubstr("needs at least"));
  EXPECT_THAT(run(llama + ", tp: 4").warnings(), Contains(HasSubstr("larger model")));
  const schema::Result long_context = run("model: llama-3-8b, batch: 8, context: 32768");
  EXPECT_THAT(long_context.warnings(), Contains(HasSubstr("so they are not matched")));
  EXPECT_THAT(long_context.model_match().unmatched_operators(), ElementsAre("decode attention"));
  EXPECT_THAT(run("model: llama-3-8b, batch: 8").warnings(),
              Contains(HasSubstr("without --context")));
  EXPECT_THAT(refusal([&] { return run("model: llama-3-8b"); }), HasSubstr("--batch"));
  EXPECT_THAT(refusal([&] { return run("model: glm-5, batch: 8"); }), HasSubstr("dense attention"));
  EXPECT_THAT(refusal([&] { return run("batch: 8"); }), HasSubstr("without --model"));
}

}  // namespace
}  // namespace rooftile::testing
