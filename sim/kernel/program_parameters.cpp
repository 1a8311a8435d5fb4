#include "sim/kernel/program_parameters.h"

#include <fmt/format.h>

#include <algorithm>

#include "arch/catalog.h"
#include "base/expressions/definitions.h"
#include "base/schema/fields.h"
#include "base/schema/program.pb.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"

namespace rooftile::kernel {
namespace {

using expressions::Definitions;
using expressions::Expression;
using google::protobuf::Descriptor;

// The reader has lower limits for each list. This one keeps the document small until then.
constexpr std::size_t most_numbers = 1 << 20;

// YAML cuts [cdiv(m, 128), 4] at every comma, so its items are put together again.
std::string text_of(const Node& node) {
  if (node.kind != Node::Kind::list) return node.text;
  std::vector<std::string> items;
  items.reserve(node.children.size());
  for (const Node& item : node.children) items.push_back(item.text);
  return fmt::format("{}", fmt::join(items, ", "));
}

// Such as 0.5 or 16 KiB. The 2m that someone meant for 2 * m is left to be refused as an
// expression.
bool is_quantity(const std::string& text, const Field& field) {
  try {
    parse_quantity(text, unit_of(field));
    return !text.ends_with('m');
  } catch (const InputError&) {
    return false;
  }
}

Definitions parameters_of(const Node& declared, std::span<const std::string> arguments) {
  if (declared.kind != Node::Kind::map)
    throw InputError(declared.place, "parameters takes lines of 'name: default'");
  Definitions parameters;
  for (const Node& entry : declared.children) {
    if (std::ranges::count(parameters.names(), rooftile::lower(entry.key)) > 0)
      throw InputError(entry.place, entry.key + " is given twice, as letter case does not count");
    parameters.define(entry.key, {text_of(entry), entry.place + ": " + entry.key});
  }
  const std::vector<std::string> names = parameters.names();
  std::set<std::string> given;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos)
      throw InputError("--arg", in_quotes(argument) + " is not NAME=VALUE, such as m=4096");
    const std::string name = rooftile::lower(trim(argument.substr(0, equals)));
    if (std::ranges::count(names, name) == 0)
      throw InputError("--arg", unknown_choice("parameter", name, names));
    if (!given.insert(name).second) throw InputError("--arg " + name, "is given twice; keep one");
    parameters.define(name, {argument.substr(equals + 1), "--arg " + name});
  }
  parameters.check({});
  return parameters;
}

class Substitution {
 public:
  explicit Substitution(const Definitions& parameters) : lookup_(parameters.lookup()) {}

  // What the schema does not know is left for the reader to refuse.
  void in_section(Node& section, const Descriptor& type) {
    for (Node& entry : section.children) {
      const Field* field = type.FindFieldByName(canonical_key(entry.key));
      if (field == nullptr || entry.kind == Node::Kind::null) continue;
      if (is_message(*field) && field->is_repeated()) {
        for (Node& item : entry.children) in_section(item, *field->message_type());
      } else if (is_message(*field)) {
        in_section(entry, *field->message_type());
      } else if (field->cpp_type() != Field::CPPTYPE_STRING && entry.kind != Node::Kind::map) {
        field->is_repeated() ? in_list(entry, *field) : in_value(entry, *field);
      }
    }
  }

 private:
  void in_value(Node& entry, const Field& field) const {
    if (entry.kind == Node::Kind::list) return;
    const bool is_flag = field.cpp_type() == Field::CPPTYPE_BOOL;
    static const std::set<std::string> flags = {"yes", "no", "on", "off"};
    if (is_flag ? flags.contains(rooftile::lower(entry.text)) : is_quantity(entry.text, field))
      return;
    const Count number = Expression(entry.text, entry.place + ": " + entry.key).number(lookup_);
    entry.text = std::to_string(is_flag ? static_cast<Count>(number != 0) : number);
  }

  void in_list(Node& entry, const Field& field) {
    std::vector<Node> items;
    const auto add = [&](std::string text) {
      if (++numbers_ > most_numbers)
        throw InputError(entry.place, fmt::format("lists have over {} numbers", most_numbers));
      items.push_back({.kind = Node::Kind::scalar, .text = std::move(text), .place = entry.place});
    };
    if (entry.kind == Node::Kind::list && entry.children.empty()) return;
    for (const std::string& item : expressions::split_items(text_of(entry))) {
      if (is_quantity(item, field)) {
        add(item);
        continue;
      }
      for (const Count number : Expression(item, entry.place + ": " + entry.key).numbers(lookup_))
        add(std::to_string(number));
    }
    entry.kind = Node::Kind::list;
    entry.children = std::move(items);
  }

  expressions::Lookup lookup_;
  std::size_t numbers_ = 0;
};

}  // namespace

Node with_parameters_applied(const Node& root, std::span<const std::string> arguments) {
  const Node* declared = find_key(root, "parameters");
  if (declared == nullptr) {
    if (!arguments.empty()) throw InputError(root.place, "has no parameters for --arg to set");
    return root;
  }
  const Definitions parameters = parameters_of(*declared, arguments);
  Node plain = root;
  plain.children.erase(plain.children.begin() + (declared - root.children.data()));
  Substitution(parameters).in_section(plain, *schema::Program::descriptor());
  return plain;
}

}  // namespace rooftile::kernel
