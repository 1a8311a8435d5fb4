#include "readers/measurements/column_rules.h"

#include <gmock/gmock.h>

#include "arch/catalog.h"
#include "base/schema/result.pb.h"
#include "base/schema/stack.pb.h"
#include "readers/measurements/columns.h"
#include "readers/measurements/stated_model.h"
#include "tests/support/files.h"

namespace rooftile {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using testing::refusal;

Measurement first_row(const std::string& table) {
  return parse_measurements(table, "t.csv").rows.at(0);
}

void expect_scenario(const std::string& table, const std::string& fields) {
  schema::Scenario expected;
  merge_fields(parse_document("{" + fields + "}", "test"), expected);
  const Measurement row = first_row(table);
  EXPECT_EQ(row.error, "") << table;
  EXPECT_EQ(row.scenario.ShortDebugString(), expected.ShortDebugString()) << table;
}

TEST(ColumnRules, ReadVllmsNames) {
  expect_scenario(
      "tensor_parallel_size,dtype,quantization,kv_cache_dtype,input_len,output_len,"
      "max_num_batched_tokens,gpu_memory_utilization,enforce_eager,cpu_offload_gb\n"
      "4,bfloat16,fp8,fp8_e4m3,4000,100,2048,0.8,True,0\n",
      "command: infer, tp: 4, dtype: fp8, kv_dtype: fp8, input_tokens: 4000, output_tokens: 100, "
      "max_batched_tokens: 2048, memory_fraction: 0.8, set: [stack.serving.max_graph_tokens=0]");
  expect_scenario("isl,dtype,quantization,kv_cache_dtype,enforce_eager\n8,auto,None,auto,False\n",
                  "command: infer, input_tokens: 8");
  expect_scenario("tensor_parallel_size,data_parallel_size,enable_expert_parallel\n2,4,true\n",
                  "command: infer, tp: 2, attention_dp: 4, ep: 8");
  expect_scenario("request_rate,max_concurrency,num_prompts\ninf,16,160\n",
                  "command: infer, mode: closed, concurrency: 16, requests: 160");
  expect_scenario("isl;max_num_seqs\n4.096;1.024\n",
                  "command: infer, input_tokens: 4096, set: [stack.serving.max_sequences=1024]");
  expect_scenario("qps,max_model_len,max_num_seqs\n5,8192,64\n",
                  "command: serve, request_rate: 5, max_context: 8192, "
                  "set: [stack.serving.max_sequences=64]");
}

TEST(ColumnRules, SglangsAndTensorRtsTpIsNotOursBesideCopiesOfAttention) {
  const std::string header = "tp_size,dp_size,enable_dp_attention\n";
  expect_scenario(header + "8,4,True\n", "command: infer, tp: 2, attention_dp: 4");
  expect_scenario(header + "8,4,False\n", "command: infer, tp: 8, replicas: 4");
  expect_scenario("tp,enable_attention_dp\n8,true\n", "command: infer, tp: 1, attention_dp: 8");
}

TEST(ColumnRules, ReadAiConfiguratorsResults) {
  const std::string table =
      "isl,osl,concurrency,request_rate,bs,ttft,num_total_gpus,tp,dp,moe_tp,moe_ep,gemm,kvcache,"
      "backend,version,system\n4000,500,64,3.2,16,410.5,8,2,4,2,4,fp8_block,fp8,trtllm,1.0.0,h200_"
      "sxm\n";
  expect_scenario(
      table,
      "command: infer, device: h200_sxm, stack: trtllm, dtype: fp8_block, kv_dtype: fp8, "
      "gpus: 8, tp: 2, ep: 4, attention_dp: 4, concurrency: 64, input_tokens: 4000, "
      "output_tokens: 500");
  EXPECT_THAT(first_row(table).measured, ElementsAre(Pair("ttft_ms", 410.5)));
}

TEST(ColumnRules, ReadMegatronsNames) {
  expect_scenario(
      "--tensor-model-parallel-size,pipeline_model_parallel_size,data_parallel_size,"
      "global_batch_size,micro_batch_size,seq_length,recompute_granularity,"
      "use_distributed_optimizer,bf16,fp8,num_layers,num_layers_per_virtual_pipeline_stage\n"
      "2,4,8,256,2,8192,selective,False,True,hybrid,32,2\n",
      "command: train, dtype: fp8, seq: 8192, tp: 2, pp: 4, vpp: 4, dp: 8, global_batch: 256, "
      "micro_batch: 2, zero: 0, recompute: selective");
}

TEST(ColumnRules, AUnitInAColumnsNameIsConverted) {
  for (const auto& [table, column, value] :
       std::vector<std::tuple<std::string, std::string, double>>{
           {"op,time_ms\ngemm,1.5", "time_us", 1500},
           {"op,Latency (ns)\ngemm,1500", "time_us", 1.5},
           {"op,time_ms,time_us\ngemm,1.5,1500", "time_us", 1500},
           {"zero,step_time_ms\n1,2500", "step_time_s", 2.5},
           {"zero,elapsed time per iteration (ms)\n1,2500", "step_time_s", 2.5},
           {"zero,peak_memory_mib\n1,512", "peak_memory_gib", 0.5},
           {"isl,mean_ttft_s\n1,0.25", "ttft_ms", 250}}) {
    EXPECT_THAT(first_row(table).measured, ElementsAre(Pair(column, value))) << table;
  }
  EXPECT_EQ(first_row("isl,max_ttft_s\n1,2\n").scenario.max_ttft_ms(), 2000);
}

TEST(ColumnRules, MegatronsRecipeChoosesTheScales) {
  expect_scenario("gbs,fp8_format,fp8_recipe\n8,e4m3,blockwise\n",
                  "command: train, global_batch: 8, dtype: fp8_block");
  expect_scenario("gbs,fp8_format,fp8_recipe\n8,e4m3,mxfp8\n",
                  "command: train, global_batch: 8, dtype: mxfp8");
  expect_scenario("gbs,fp8_format,fp8_recipe\n8,hybrid,delayed\n",
                  "command: train, global_batch: 8, dtype: fp8");
}

TEST(ColumnRules, WhatCannotBeFollowedIsRefusedByName) {
  for (const auto& [table, cause] : std::vector<std::pair<std::string, std::string>>{
           {"isl,quantization\n1,gguf", "quantization 'gguf' cannot be followed"},
           {"isl,cpu_offload_gb\n1,10", "cpu_offload_gb '10' cannot be followed"},
           {"isl,speculative_method,num_speculative_tokens\n1,ngram,3", "only a draft model's"},
           {"isl,cuda_graph_sizes\n1,[1 2]", "cuda_graph_max_bs"},
           {"isl,max_prefill_tokens\n1,512", "max_batched_tokens"},
           {"isl,tp,moe_dense_tp_size\n1,8,1", "dense layers are split"},
           {"gbs,fp8_format,fp8_recipe\n8,hybrid,custom", "that recipe is not modelled"},
           {"isl,data_parallel_size\n1,2", "call the column replicas"},
           {"isl,tp,moe_ep,moe_tp\n1,8,2,2", "moe_tp '2' cannot be followed"},
           {"concurrency,max_num_seqs\n64,8", "a static batch runs all at once"},
           {"concurrency,seq_len\n1,512", "give the prompt as input_tokens"},
           {"gbs,recompute_method\n8,block", "recompute_method 'block'"},
           {"isl,tp,tp_size\n1,2,4", "tp '2' and tp_size '4' give tp as"},
           {"isl,dtype,quantization\n1,fp8,awq", "give dtype as 'fp8' and as 'w4a16'"},
           {"op,time_us,time_ms\ngemm,10,10", "give time_us as '10' and as '10000'"}}) {
    EXPECT_THAT(refusal([&text = table] { first_row(text); }),
                ::testing::AllOf(HasSubstr("t.csv:2: "), HasSubstr(cause)));
  }
  EXPECT_THAT(refusal([] { first_row("isl,tensor_parallel_szie\n1,2"); }),
              HasSubstr("did you mean 'tensor_parallel_size'"));
  MeasurementOptions settled;
  settled.overrides.set_dtype("w4a16");
  EXPECT_EQ(parse_measurements("isl,quantization\n1,gguf", "f", settled).rows[0].scenario.dtype(),
            "w4a16");
}

TEST(ColumnRules, AStatedShapeMustBeTheModels) {
  const auto check = [](const std::string& layers) {
    check_stated_models(
        Simulator(), {first_row("model,gbs,hidden_size,num_layers\nllama-3-8b,8,4096," + layers)});
  };
  EXPECT_NO_THROW(check("32"));
  EXPECT_THAT(refusal([&] { check("4"); }), HasSubstr("num_layers is 4, but llama-3-8b has 32"));
}

TEST(ColumnRules, OtherColumnsAreNamedAsUnused) {
  EXPECT_THAT(
      parse_measurements("input_tokens,Notes,p95_ttft_ms,time_us,samples,predicted_ttft_ms,osl\n"
                         "1,x,2,3,4,5,\n",
                         "f")
          .unused,
      ElementsAre("Notes", "p95_ttft_ms", "time_us"));
}

TEST(ColumnRules, EveryFieldThatARuleSetsExistsAndTakesItsValue) {
  const auto check = [](const FieldPatterns& patterns) {
    for (const auto& [name, pattern] : patterns) {
      if (is_measured_column(name) || name == "card" || name == "version") continue;
      schema::Scenario scenario;
      schema::Stack stack;
      schema::ModelSummary model;
      Message* message = &scenario;
      if (name.starts_with("stack.")) message = &stack;
      if (name.starts_with("model.")) message = &model;
      const std::string path = name.substr(name.find('.') + 1);
      EXPECT_NO_THROW(find_field(*message, path, "")) << name;
      if (pattern.find_first_of("$=") == std::string::npos) {
        EXPECT_NO_THROW(set_field(*message, path, pattern, "")) << name;
      }
    }
  };
  for (const std::string& column : ruled_columns()) {
    for (const ColumnRule* rule : rules_for(column)) {
      check(rule->sets.value_or(FieldPatterns()));
      for (const auto& [value, patterns] : rule->values) check(patterns);
    }
  }
  // A comma in an unquoted cause would begin another key.
  const Node file = builtin_document("columns.yaml");
  for (const Node& rule : file.find("rules")->children) {
    for (const Node& part : rule.children) {
      EXPECT_THAT(part.key, ::testing::AnyOf("names", "for", "beside", "unless", "values", "field",
                                             "sets", "equals", "at_least", "cause"));
    }
  }
}

TEST(ColumnRules, TheFieldsOfCodeAreReadOnlyBesideCode) {
  const MeasurementFile plain =
      parse_measurements("device,op,m,n,k,grid,block,node\nh100,gemm,8,8,8,4x4,big,a7\n", "t.csv");
  EXPECT_EQ(plain.rows.at(0).error, "");
  EXPECT_EQ(plain.unused, (std::vector<std::string>{"grid", "block", "node"}));

  MeasurementOptions options;
  options.overrides.add_grid(9);
  options.overrides.add_arg("N=3");
  const MeasurementFile code = parse_measurements(
      "device,code,grid,block,arg,arg.N\nh100,a.cu,\"4,4\",\"16,128\",\"x=fp32[2,2], n=1\",2\n",
      "t.csv", options);
  EXPECT_THAT(code.rows.at(0).scenario.grid(), ::testing::ElementsAre(9));
  EXPECT_THAT(code.rows.at(0).scenario.block(), ::testing::ElementsAre(16, 128));
  EXPECT_THAT(code.rows.at(0).scenario.arg(), ::testing::ElementsAre("x=fp32[2,2]", "n=1", "N=3"));
}

}  // namespace
}  // namespace rooftile
