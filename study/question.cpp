#include "study/question.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text/quantity_text.h"
#include "base/text/text.h"
#include "readers/compiled/toolchain/argument.h"
#include "scenario/vocabulary.h"

namespace rooftile {
namespace {

using Target = QuestionKey::Target;

template <class Schema>
QuestionKey path_in(const std::string& prefix, const std::string& path, Target target,
                    const std::string& place) {
  Schema blank;
  const FieldValue value = find_field(blank, path, place);
  return {target, prefix + value.path, value.field};
}

QuestionKey description_key(const std::string& path, Target target, const std::string& place) {
  const std::string rest = path.substr(path.find('.') + 1);
  if (path.starts_with("system.")) return path_in<schema::System>("system.", rest, target, place);
  if (path.starts_with("stack.")) return path_in<schema::Stack>("stack.", rest, target, place);
  return path_in<schema::Device>("", path.starts_with("device.") ? rest : path, target, place);
}

void check_value(const QuestionKey& key, const std::string& text, const std::string& place) {
  const std::string rest = key.path.substr(key.path.find('.') + 1);
  if (key.path.starts_with("system.")) {
    schema::System blank;
    set_field(blank, rest, text, place);
  } else if (key.path.starts_with("stack.")) {
    schema::Stack blank;
    set_field(blank, rest, text, place);
  } else {
    schema::Device blank;
    set_field(blank, key.path, text, place);
  }
}

std::string resolve_file(const std::filesystem::path& folder, const QuestionKey& key,
                         const std::string& text) {
  static const std::set<std::string> file_fields = {
      "model",       "draft_model",   "device",        "system",  "stack",
      "calibration", "request_trace", "trace",         "program", "recorded_on",
      "code",        "include_dir",   "prefill_device"};
  std::error_code ignored;
  const std::filesystem::path file = (folder / text).lexically_normal();
  return file_fields.contains(key.path) && std::filesystem::exists(file, ignored) ? file.string()
                                                                                  : text;
}

constexpr std::string_view argument_prefix = "arg.";

// Replaces an earlier value, so that a variant or an axis can change one argument of the base.
void give_argument(schema::Scenario& scenario, std::string item, const std::string& place,
                   const std::filesystem::path& folder) {
  if (const std::string_view file = compiled::values_file(item); !file.empty()) {
    const std::filesystem::path near = (folder / file).lexically_normal();
    if (std::error_code ignored; std::filesystem::exists(near, ignored))
      item = item.substr(0, item.size() - file.size()) + near.string();
  }
  if (!contains(item, "=")) throw InputError(place, "write it like arg: {n: 4096}");
  set_argument(scenario, item);
}

std::string text_of(const Node& node) {
  if (node.kind == Node::Kind::scalar) return node.text;
  if (node.kind != Node::Kind::list)
    throw InputError(node.place + ": " + node.key, "has no value; give one or remove it");
  std::vector<std::string> items;
  items.reserve(node.children.size());
  for (const Node& item : node.children) items.push_back(text_of(item));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

void give_entry(Question& question, const std::string& written, const Node& node,
                const std::filesystem::path& folder) {
  const std::string name = canonical_key(written);
  if (name == "command") return give_command(question, text_of(node), node.place);
  if (node.kind == Node::Kind::map) {
    for (const Node& entry : node.children)
      give_entry(question, written + "." + entry.key, entry, folder);
  } else if (name == "include_dir" && node.kind == Node::Kind::list) {
    question.scenario.clear_include_dir();
    for (const Node& item : node.children)
      question.scenario.add_include_dir(
          resolve_file(folder, key_named(name, item.place), item.text));
  } else if (name == "set" || name == "scale") {
    for (const Node& item : node.kind == Node::Kind::list ? node.children : std::vector{node}) {
      const std::size_t equals = item.text.find('=');
      if (equals == std::string::npos)
        throw InputError(item.place, fmt::format("write it like {}: {{sm.count: 2}}", name));
      give(question, key_named(name + "." + item.text.substr(0, equals), item.place),
           item.text.substr(equals + 1), item.place, folder);
    }
  } else {
    give(question, key_named(written, node.place), text_of(node), node.place, folder);
  }
}

}  // namespace

bool QuestionKey::is_number() const {
  return !field->is_repeated() &&
         (field->cpp_type() == Field::CPPTYPE_DOUBLE || field->cpp_type() == Field::CPPTYPE_INT64);
}

bool QuestionKey::is_count() const {
  return target != Target::scale && field->cpp_type() == Field::CPPTYPE_INT64;
}

std::string_view QuestionKey::unit() const {
  return target == Target::scale ? "" : unit_of(*field);
}

QuestionKey key_named(const std::string& written, const std::string& place) {
  const std::string path = lower(trim(written));
  if (path.starts_with(argument_prefix)) {
    return {Target::argument,
            fmt::format("{}{}", argument_prefix, trim(written).substr(argument_prefix.size())),
            schema::Scenario::descriptor()->FindFieldByName("arg")};
  }
  if (path.starts_with("set.")) return description_key(path.substr(4), Target::set, place);
  if (path.starts_with("scale.")) {
    QuestionKey key = description_key(path.substr(6), Target::scale, place);
    if (key.is_number()) return key;
    throw InputError(place + ": " + key.path, "is not a number, so it cannot be scaled");
  }
  if (path.find('.') != std::string::npos) return description_key(path, Target::set, place);
  const std::string name = canonical_key(path);
  std::vector<std::string> names;
  for (const auto& [target, type] : {std::pair{Target::scenario, schema::Scenario::descriptor()},
                                     std::pair{Target::search, schema::SearchOptions::descriptor()},
                                     std::pair{Target::set, schema::Device::descriptor()}}) {
    if (const Field* field = type->FindFieldByName(name))
      return target == Target::set ? description_key(name, target, place)
                                   : QuestionKey{target, name, field};
    for (const Field* field : fields_of(*type)) names.push_back(field->name());
  }
  const std::string nearest = nearest_choice(name, names);
  throw InputError(
      place, fmt::format("unknown key {}; {}", in_quotes(written),
                         nearest.empty() ? "use a scenario's field, or a path such as sm.count"
                                         : "did you mean '" + nearest + "'?"));
}

void give(Question& question, const QuestionKey& key, const std::string& text,
          const std::string& place, const std::filesystem::path& folder) {
  if (key.target == Target::argument) {
    give_argument(question.scenario, key.path.substr(argument_prefix.size()) + "=" + text, place,
                  folder);
  } else if (key.target == Target::scenario && key.path == "arg") {
    schema::Scenario listed;
    set_field(listed, key.path, text, place);
    for (const std::string& item : listed.arg())
      give_argument(question.scenario, item, place, folder);
  } else if (key.target == Target::scenario) {
    set_field(question.scenario, key.path, resolve_file(folder, key, std::string(trim(text))),
              place);
  } else if (key.target == Target::search) {
    set_field(question.options, key.path, text, place);
  } else if (key.target == Target::set) {
    check_value(key, text, place);
    question.scenario.add_set(key.path + "=" + text);
  } else {
    try {
      if (parse_quantity(text) < 0) throw InputError("takes a factor that is not negative");
    } catch (const InputError& error) {
      throw InputError(place + ": " + key.name(), error.what());
    }
    question.scenario.add_scale(key.path + "=" + text);
  }
}

void give_all(Question& question, const Node& map, const std::filesystem::path& folder,
              const std::vector<std::string>& others) {
  if (map.kind != Node::Kind::map) throw InputError(map.place, "expected lines of 'field: value'");
  for (const Node& entry : map.children) {
    if (std::ranges::count(others, canonical_key(entry.key)) == 0)
      give_entry(question, entry.key, entry, folder);
  }
}

void give_command(Question& question, const std::string& text, const std::string& place) {
  std::vector<std::string> words = split(lower(text), ' ');
  std::erase(words, "");
  question.searches = !words.empty() && words.front() == "search";
  if (question.searches) words.erase(words.begin());
  const std::size_t most = !words.empty() && words.front() == "kernel" ? 2 : 1;
  if (words.empty() || words.size() > most)
    throw InputError(place, "write a command like infer, kernel gemm or search train");
  set_field(question.scenario, "command", words.front(), place);
  if (words.size() == 2) question.scenario.set_op(canonical_key(words.back()));
}

void check_keys(const Node& map, const std::vector<std::string>& known) {
  if (map.kind != Node::Kind::map) throw InputError(map.place, "expected lines of 'field: value'");
  std::set<std::string> seen;
  for (const Node& entry : map.children) {
    const std::string name = canonical_key(entry.key);
    if (std::ranges::count(known, name) == 0)
      throw InputError(entry.place, unknown_choice("key", entry.key, known));
    if (!seen.insert(name).second)
      throw InputError(entry.place, name + " is given twice; keep one");
  }
}

void check_options(const Question& question) {
  if (question.searches) return check_search(question.scenario, question.options);
  if (const std::vector<FieldValue> given = list_fields(question.options); !given.empty())
    throw InputError(given.front().path, "applies only to a search");
}

schema::Result answer(const Simulator& simulator, const Question& question,
                      const Parallelism& parallelism) {
  check_options(question);
  if (!question.searches) return simulator.run(question.scenario);
  schema::SearchOptions options = question.options;
  if (!options.has_top()) options.set_top(1);
  const schema::SearchResult found = search(simulator, question.scenario, options, parallelism);
  if (found.best().empty()) throw InputError(found.advice(0));
  return found.best(0);
}

}  // namespace rooftile
