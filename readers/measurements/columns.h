#pragma once

#include <string>
#include <vector>

#include "base/schema/fields.h"
#include "base/tables/csv.h"

// What the columns of a measurement table mean.
namespace rooftile {

// Scenario fields, measured results, and what collectors write beside them.
const std::vector<std::string>& known_columns();
bool is_known_column(const std::string& column);
bool is_measured_column(const std::string& column);
// Whether it is a measured column that `predict` writes only for a table that has it: a percentile,
// or a part of a server's memory.
bool is_detail(const std::string& column);
// Whether the table has that measured column, under any name or unit.
bool gives_column(const CsvTable& table, const std::string& measured);
// Whether the column records the conditions of a measurement, such as clock_mhz.
bool is_condition(const std::string& column);
// Earlier tables have it, and nothing reads it any more.
bool is_retired_column(const std::string& column);
// The Scenario field of that name, or null.
const Field* scenario_field(const std::string& column);
// Whether the column holds numbers, under Rooftile's name or another tool's.
bool is_numeric_column(const std::string& column);

// Infers the command from the columns that only one command takes. "" if there are none.
std::string command_of(const std::vector<std::string>& columns);

}  // namespace rooftile
