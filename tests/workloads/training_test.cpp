#include "workloads/training/training.h"

#include <gtest/gtest.h>

#include "sim/operators/experts/routing.h"
#include "tests/workloads/toy_model.h"
#include "workloads/training/training_memory.h"

namespace rooftile {
namespace {

using namespace testing;

constexpr double seq = 32;
constexpr double parameters = 2 * 36'992 + 2 * 64'000 + 64;
// Forward FLOP of one sequence.
constexpr double layer_matrices = 2 * seq * 36'864;
constexpr double head_matrix = 2 * seq * 64'000;
constexpr double causal_attention = 4 * 64 * seq * (seq + 1) / 2;
constexpr double plain_step = 3 * (2 * layer_matrices + head_matrix) + 2 * 3.5 * causal_attention;

// One micro-batch through every block.
Graphs step(TrainingJob job, const Model& model = toy_model()) {
  job.seq = 32;
  const TrainingPlan plan = plan_training(model, job);
  Graphs graphs;
  for (const auto& chunk : plan.parts) {
    for (const std::size_t block : chunk)
      graphs.insert(graphs.end(), plan.blocks[block].graphs.begin(),
                    plan.blocks[block].graphs.end());
  }
  return graphs;
}

MemoryUse training_memory(const Model& model, const TrainingJob& job, Count stage = 0) {
  return stage_memory(plan_training(model, job), job, stage);
}

double bytes_of(const MemoryUse& use, std::string_view name) {
  for (const auto& category : use.categories) {
    if (category.name == name) return category.size.value();
  }
  return 0;
}

TEST(Training, BackwardTakesTwiceTheForwardProducts) {
  EXPECT_EQ(flop(step({})), plain_step);
  EXPECT_EQ(flop(step({.micro_batch = 2})), 2 * plain_step);
  EXPECT_EQ(model_flops_per_token(toy_model(), 32).value() * seq, plain_step - causal_attention);
}

TEST(Training, RecomputationRepeatsTheAttentionCoreOrTheLayer) {
  EXPECT_EQ(flop(step({.recompute = Recompute::selective})), plain_step + 2 * causal_attention);
  EXPECT_EQ(flop(step({.recompute = Recompute::full})),
            plain_step + 2 * (layer_matrices + causal_attention));
}

TEST(Training, UnfusedAttentionComputesTheMaskedScoresToo) {
  EXPECT_EQ(flop(step({.flash = false})),
            3 * (2 * layer_matrices + head_matrix) + 2 * 3 * 4 * 64 * seq * seq);
}

TEST(Training, TensorRanksSplitTheWorkAndReduceFourTimesALayer) {
  const auto phases = step({.layout = {.tp = 2}});
  EXPECT_EQ(flop(phases), plain_step / 2);
  // Besides the layers': the embedding, the loss, and the head's input gradient.
  EXPECT_EQ(calls(phases, "exposed tp all_reduce"), 2 * 4 + 3);
  Model parallel = toy_model();
  parallel.block = Block::parallel;
  EXPECT_EQ(calls(step({.layout = {.tp = 2}}, parallel), "exposed tp all_reduce"), 2 * 3 + 3);
}

TEST(Training, SequenceParallelismGathersAgainForTheWeightGradients) {
  const auto phases = step({.layout = {.tp = 2}, .sequence_parallel = true});
  EXPECT_EQ(calls(phases, "exposed tp reduce_scatter"), 2 * 4 + 2);
  EXPECT_EQ(calls(phases, "exposed tp all_gather"), 2 * 6 + 3);
  EXPECT_EQ(flop(phases), plain_step / 2);
}

TEST(Training, PerOperatorRecomputationRepeatsSomeProducts) {
  const TrainingJob job{.recompute = Recompute::selective,
                        .software = {.selective = Selective::operators}};
  // The output projection, and one of the gate and the up-projection.
  EXPECT_EQ(flop(step(job)), plain_step + 2 * 2 * seq * (64 * 64 + 64 * 128));
}

TEST(Training, AWeightGradientSumsOverRowsSoThatAnyNumberOfTokensIsAligned) {
  const TrainingPlan plan = plan_training(toy_model(), {.seq = 33, .schedule = &zero_bubble()});
  const auto& product = std::get<Gemm>(plan.blocks.back().graphs[2].tasks.at(0).op);
  EXPECT_EQ(product.k, 33);
  EXPECT_EQ(product.layout, Transposes::tn);
}

TEST(Training, ZeroBubbleSplitsOffExactlyTheWeightGradients) {
  const TrainingPlan plan = plan_training(toy_model(), {.seq = 32, .schedule = &zero_bubble()});
  EXPECT_EQ(flop({plan.blocks.back().graphs[2]}), layer_matrices);
  EXPECT_EQ(flop(step({.schedule = &zero_bubble()})), plain_step);
}

TEST(Training, ARingPassesKeysOnAndTheirGradientsBack) {
  const Graphs graphs = step({.layout = {.cp = 4}});
  EXPECT_EQ(calls(graphs, "forward attention"), 2 * 4);
  // A rank's 8 tokens have 2 heads of keys and of values, 16 wide.
  EXPECT_EQ(bytes_moved(graphs, "exposed cp send_recv"),
            2 * (3 * (1 + 2) + 1) * 8 * 2 * 2 * 16 * 2);
  EXPECT_NEAR(flop(graphs) / (plain_step / 4), 1, 0.01);
}

TEST(Training, ARingsKeptResultIsStoredOnceAndNotExchangedAgain) {
  TrainingJob job{.seq = 32,
                  .recompute = Recompute::selective,
                  .software = {.selective = Selective::operators}};
  const Bytes whole = plan_training(toy_model(), job).blocks.back().kept;
  job.layout.cp = 4;
  EXPECT_EQ(plan_training(toy_model(), job).blocks.back().kept, whole / 4);
  EXPECT_EQ(bytes_moved(step(job), "exposed cp send_recv"),
            bytes_moved(step({.layout = {.cp = 4}}), "exposed cp send_recv"));
}

TEST(Training, AllToAllTradesTokensForHeadsAndBack) {
  const Graphs graphs = step({.layout = {.cp = 2}, .context_method = ContextMethod::all_to_all});
  EXPECT_EQ(bytes_moved(graphs, "exposed cp all_to_all"), 2 * 2 * 16 * (128 + 64) * 2);
  EXPECT_EQ(flop(graphs), plain_step / 2);
}

TEST(Training, ExpertsSendEachAssignmentOutAndBackInBothPasses) {
  const Graphs spread = step({.layout = {.copies = 4, .gpus_per_node = 8, .ep = 4}}, toy_experts());
  EXPECT_EQ(bytes_moved(spread, "exposed ep all_to_all"), 2 * 4 * seq * 2 * 64 * 2);
  EXPECT_EQ(flop(spread), flop(step({}, toy_experts())));
  EXPECT_EQ(flop(spread),
            model_flops_per_token(toy_experts(), 32).value() * seq + causal_attention);
}

TEST(Training, LoraSkipsTheFrozenGradientsAndTheirState) {
  constexpr double adapters = 2 * 4 * ((64 + 128) + (64 + 64) + (64 + 256) + (128 + 64));
  EXPECT_EQ(flop(step({.lora_rank = 4})),
            plain_step - (2 * layer_matrices + head_matrix) + 6 * seq * adapters);
  const MemoryUse use = training_memory(toy_model(), {.lora_rank = 4});
  EXPECT_EQ(bytes_of(use, "optimizer state"), 12 * adapters);
  EXPECT_EQ(bytes_of(use, "weights"), 2 * (parameters + adapters));
}

TEST(Training, Fp8NarrowsTheLayersAndNotTheHead) {
  const auto narrow = [&](std::string_view name) {
    return total(step({.precision = parse_precision("fp8")}), [&](const Task& task) {
      return task.name == name && std::get<Gemm>(task.op).precision.weight == DType::fp8 ? 1 : 0;
    });
  };
  EXPECT_EQ(narrow("forward qkv"), 2);
  EXPECT_EQ(narrow("backward mlp_down"), 4);
  EXPECT_EQ(narrow("forward lm_head"), 0);
}

TEST(Training, OnlyTheBackwardFp8ProductsPromoteTheirSums) {
  const auto promoting = [&](const char* dtype, std::string_view name) {
    return total(step({.precision = parse_precision(dtype)}), [&](const Task& task) {
      return task.name == name && std::get<Gemm>(task.op).promotes_sums ? 1 : 0;
    });
  };
  EXPECT_EQ(promoting("fp8", "forward qkv"), 0);
  EXPECT_EQ(promoting("fp8", "backward qkv"), 4);
  EXPECT_EQ(promoting("bf16", "backward qkv"), 0);
}

TEST(TrainingMemory, StateTakesEighteenBytesAParameterUntilZeroShardsIt) {
  for (Count zero = 0; zero <= 3; ++zero) {
    const MemoryUse use = training_memory(toy_model(), {.layout = {.copies = 4}, .zero = zero});
    EXPECT_EQ(bytes_of(use, "optimizer state"), 12 * parameters / (zero >= 1 ? 4 : 1));
    EXPECT_EQ(bytes_of(use, "gradients"), 4 * parameters / (zero >= 2 ? 4 : 1));
    EXPECT_EQ(bytes_of(use, "weights"), 2 * parameters / (zero >= 3 ? 4 : 1));
    EXPECT_EQ(bytes_of(use, "working buffers") > 0, zero >= 2);
  }
}

TEST(TrainingMemory, ALayerKeepsWhatItsBackwardPassReads) {
  const auto values_per_token = [](TrainingJob job) {
    job.seq = 32;
    return plan_training(toy_model(), job).blocks.back().kept.value() / 2 / seq;
  };
  // Two norms' inputs and outputs; then qkv, the heads' outputs, gate and up, and their product.
  constexpr double whole = 4 * 64;
  constexpr double split = 128 + 64 + 256 + 128;
  EXPECT_EQ(values_per_token({}), whole + split);
  EXPECT_EQ(values_per_token({.layout = {.tp = 2}}), whole + split / 2);
  EXPECT_EQ(values_per_token({.layout = {.tp = 2}, .sequence_parallel = true}),
            (whole + split) / 2);
  EXPECT_EQ(values_per_token({.flash = false}), whole + split + 4 * seq);
  EXPECT_EQ(values_per_token({.flash = false, .recompute = Recompute::selective}), whole + split);
  EXPECT_EQ(values_per_token({.recompute = Recompute::full}), 64);
}

TEST(TrainingMemory, HybridShardingAndExpertsShardOverFewerRanks) {
  EXPECT_EQ(
      bytes_of(training_memory(toy_model(), {.layout = {.copies = 8}, .zero = 3, .zero_group = 2}),
               "weights"),
      parameters);
  constexpr double experts = 2 * 8 * 3 * 64 * 32;
  const double dense = as_double(total_parameters(toy_experts())) - experts;
  const MemoryUse use = training_memory(toy_experts(), {.layout = {.copies = 8, .ep = 4}});
  EXPECT_EQ(bytes_of(use, "weights"), 2 * (dense + experts / 4));
  EXPECT_EQ(bytes_of(use, "optimizer state"), 12 * (dense + experts) / 8);
}

TEST(TrainingMemory, TheScheduleDecidesHowManyMicroBatchesAStageHolds) {
  const auto held = [](const PipelineSchedule* schedule, Count stage) {
    TrainingJob job{.layout = {.pp = 4}, .seq = 32, .micro_batches = 1000, .schedule = schedule};
    const double many = bytes_of(training_memory(toy_model(4), job, stage), "activations");
    job.micro_batches = 1;
    const double one = bytes_of(training_memory(toy_model(4), job, stage), "activations");
    return 1 + (many - one) / plan_training(toy_model(4), job).blocks.back().kept.value();
  };
  EXPECT_EQ(held(&one_forward_one_backward(), 1), 3);
  EXPECT_EQ(held(&one_forward_one_backward(), 2), 2);
  // Two more wait for their weight gradients, with the four products' inputs and output gradients.
  EXPECT_DOUBLE_EQ(held(&zero_bubble(), 2), 2 + 2 * (320 + 512) / 832.0);
  EXPECT_EQ(held(&gpipe(), 2), 1000);
}

TEST(TrainingMemory, WhatIsOffloadedMovesToTheHost) {
  const Model model = toy_model(16);
  const MemoryUse state = training_memory(model, {.seq = 32, .offloads_optimizer = true});
  EXPECT_EQ(state.total() + state.on_host, training_memory(model, {.seq = 32}).total());
  const TrainingJob job{.seq = 32, .offloads_activations = true};
  const MemoryUse activations = training_memory(model, job);
  EXPECT_EQ(activations.on_host, 16 * plan_training(model, job).blocks.back().kept);
  EXPECT_LT(bytes_of(activations, "activations"), bytes_of(state, "activations") / 3);
}

TEST(Training, UnevenExpertsWorkOnTheBusiestGpusRowsAndKeepTheMeanOnes) {
  const Routing skewed{Routing::Kind::power_law, 1.2};
  const auto layer = [](Routing routing) {
    return plan_training(toy_experts(),
                         {.layout = {.copies = 4, .ep = 4}, .seq = 64, .routing = routing})
        .blocks.back();
  };
  const auto rows = [](const TrainingBlock& block) {
    const Dataflow& forward = block.graphs.front();
    const auto& up = std::get<Gemm>(forward.tasks.at(first_task(forward, "forward experts_up")).op);
    return up.batch * up.m;
  };
  const TrainingBlock even = layer({Routing::Kind::balanced});
  const Count busiest =
      expert_loads({.tokens = 256, .experts = 8, .top_k = 2, .ep = 4, .routing = skewed}).total;
  EXPECT_EQ(rows(even), 64 * 2);
  EXPECT_GT(busiest, rows(even));
  EXPECT_EQ(rows(layer(skewed)), round_up(busiest, 2));
  EXPECT_EQ(layer(skewed).kept, even.kept);
  EXPECT_GT(layer(skewed).peak, even.peak);
}

constexpr Precision fp8{DType::fp8, DType::fp8, DType::bf16};

Bytes kept_in_a_layer(TrainingJob job, const Model& model = toy_model()) {
  job.seq = 32;
  return plan_training(model, job).blocks.back().kept;
}

TEST(Training, NarrowInputsAreQuantisedOnceAndKeptSo) {
  const TrainingJob job{.precision = fp8, .software = {.keeps_narrow_inputs = true}};
  // Each of a layer's four products quantises its input and its result's gradient.
  EXPECT_EQ(calls(step(job), "forward quantize"), 2 * 4);
  EXPECT_EQ(calls(step(job), "backward quantize"), 2 * 4);
  // Three inputs lose a byte a value. Attention keeps its result in 16 bits beside the narrow copy.
  EXPECT_EQ((kept_in_a_layer({.precision = fp8}) - kept_in_a_layer(job)).value(),
            seq * (64 + 64 + 128 - 64));
}

TEST(Training, ForgottenResultsAreComputedAgainAndNotKept) {
  const TrainingJob job{
      .recompute = Recompute::selective,
      .software = {
          .selective = Selective::latent, .forgets_norms = true, .forgets_activation = true}};
  EXPECT_EQ((kept_in_a_layer({}) - kept_in_a_layer(job)).value(), 2 * seq * (64 + 64 + 128));
  EXPECT_EQ(calls(step(job), "recompute activation"), 2);
  EXPECT_EQ(calls(step(job), "recompute norm"), 2 * 2 + 1);
  EXPECT_EQ(calls(step(job), "recompute mlp_up"), 0);
}

TEST(Training, NarrowWeightsTakeTwoNarrowCopiesAndWideLayersKeepTheirs) {
  TrainingJob job{.precision = {DType::nvfp4, DType::nvfp4, DType::bf16},
                  .software = {.narrow_weights = true}};
  const double saved = 36'864 * (2 - 2 * size_of(DType::nvfp4).value());
  EXPECT_EQ(bytes_of(training_memory(toy_model(), job), "weights"), 2 * parameters - 2 * saved);
  job.wide_layers = 1;
  EXPECT_EQ(bytes_of(training_memory(toy_model(), job), "weights"), 2 * parameters - saved);
}

TEST(Training, QloraHoldsFourBitsAndWidensForEachProduct) {
  const TrainingJob lora{.lora_rank = 4};
  const TrainingJob qlora{.lora_rank = 4, .qlora = true};
  EXPECT_EQ(bytes_of(training_memory(toy_model(), lora), "weights") -
                bytes_of(training_memory(toy_model(), qlora), "weights"),
            2 * 36'864 * (2 - 4.125 / 8));
  EXPECT_EQ(calls(step(qlora), "forward widen weights"), 2 * 4);
  EXPECT_EQ(calls(step(qlora), "backward widen weights"), 2 * 4);
  EXPECT_EQ(flop(step(qlora)), flop(step(lora)));
  EXPECT_EQ(kept_in_a_layer(qlora), kept_in_a_layer(lora));
}

TEST(Training, MuonAndNarrowMomentsKeepLessState) {
  const auto state = [](const TrainingJob& job) {
    return bytes_of(training_memory(toy_model(), job), "optimizer state");
  };
  EXPECT_EQ(state({.moment_dtype = DType::bf16}), 8 * parameters);
  EXPECT_EQ(state({.muon = true}), 12 * parameters - 4 * 2 * 36'864);
  // Five steps of 4 r r c + 2 r r r, for matrices of 64 rows and 128, 64, 256 and 128 columns.
  const TrainingJob job{.muon = true};
  EXPECT_EQ(flop({optimizer_graph(stage_parameters(plan_training(toy_model(), job), job, 0), job)}),
            2 * 5 * 64.0 * 64 * (4 * (128 + 64 + 256 + 128) + 4 * 2 * 64));
}

TEST(Training, SplitExpertsDoTheSameWorkOnMoreTokens) {
  const TrainingJob whole{.layout = {.copies = 4, .ep = 2}};
  const TrainingJob split{.layout = {.copies = 4, .ep = 2, .expert_tp = 2}};
  EXPECT_EQ(flop(step(split, toy_experts())), flop(step(whole, toy_experts())));
  const ParameterSet experts = plan_training(toy_experts(), split).blocks.back().parameters[1];
  EXPECT_EQ(experts.held, 4 * 3 * 64 * 16);
  EXPECT_EQ(experts.holders, 1);
  // Both layers gather two ranks' rows for their experts, and again for the gradients.
  EXPECT_EQ(bytes_moved(step(split, toy_experts()), "exposed expert_tp all_gather"),
            2 * 2 * (2 * seq * 2) * 128);
}

TEST(Training, NarrowDispatchHalvesTheWayThereOnly) {
  const Graphs graphs = step({.layout = {.copies = 2, .ep = 2},
                              .precision = fp8,
                              .software = {.deduplicates_tokens = true, .narrow_dispatch = true}},
                             toy_experts());
  EXPECT_EQ(bytes_moved(graphs, "exposed ep dispatch"), 2 * 2 * seq * 64);
  EXPECT_EQ(bytes_moved(graphs, "exposed ep combine"), 2 * 2 * seq * 128);
}

TEST(Training, APredictionModuleAddsItsLayerAndASecondLoss) {
  Model model = toy_model();
  model.predictors = {1, {Layer{.joins_embedding = true}}};
  const double module =
      3 * (layer_matrices + 2 * seq * 128 * 64 + head_matrix) + 3.5 * causal_attention;
  EXPECT_EQ(flop(step({.predictors = 1}, model)), plain_step + module);
  EXPECT_EQ(flop(step({}, model)), plain_step);
  // The last stage looks up the next tokens, so it shares the embedding's gradients with the first.
  EXPECT_EQ(plan_training(model, {.layout = {.pp = 2}, .predictors = 1}).tied_gradients,
            Bytes(4 * 64'000));
}

TEST(Training, OverheadsComeOnTopOfTheTensors) {
  const MemoryUse use = training_memory(
      toy_model(),
      {.layout = {.tp = 2, .copies = 2},
       .seq = 64,
       .software = {
           .runtime_memory = Bytes(1000), .communicator_memory = Bytes(100), .fragmentation = 2}});
  // The whole job, tp and dp have a communicator each. The logits are as large as any tensor.
  EXPECT_EQ((use.needed() - use.total()).value(), 1000 + 3 * 100 + 2 * (2 * 64 * 500));
}

}  // namespace
}  // namespace rooftile
