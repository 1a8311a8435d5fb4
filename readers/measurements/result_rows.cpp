#include "readers/measurements/result_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "arch/catalog.h"
#include "arch/machine_description.h"
#include "base/core/error.h"
#include "base/text/text.h"
#include "readers/configs/model_file.h"
#include "readers/measurements/columns.h"
#include "readers/measurements/row_values.h"
#include "readers/results/model_match.h"
#include "scenario/vocabulary.h"
#include "workloads/model/shard.h"

namespace rooftile {
namespace {

using results::Facts;
using results::Run;

// The flags that describe a run, and not how it is simulated.
Facts flags_in(const schema::Scenario& overrides) {
  Facts flags;
  for (const FieldValue& value : list_fields(overrides)) {
    if (!value.field->is_repeated()) flags.set(value.path, value.text);
  }
  flags.erase({"calibration", "fidelity", "extrapolate"});
  return flags;
}

// The settings in Rooftile's names. A user cannot edit a tool's file as they would a table, so a
// setting that cannot be followed is left out with a warning.
RowValues translate_settings(Run& run) {
  const schema::Scenario no_overrides;
  for (Facts settings = run.settings;;) {
    CsvTable table;
    CsvRow row;
    for (const auto& [name, value] : settings.all()) {
      table.columns.push_back(name);
      row.cells.push_back(value);
    }
    table.header = table.columns;
    RowValues values =
        RowTranslator(table, no_overrides, false).translate(row, run.columns.text({"command"}));
    if (values.refusal.empty()) return values;
    const std::string& name = table.columns[values.refused_column];
    if (name == "quantization") {
      run.needs.emplace_back("dtype");
      settings.erase({"dtype"});  // which is only that of the layers that are not quantised
    } else {
      run.warnings.push_back(fmt::format("{} {} is not modelled, and is left out", name,
                                         in_quotes(row.cells[values.refused_column])));
    }
    settings.erase({name});
  }
}

void add_settings(Run& run) {
  std::vector<std::string> changes;
  for (const auto& [name, value] : translate_settings(run).values) {
    if (name.starts_with("stack.")) {
      changes.push_back(name + '=' + value.text);
    } else {
      run.columns.set(name, name == "dtype" ? canonical_precision(value.text) : value.text);
    }
  }
  run.columns.set("set", fmt::format("{}", fmt::join(changes, ",")));
}

// A server's dtype is that of what is not quantised, and its quantization is often only the name of
// a method. So the model's config comes first, then the checkpoint's name, and then those settings.
void settle_format(const Model* model, bool is_builtin, Run& run) {
  const std::string named = results::format_in_name(run.model.name);
  const std::string name = lower(run.model.name);
  if (contains(name, "fp8-kv") && !run.settings.has("kv_cache_dtype"))
    run.columns.set("kv_dtype", "fp8");
  // Several formats go by these names.
  if (named.empty() && (contains(name, "w4a8") || contains(name, "w4a4")))
    run.needs.emplace_back("dtype");
  const Bytes stored = model != nullptr ? size_of(stored_precision(*model).weight) : Bytes(2);
  const bool is_quantized = stored < Bytes(2);
  if (named.empty() && !is_quantized) return;
  // A server can quantise a 16-bit checkpoint as it loads it.
  if ((named == "bf16" || named == "fp16") && run.settings.has("quantization")) return;
  run.settings.erase({"dtype", "quantization"});
  if (named.empty() || (is_quantized && !is_builtin)) return;
  // DeepSeek's FP8 has scales by block, which the word in a name does not say.
  if (named != "fp8" || stored != Bytes(1)) run.columns.set("dtype", named);
}

// How to give a field that the file lacks.
std::string request_for(const std::string& field) {
  if (field == "mode") return "the load (--request-rate, --concurrency or --mode offline)";
  return flag_of(field);
}

class RunFinisher {
 public:
  explicit RunFinisher(const MeasurementOptions& options)
      : folder_(options.models_folder),
        models_(folder_),
        flags_(flags_in(options.overrides)),
        assumes_one_gpu_(options.assumes_one_gpu) {}

  [[nodiscard]] const Facts& flags() const { return flags_; }

  // Leaves all that is known of the run in its columns.
  void finish(Run& run) {
    const results::ModelMatch& match = match_of(run.model);
    run.columns.set("model", match.model);
    try {
      if (run.columns.text({"command"}) != "train") settle_server(run);
      add_settings(run);
    } catch (const InputError& error) {
      if (run.problem.empty()) run.problem = error.what();
    }
    for (const auto& [name, value] : flags_.all()) run.columns.set(name, value);
    if (assumes_one_gpu_ && lacks_layout(run.columns) && fits_one_gpu(run.columns)) {
      run.columns.set("tp", "1");
      run.warnings.emplace_back("the file states no layout, so one GPU is assumed; give --tp");
    }
    if (run.problem.empty()) run.problem = what_is_missing(run, match);
  }

 private:
  const results::ModelMatch& match_of(const results::StatedModel& stated) {
    const auto [entry, is_new] =
        matches_.try_emplace({stated.name, stated.shape.all(), stated.parameters,
                              stated.counted_layers, stated.counted_experts, stated.is_partial});
    if (is_new) entry->second = results::match_model(stated, folder_);
    return entry->second;
  }

  void settle_server(Run& run) const {
    const std::string name = (flags_.has("model") ? flags_ : run.columns).text({"model"});
    std::optional<Model> model;
    try {
      model = models_.get(name);
    } catch (const InputError&) {
      model.reset();  // The row gets this error when it is simulated.
    }
    const bool is_builtin =
        std::ranges::count(builtin_names(Kind::model), standard_name(Kind::model, name)) > 0;
    settle_format(model ? &*model : nullptr, is_builtin, run);
    // vLLM's data parallelism copies a dense model whole, but only the attention beside experts.
    if (const auto copies = run.settings.number({"data_parallel_size"}); copies > 1) {
      run.settings.erase({"data_parallel_size"});
      run.settings.set(model && model->experts.count > 0 ? "attention_dp" : "replicas", copies);
    }
  }

  static bool lacks_layout(const Facts& columns) {
    return columns.text({"command"}) != "train" && !columns.has("tp") && !columns.has("gpus") &&
           !columns.has("attention_dp");
  }

  [[nodiscard]] bool fits_one_gpu(const Facts& columns) const {
    // The rest is the least that a server needs for its KV cache and its activations.
    constexpr double for_weights = 0.8;
    try {
      const Model model = models_.get(columns.text({"model"}));
      const Precision precision =
          columns.has("dtype") ? parse_precision(columns.text({"dtype"})) : stored_precision(model);
      const std::string device =
          columns.has("device") ? columns.text({"device"}) : device_of_card(columns.text({"card"}));
      return size_of(precision.weight) * total_parameters(model) <
             describe_machine({.device = device}).machine.device.hbm.capacity * for_weights;
    } catch (const InputError&) {
      return false;  // The row is asked for its model or its device.
    }
  }

  static std::string what_is_missing(const Run& run, const results::ModelMatch& match) {
    const Facts& columns = run.columns;
    const bool is_server = columns.text({"command"}) != "train";
    std::vector<std::string> requests;
    for (const std::string& field : run.needs) {
      const bool is_implied = (field == "device" && columns.has("card")) ||
                              (field == "tp" && is_server && !lacks_layout(columns));
      if (!columns.has(field) && !is_implied) requests.push_back(request_for(field));
    }
    if (requests.empty()) return "";
    std::string text =
        fmt::format("give what the file does not state: {}", fmt::join(requests, ", "));
    if (columns.has("model")) return text;
    if (!match.problem.empty()) return text + "; its shape gives no model, since " + match.problem;
    if (run.model.name.empty()) return text;
    return fmt::format("{}; its model {} is no built-in, and no config of that name is at hand",
                       text, in_quotes(run.model.name));
  }

  std::filesystem::path folder_;
  ModelCache models_;
  Facts flags_;
  bool assumes_one_gpu_;
  std::map<std::tuple<std::string, Facts::Map, double, double, double, bool>, results::ModelMatch>
      matches_;
};

}  // namespace

std::optional<ResultRows> result_rows(std::string_view text, const std::string& file,
                                      const MeasurementOptions& options) {
  RunFinisher finisher(options);
  std::vector<Run> runs = results::read_runs(text, file, finisher.flags());
  if (runs.empty()) return std::nullopt;
  for (Run& run : runs) finisher.finish(run);

  ResultRows rows{.table = {.file = file, .header_line = 1}};
  std::vector<std::string>& columns = rows.table.columns;
  for (const std::string& column : known_columns()) {
    const auto has_it = [&](const Run& run) { return run.columns.has(column); };
    if (std::ranges::count(columns, column) == 0 && std::ranges::any_of(runs, has_it))
      columns.push_back(column);
  }
  rows.table.header = columns;
  for (Run& run : runs) {
    CsvRow& row = rows.table.rows.emplace_back(CsvRow{.line = run.line, .problem = run.problem});
    for (const std::string& column : columns) row.cells.push_back(run.columns.text({column}));
    rows.warnings.push_back(std::move(run.warnings));
  }
  return rows;
}

}  // namespace rooftile
