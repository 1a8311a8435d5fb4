#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/cli/command.h"
#include "base/schema/scenario.pb.h"
#include "scenario/simulator.h"

// Flags that several commands take, and what they mean.
namespace rooftile {

Option option_of(const google::protobuf::FieldDescriptor& field);

// A flag for each scenario field but `command` and `op`. Help shows those that `command` uses; the
// others are there to be refused with a reason.
std::vector<Option> scenario_options(std::string_view command);

// Flags for the named scenario fields only.
std::vector<Option> field_options(const std::vector<std::string>& names);

// For commands that read rows: every scenario field, of which help shows the general ones, then
// the command's `own` options, then the common ones.
std::vector<Option> row_options(const std::vector<Option>& own);

// For commands that read a file of scenarios: defaults for what it leaves out.
std::vector<Option> study_file_options();

Option json_option();
Option html_option();
Option models_option();
Option threads_option();
Option run_code_option();

// The folder of models, and the code that the user has consented to, by --code or --run-code.
SimulatorOptions simulator_options_of(const Arguments& arguments);

// The scenario fields among the arguments.
schema::Scenario scenario_of(const Arguments& arguments);

// Reads the study or comparison file that the first positional argument names.
Document document_of(const Arguments& arguments);

// 0 when --threads is not given.
int threads_of(const Arguments& arguments);

// A progress callback that prints how many `items` are done and the time left. It is empty unless
// stderr is a terminal.
std::function<void(std::size_t done, std::size_t total)> progress_of(Console& console,
                                                                     std::string items);

}  // namespace rooftile
