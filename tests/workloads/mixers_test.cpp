// The graphs of sparse, compressed and recurrent layers.
#include <gtest/gtest.h>

#include "readers/configs/model_file.h"
#include "tests/workloads/toy_model.h"
#include "workloads/serving/inference_memory.h"
#include "workloads/training/training.h"

namespace rooftile {
namespace {

using namespace testing;

template <class Op>
std::vector<Op> operators(const Graphs& graphs) {
  std::vector<Op> found;
  for (const Dataflow& graph : graphs) {
    for (const Task& task : graph.tasks) {
      if (const Op* op = std::get_if<Op>(&task.op)) found.push_back(*op);
    }
  }
  return found;
}

// One of a built-in's layers, as a model of its own.
Model layer_of(const std::string& name, Count index) {
  Model model = load_model(name);
  model.layers = {model.layers[index]};
  return model;
}

TrainingBlock trained(const Model& model, TrainingJob job) {
  job.seq = 4096;
  return plan_training(model, job).blocks.back();
}

Graphs graphs_of(const TrainingBlock& block) { return {block.graphs.begin(), block.graphs.end()}; }

TEST(SparseAttention, EveryRankRunsTheWholeIndexerForEveryDraftToken) {
  const Model model = load_model("glm-5");
  const Deployment deployment{.layout = {.tp = 8}, .speculation = {.tokens = 2}};
  const Graphs step = {decode_graph(model, deployment, model.layers[0], 5, 9000)};
  const IndexScores scores = operators<IndexScores>(step).at(0);
  EXPECT_EQ(std::tuple(scores.batch, scores.tokens, scores.context, scores.heads),
            std::tuple(5, 3, 9000, 32));
  const SparseMla attention = operators<SparseMla>(step).at(0);
  EXPECT_EQ(std::tuple(attention.tokens, attention.heads, attention.top_k), std::tuple(3, 8, 2048));
}

TEST(SparseAttention, ShortPromptsAndSharingLayersRunNoIndexer) {
  const Model model = load_model("glm-5.2");
  Deployment deployment;
  deployment.software.sparse.dense_short_prompts = true;
  const auto kernels = [&](Count layer, Count tokens) {
    const Graphs prompt = {prefill_graph(model, deployment, model.layers[layer], 1, tokens)};
    return std::tuple(operators<IndexTopK>(prompt).size(), operators<SparseMla>(prompt).size(),
                      operators<Attention>(prompt).size());
  };
  EXPECT_EQ(kernels(2, 2048), std::tuple(0, 0, 1));
  EXPECT_EQ(kernels(2, 2049), std::tuple(1, 1, 0));
  EXPECT_EQ(kernels(3, 2049), std::tuple(0, 1, 0));
}

TEST(SparseAttention, CompressedLayersSeeTheirWindowAndTheirCompressedKeys) {
  const Model model = load_model("deepseek-v4-flash");
  const auto keys = [&](Count layer) {
    const SparseMla op =
        operators<SparseMla>({decode_graph(model, {}, model.layers[layer], 1, 12'800)}).at(0);
    return op.top_k + op.window;
  };
  EXPECT_EQ(keys(0), 128);
  EXPECT_EQ(keys(2), 128 + 512);
  EXPECT_EQ(keys(3), 128 + 100);
}

TEST(SparseAttention, OnlyTheIndexersWorkGrowsWithTheSequence) {
  const Model model = layer_of("deepseek-v3.2", 0);
  const double more =
      (model_flops_per_token(model, 1 << 21) - model_flops_per_token(model, 1 << 20)).value();
  // A token scores half of the further keys on average, with 64 heads of 128, in three passes.
  EXPECT_NEAR(more / product(3, 2, 64, 128, 1 << 19), 1, 0.001);
}

TEST(Mixers, EveryForwardOperatorHasItsBackwardOne) {
  const auto both = [](const auto& ops) {
    return ops.size() == 2 && !ops[0].backward && ops[1].backward;
  };
  for (const Layout& layout : {Layout{}, Layout{.tp = 2, .cp = 2}}) {
    const TrainingJob job{.layout = layout, .sequence_parallel = layout.tp > 1};
    for (const char* name : {"deepseek-v3.2", "deepseek-v4-flash", "minimax-m3"}) {
      const Graphs graphs = graphs_of(trained(layer_of(name, 4), job));
      EXPECT_TRUE(both(operators<SparseMla>(graphs)) && both(operators<IndexScores>(graphs)))
          << name;
      EXPECT_EQ(calls(graphs, "exposed cp all_gather"), calls(graphs, "exposed cp reduce_scatter"));
    }
    for (const char* name : {"qwen3.5-397b-a17b", "kimi-k3", "nemotron-3-nano"}) {
      const Graphs graphs = graphs_of(trained(layer_of(name, 0), job));
      EXPECT_TRUE(both(operators<Scan>(graphs)) && both(operators<ShortConv>(graphs))) << name;
    }
  }
}

TEST(Mixers, ContextParallelRanksScanWholeSequencesOfFewerHeads) {
  const Graphs graphs =
      graphs_of(trained(layer_of("nemotron-3-nano", 0), {.layout = {.tp = 2, .cp = 4}}));
  const Scan scan = operators<Scan>(graphs).at(0);
  EXPECT_EQ(std::tuple(scan.tokens, scan.heads, scan.kv_heads), std::tuple(4096, 8, 1));
  EXPECT_EQ(calls(graphs, "exposed cp all_to_all"), 4);
}

TEST(Mixers, HyperConnectionsWidenWhatIsKeptAndSent) {
  const Model model = layer_of("deepseek-v4-flash", 2);
  const Bytes stream = Bytes(2) * product(4096, 4, 4096);
  EXPECT_EQ(trained(model, {.recompute = Recompute::full}).kept, stream);
  EXPECT_EQ(plan_parameters(model, {.seq = 4096}).boundary, stream);
}

TEST(Speculation, TheModuleAndTheCopiesOfTheStateTakeMemoryOnlyWhenUsed) {
  const Model model = load_model("qwen3.5-397b-a17b");
  const ServerMemory plain = server_memory(model, {}, {}, 80 * gibibyte);
  const ServerMemory drafting =
      server_memory(model, {.speculation = {.tokens = 3}}, {}, 80 * gibibyte);
  EXPECT_EQ(drafting.weights - plain.weights, Bytes(2) * predictor_parameters(model));
  EXPECT_EQ(drafting.cache.per_token, plain.cache.per_token * 16 / 15);
  EXPECT_EQ(drafting.cache.state, plain.cache.state * 4);
  const auto [draft, own] = drafter_of(model, {.speculation = {.tokens = 3}});
  EXPECT_EQ(calls({token_graph(draft, own, draft.layers.at(0), 1)}, "join_embedding"), 1);
}

}  // namespace
}  // namespace rooftile
