#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "arch/card_name.h"
#include "base/schema/scenario.pb.h"
#include "base/tables/csv.h"

// Tables whose rows are scenarios, with or without what was measured for each.
namespace rooftile {

// The results that a row of this command can give a measured value for.
const std::vector<std::string>& measured_columns(std::string_view command);

struct Measurement {
  std::string file;
  Count line = 0;
  schema::Scenario scenario;
  // The measured values by column, in the column's unit. An empty cell gives no entry.
  std::map<std::string, double> measured;
  // The GPU as its driver names it, where the file says.
  std::string card;
  // Why the row cannot be used, without its place; usually empty.
  std::string error;

  // A model dimension that the row states, such as num_layers, to check against the model's config.
  struct Stated {
    std::string column;
    std::string key;  // of a ModelSummary
    double value = 0;
  };
  std::vector<Stated> stated_model;
  // What a result file says of the run that the scenario cannot.
  std::vector<std::string> warnings;

  [[nodiscard]] std::string place() const;
};

struct MeasurementOptions {
  // Its fields replace each row's, except that `set` and `scale` are added to the row's own.
  schema::Scenario overrides;
  bool read_measured = true;
  bool needs_rows = true;               // throw for a folder that holds no measurements
  std::filesystem::path models_folder;  // in which a result file's name for its model is looked up
  // Whether a server's run that states no layout is taken to be on one GPU, if its weights fit one.
  bool assumes_one_gpu = false;
};

struct MeasurementFile {
  CsvTable table;                     // with numbers in their plain spelling
  std::vector<std::string> commands;  // of its rows, in the schema's order; at least one
  std::vector<Measurement> rows;      // one for each of the table's
  std::vector<std::string> unused;    // the columns that no row is read from, as written
};

// Parses a CSV table, an nccl-tests log, or the results of a benchmark or a trainer. A bad row gets
// an `error`. Throws for a bad header, or for a setting in a table that cannot be simulated.
MeasurementFile parse_measurements(std::string_view text, const std::string& file,
                                   const MeasurementOptions& options = {});

struct MeasurementSet {
  std::vector<Measurement> rows;
  std::vector<std::string> files;
  // The tables and logs found in a folder that hold no measurements.
  std::vector<std::string> skipped;
  // For each file that has them, the note that names its unused columns.
  std::vector<std::string> notes;
};

// Whether it is a .json or .jsonl file that starts as a benchmark's results do.
bool is_json_result(const std::filesystem::path& path);

// Reads files, and searches folders recursively for tables, logs and results, in order of path.
MeasurementSet read_measurements(const std::vector<std::filesystem::path>& paths,
                                 const MeasurementOptions& options = {});

}  // namespace rooftile
