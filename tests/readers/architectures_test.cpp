// Sparse, compressed and recurrent layers, and layers that differ, from their configs.
#include <gmock/gmock.h>

#include <map>

#include "base/schema/result.pb.h"
#include "base/text/text.h"
#include "readers/configs/model_file.h"
#include "tests/support/files.h"
#include "workloads/model/shard.h"

namespace rooftile {
namespace {

using ::testing::HasSubstr;
using testing::refusal;
using testing::ScratchFolder;
using testing::shared_path;

Model read(const std::string& text) { return load_model(ScratchFolder().write("my.json", text)); }

// Two layers of width 64, with 4 heads of 16, an MLP of 128 and 1000 tokens.
Model small(const std::string& type, const std::string& keys) {
  return read(R"({"model_type": ")" + type + "\", " + keys + R"(, "hidden_size": 64,
      "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128,
      "vocab_size": 1000, "tie_word_embeddings": false})");
}

constexpr Count ends = 2 * 64'000 + 64;
constexpr int square = 64 * 64;
constexpr int mlp = 3 * 64 * 128;
constexpr int norms = 2 * 64;
const std::string latent = R"("q_lora_rank": 32, "kv_lora_rank": 16, "qk_rope_head_dim": 8,
    "qk_nope_head_dim": 8, "v_head_dim": 8)";
const std::string indexer = R"("index_topk": 8, "index_n_heads": 2, "index_head_dim": 16)";

Count in_layers(const Model& model) { return total_parameters(model) - ends; }

double kept(const std::string& name, Count tokens, DType dtype = DType::bf16, Count tp = 1) {
  return kv_bytes(load_model(name), tp, tokens, dtype).value();
}

TEST(Architectures, BuiltInsHaveTheCountsOfTransformers) {
  const std::map<std::string, Count> counts = {{"deepseek-v3.2", 671'877'929'216},
                                               {"deepseek-v4-flash", 284'332'230'231},
                                               {"deepseek-v4-pro", 1'572'997'179'491},
                                               {"gemma-4-26b-a4b", 25'233'141'760},
                                               {"glm-5", 743'911'199'232},
                                               {"glm-5.2", 743'377'000'704},
                                               {"mimo-v2-flash", 308'778'768'832},
                                               {"minimax-m3", 426'174'565'632},
                                               {"nemotron-3-nano", 31'577'937'344},
                                               {"nemotron-3-super", 120'668'687'360},
                                               {"qwen3.5-397b-a17b", 396'346'350'336}};
  for (const auto& [name, count] : counts)
    EXPECT_EQ(total_parameters(load_model(name)), count) << name;
  EXPECT_NEAR(as_double(total_parameters(load_model("kimi-k3"))), 2.8e12, 0.05e12);
}

TEST(Architectures, SamplesHaveTheirCounts) {
  SKIP_WITHOUT_SHARED();
  const auto folder = shared_path("samples/recent/hf-configs");
  std::ifstream expected(folder / "expected.csv");
  int loaded = 0;
  for (std::string line; std::getline(expected, line);) {
    const std::vector<std::string> cells = split(line, ',');
    if (cells[0] == "file") continue;
    EXPECT_NEAR(ratio(total_parameters(load_model(folder / cells[0])), std::stoll(cells[1])), 1,
                contains(cells[2], "vendor") ? 0.02 : 0)
        << cells[0];
    ++loaded;
  }
  EXPECT_GE(loaded, 13);
}

TEST(Architectures, OnlyLayersWithAnIndexerHaveItsWeightsAndKeys) {
  const Model dense = small("deepseek_v3", latent);
  const Model sparse =
      small("glm_moe_dsa", latent + "," + indexer + R"(, "index_topk_pattern": "FS")");
  EXPECT_EQ(in_layers(sparse) - in_layers(dense), 32 * 2 * 16 + 64 * 16 + 64 * 2 + 2 * 16);
  EXPECT_EQ(kv_bytes(sparse, 4, 1, DType::bf16), Bytes(2 * 24 * 2 + 16 + 4));
  EXPECT_EQ(kept("deepseek-v3.2", 1, DType::bf16, 8), 61 * (576 * 2 + 132));
  EXPECT_EQ(kept("deepseek-v3.2", 1, DType::fp8), 61 * (656 + 132));
  EXPECT_EQ(kept("glm-5.2", 1), 78 * 576 * 2 + 21 * 132);
}

TEST(Architectures, CompressedAttentionKeepsAWindowCompressedKeysAndTheCompressorsStates) {
  // 43 layers: 21 compress by 4, with an indexer, and 20 by 128.
  constexpr double states = 4 * (21 * 8 * 4 * (512 + 128) + 20 * 128 * 2 * 512);
  EXPECT_EQ(kept("deepseek-v4-flash", 0, DType::fp8), states);
  EXPECT_EQ(kept("deepseek-v4-flash", 1024, DType::fp8, 8),
            states + 43 * 128 * 584 + 21 * 256 * (584 + 132) + 20 * 8 * 584);
}

TEST(Architectures, BlockSparseAttentionKeepsAnIndexKeyOnEveryRank) {
  EXPECT_EQ(kept("minimax-m3", 1), 2 * (60 * 4 * 256 + 57 * 128));
  EXPECT_EQ(kept("minimax-m3", 1, DType::fp8, 4), 60 * 256 + 57 * 128 * 2);
}

TEST(Architectures, MambaOneHasAStateForEachChannel) {
  const Model model = small("mamba", R"("state_size": 8, "time_step_rank": "auto")");
  // In, the convolution, x to the step, B and C, the step, A, D, out, and the layer's norm.
  EXPECT_EQ(in_layers(model),
            2 * (64 * 256 + 128 * 5 + 128 * (4 + 16) + 128 * 5 + 128 * 8 + 128 + 128 * 64 + 64));
  EXPECT_EQ(kv_bytes(model, 2, 100, DType::bf16), Bytes(2 * 64 * (8 * 4 + 3 * 2)));
}

TEST(Architectures, KimiNumbersItsLayersFromOne) {
  const Model model = small("kimi_linear", latent + R"(, "linear_attn_config": {"num_heads": 2,
      "head_dim": 8, "kda_layers": [1], "full_attn_layers": [2]})");
  EXPECT_EQ(model.layers[1].mixer, Mixer::latent);
  // Queries, keys and values with their convolution; the low-rank decay and gate; the write
  // strengths; the decays' bias and scale, the norm, and out.
  EXPECT_EQ(shard_of(model, model.layers[0], {}).parameters() - mlp - norms,
            48 * (64 + 4) + 2 * (64 * 8 + 8 * 16) + 64 * 2 + 16 + 2 + 8 + 16 * 64);
}

TEST(Architectures, TheStateHasTheConfigsDtype) {
  const std::string keys = R"("full_attention_interval": 2, "linear_num_value_heads": 4,
      "linear_num_key_heads": 2, "linear_key_head_dim": 8, "linear_value_head_dim": 8)";
  const auto state = [&](const std::string& more) {
    return kv_bytes(small("qwen3_next", keys + more), 1, 0, DType::fp8).value();
  };
  constexpr double window = 3 * (32 + 2 * 16) * 2;
  EXPECT_EQ(state(""), 4 * 64 * 4 + window);
  EXPECT_EQ(state(R"(, "mamba_ssm_dtype": "bfloat16")"), 4 * 64 * 2 + window);
}

TEST(Architectures, LatentExpertsAreNarrowAtBothEnds) {
  const Model model = small("llama", R"("num_experts": 4, "num_experts_per_tok": 1,
      "moe_intermediate_size": 8, "moe_latent_size": 16)");
  EXPECT_EQ(in_layers(model), 2 * (4 * square + norms + 64 * 4 + 2 * 64 * 16 + 4 * 3 * 16 * 8));
  EXPECT_EQ(total_parameters(model) - active_parameters(model), 2 * 3 * 3 * 16 * 8);
}

TEST(Architectures, LayersMayDifferInHeads) {
  EXPECT_EQ(kept("gemma-4-26b-a4b", 2048), 2 * 2 * (25 * 8 * 256 * 1024 + 5 * 2 * 512 * 2048));
  EXPECT_EQ(kept("mimo-v2-flash", 1000), 2 * (192 + 128) * (39 * 8 * 128 + 9 * 4 * 1000));
  const Model model =
      small("llama", R"("num_key_value_heads": 2, "num_attention_heads_per_layer": [4, 6])");
  EXPECT_EQ(in_layers(model), 2 * (square + mlp + norms) + 2 * (4 + 6) * 16 * 64);
  EXPECT_TRUE(can_shard(model, 2));
  EXPECT_FALSE(can_shard(model, 4));
}

TEST(Architectures, ASearchedModelsBlocksMayBeMissing) {
  const Model model = small("nemotron-nas", R"("block_configs": [
      {"attention": {"n_heads_in_group": 2}, "ffn": {"ffn_mult": 7.5}},
      {"attention": {"no_op": true}, "ffn": {"ffn_mult": 1}}])");
  // Two thirds of 7.5 x 64 and of 64, rounded up to 256.
  EXPECT_EQ(in_layers(model), 3 * square + 3 * 64 * (512 + 256) + 3 * 64);
  EXPECT_EQ(kv_bytes(model, 1, 1, DType::bf16), Bytes(2 * 2 * 16 * 2));
}

TEST(Architectures, SharingAndCrossAttentionLayersKeepNoCache) {
  const Model sharing = small("llama", R"("num_kv_shared_layers": 1)");
  EXPECT_EQ(in_layers(sharing), (4 + 2) * square + 2 * (mlp + norms));
  for (const Model& model : {sharing, small("llama", R"("cross_attention_layers": [1])")})
    EXPECT_EQ(kv_bytes(model, 1, 1, DType::bf16), Bytes(2 * 64 * 2));
}

TEST(Architectures, PredictionModulesAreCountedApart) {
  const Model model = small("llama", R"("num_nextn_predict_layers": 3)");
  constexpr int layer = 4 * square + mlp + norms;
  EXPECT_EQ(in_layers(model), 2 * layer);
  EXPECT_EQ(summarize(model).prediction_parameters(), 3 * (layer + 2 * square + 3 * 64));
  EXPECT_EQ(load_model("qwen3.5-397b-a17b").predictors.layers.at(0).mixer, Mixer::attention);
  EXPECT_EQ(load_model("deepseek-v4-pro").predictors.layers.at(0).compression, 0);
  EXPECT_TRUE(load_model("glm-5.2").predictors.layers.at(0).indexer);
  EXPECT_EQ(load_model("nemotron-3-super").predictors.layers.size(), 2);
}

TEST(Architectures, ANestedConfigTakesItsClasssDefaults) {
  const Model model = read(R"({"model_type": "llava", "projector_hidden_act": "gelu",
      "text_config": {"model_type": "llama"}, "vision_config": {"model_type": "clip_vision_model"}})");
  EXPECT_EQ(total_parameters(model), total_parameters(load_model("llama-2-7b")));
  EXPECT_EQ(model.vision_parameters,
            12 * 12 * 768 * 768 + 768 * (3 * 32 * 32 + 7 * 7) + (768 + 4096) * 4096);
}

TEST(Architectures, AConfigWithOnlyItsMainSizesIsItsClasssModel) {
  // DeepSeek-V3.2's sizes are its class's defaults.
  const Model sparse = read(R"({"model_type": "deepseek_v32", "hidden_size": 7168,
      "num_hidden_layers": 61, "num_attention_heads": 128, "intermediate_size": 18432,
      "vocab_size": 129280, "tie_word_embeddings": false})");
  EXPECT_EQ(total_parameters(sparse), total_parameters(load_model("deepseek-v3.2")));
  // A quarter of 40 layers keep keys and values, for 2 heads of 256.
  const Model hybrid = read(R"({"text_config": {"model_type": "qwen3_5_moe_text"}})");
  EXPECT_EQ(kv_bytes(hybrid, 1, 2, DType::bf16) - kv_bytes(hybrid, 1, 1, DType::bf16),
            Bytes(10 * 2 * 2 * 256 * 2));
  EXPECT_EQ(hybrid.experts.width, 512);
}

TEST(Architectures, TheFirstSparseLayerNeedsAnIndexerOfItsOwn) {
  EXPECT_THAT(refusal([] { small("glm_moe_dsa", R"("index_topk_pattern": "SF")"); }),
              HasSubstr("no earlier indexer"));
}

TEST(Architectures, TheSinkhornRoundsAreTheConfigs) {
  const std::string keys = R"("compress_ratios": [0, 4], "o_groups": 2, "hc_sinkhorn_iters": 2)";
  EXPECT_EQ(small("deepseek_v4", keys).sinkhorn_rounds, 2);
}

TEST(Architectures, DeepSeekV4HoldsOnlyItsExpertsInFourBits) {
  const Model model = load_model("deepseek-v4-flash");
  const Formats formats = formats_of(model, parse_precision("mxfp4"));
  const LayerShard shard = shard_of(model, model.layers[2], {});
  const std::map<std::string_view, DType> expected = {{"experts_up", DType::mxfp4},
                                                      {"mlp_up", DType::fp8_block},
                                                      {"query_up", DType::fp8_block},
                                                      {"index_query", DType::fp8_block},
                                                      {"compressor", DType::bf16}};
  for (const auto& [name, dtype] : expected)
    EXPECT_EQ(formats.of(shard[name]).weight, dtype) << name;
  EXPECT_EQ(model.quantization.cache, DType::fp8);
}

TEST(Architectures, WhatModelOptLeavesOfAnFp8CheckpointStaysInFp8) {
  const Model model = small("deepseek_v4", R"("compress_ratios": [0, 4], "o_groups": 2,
      "quantization_config": {"quant_method": "fp8", "weight_block_size": [128, 128],
      "moe_quant_algo": "NVFP4", "quant_algo": "MIXED_PRECISION", "ignore": ["*.attn.*"],
      "quantized_layers": {"layers.0.ffn.experts": {"quant_algo": "NVFP4"}}})");
  const LayerShard shard = shard_of(model, model.layers[0], {});
  EXPECT_EQ(shard["experts_up"].stored->precision.weight, DType::nvfp4);
  EXPECT_EQ(shard["query_up"].stored->precision.weight, DType::fp8_block);
}

TEST(Architectures, WhatCannotBeModelledIsRefusedWithTheCause) {
  const std::map<std::string, std::string> causes = {
      {indexer, "needs latent attention"},
      {latent + "," + indexer + R"(, "index_topk_pattern": "F")", "for each of the 2 layers"},
      {latent + "," + indexer + R"(, "index_kpool": 4)", "pool their keys"},
      {R"("num_key_value_heads_per_layer": [4, 3])", "of layer 1 do not divide"},
      {R"("per_layer_config": {"1": {"hidden_size": 8}})", "hidden_size: layers that differ"},
      {R"("block_configs": [{"attention": {"replace_with_linear": true}}, {}])",
       "replace_with_linear"}};
  for (const auto& [keys, cause] : causes)
    EXPECT_THAT(refusal([&own = keys] { small("llama", own); }), HasSubstr(cause));
  EXPECT_THAT(refusal([] { small("deepseek_v4", R"("o_groups": 2, "compress_ratios": [0, 2])"); }),
              HasSubstr("compress_ratios: layers of '2'"));
}

}  // namespace
}  // namespace rooftile
