// The commands that answer one scenario.
#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "app/cli/common_options.h"
#include "app/report/pictures.h"
#include "app/report/result_text.h"
#include "app/report/timeline_text.h"
#include "scenario/simulator.h"
#include "scenario/vocabulary.h"

namespace rooftile {
namespace {

// A file that a run can write beside its report. "-" prints it in the report's place.
struct ArtifactFlag {
  Option option;
  std::vector<std::string> commands;
  std::optional<std::string> Artifacts::* text;
};

const std::vector<ArtifactFlag>& artifact_flags() {
  static const std::vector<ArtifactFlag> flags = {
      {{.name = "requests_out",
        .value = "FILE",
        .help = "write a CSV with each request's times",
        .output = Output::requests},
       {"infer", "serve"},
       &Artifacts::requests},
      {{.name = "dump_program",
        .value = "[FILE]",
        .help = "write the tile program, for --program",
        .bare_value = "-",
        .output = Output::program},
       {"kernel"},
       &Artifacts::program},
      {{.name = "dump_graph",
        .value = "[FILE]",
        .help = "write the operator graph as CSV, for `replay`",
        .bare_value = "-",
        .output = Output::graph},
       {"train", "infer", "replay"},
       &Artifacts::graph}};
  return flags;
}

// Writes the requested artifacts, and returns whether any went to standard output.
bool write_artifacts(const Arguments& arguments, Artifacts& artifacts, Console& console) {
  bool printed = false;
  const auto put = [&](const std::string& name, Output kind, const std::string& text) {
    if (arguments.value(name) != "-") return arguments.file(name, kind).write(text, console.reads);
    console.out << text;
    printed = true;
  };
  for (const ArtifactFlag& flag : artifact_flags()) {
    const std::optional<std::string>& text = artifacts.*flag.text;
    if (text && flag.option.output) put(flag.option.name, *flag.option.output, *text);
  }
  if (!artifacts.timeline) return printed;
  if (artifacts.timeline->empty()) {
    throw InputError("--timeline",
                     "there is nothing to draw, as for a collective, a kernel's roofline bound or "
                     "a server that completes no request");
  }
  put("timeline", Output::timeline, perfetto_text(*artifacts.timeline));
  return printed;
}

Answer run_simulation(const std::string& name, const Arguments& arguments, Console& console) {
  const auto scenario = std::make_shared<schema::Scenario>(scenario_of(arguments));
  scenario->set_command(name);
  if (!arguments.words.empty())
    name == "replay" ? scenario->set_trace(arguments.words.front())
                     : scenario->set_op(arguments.words.front());
  Artifacts artifacts;
  for (const ArtifactFlag& flag : artifact_flags()) {
    if (arguments.has(flag.option.name)) artifacts.*flag.text = "";
  }
  if (arguments.has("timeline")) artifacts.timeline.emplace(Timeline::Detail::full);
  const SimulatorOptions options = simulator_options_of(arguments);
  const std::shared_ptr<const Simulator> simulator =
      console.simulator ? console.simulator(options) : std::make_shared<const Simulator>(options);
  Answer answer = answer_of(
      simulator->run(*scenario, &artifacts),
      [scenario](const schema::Result& result) { return result_text(result, *scenario); });
  answer.pictures = [simulator, scenario] { return scenario_pictures(*simulator, *scenario); };
  answer.is_printed = write_artifacts(arguments, artifacts, console);
  return answer;
}

Command simulation(Command command) {
  command.options = scenario_options(command.name);
  command.options.insert(command.options.end(), {json_option(),
                                                 html_option(),
                                                 {.name = "timeline",
                                                  .value = "FILE",
                                                  .help = "also write a trace that Perfetto opens",
                                                  .output = Output::timeline},
                                                 run_code_option()});
  if (command.name != "kernel") command.options.push_back(models_option());
  for (const ArtifactFlag& flag : artifact_flags()) {
    if (std::ranges::count(flag.commands, command.name) > 0) command.options.push_back(flag.option);
  }
  command.run = std::bind_front(run_simulation, command.name);
  return command;
}

}  // namespace

Command kernel_command() {
  return simulation(
      {.name = "kernel",
       .summary = "Time one operator on one GPU, or one collective on several",
       .words = "OP",
       .words_help = fmt::format("OP is one of {}. 'rooftile kernel OP --help' shows only the "
                                 "flags of that one. With --program or --code there is no OP, and "
                                 "'rooftile kernel code --help' shows the flags for code.",
                                 fmt::join(kernel_ops(), ", ")),
       .most_words = 1,
       .examples = {"kernel gemm --device h100-sxm --dtype bf16 --m 4096 --n 4096 --k 4096",
                    "kernel gemm --device h100-sxm --m 16 --n 8k --k 8k --scale hbm.bandwidth=1.5",
                    "kernel attention_prefill --device h100-sxm --seq 8k --heads 32 --kv-heads 8",
                    "kernel attention_decode --device mi300x --batch 32 --context 4096 --heads 32",
                    "kernel rmsnorm --device a100-sxm-80gb --rows 8192 --cols 4096",
                    "kernel all_reduce --device h100-sxm --gpus 64 --bytes 1GiB"}});
}

Command train_command() {
  return simulation(
      {.name = "train",
       .summary = "Predict a training step: time, throughput, memory and cost",
       .examples = {
           "train --model llama-3-8b --device h100-sxm --gpus 8 --seq 4096 --global-batch 64",
           "train --model llama-3-70b --device mi300x --gpus 64 --tp 8 --recompute full",
           "train --model llama-3-405b --device h100-sxm --gpus 16k --tp 8 --pp 16 --vpp 8 --seq "
           "8k",
           "train --model deepseek-v3 --device gb200 --gpus 256 --pp 4 --ep 64 --recompute full"}});
}

Command infer_command() {
  return simulation(
      {.name = "infer",
       .summary = "Predict inference: latency, throughput, memory and cost",
       .examples = {
           "infer --model llama-3-70b --device h100-sxm --tp 4 --concurrency 16",
           "infer --model deepseek-v3 --device h200-sxm --tp 8 --mode closed --concurrency 64",
           "infer --model llama-3-8b --device h100-sxm --input-tokens 8k --set hbm.type=hbm4"}});
}

Command serve_command() {
  return simulation(
      {.name = "serve",
       .summary = "Predict a server under arriving requests: percentiles, goodput and cost",
       .examples = {"serve --model llama-3-8b --device h100-sxm --request-rate 5 --max-ttft-ms 200",
                    "serve --model llama-3-70b --device mi300x --gpus 8 --tp 2 --request-trace "
                    "requests.csv"}});
}

Command replay_command() {
  return simulation(
      {.name = "replay",
       .summary = "Predict a profiled job, a Chakra trace or an operator graph on any machine",
       .words = "TRACE",
       .words_help = "TRACE is a PyTorch profiler or Chakra trace, Nsight Systems' SQLite export, "
                     "rocprofv3's JSON, a folder with one for each rank, or an operator graph's "
                     "CSV. A captured decode step has no shapes; --model, --batch and --context "
                     "give it the model's.",
       .most_words = 1,
       .examples = {
           "replay trace.json.gz --device b200-sxm", "replay trace.json.gz --scale hbm.bandwidth=2",
           "replay decode.sqlite --model qwen3-8b --batch 32 --context 1024 --device h200-sxm",
           "replay examples/graph.csv --device h100-sxm"}});
}

}  // namespace rooftile
