#include <fmt/format.h>

#include <limits>

#include "app/cli/common_options.h"
#include "app/cli/evidence_options.h"
#include "app/report/pictures.h"
#include "app/report/validation_text.h"
#include "base/schema/rules.pb.h"
#include "scenario/vocabulary.h"
#include "validate/accuracy/accuracy.h"
#include "validate/accuracy/counters.h"
#include "validate/accuracy/micro_figures.h"
#include "validate/draft/draft.h"
#include "validate/fit/fit.h"

namespace rooftile {
namespace {

// Keeps the machine and method fields, and clears the workload's.
schema::Scenario settings_of(schema::Scenario scenario) {
  for (const Field* field : scenario_fields()) {
    if (field->name() == "twin" && scenario.twin() == "none") continue;
    if (!rules_of(*field).used_by().empty()) scenario.GetReflection()->ClearField(&scenario, field);
  }
  return scenario;
}

void keep_unfitted_rows(double share, Evidence& evidence) {
  const std::size_t all = evidence.rows.size();
  std::erase_if(evidence.rows,
                [&](const Measurement& row) { return !is_left_out(row.scenario, share); });
  if (evidence.rows.empty()) {
    throw InputError("--left-out",
                     fmt::format("none of the {} rows has a shape that is left out", all));
  }
  evidence.micro.clear();
  evidence.notes.push_back(
      fmt::format("only the {} of {} rows whose shapes a fit with --leave-out {} does not see",
                  evidence.rows.size(), all, share));
}

// Throws InputError if no measurement could be compared.
void require_comparison(const schema::Validation& report) {
  if (report.overall().has_error() || !report.microbenchmarks().empty() ||
      !report.profiles().empty()) {
    return;
  }
  if (report.failures().empty()) {
    throw InputError("there is no measured value to compare with, such as a column time_us");
  }
  throw InputError(report.failures(0).first_place(), report.failures(0).error());
}

Answer run_validate(const Arguments& arguments, Console& console) {
  const schema::Scenario overrides = scenario_of(arguments);
  const Parallelism parallelism{threads_of(arguments), progress_of(console, "rows")};
  const Simulator simulator({models_folder_of(arguments), simulator_options_of(arguments).consent});
  Evidence evidence =
      arguments.words.empty()
          ? shipped_evidence(overrides)
          : read_evidence(paths_of(arguments), {.overrides = overrides,
                                                .models_folder = models_folder_of(arguments),
                                                .assumes_one_gpu = true});
  check_overrides(simulator, overrides, evidence.rows);
  review_columns(simulator, evidence, console);
  if (arguments.has("left_out") || arguments.has("leave_out")) {
    keep_unfitted_rows(left_out_share_of(arguments), evidence);
  }

  schema::Validation report;
  report.set_version(format_version);
  report.mutable_files()->Add(evidence.files.begin(), evidence.files.end());
  report.mutable_notes()->Add(evidence.notes.begin(), evidence.notes.end());
  for (const Profile& profile : evidence.profiles) {
    add_profile(simulator, profile, arguments.value("launch_id"), overrides, report);
  }
  std::vector<ComparedValue> values = add_accuracy(simulator, evidence.rows, parallelism, report);
  add_microbenchmarks(simulator, evidence.micro, settings_of(overrides), report);
  for (const std::string& mismatch : card_mismatches(simulator, evidence, overrides)) {
    report.add_warnings(mismatch);
  }
  require_comparison(report);
  Answer answer = answer_of(std::move(report), validation_text);
  answer.pictures = [values = std::move(values)] { return compared_pictures(values); };
  return answer;
}

}  // namespace

Command validate_command() {
  std::vector<Option> options = row_options(
      {{.name = "left_out", .help = "only the shapes that `calibrate` leaves out"},
       leave_out_option(),
       {"launch_id", "ID", "the launch of an Nsight Compute CSV (default: the longest)"}});
  return {.name = "validate",
          .summary = "Compare predictions with measurements from real GPUs",
          .words = "[FILE_OR_DIR...]",
          .words_help =
              "Each is a CSV table with measured columns, an nccl-tests log, a result or log of "
              "vLLM, SGLang, AIPerf, Megatron or torchtitan, a PyTorch profiler trace, a folder of "
              "them such as rooftile-measure writes, or an Nsight Compute CSV, "
              "whose kernel is given by --op and the flags of 'rooftile kernel'. With none, the "
              "built-in cited figures are used.",
          .most_words = std::numeric_limits<std::size_t>::max(),
          .options = std::move(options),
          .examples = {"validate", "validate results --calibration lab.yaml --left-out",
                       "validate ncu.csv --device h100-sxm --op gemm --m 2208 --n 2048 --k 5608"},
          .run = run_validate};
}

}  // namespace rooftile
