#include "readers/measurements/row_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/core/error.h"
#include "base/tables/column_names.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"
#include "readers/measurements/columns.h"
#include "scenario/vocabulary.h"

namespace rooftile {
namespace {

// Normalises a cell for lookup among a rule's values: Python's None gives "", and 4.0 gives "4".
std::string value_key(const std::string& cell) {
  std::string key = cell.starts_with('-') ? cell : canonical_key(cell);
  if (key.ends_with(".0")) key.resize(key.size() - 2);
  if (key == "infinity") return "inf";
  return is_blank(cell) || key == "none" || key == "nan" ? "" : key;
}

std::string as_truth(const std::string& key) {
  if (key == "1" || key == "yes" || key == "on") return "true";
  return key == "0" || key == "no" || key == "off" ? "false" : key;
}

// Converts the cell to the unit of `field`. A non-number is left as it is, for the field to reject.
std::string in_unit_of(const std::string& field, const std::string& column,
                       const std::string& cell) {
  const bool states_unit = std::isalpha(static_cast<unsigned char>(cell.back())) != 0;
  if (field == column && !states_unit) return cell;
  const std::optional<UnitColumn> to = unit_column(field);
  const std::optional<UnitColumn> from = unit_column(column);
  if (!to || (!from && !states_unit)) return cell;
  try {
    const double value =
        states_unit ? parse_quantity(cell, to->base) : parse_quantity(cell) * from->factor;
    return fmt::format("{:.15g}", value / to->factor);
  } catch (const InputError&) {
    return cell;
  }
}

// A canonical form of the value, for comparisons. Empty if the field rejects it.
std::optional<std::string> standard_value(const std::string& field, const std::string& text) {
  if (scenario_field(field) == nullptr) return as_truth(value_key(text));
  try {
    schema::Scenario scenario;
    set_field(scenario, field, text, "");
    return scenario.SerializeAsString();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// Measured values agree within 1%, since columns in two units are rounded differently.
bool values_agree(const std::string& field, const std::string& a, const std::string& b) {
  if (a == b) return true;
  if (!is_measured_column(field)) return standard_value(field, a) == standard_value(field, b);
  constexpr double rounding = 0.01;
  return std::abs(parse_quantity(a) - parse_quantity(b)) <= rounding * parse_quantity(a);
}

}  // namespace

class RowTranslator::Translation {
 public:
  Translation(const RowTranslator& owner, const CsvRow& row, std::string command)
      : owner_(owner), row_(row), command_(std::move(command)) {
    const std::optional<std::size_t> op = owner.table_.find("op");
    op_ = owner.overrides_.has_op() || !op ? owner.overrides_.op() : row.cells[*op];
    result_.used.resize(row.cells.size());
  }

  RowValues run() && {
    std::vector<std::pair<std::size_t, const ColumnRule*>> checked;
    for (std::size_t column = 0; column < row_.cells.size(); ++column) {
      const std::vector<const ColumnRule*>& rules = *owner_.rules_[column];
      const auto rule = std::ranges::find_if(
          rules, [&](const ColumnRule* each) { return applies(*each, column); });
      if (rule != rules.end() && apply(**rule, column)) checked.emplace_back(column, *rule);
    }
    // Formulas that set tp are evaluated first, since others read it.
    std::ranges::stable_partition(products_, [](const Product& p) { return p.field == "tp"; });
    for (const auto& [field, formula, column] : products_)
      give(field, fmt::format("{}", evaluate(formula, column)), column);
    for (const auto& [column, rule] : checked) {
      if ((!rule->equals.empty() && evaluate("$", column) != evaluate(rule->equals, column)) ||
          (!rule->at_least.empty() && evaluate("$", column) < evaluate(rule->at_least, column)))
        refuse(column, rule->cause);
    }
    return std::move(result_);
  }

 private:
  struct Product {
    std::string field;
    std::string formula;
    std::size_t column;
  };

  [[nodiscard]] bool holds(const std::string& condition) const {
    const std::size_t equals = condition.find('=');
    const std::string name = condition.substr(0, equals);
    const std::optional<std::size_t> column = owner_.table_.find(name);
    const std::string key = value_key(overridden(name).value_or(column ? row_.cells[*column] : ""));
    if (equals != std::string::npos) return key == condition.substr(equals + 1);
    return !key.empty() && as_truth(key) != "false";
  }

  [[nodiscard]] std::optional<std::string> overridden(const std::string& name) const {
    const Field* field = scenario_field(name);
    if (field == nullptr || field->is_repeated() ||
        !schema::Scenario::GetReflection()->HasField(owner_.overrides_, field))
      return std::nullopt;
    return value_text(owner_.overrides_, *field, -1, 15);
  }

  // Rooftile's own fields apply under any command, so that a misplaced one makes the row an error.
  [[nodiscard]] bool applies(const ColumnRule& rule, std::size_t column) const {
    // Beside no code, a column such as `grid` or `block` is the table's own.
    if (const Field* field = scenario_field(rule.field);
        field != nullptr && is_only_for_code(*field) && !holds("code") &&
        (rule.field != "arg" || !holds("program")))
      return false;
    if (rule.is_own && rule.field == owner_.table_.columns[column] &&
        !is_measured_column(rule.field))
      return true;
    const auto is_so = [&](const std::string& condition) { return holds(condition); };
    return !command_.empty() &&
           (rule.commands.empty() || std::ranges::count(rule.commands, command_) > 0) &&
           (rule.beside.empty() || std::ranges::any_of(rule.beside, is_so)) &&
           std::ranges::none_of(rule.unless, is_so) &&
           (takes_field(command_, op_, rule.field) ||
            (!rule.commands.empty() && rule.values.contains(value_key(row_.cells[column]))));
  }

  // Returns whether the cell is still to be checked against the others.
  bool apply(const ColumnRule& rule, std::size_t column) {
    const std::string& cell = row_.cells[column];
    const std::string key = rule.is_own ? "" : value_key(cell);
    auto listed = rule.values.find(key);
    if (listed == rule.values.end()) listed = rule.values.find(as_truth(key));
    result_.used[column] = listed != rule.values.end() || !rule.sets || !rule.sets->empty();
    if (rule.is_own ? is_blank(cell) : key.empty()) return false;
    if (listed != rule.values.end()) {
      set_all(listed->second, column);
      return false;
    }
    const bool is_checked = !rule.equals.empty() || !rule.at_least.empty();
    const bool is_followed = rule.sets && (rule.cause.empty() || overridden(rule.field) ||
                                           standard_value(rule.field, cell));
    if (is_followed) {
      set_all(*rule.sets, column);
    } else if (!is_checked) {
      refuse(column, rule.cause.empty() ? "it is no value of that setting" : rule.cause);
    }
    return is_checked;
  }

  void set_all(const FieldPatterns& patterns, std::size_t column) {
    for (const auto& [field, pattern] : patterns) {
      if (pattern.starts_with('=')) {
        products_.push_back({field, pattern.substr(1), column});
      } else {
        const std::string text = replace_all(pattern, "$", row_.cells[column]);
        give(field, in_unit_of(field, owner_.table_.columns[column], text), column);
      }
    }
  }

  [[nodiscard]] double evaluate(std::string_view formula, std::size_t column) const {
    double value = 1;
    for (bool divides = false; !formula.empty();) {
      const std::string name(formula.substr(0, formula.find_first_of("*/")));
      const std::string text =
          name == "$" ? row_.cells[column] : overridden(name).value_or(result_.text(name));
      const double factor = text.empty() ? 1 : parse_quantity(text, "count");
      value = divides ? value / factor : value * factor;
      divides = formula.substr(name.size()).starts_with('/');
      formula.remove_prefix(std::min(name.size() + 1, formula.size()));
    }
    return value;
  }

  void give(const std::string& field, const std::string& text, std::size_t column) {
    if (overridden(field) || (!owner_.reads_measured_ && is_measured_column(field))) return;
    if (is_measured_column(field) && lower(text) == "nan") return;
    const auto [entry, fresh] = result_.values.try_emplace(field, RowValues::Value{text, column});
    const RowValues::Value& first = entry->second;
    if (fresh || !result_.refusal.empty() || values_agree(field, first.text, text)) return;
    result_.refused_column = column;
    result_.refusal = fmt::format("{} and {} give {} as {} and as {}; keep one of these columns",
                                  setting(first.column), setting(column), field,
                                  in_quotes(first.text), in_quotes(text));
  }

  [[nodiscard]] std::string setting(std::size_t column) const {
    return fmt::format("{} {}", owner_.table_.header[column], in_quotes(row_.cells[column]));
  }

  void refuse(std::size_t column, const std::string& cause) {
    if (!result_.refusal.empty()) return;
    result_.refused_column = column;
    result_.refusal = fmt::format("{} cannot be followed: {}", setting(column), cause);
  }

  const RowTranslator& owner_;
  const CsvRow& row_;
  std::string command_;
  std::string op_;
  std::vector<Product> products_;
  RowValues result_;
};

std::string RowValues::text(const std::string& field) const {
  const auto found = values.find(field);
  return found != values.end() ? found->second.text : "";
}

RowTranslator::RowTranslator(const CsvTable& table, const schema::Scenario& overrides,
                             bool reads_measured)
    : table_(table), overrides_(overrides), reads_measured_(reads_measured) {
  for (const std::string& column : table.columns) rules_.push_back(&rules_for(column));
}

RowValues RowTranslator::translate(const CsvRow& row, const std::string& command) const {
  RowValues first = Translation(*this, row, command).run();
  if (!first.values.contains("command")) return first;
  schema::Scenario own;
  set_field(own, "command", first.text("command"), "");
  return own.command() == command ? first : Translation(*this, row, own.command()).run();
}

}  // namespace rooftile
