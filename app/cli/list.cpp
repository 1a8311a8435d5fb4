#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app/cli/common_options.h"
#include "app/cli/kinds.h"
#include "app/report/layout.h"
#include "app/report/silicon_text.h"
#include "base/documents/json.h"
#include "base/text/quantity_text.h"
#include "readers/configs/model_file.h"
#include "scenario/intervals/like_cases.h"
#include "scenario/simulator.h"
#include "scenario/vocabulary.h"
#include "validate/fit/die_fit.h"

namespace rooftile {
namespace {

// One fact about a built-in, for the table and for JSON.
struct Fact {
  std::string heading;
  std::string text;
  std::string key;
  Json json;
};

Fact word(const std::string& key, const std::string& text) {
  return {key, text, key, json_string(text)};
}

template <class Quantity>
Fact quantity(const std::string& heading, const std::string& key, Quantity value) {
  return {heading, to_text(value), key, json_number(value.value())};
}

Fact count(const std::string& heading, const std::string& key, Count value) {
  return {heading, count_text(value), key, json_number(as_double(value))};
}

std::string kind_of_subject(const std::string& subject) {
  if (std::ranges::count(kernel_ops(), subject) > 0)
    return family_of_op(subject) == "collective" || family_of_op(subject) == "exchange" ? "links"
                                                                                        : "kernels";
  return subject == "step_time_s" || subject == "peak_memory_gib" ? "train" : "infer";
}

std::vector<Fact> device_facts(const std::string& name, const LoadedCalibrations& calibrations) {
  const MachineDescription described = describe_machine({.device = name}, calibrations.view());
  const Device& device = described.machine.device;
  const bool own = has_measurements(calibrations, described);
  std::set<std::string> kinds;
  for (const schema::ErrorSpread& spread : calibrations.shipped.spreads()) {
    if (spread.device() == name) kinds.insert(kind_of_subject(spread.subject()));
  }
  const std::string ancestor = calibrated_ancestor(calibrations, described);
  const std::string basis = own                ? fmt::format("{}", fmt::join(kinds, " "))
                            : ancestor.empty() ? "nothing"
                                               : "as " + ancestor;
  return {quantity("16-bit peak", "peak_flop_per_s",
                   device.peak(device.math_format(DType::bf16), device.rated_clock)),
          quantity("bandwidth", "hbm_bandwidth_bytes_per_s", device.hbm.bandwidth),
          {"measured", own ? "yes" : "no", "calibrated", json_bool(own)},
          {"calibrated on", basis, "calibrated_on", json_string(basis)},
          word("summary", described.device.fields.summary())};
}

template <class Schema>
std::vector<Fact> summary_facts(Kind kind, const std::string& name) {
  Schema fields;
  load_description(kind, name, {}, nullptr, fields);
  return {word("summary", fields.summary())};
}

std::vector<Fact> model_facts(const std::string& name) {
  const Model model = load_model(name);
  return {count("parameters", "total_parameters", total_parameters(model)),
          count("layers", "layers", model.depth()), count("width", "hidden_size", model.hidden),
          word("dtype", model.dtype), word("model_type", model.type)};
}

std::vector<Fact> facts_of(Kind kind, const std::string& name) {
  if (kind == Kind::device) return device_facts(name, load_calibrations(""));
  if (kind == Kind::system) return summary_facts<schema::System>(kind, name);
  if (kind == Kind::stack) return summary_facts<schema::Stack>(kind, name);
  return model_facts(name);
}

Answer list_dies() {
  const DieFit fit = fit_dies();
  JsonMembers members = die_fit_json(fit);
  members.emplace(members.begin(), "version", json_number(format_version));
  const std::vector<SuccessionCheck> checks = check_successions();
  members.emplace_back("successions", successions_json(checks));
  return answer_of(die_fit_text(fit) + "\n" + successions_text(checks), members);
}

Answer run_list(const Arguments& arguments, Console& /*console*/) {
  if (lower(arguments.words.front()) == "dies") return list_dies();
  const Kind kind = kind_named(arguments.words.front(), "s");
  std::vector<Cells> rows(1);
  std::vector<Json> objects;
  for (const std::string& name : builtin_names(kind)) {
    Cells headings = {"name"};
    Cells cells = {name};
    JsonMembers members = {{"name", json_string(name)}};
    for (const Fact& fact : facts_of(kind, name)) {
      headings.push_back(fact.heading);
      cells.push_back(fact.text);
      members.emplace_back(fact.key, fact.json);
    }
    rows.front() = std::move(headings);
    rows.push_back(std::move(cells));
    objects.push_back(json_object(members));
  }
  return answer_of(table_text(rows, std::string(rows.front().size(), 'l'), 0),
                   JsonMembers{{"version", json_number(format_version)},
                               {fmt::format("{}s", name_of(kind)), json_array(objects)}});
}

}  // namespace

Command list_command() {
  return {
      .name = "list",
      .summary = "List the built-in devices, systems, stacks or models",
      .words = "KIND",
      .words_help =
          "KIND is devices, systems, stacks or models; or dies, for the errors of the cost model.",
      .least_words = 1,
      .most_words = 1,
      .options = {json_option()},
      .examples = {"list devices", "list models --json"},
      .run = run_list};
}

}  // namespace rooftile
