#include <algorithm>
#include <cmath>

#include "arch/card_name.h"
#include "base/text/text.h"
#include "readers/results/log_lines.h"
#include "readers/results/tools.h"
#include "readers/results/training_steps.h"

namespace rooftile::results {
namespace {

// Llama's rule: two thirds of four times the width, scaled, and rounded up to a multiple.
double llama_mlp_width(const Facts& arguments) {
  const double plain = std::floor(8 * arguments.number({"dim"}).value_or(0) / 3);
  const double multiple = arguments.positive({"multiple_of"}).value_or(1);
  const double scaled = std::floor(plain * arguments.number({"ffn_dim_multiplier"}).value_or(1));
  return std::ceil(scaled / multiple) * multiple;
}

// The shape in a model's printed arguments, for the families whose arguments are known.
Facts shape_of(std::string_view name, const Facts& arguments) {
  Facts shape;
  const bool is_llama = name.starts_with("llama2") || name.starts_with("llama3");
  const bool is_deepseek = name.starts_with("deepseek_v3");
  const bool is_qwen = name.starts_with("qwen3 ") && !arguments.is_true("moe_enabled");
  if (!arguments.has("dim") || (!is_llama && !is_deepseek && !is_qwen)) return shape;
  shape.set("model_type", is_llama ? "llama" : is_qwen ? "qwen3" : "deepseek_v3");
  shape.set("hidden_size", arguments.text({"dim"}));
  shape.set("num_hidden_layers", arguments.text({"n_layers"}));
  shape.set("num_attention_heads", arguments.text({"n_heads"}));
  shape.set("num_key_value_heads", arguments.text({"n_kv_heads"}));
  shape.set("vocab_size", arguments.positive({"vocab_size"}));
  shape.set("tie_word_embeddings", arguments.is_true("enable_weight_tying") ? "true" : "false");
  shape.set("intermediate_size",
            is_llama ? llama_mlp_width(arguments) : arguments.number({"inter_dim", "hidden_dim"}));
  shape.copy(arguments, {"head_dim"});
  if (!is_deepseek) return shape;
  const std::string nested = arguments.text({"moe_args"});
  const Facts experts =
      nested.empty() ? arguments : python_facts(nested.substr(nested.find('(') + 1));
  shape.copy(arguments, {"kv_lora_rank", "qk_nope_head_dim", "qk_rope_head_dim", "v_head_dim"});
  shape.set("q_lora_rank", arguments.positive({"q_lora_rank"}));
  shape.set("moe_intermediate_size", arguments.text({"moe_inter_dim"}));
  shape.set("first_k_dense_replace", arguments.text({"n_dense_layers"}));
  shape.set("num_experts", experts.text({"num_experts", "n_routed_experts"}));
  shape.set("num_experts_per_tok", experts.text({"top_k", "n_activated_experts"}));
  shape.set("n_shared_experts", experts.text({"num_shared_experts", "n_shared_experts"}));
  return shape;
}

// The degrees in "['dp_shard', 'tp'], [4, 2]".
Facts mesh_of_lists(std::string_view text) {
  const std::size_t middle = text.find("], [");
  if (middle == std::string_view::npos || middle == 0 || !contains(text.substr(middle + 1), "]"))
    return {};
  const std::vector<std::string> names = split(text.substr(1, middle - 1), ',');
  const std::vector<std::string> degrees = split(text.substr(middle + 4), ',');
  Facts mesh;
  mesh.set("pp", "1");  // so that a lone GPU's mesh is not empty
  for (std::size_t axis = 0; axis < std::min(names.size(), degrees.size()); ++axis)
    mesh.set(python_value(names[axis]), leading_number(degrees[axis]));
  return mesh;
}

std::string schedule_of(std::string_view name) {
  const std::string key = lower(name);
  if (contains(key, "dualpipe")) return "dualpipe_v";
  if (contains(key, "zerobubble") || contains(key, "zero_bubble")) return "zero_bubble";
  if (contains(key, "interleaved")) return "interleaved";
  return contains(key, "gpipe") || contains(key, "looped") ? "gpipe" : "1f1b";
}

class TitanReader {
 public:
  explicit TitanReader(const Log& log) : log_(log), lines_(log.text) {}

  std::vector<Run> read() && {
    while (lines_.next()) {
      if (lines_.has("step:") && lines_.has("loss:")) {
        read_step();
        continue;
      }
      if (lines_.has("Starting job") || lines_.has("device mesh with") ||
          lines_.has("local batch size") || lines_.has("tokens per DP rank"))
        end_run();
      read_job();
      read_features();
    }
    if (runs_.empty() && steps_.empty() && !mesh_.all().empty()) add_run();
    end_run();
    return std::move(runs_);
  }

 private:
  void read_step() {
    const std::optional<double> step = lines_.number_after("step:");
    // The rate is of one GPU. It was called wps until late 2024.
    const std::string_view label = lines_.has("wps:") ? "wps:" : "tps:";
    const auto rate = lines_.number_after(label, lines_.is_whole() ? "" : "mfu");
    if (!step || !rate || lines_.has("validate step")) return;
    // Where the set-up was not kept, only the steps' numbers tell one run from the next.
    if (mesh_.all().empty() && !steps_.empty() && *step == 1 && steps_.back().step > 1) end_run();
    if (run_.line == 0) run_.line = lines_.number();
    steps_.push_back({*step, *rate});
  }

  void read_job() {
    Facts& columns = run_.columns;
    if (lines_.has("device mesh with")) {
      mesh_ = lines_.has("parallelism:") ? python_facts(lines_.after("parallelism:"))
                                         : mesh_of_lists(lines_.after("device mesh with "));
      if (run_.line == 0) run_.line = lines_.number();
    } else if (const auto memory = lines_.number_after(" with ", "GiB memory");
               memory && lines_.has(" capacity: ")) {
      const std::string_view name = lines_.after(" capacity: ", " with ");
      const std::string_view card = name.substr(0, name.find(" ("));
      columns.set("card", card);
      columns.set("device", device_of_card(card, *memory * gibibyte));
    } else if (lines_.has("Building ") && lines_.has("Args(")) {
      run_.model.shape = shape_of(lines_.after("Building "), python_facts(lines_.after("Args(")));
      job_.set("max_seq_len", lines_.number_after("max_seq_len=", ","));
    } else if (const auto count = lines_.number_after("size: ", "total parameters")) {
      run_.model.name = lines_.after("Model ", "size: ");
      run_.model.parameters = *count;
    } else if (lines_.has("local batch size")) {
      job_.set("local_batch", lines_.number_after("local batch size", ","));
      columns.set("global_batch", lines_.number_after("global batch size", ","));
      columns.set("seq", lines_.number_after("sequence length", ","));
    } else if (const auto seq = lines_.number_after("maximum context length", ","); seq > 0) {
      // Releases of 2026 count a batch in tokens.
      columns.set("seq", seq);
      job_.set("local_batch",
               quotient(lines_.number_after("initialized with", "tokens per DP"), seq));
      columns.set("global_batch", quotient(lines_.number_after("per DP rank,", "tokens per"), seq));
    } else if (lines_.has("Using pipeline schedule ")) {
      columns.set("schedule", schedule_of(lines_.after("Using pipeline schedule ")));
      job_.set("micro_batches", lines_.number_after(" with ", "microbatches"));
      job_.set("chunks", lines_.number_after("microbatches and", "stages"));
    }
  }

  void read_features() {
    if (lines_.has("Applied ") && lines_.has("activation checkpointing")) {
      const bool is_full = contains(lower(lines_.after("Applied ", "activation")), "full");
      run_.columns.set("recompute", is_full ? "full" : "selective");
    }
    if (lines_.has("Applied CPU Offloading")) run_.columns.set("offload_optimizer", "true");
    if (lines_.has("Applied DDP")) job_.set("replicates", "true");
    if (lines_.has("Compiling ") || lines_.has("torch.compile")) job_.set("compiles", "true");
    if (!lines_.has("Swapped to ") && !lines_.has("training active")) return;
    if (lines_.has("Float8")) run_.columns.set("dtype", "fp8");
    if (lines_.has("MX")) run_.columns.set("dtype", "mxfp8");
  }

  void set_layout() {
    const auto degree = [&](Facts::Names names) { return mesh_.positive(names).value_or(1); };
    const double tp = degree({"tp", "sp"});
    const double cp = degree({"cp"});
    const double pp = degree({"pp"});
    const double in_experts = degree({"dp_shard_in_ep"});
    const double shards = degree({"dp_shard", "dp_shard_mod_ep", "dp"}) * in_experts * cp;
    const double copies = degree({"dp_replicate"});
    Facts& columns = run_.columns;
    columns.set("gpus", copies * shards * tp * pp);
    columns.set("tp", tp);
    columns.set("pp", pp);
    if (cp > 1) columns.set("cp", cp);
    if (mesh_.has("dp_shard_in_ep") || degree({"ep"}) > 1) {
      columns.set("ep", mesh_.has("ep") ? degree({"ep"}) : in_experts * cp);
      columns.set("expert_tp", mesh_.has("ep") ? degree({"etp"}) : tp);
    }
    columns.set("zero", shards > 1 && !job_.has("replicates") ? "3" : "0");
    if (shards > 1 && copies > 1) columns.set("zero_group", shards);
    if (const auto chunks = job_.positive({"chunks"}); chunks > pp)
      columns.set("vpp", *chunks / pp);
    if (!columns.has("recompute")) columns.set("recompute", "none");
    if (!job_.has("compiles"))
      run_.warnings.emplace_back(
          "the log shows no torch.compile, which the stack torchtitan assumes");
  }

  // A step's time follows from the rate and the tokens of one GPU's batch.
  void set_step_time() {
    const auto stated = [&](std::string_view name) {
      return (run_.columns.has(name) ? run_.columns : log_.flags).number({name});
    };
    const std::optional<double> rate = steady_value(steps_, run_);
    run_.columns.set("tokens_per_s_per_gpu", rate);
    const auto batch = stated("global_batch");
    const auto seq = stated("seq");
    const auto gpus = stated("gpus");
    if (rate && batch && seq && gpus)
      run_.columns.set("step_time_s", *batch * *seq / *gpus / *rate);
  }

  void add_run() {
    Facts& columns = run_.columns;
    run_.needs.insert(run_.needs.end(), {"gpus", "global_batch", "micro_batch", "seq"});
    columns.set("command", "train");
    columns.set("source", "torchtitan-log");
    columns.set("stack", "torchtitan");
    if (!columns.has("dtype")) columns.set("dtype", "bf16");
    if (!columns.has("seq")) columns.set("seq", job_.positive({"max_seq_len"}));
    if (!mesh_.all().empty()) set_layout();
    const auto local = job_.positive({"local_batch"});
    if (local && (job_.has("micro_batches") || mesh_.number({"pp"}).value_or(1) == 1))
      columns.set("micro_batch", *local / job_.positive({"micro_batches"}).value_or(1));
    set_step_time();
    runs_.push_back(std::move(run_));
    check_run_count(runs_.size(), log_.file);
  }

  void end_run() {
    if (steps_.empty()) return;
    add_run();
    run_ = {};
    mesh_ = job_ = {};
    steps_.clear();
  }

  const Log& log_;
  LogLines lines_;
  Run run_;
  Facts mesh_;
  Facts job_;                      // what the set-up says that is no column
  std::vector<LoggedStep> steps_;  // in tokens a second
  std::vector<Run> runs_;
};

}  // namespace

std::vector<Run> read_torchtitan_log(const Log& log) {
  const auto is_there = [&](std::string_view mark) { return contains(log.text, mark); };
  if (!is_there("device mesh with") && !(is_there("mfu:") && is_there("loss:"))) return {};
  return TitanReader(log).read();
}

}  // namespace rooftile::results
