#include "readers/configs/model_file.h"

#include <gmock/gmock.h>

#include <map>

#include "arch/catalog.h"
#include "base/schema/result.pb.h"
#include "base/text/text.h"
#include "tests/support/files.h"
#include "workloads/model/shard.h"

namespace rooftile {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::refusal;
using testing::ScratchFolder;
using testing::shared_path;

// `extra` stands on line 2, and `type` on line 3.
std::string config(const std::string& extra, const std::string& type = "llama") {
  return "{\n" + extra + "\n\"model_type\": \"" + type + R"(",
    "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4,
    "intermediate_size": 128, "vocab_size": 1000})";
}

Model read(const std::string& text) { return load_model(ScratchFolder().write("my.json", text)); }

std::string refusal_of(const std::string& text) {
  return refusal([&] { read(text); });
}

TEST(Model, BuiltInsHaveTheirPublishedParameterCounts) {
  const std::map<std::string, Count> counts = {
      {"llama-2-7b", 6'738'415'616},      {"llama-2-13b", 13'015'864'320},
      {"llama-2-70b", 68'976'648'192},    {"llama-3-8b", 8'030'261'248},
      {"Llama-3.1-70B", 70'553'706'496},  {"llama-3-405b", 405'853'388'800},
      {"llama-3.2-1b", 1'235'814'400},    {"mistral-7b", 7'241'732'096},
      {"qwen2.5-7b", 7'615'616'512},      {"qwen3-0.6b", 596'049'920},
      {"qwen2.5-72b", 72'706'203'648},    {"qwen3-8b", 8'190'735'360},
      {"qwen3-32b", 32'762'123'264},      {"gemma-2-9b", 9'241'705'984},
      {"gemma-3-27b", 27'009'346'304},    {"deepseek-v3", 671'026'404'352},
      {"glm-4.5", 352'797'814'784},       {"gpt-oss-120b", 116'829'156'672},
      {"llama-4-scout", 107'769'861'120}, {"mixtral-8x7b", 46'702'792'704},
      {"qwen3-30b-a3b", 30'532'122'624},  {"qwen3-next-80b-a3b", 79'674'391'296}};
  for (const auto& [name, count] : counts)
    EXPECT_EQ(total_parameters(load_model(name)), count) << name;
  for (const std::string& name : builtin_names(Kind::model)) {
    EXPECT_TRUE(load_model(name).warnings.empty()) << name;
  }
}

TEST(Model, Gpt3HasTwelveSquaresAndThirteenVectorsALayer) {
  constexpr Count width = 12288;
  EXPECT_EQ(total_parameters(load_model("gpt3-175b")),
            96 * (12 * width * width + 13 * width) + (51200 + 2048 + 2) * width);
}

TEST(Model, ATokenUsesOnlyItsOwnExperts) {
  EXPECT_EQ(active_parameters(load_model("mixtral-8x7b")),
            46'702'792'704 - Count{32} * 6 * 3 * 4096 * 14336);
}

TEST(Model, SamplesLoadExactly) {
  SKIP_WITHOUT_SHARED();
  std::ifstream expected(shared_path("samples/hf-configs/expected.csv"));
  int loaded = 0;
  for (std::string line; std::getline(expected, line);) {
    const std::vector<std::string> cells = split(line, ',');
    if (cells[0] == "file") continue;
    const std::string file = shared_path("samples/hf-configs") / cells[0];
    EXPECT_EQ(total_parameters(load_model(file)), std::stoll(cells[1])) << file;
    ++loaded;
  }
  EXPECT_GE(loaded, 28);
}

TEST(Model, MeasuredShapesLoad) {
  SKIP_WITHOUT_SHARED();
  const auto folder = shared_path("measured/models");
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    const std::string name = file.path().stem();
    EXPECT_TRUE(load_model(name, folder).warnings.empty()) << name;
  }
  EXPECT_EQ(total_parameters(load_model("mpt-125m", folder)), 125'311'488);
}

TEST(Model, IsFoundAsAFolderOrByNameBeforeTheBuiltIns) {
  const ScratchFolder scratch;
  scratch.write("tiny/config.json", config(""));
  scratch.write("llama-3-8b.json", config(""));
  EXPECT_EQ(load_model(scratch.path() / "tiny").name, "tiny");
  EXPECT_EQ(load_model("tiny", scratch.path()).hidden, 64);
  EXPECT_EQ(load_model("llama-3-8b", scratch.path()).hidden, 64);
  EXPECT_EQ(load_model("llama-3-70b", scratch.path()).hidden, 8192);
  EXPECT_THAT(refusal([&] { load_model(scratch.path()); }), HasSubstr("holds no config.json"));
  EXPECT_THAT(refusal([] { load_model("lama-3-8b"); }), HasSubstr("did you mean 'llama-3-8b'"));
}

TEST(Model, ReadsWindowsByFamilyAndByList) {
  const auto windows = [](const std::string& extra, const std::string& type) {
    return read(config(R"("sliding_window": 8,)" + extra, type)).layers;
  };
  EXPECT_THAT(windows("", "mistral"), ElementsAre(Layer{8}, Layer{8}));
  EXPECT_THAT(windows("", "gemma2"), ElementsAre(Layer{8}, Layer{0}));
  EXPECT_THAT(windows("", "qwen2"), ElementsAre(Layer{0}, Layer{0}));
  EXPECT_THAT(windows(R"("use_sliding_window": true, "max_window_layers": 1,)", "qwen2"),
              ElementsAre(Layer{0}, Layer{8}));
  EXPECT_THAT(windows(R"("layer_types": ["full_attention", "sliding_attention"],)", "gemma2"),
              ElementsAre(Layer{0}, Layer{8}));
}

TEST(Model, WhatIsSwitchedOffIsAbsent) {
  const std::string listed = R"("layer_types": ["sliding_attention", "sliding_attention"],)";
  const std::string off =
      R"("hidden_act": "silu", "sliding_window": 8, "use_sliding_window": false,)";
  for (const std::string type : {"qwen2", "qwen2_5_vl", "smollm3", "gemma2", "novel"}) {
    EXPECT_THAT(read(config(off, type)).layers, ElementsAre(Layer{}, Layer{})) << type;
    EXPECT_THAT(read(config(off + listed, type)).layers, ElementsAre(Layer{}, Layer{})) << type;
  }
  for (const std::string keys :
       {R"("sliding_window": null,)", R"("disable_sliding_window": true,)"})
    EXPECT_THAT(read(config(keys, "gemma2")).layers, ElementsAre(Layer{}, Layer{})) << keys;
  for (const std::string keys :
       {R"("num_experts": 8, "use_moe": false,)", R"("kv_lora_rank": 8, "use_mla": false,)"})
    EXPECT_THAT(read(config(keys)).layers, ElementsAre(Layer{}, Layer{})) << keys;
  EXPECT_THAT(read(config(R"("hidden_act": "silu", "sliding_window": 8, "use_sliding_window": true,
                             "max_window_layers": 1,)",
                          "novel"))
                  .layers,
              ElementsAre(Layer{0}, Layer{8}));
}

TEST(Model, AVisionTowerTakesMemoryButIsNoPartOfTheLanguageModel) {
  // Transformers counts 423,060,336 and 871,932,416 parameters beside these language models.
  EXPECT_NEAR(ratio(load_model("gemma-3-27b").vision_parameters, 423'060'336), 1, 0.01);
  EXPECT_NEAR(ratio(load_model("llama-4-scout").vision_parameters, 871'932'416), 1, 0.07);
  const Model plain = read(config(""));
  const Model seeing =
      read(config(R"("vision_config": {"depth": 2, "hidden_size": 8, "patch_size": 2,
      "intermediate_size": 16, "hidden_act": "silu", "spatial_merge_size": 2},)"));
  constexpr Count tower = 2 * (4 * 8 * 8 + 3 * 8 * 16) + 3 * 2 * 2 * 8 + 32 * 32 + 32 * 64;
  EXPECT_EQ(total_parameters(seeing), total_parameters(plain));
  EXPECT_EQ(weight_bytes(seeing, {}, {}) - weight_bytes(plain, {}, {}), Bytes(2) * tower);
  EXPECT_THAT(read(config(R"("vision_config": {},)")).warnings,
              ElementsAre(HasSubstr("vision tower's memory is not counted")));
}

TEST(Model, ReadsANestedLanguageModelWithTheOuterDtype) {
  const Model model = read(R"({"dtype": "float16", "text_config": )" + config("") + "}");
  EXPECT_EQ(model.dtype, "fp16");
  EXPECT_EQ(total_parameters(model), 2 * (4 * 64 * 64 + 3 * 64 * 128 + 2 * 64) + 2 * 64'000 + 64);
}

TEST(Model, RefusesOtherStructuresByName) {
  EXPECT_THAT(refusal_of(config(R"("moe_num_experts": 8,)")),
              HasSubstr("my.json:2: moe_num_experts: experts in this form"));
  EXPECT_THAT(refusal_of(config(R"("index_topk": 8,)")), HasSubstr("sparse attention"));
  EXPECT_THAT(refusal_of(config(R"("mamba_d_state": 8,)")), HasSubstr("recurrent layers other"));
  EXPECT_THAT(refusal_of(config(R"("mamba_n_heads": 8,)")),
              HasSubstr("which layers are recurrent"));
  EXPECT_THAT(refusal_of(config(R"("layer_types": ["conv", "conv"],)")),
              HasSubstr("'conv' layers"));
  EXPECT_THAT(refusal_of(config(R"("hidden_act": "gelu",)", "bert")),
              HasSubstr("model type 'bert'"));
  EXPECT_EQ(read(config(R"("num_experts": 0,)")).depth(), 2);
}

TEST(Model, ANewFamilyIsReadByTheKeysThatItHas) {
  const Model model =
      read(config(R"("hidden_act": "silu", "n_routed_experts": 4, "num_experts_per_tok": 2,
      "moe_intermediate_size": 16, "n_shared_experts": 2, "first_k_dense_replace": 1,)",
                  "novel"));
  EXPECT_THAT(model.layers, ElementsAre(Layer{}, Layer{.feed_forward = FeedForward::experts}));
  EXPECT_EQ(total_parameters(model) - total_parameters(read(config(""))),
            4 * 64 + 3 * 64 * (6 * 16 - 128));
}

TEST(Model, AHybridPatternGivesEachLayerOnePart) {
  const Model model = read(config(R"("hybrid_override_pattern": "M-", "mamba_num_heads": 8,
      "mamba_head_dim": 16, "ssm_state_size": 4, "n_groups": 2, "num_key_value_heads": 4,)",
                                  "nemotron_h"));
  constexpr Count convolved = 128 + 2 * 2 * 4;
  constexpr Count mamba = 64 * (convolved + 128 + 8) + 5 * convolved + 24 + 128 + Count{128} * 64;
  EXPECT_EQ(total_parameters(model), mamba + Count{2} * (64 * 128 + 64 + 64'000) + 64);
}

TEST(Model, IsFoundInTheHubsCacheOrSaysHowToGetIt) {
  const ScratchFolder cache;
  cache.write("models--Org--Tiny/refs/main", "bbb\n");
  cache.write("models--Org--Tiny/snapshots/aaa/config.json", "{}");
  cache.write("models--Org--Tiny/snapshots/bbb/config.json", config(""));
  setenv("HF_HUB_CACHE", cache.path().c_str(), 1);
  EXPECT_EQ(load_model("org/tiny").hidden, 64);
  EXPECT_THAT(refusal([] { load_model("org/other"); }),
              HasSubstr("hf download org/other config.json"));
  unsetenv("HF_HUB_CACHE");
}

TEST(Model, YarnExtendsTheContext) {
  EXPECT_EQ(
      read(config(R"("max_position_embeddings": 32, "rope_scaling": {"type": "yarn", "factor": 4.0,
      "original_max_position_embeddings": 32},)"))
          .max_context,
      128);
}

TEST(Model, WarnsWhenAFamilyIsTakenForLlama) {
  EXPECT_THAT(read(config(R"("hidden_act": "silu",)", "novel")).warnings,
              ElementsAre(HasSubstr("read as llama")));
}

TEST(Model, AnUnknownFamilyWithKeysThatAreNotUnderstoodIsRefused) {
  const std::string usual = R"("hidden_act": "silu", "rms_norm_eps": 1e-6, "eos_token_id": 2,
      "rope_theta": 1e4, "use_cache": true, "torch_dtype": "float16", "novelty": null,)";
  EXPECT_EQ(read(config(usual, "novel")).depth(), 2);
  const std::string odd = usual + R"("num_loops": 4, "gated": false,)";
  EXPECT_THAT(refusal_of(config(odd, "novel")),
              AllOf(HasSubstr("'novel' is not known"), HasSubstr("'num_loops', 'gated'.")));
  EXPECT_EQ(read(config(odd, "llama")).depth(), 2);
}

TEST(Model, MalformedConfigsNameTheLineTheKeyAndTheCure) {
  for (const std::string value : {"0", "-2", "1.5", "\"two\"", "[2]", "1e30", "NaN"}) {
    EXPECT_THAT(refusal_of(config("\"num_key_value_heads\": " + value + ",")),
                AllOf(HasSubstr("my.json:2: num_key_value_heads"), HasSubstr("whole number")));
  }
  EXPECT_THAT(refusal_of(config(R"("num_key_value_heads": 3,)")),
              HasSubstr("does not divide the 4"));
  EXPECT_THAT(refusal_of(config(R"("tie_word_embeddings": "maybe",)")), HasSubstr("true or false"));
  EXPECT_THAT(refusal_of(config(R"("torch_dtype": "bfloat17",)")),
              HasSubstr("my.json:2: torch_dtype"));
  EXPECT_THAT(refusal_of(R"({"model_type": "llama"})"), HasSubstr("hidden_size: is missing"));
  EXPECT_THAT(refusal_of(replace_all(config(""), "64", "66")), HasSubstr("add head_dim"));
  EXPECT_THAT(refusal_of("[1, 2]"), HasSubstr("not a model's config"));
}

double kv_per_gpu(const std::string& name, Count tp, Count tokens = 1) {
  const Model model = load_model(name);
  return kv_bytes(model, tp, tokens, DType::bf16).value();
}

TEST(KvCache, HeadsAreReplicatedOnceTpExceedsThem) {
  EXPECT_EQ(kv_per_gpu("llama-3-70b", 1), 327'680);
  EXPECT_EQ(kv_per_gpu("llama-3-70b", 8), 40'960);
  EXPECT_EQ(kv_per_gpu("llama-3-70b", 16), 40'960);
}

TEST(KvCache, AnExplicitHeadDimWins) {
  EXPECT_EQ(summarize(load_model("qwen3-32b")).kv_bytes_per_token(), 262'144);
}

TEST(KvCache, AWindowCapsItsOwnLayers) {
  EXPECT_EQ(kv_per_gpu("gemma-2-9b", 1, 8192), 21.0 * (8192 + 4096) * 2 * 8 * 256 * 2);
}

}  // namespace
}  // namespace rooftile
