#include "study/sweep/study.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text/quantity_text.h"
#include "base/text/text.h"
#include "scenario/vocabulary.h"
#include "study/sweep/sampling.h"

namespace rooftile {
namespace {

constexpr double most_points = 1e9;

bool is_range(const Node& node) {
  return find_key(node, "from") != nullptr || find_key(node, "to") != nullptr;
}

bool varies(const Study& study, const std::string& name) {
  return std::ranges::any_of(study.axes,
                             [&](const Axis& axis) { return axis.key().name() == name; });
}

void read_axes(const Node& map, const std::string& prefix, Study& study) {
  if (map.kind != Node::Kind::map) throw InputError(map.place, "expected lines of 'key: [values]'");
  for (const Node& entry : map.children) {
    const auto is_nested = [](const Node& child) { return child.kind != Node::Kind::scalar; };
    if (entry.kind == Node::Kind::map && !is_range(entry) &&
        std::ranges::any_of(entry.children, is_nested)) {
      read_axes(entry, prefix + entry.key + ".", study);
      continue;
    }
    Axis axis(prefix + entry.key, entry, study.sampling.method() != "grid");
    const std::string name = axis.key().name();
    if (name == "command" || name == "set" || name == "scale")
      throw InputError(entry.place, name + " cannot vary; name a field, or a path like sm.count");
    if (varies(study, name)) throw InputError(entry.place, name + " is given twice; keep one");
    if (study.hold && study.hold->path == axis.key().path)
      throw InputError(entry.place, name + " holds the area, so it cannot vary too");
    study.axes.push_back(std::move(axis));
  }
}

void read_sampling(const Node& node, schema::Sampling& sampling) {
  merge_fields(node, sampling);
  if (!sampling.has_method() && sampling.has_points()) sampling.set_method("random");
  if (sampling.method() == "lhs") sampling.set_method("latin_hypercube");
  if (sampling.has_points() == (sampling.method() == "grid"))
    throw InputError(node.place, "random and latin_hypercube need `points`, and a grid takes none");
}

// The result field that a constraint or an objective names, and the unit of its limits.
std::pair<const Field*, std::string_view> result_key(const Node& entry,
                                                     const std::string& written) {
  std::string name = canonical_key(written);
  if (name == "area") name = "die_area_mm2";
  if (name == "power") name = "gpu_power_w";
  std::vector<std::string> names = {"area", "power", "gpus"};
  for (const Field* field : fields_of(*schema::Result::descriptor())) {
    const auto kind = field->cpp_type();
    if (kind == Field::CPPTYPE_STRING || kind == Field::CPPTYPE_MESSAGE) continue;
    if (field->name() == name)
      return {field, name.ends_with("_mm2") ? "mm2" : name.ends_with("_w") ? "W" : ""};
    names.push_back(field->name());
  }
  if (name == "gpus") return {schema::Scenario::descriptor()->FindFieldByName(name), "count"};
  const std::string nearest = nearest_choice(name, names);
  throw InputError(entry.place, fmt::format("{} is not a key of a result; {}", in_quotes(written),
                                            nearest.empty() ? "--json on the command shows them"
                                                            : "did you mean '" + nearest + "'?"));
}

// A bare number is in the unit that ends the key's name.
double limit_in(const std::string& text, const Field& field, std::string_view unit) {
  const std::string& name = field.name();
  const bool bare = trim(text).find_last_of("0123456789.") + 1 == trim(text).size();
  if (bare || name.find("_per_") != std::string::npos) return parse_quantity(text, unit);
  for (const auto& [suffix, size] : {std::pair{"_s", 1.0}, {"_ms", 1e-3}, {"_us", 1e-6}}) {
    if (name.ends_with(suffix)) return parse_quantity(text, "s") / size;
  }
  if (name.ends_with("_gib")) return Bytes(parse_quantity(text, "capacity")) / gibibyte;
  return parse_quantity(text, name.ends_with("_bytes") ? "B" : unit);
}

Constraint read_constraint(const Node& entry) {
  const auto [field, unit] = result_key(entry, entry.key);
  if (field->cpp_type() == Field::CPPTYPE_BOOL) {
    schema::Result parsed;
    set_field(parsed, field->name(), entry.text, entry.place);
    const double wanted = schema::Result::GetReflection()->GetBool(parsed, field) ? 1 : 0;
    return {field, wanted, wanted};
  }
  if (entry.kind != Node::Kind::map || entry.children.empty())
    throw InputError(entry.place, fmt::format("write it like {}: {{max: 800}}", entry.key));
  check_keys(entry, {"min", "max"});
  Constraint constraint{field};
  for (const Node& limit : entry.children) {
    try {
      (canonical_key(limit.key) == "min" ? constraint.least : constraint.most) =
          limit_in(limit.text, *field, unit);
    } catch (const InputError& error) {
      throw InputError(limit.place + ": " + entry.key, error.what());
    }
  }
  return constraint;
}

Objective read_objective(const Node& entry) {
  const std::string goal = lower(trim(entry.text));
  const bool maximizes = goal == "max" || goal == "maximize" || goal == "maximise";
  if (!maximizes && goal != "min" && goal != "minimize" && goal != "minimise")
    throw InputError(entry.place + ": " + entry.key, unknown_choice("goal", goal, {"min", "max"}));
  return {result_key(entry, entry.key).first->name(), maximizes};
}

const std::vector<Node>& entries_of(const Node& root, std::string_view key, std::string_view like) {
  static const std::vector<Node> none;
  const Node* section = find_key(root, key);
  if (section == nullptr) return none;
  if (section->kind == Node::Kind::map) return section->children;
  throw InputError(section->place, fmt::format("write it like {}: {}", key, like));
}

// Checks each axis value on its own, so that a typo is refused with its line before any point runs.
void check_values(const Study& study) {
  Question all = study.base;
  for (const Axis& axis : study.axes) {
    for (const std::string& value : axis.landmarks()) {
      Question trial;
      give(trial, axis.key(), value, axis.place(), study.folder);
    }
    give(all, axis.key(), axis.landmarks().front(), axis.place(), study.folder);
  }
  try {
    state_implied_op(all.scenario);
    if (!varies(study, "op")) check_vocabulary(all.scenario);
    const bool replays = all.scenario.command() == "replay";
    if (!all.scenario.has_device()) throw InputError("device: is required, in `base` or `vary`");
    if (all.scenario.command() != "kernel" && !replays && !all.scenario.has_model())
      throw InputError("model: is required, in `base` or `vary`");
    check_options(all);
  } catch (const InputError& error) {
    throw InputError(study.place, without_flag(error.what()));
  }
}

std::optional<double> number_at(const schema::Result& result, const Field& field) {
  const Message& owner = field.containing_type() == schema::Result::descriptor()
                             ? static_cast<const Message&>(result)
                             : result.scenario();
  if (!owner.GetReflection()->HasField(owner, &field)) return std::nullopt;
  if (field.cpp_type() != Field::CPPTYPE_BOOL) return value_number(owner, field, -1);
  return owner.GetReflection()->GetBool(owner, &field) ? 1 : 0;
}

}  // namespace

Study read_study(const Node& root, const std::filesystem::path& folder,
                 const schema::Scenario& defaults) {
  check_keys(root,
             {"version", "command", "base", "vary", "sample", "hold", "constraints", "objectives"});
  check_version(root);
  Study study{.base = {defaults}, .folder = folder, .place = root.place};
  if (const Node* command = find_key(root, "command"))
    give_command(study.base, command->text, command->place);
  if (const Node* base = find_key(root, "base")) give_all(study.base, *base, folder);
  if (!study.base.scenario.has_command())
    throw InputError(root.place, "needs a line like 'command: infer'");
  if (!study.base.scenario.has_fidelity()) study.base.scenario.set_fidelity("analytic");
  if (const Node* sample = find_key(root, "sample")) read_sampling(*sample, study.sampling);
  if (const Node* hold = find_key(root, "hold")) study.hold = read_hold(*hold);
  const Node* vary = find_key(root, "vary");
  if (vary == nullptr) throw InputError(root.place, "needs a section like vary: {tp: [1, 2, 4]}");
  read_axes(*vary, "", study);
  for (const Node& entry : entries_of(root, "constraints", "{area: {max: 800}, fits: true}"))
    study.constraints.push_back(read_constraint(entry));
  for (const Node& entry : entries_of(root, "objectives", "{output_tokens_per_s: max, area: min}"))
    study.objectives.push_back(read_objective(entry));
  check_values(study);

  double grid = 1;
  for (const Axis& axis : study.axes) grid *= as_double(axis.size());
  if (!study.sampling.has_points() && grid > most_points) {
    throw InputError(vary->place, fmt::format("makes {} points, and the limit is {}; add "
                                              "sample: {{method: latin_hypercube, points: 10000}}",
                                              grid, most_points));
  }
  study.points = study.sampling.has_points() ? study.sampling.points() : std::llround(grid);
  return study;
}

std::vector<std::string> Study::values_at(Count point) const {
  std::vector<std::string> values(axes.size());
  Count rest = point;
  for (Count index = std::ssize(axes) - 1; index >= 0; --index) {
    const Axis& axis = axes[index];
    if (sampling.method() == "grid") {
      values[index] = axis.at(rest % axis.size());
      rest /= axis.size();
    } else {
      values[index] = axis.along(sampling.method() == "random"
                                     ? random_share(sampling.seed(), index, point)
                                     : stratified_share(sampling.seed(), index, point, points));
    }
  }
  return values;
}

Question Study::question_with(const std::vector<std::string>& values) const {
  Question question = base;
  for (std::size_t index = 0; index < axes.size(); ++index)
    give(question, axes[index].key(), values[index], "", folder);
  return question;
}

bool Study::accepts(const schema::Result& result) const {
  // An explicit constraint on one of these keys replaces the default rejection of its obstacle.
  static const std::map<std::string, std::string> obstacle_of = {
      {"fits", "memory"}, {"overloaded", "overload"}, {"rejected_requests", "rejections"}};
  std::set<std::string> obstacles(result.obstacles().begin(), result.obstacles().end());
  for (const Constraint& constraint : constraints) {
    const std::string& key = constraint.field->name();
    if (obstacle_of.contains(key)) obstacles.erase(obstacle_of.at(key));
    if (key == "fits" && !result.has_fits()) continue;
    const std::optional<double> value = number_at(result, *constraint.field);
    if (!value || *value < constraint.least.value_or(*value) ||
        *value > constraint.most.value_or(*value) * (1 + 1e-9))
      return false;
  }
  return obstacles.empty();
}

std::string Study::canonical_text() const {
  std::string text = base.searches ? "search\n" : "";
  for (const Message* message :
       std::initializer_list<const Message*>{&base.scenario, &base.options, &sampling}) {
    for (const FieldValue& value : list_fields(*message))
      text += fmt::format("{}: {}\n", value.path, value.text);
  }
  for (const Axis& axis : axes) text += fmt::format("vary {}\n", axis.text());
  if (hold) text += fmt::format("hold area: {}\n", hold->path);
  const auto limit = [](std::optional<double> value) {
    return value ? fmt::format("{}", *value) : "-";
  };
  for (const Constraint& each : constraints)
    text +=
        fmt::format("keep {}: {} to {}\n", each.field->name(), limit(each.least), limit(each.most));
  for (const Objective& each : objectives)
    text += fmt::format("{} {}\n", each.maximizes ? "max" : "min", each.key);
  return text;
}

}  // namespace rooftile
