#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/schema/scenario.pb.h"
#include "base/tables/csv.h"
#include "readers/measurements/column_rules.h"

namespace rooftile {

// What a row says in Rooftile's names and units.
struct RowValues {
  struct Value {
    std::string text;
    std::size_t column = 0;  // the index of the column that gave it
  };

  // By scenario field, measured column, or path under "stack." or "model.".
  std::map<std::string, Value> values;
  // The first setting that cannot be followed, or the first two that disagree; usually empty.
  std::string refusal;
  std::size_t refused_column = 0;  // that setting, or the later of those two
  // For each column, whether a rule read it, or would have if its cell were not empty.
  std::vector<bool> used;

  [[nodiscard]] std::string text(const std::string& field) const;
};

// Applies the rules of a table's columns to its rows.
class RowTranslator {
 public:
  // A field that `overrides` has is taken from there.
  RowTranslator(const CsvTable& table, const schema::Scenario& overrides, bool reads_measured);

  // `command` is the default for a row that names none.
  [[nodiscard]] RowValues translate(const CsvRow& row, const std::string& command) const;

 private:
  class Translation;

  const CsvTable& table_;
  const schema::Scenario& overrides_;
  bool reads_measured_;
  std::vector<const std::vector<const ColumnRule*>*> rules_;  // by column
};

}  // namespace rooftile
