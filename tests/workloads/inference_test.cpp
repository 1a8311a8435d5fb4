#include "workloads/serving/inference.h"

#include <gtest/gtest.h>

#include "readers/configs/model_file.h"
#include "sim/operators/experts/routing.h"
#include "tests/workloads/toy_model.h"
#include "workloads/serving/inference_memory.h"

namespace rooftile {
namespace {

using namespace testing;

TEST(Inference, TensorRanksReduceTwiceALayerAndGatherTheLogits) {
  const Deployment split{.layout = {.tp = 2}};
  EXPECT_EQ(bytes_moved({token_graph(toy_model(), split, {}, 3)}, "exposed tp all_reduce"),
            2 * 3 * 64 * 2);
  EXPECT_EQ(bytes_moved({sampling_graph(toy_model(), split, 3)}, "exposed tp all_gather"),
            3 * 1000 * 2);
}

TEST(Inference, ThePiecesOfAPassHoldAllOfItsWork) {
  const Model model = toy_model();
  EXPECT_EQ(flop({token_graph(model, {}, {}, 30)}), 2 * 30 * 36'864);
  EXPECT_EQ(flop({prefill_graph(model, {}, {}, 3, 10)}), 3 * 4 * 64 * 55);
  EXPECT_EQ(flop({decode_graph(model, {}, {}, 3, 10)}), 3 * 4 * 64 * 10);
  EXPECT_EQ(flop({sampling_graph(model, {}, 3)}), 3 * 2 * 64'000);
}

TEST(Inference, ASandwichBlockNormalisesBeforeAndAfterEachSublayer) {
  Model model = toy_model();
  EXPECT_EQ(calls({token_graph(model, {}, {}, 30)}, "norm"), 2);
  model.block = Block::sandwich;
  EXPECT_EQ(calls({token_graph(model, {}, {}, 30)}, "norm"), 4);
}

std::size_t kernels_in(const Model& model, const Deployment& deployment, Count tokens = 8) {
  const Layer& layer = model.layers.back();
  return token_graph(model, deployment, layer, tokens).tasks.size() +
         decode_graph(model, deployment, layer, tokens, 4096).tasks.size() +
         expert_graph(model, deployment, layer, tokens).tasks.size();
}

TEST(SmallKernels, EachFusionTakesAwayItsOwnKernels) {
  const auto saved = [](const std::string& name, Fusion group, Count tokens = 8) {
    Model model = load_model(name);
    if (group == Fusion::recurrent_inputs) model.layers = {model.layers.front()};
    const Deployment plain{.layout = {.tp = 2}};
    Deployment fused = plain;
    fused.software.fuses = {group};
    return kernels_in(model, plain, tokens) - kernels_in(model, fused, tokens);
  };
  EXPECT_EQ(saved("llama-3-8b", Fusion::all_reduce_norm), 2);
  EXPECT_EQ(saved("llama-3-8b", Fusion::all_reduce_norm, 4096), 0);
  EXPECT_EQ(saved("llama-3-8b", Fusion::qk_norm_rope), 0);
  EXPECT_EQ(saved("qwen3-8b", Fusion::qk_norm_rope), 2);
  EXPECT_EQ(saved("llama-3-8b", Fusion::rope_cache), 1);
  EXPECT_EQ(saved("deepseek-v3", Fusion::rope_cache), 2);
  EXPECT_EQ(saved("deepseek-v3", Fusion::latent_norms), 1);
  EXPECT_EQ(saved("deepseek-v3", Fusion::expert_sum), 1);
  EXPECT_EQ(saved("qwen3-next-80b-a3b", Fusion::expert_sum), 3);
  EXPECT_EQ(saved("qwen3-next-80b-a3b", Fusion::recurrent_inputs), 1);
  EXPECT_EQ(saved("glm-5", Fusion::index_inputs), 8);
  EXPECT_EQ(saved("deepseek-v4-pro", Fusion::hyper_connections), 2 * 20 * 4);
}

TEST(SmallKernels, HyperConnectionsGiveEachTokenOneRow) {
  Model model = toy_model();
  model.streams = 4;
  const Dataflow graph = token_graph(model, {}, {}, 8);
  const auto pass = [&](const std::string& name) {
    return std::get<Rowwise>(graph.tasks[first_task(graph, name)].op);
  };
  // A row counts half of what is read and written: the streams, 24 weights and the sublayer's part.
  EXPECT_EQ(pass("sum streams"),
            (Rowwise{RowwiseKind::mix_streams, 8, (5 * model.hidden + 24) / 2}));
  EXPECT_EQ(pass("mix streams"),
            (Rowwise{RowwiseKind::mix_streams, 8, (9 * model.hidden + 24) / 2}));
}

TEST(Speculation, ALongDraftStaysWithTheIndexersDecodingKernel) {
  const Model model = load_model("glm-5");
  const Deployment deployment{.speculation = {.tokens = 11}};
  const Dataflow graph = decode_graph(model, deployment, model.layers[0], 3, 100'000);
  const auto scores = std::get<IndexScores>(graph.tasks[first_task(graph, "index scores")].op);
  EXPECT_EQ(std::pair(scores.batch, scores.tokens), (std::pair<Count, Count>(6, 6)));
}

TEST(SmallKernels, BlockScalesAreFusedOnlyWhereTheStackSaysSo) {
  const auto is_fused = [](std::set<Fusion> groups) {
    const Model model = toy_model();
    const Deployment deployment{
        .formats = formats_of(model, parse_precision("fp8_block")),
        .software = {.fuses_quantization = true, .fuses = std::move(groups)}};
    const Dataflow graph = token_graph(model, deployment, {}, 8);
    return std::get<Gemm>(graph.tasks[first_task(graph, "qkv")].op).narrow_input;
  };
  EXPECT_FALSE(is_fused({}));
  EXPECT_TRUE(is_fused({Fusion::block_quantization}));
}

TEST(SmallKernels, SharedExpertsMoveBesideTheRoutedOnesInSmallPasses) {
  Model model = toy_experts();
  model.experts.shared_width = 32;
  const Layer& layer = model.layers[0];
  const Deployment overlapping{.software = {.overlaps = {Overlap::shared_experts}}};
  for (const Count tokens : {256, 257}) {
    const Dataflow experts = expert_graph(model, overlapping, layer, tokens);
    EXPECT_EQ(std::ranges::count(experts.tasks, Stream::side, &Task::stream),
              tokens == 256 ? 3 : 0);
    EXPECT_EQ(
        flop({token_graph(model, overlapping, layer, tokens), experts}),
        flop({token_graph(model, {}, layer, tokens), expert_graph(model, {}, layer, tokens)}));
  }
}

TEST(SparseServing, AKernelMayPadItsHeadsAndWalkEmptySlots) {
  const Model model = load_model("glm-5");
  const auto decoding = [&](const SparseServing& sparse) {
    return decode_graph(model, {.layout = {.tp = 8}, .software = {.sparse = sparse}},
                        model.layers[0], 4, 100);
  };
  const auto attention = [&](const SparseServing& sparse) {
    const Dataflow graph = decoding(sparse);
    return std::get<SparseMla>(graph.tasks[first_task(graph, "decode attention")].op);
  };
  EXPECT_EQ(std::pair(attention({}).heads, attention({}).listed_keys()), std::pair(8L, 100L));
  EXPECT_EQ(attention({.walks_all_slots = true}).listed_keys(), 2048);
  EXPECT_EQ(attention({.padded_heads = 64}).heads, 64);
  EXPECT_FALSE(attention({.splits_keys = false}).paged);
  EXPECT_EQ(calls({decoding({})}, "index scores"), 1);
  EXPECT_EQ(calls({decoding({.skips_short_indexer = true})}, "index scores"), 0);
}

TEST(Inference, ASmallBatchReadsOnlyTheExpertsThatItTouches) {
  const auto touched = [](Count tokens, Count experts, Count top_k) {
    return footprint_of(Experts{.tokens = tokens, .experts = experts, .top_k = top_k}).weights /
           Bytes(3 * 2);
  };
  EXPECT_DOUBLE_EQ(touched(3, 8, 2), 4.625);
  EXPECT_NEAR(touched(32, 256, 8), 163.3, 0.05);
}

TEST(Inference, WideExpertsSendNarrowTokensOnceToEachOfFewNodes) {
  const Model model = load_model("deepseek-v3");
  // Eight choices among the four nodes that the router allows.
  const double nodes = 4 * (1 - std::pow(0.75, 8));
  const Deployment wide{.layout = {.gpus_per_node = 8, .attention_dp = 64, .ep = 64},
                        .formats = formats_of(model, parse_precision("fp8"))};
  const Dataflow graph = dispatch_graph(model, wide, model.layers.back(), 10);
  const auto op = [&](TaskId task) { return std::get<Collective>(graph.tasks[task].op); };
  EXPECT_EQ(op(0).kind, CollectiveKind::dispatch);
  EXPECT_EQ(op(0).bytes, Bytes(10 * 7168));
  EXPECT_DOUBLE_EQ(op(0).routed.value_or(RoutedTokens()).places_reached(8), nodes);
  EXPECT_EQ(op(1).bytes, 2 * op(0).bytes);
}

TEST(Inference, EachGuessHoldsOnlyIfThoseBeforeItDid) {
  EXPECT_DOUBLE_EQ((Speculation{3, 0.5}.tokens_per_pass()), 1.875);
  EXPECT_EQ((Speculation{3, 1}.tokens_per_pass()), 4);
  EXPECT_EQ(Speculation().tokens_per_pass(), 1);
}

TEST(InferenceMemory, StacksMeanDifferentThingsByTheMemoryFraction) {
  const Serving of_total{.memory_fraction = 0.9, .memory_fraction_of = MemoryBase::total};
  const Serving of_static{.memory_fraction = 0.9,
                          .memory_fraction_of = MemoryBase::all_but_activations};
  const ServerMemory stage{.weights = 17 * gibibyte, .activations = 3 * gibibyte};
  EXPECT_DOUBLE_EQ(cache_budget({.software = of_static}, 80 * gibibyte, stage) / gibibyte, 55);
  const Serving of_free{.memory_fraction = 0.9, .memory_fraction_of = MemoryBase::free};
  EXPECT_DOUBLE_EQ(cache_budget({.software = of_total}, 80 * gibibyte, stage) / gibibyte, 52);
  EXPECT_DOUBLE_EQ(cache_budget({.software = of_free}, 80 * gibibyte, stage) / gibibyte, 54);
}

TEST(InferenceMemory, CommunicatorsAndWhatLiesOutsideTheFractionTakeRoom) {
  Deployment deployment{.software = {.memory_fraction = 0.9,
                                     .runtime_memory = gibibyte,
                                     .communicator_memory = 2 * gibibyte,
                                     .uncounted_memory = 4 * gibibyte}};
  const auto room = [&] { return cache_budget(deployment, 80 * gibibyte, {}) / gibibyte; };
  EXPECT_DOUBLE_EQ(room(), 71);
  deployment.layout.tp = 2;
  EXPECT_DOUBLE_EQ(room(), 69);
  deployment.software.memory_fraction = 1;
  EXPECT_DOUBLE_EQ(room(), 73);
}

TEST(InferenceMemory, TheLargestPassSamplesForAllSequencesOnEveryRank) {
  const auto activations = [](const std::string& model, const Layout& layout) {
    const Deployment deployment{.layout = layout, .software = {.sampler_copies = 3}};
    return server_memory(load_model(model), deployment, {}, 80 * gibibyte).activations.value();
  };
  constexpr double hidden = 8192.0 * 4096 * 2;
  constexpr double rotary = 131'072.0 * 128 * 2;
  constexpr double sampler = 1024.0 * 128'256 * (2 + 3 * 4);
  EXPECT_EQ(activations("llama-3-8b", {}), hidden + sampler + rotary);
  EXPECT_EQ(activations("llama-3-8b", {.tp = 4}), hidden + sampler + rotary);
  EXPECT_EQ(activations("llama-3-8b", {.pp = 2}), 3 * hidden + sampler + rotary);
  // Two buffers as wide as the model, for each of a token's 8 experts.
  EXPECT_EQ(activations("qwen3-30b-a3b", {}),
            8192.0 * 2048 * 2 * (1 + 2 * 8) + 1024.0 * 151'936 * 14 + 40'960.0 * 128 * 2);
}

CacheShape cache_of(const std::string& model, const Layout& layout) {
  return server_memory(load_model(model), {.layout = layout, .software = {.page_tokens = 16}}, {},
                       80 * gibibyte)
      .cache;
}

TEST(InferenceMemory, ALatentCacheIsNotSplitByTp) {
  EXPECT_EQ(cache_of("deepseek-v3", {.tp = 8}).exactly(1), Bytes(70'272));
}

TEST(InferenceMemory, AWindowCapsTheCache) {
  EXPECT_EQ(cache_of("gpt-oss-120b", {}).exactly(8192), Bytes(306'708'480));
}

TEST(InferenceMemory, AStageHoldsItsOwnLayersCacheInWholePages) {
  EXPECT_EQ(cache_of("llama-3-70b", {.pp = 4}).exactly(1), Bytes(81'920));
  EXPECT_EQ(cache_of("llama-3-70b", {.pp = 4}).in_pages(17), Bytes(32 * 81'920));
}

TEST(InferenceMemory, RecurrentLayersKeepAStateOfOneSize) {
  const CacheShape cache = cache_of("qwen3-next-80b-a3b", {});
  EXPECT_EQ(cache.per_token, Bytes(12 * 2 * 2 * 256 * 2));
  EXPECT_EQ(cache.state, Bytes(36 * (32 * 128 * 128 * 4 + 3 * 8192 * 2)));
}

TEST(InferenceMemory, OffloadingLeavesJustTheRoomThatIsAskedFor) {
  const Model model = load_model("llama-3-70b");
  const ServerMemory memory =
      server_memory(model, {.offloads_weights = true}, {1, 4, 1000}, 80 * gibibyte);
  EXPECT_NEAR((memory.weights + memory.offloaded).value(), product(2, total_parameters(model)), 1);
  EXPECT_NEAR(memory.cache_budget / memory.cache.in_pages(1000), 4, 0.01);
}

}  // namespace
}  // namespace rooftile
