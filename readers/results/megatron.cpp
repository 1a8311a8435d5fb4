#include <algorithm>

#include "base/text/text.h"
#include "readers/results/log_lines.h"
#include "readers/results/megatron_arguments.h"
#include "readers/results/tools.h"
#include "readers/results/training_steps.h"

namespace rooftile::results {
namespace {

// Megatron has about 700.
constexpr std::size_t most_arguments = 4096;

class MegatronReader {
 public:
  explicit MegatronReader(const Log& log) : log_(log), lines_(log.text) {}

  std::vector<Run> read() && {
    while (lines_.next()) {
      if (lines_.has("- arguments -")) {
        end_run();
        arguments_ = {};
        line_ = lines_.number();
        is_past_arguments_ = false;
      } else if (lines_.has("- end of arguments -")) {
        is_past_arguments_ = true;
      } else if (lines_.has("elapsed time per iteration (")) {
        read_step();
      } else if (!is_past_arguments_ && lines_.has(" .")) {
        read_argument();
      } else {
        read_sizes();
      }
    }
    if (runs_.empty() && line_ > 0 && steps_.empty()) add_run();
    end_run();
    return std::move(runs_);
  }

 private:
  // The line is "name ........ value", after any prefix.
  void read_argument() {
    const std::string_view line = lines_.text();
    for (std::size_t dots = line.find(" ."); dots != std::string_view::npos;
         dots = line.find(" .", dots + 1)) {
      const std::size_t end = line.find_first_not_of('.', dots + 1);
      if (end == std::string_view::npos || line[end] != ' ') continue;
      const std::string_view before = line.substr(0, dots);
      if (arguments_.all().size() < most_arguments && lines_.is_whole())
        arguments_.set(before.substr(before.find_last_of(" \t") + 1),
                       python_value(line.substr(end)));
      return;
    }
  }

  void read_step() {
    const bool in_seconds = lines_.has("per iteration (s):");
    // Primus prints this step's time, a slash and the running mean.
    const auto time =
        lines_.number_after(in_seconds ? "per iteration (s):" : "per iteration (ms):", "|");
    const auto step = lines_.number_after("iteration ", "/");
    if (!time || !step) return;
    if (!steps_.empty() && *step < steps_.back().step) end_run();
    // While the batch ramps up, earlier steps are of another size.
    if (const auto batch = lines_.number_after("global batch size:", "|");
        batch && batch != batch_) {
      if (batch_) steps_.clear();
      batch_ = batch;
    }
    if (line_ == 0) line_ = lines_.number();
    steps_.push_back({*step, (*time * (in_seconds ? Seconds(1) : millisecond)).value()});
  }

  void read_sizes() {
    if (lines_.has("padded vocab (size:"))
      arguments_.set("padded_vocab_size", lines_.number_after("(new size:", ")"));
    if (const auto count = lines_.number_after("model parallel rank (0, 0):");
        count && lines_.is_whole())
      arguments_.set("first_rank_parameters", count);
    // The first step's peak comes before the optimizer has made its state, and so is too low.
    if (const auto peak = lines_.number_after("| max allocated:", "|");
        peak && lines_.number_after("(after", "iterations) memory (MB)") > 1)
      peak_ = std::max(peak_, *peak * mebibyte);
  }

  // The first rank's count tells the vocabulary, which the arguments often leave to the tokenizer.
  void count_parameters(StatedModel& model) const {
    const auto number = [&](std::string_view name) {
      return arguments_.positive({name}).value_or(1);
    };
    const bool is_uneven = arguments_.has("decoder_first_pipeline_num_layers") ||
                           arguments_.has("decoder_last_pipeline_num_layers") ||
                           arguments_.has("pipeline_model_parallel_layout") ||
                           arguments_.is_true("account_for_embedding_in_pipeline_split") ||
                           arguments_.is_true("account_for_loss_in_pipeline_split") ||
                           arguments_.is_true("standalone_embedding_stage");
    if (is_uneven || !arguments_.has("first_rank_parameters")) return;
    const double tp = number("tensor_model_parallel_size");
    model.parameters = number("first_rank_parameters") * tp;
    model.counted_experts = tp / number("expert_model_parallel_size") /
                            arguments_.positive({"expert_tensor_parallel_size"}).value_or(tp);
    if (const double stages = number("pipeline_model_parallel_size"); stages > 1)
      model.counted_layers = number("num_layers") / stages;
  }

  void add_run() {
    Run run;
    run.line = line_;
    run.needs.insert(run.needs.end(), {"gpus", "global_batch", "micro_batch", "seq"});
    run.columns.set("command", "train");
    run.columns.set("source", "megatron-log");
    add_megatron_arguments(arguments_, run);
    count_parameters(run.model);
    if (batch_) run.settings.set("global_batch_size", batch_);
    run.columns.set("step_time_s", steady_value(steps_, run));
    if (peak_ > Bytes(0)) run.columns.set("peak_memory_gib", peak_ / gibibyte);
    runs_.push_back(std::move(run));
    check_run_count(runs_.size(), log_.file);
  }

  void end_run() {
    if (steps_.empty()) return;
    add_run();
    steps_.clear();
    batch_.reset();
    peak_ = {};
    line_ = 0;
  }

  const Log& log_;
  LogLines lines_;
  Count line_ = 0;  // where the run began, or 0 before one
  Facts arguments_;
  // Other dumps with dots follow Megatron's, such as DeepSpeed's.
  bool is_past_arguments_ = false;
  std::vector<LoggedStep> steps_;  // in seconds
  std::optional<double> batch_;
  Bytes peak_;
  std::vector<Run> runs_;
};

}  // namespace

std::vector<Run> read_megatron_log(const Log& log) {
  if (!contains(log.text, "elapsed time per iteration (") &&
      !contains(log.text, "- end of arguments -"))
    return {};
  return MegatronReader(log).read();
}

}  // namespace rooftile::results
