// Python runs the command line's own commands, so the two cannot differ.
#include <unistd.h>

#include <iostream>
#include <mutex>
#include <sstream>

#include "app/cli/cli.h"
#include "app/cli/open_study.h"
#include "app/cli/parser.h"
#include "app/python/bindings.h"
#include "app/report/figures.h"
#include "base/core/error.h"
#include "base/files/file_watch.h"
#include "readers/compiled/toolchain/toolchain.h"
#include "readers/compiled/toolchain/triton.h"
#include "scenario/simulator.h"

namespace rooftile {
namespace {

const Command& cached_command(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, Command> commands;
  const std::scoped_lock lock(mutex);
  const auto found = commands.find(name);
  return found != commands.end() ? found->second
                                 : commands.emplace(name, command_named(name)).first->second;
}

// Descriptions and operator times carry over from call to call, until a file changes.
std::shared_ptr<const Simulator> cached_simulator(const SimulatorOptions& options) {
  static std::mutex mutex;
  static std::shared_ptr<const Simulator> simulator;
  const std::scoped_lock lock(mutex);
  if (read_files_changed() || (simulator && simulator->options() != options)) simulator.reset();
  if (!simulator) simulator = std::make_shared<const Simulator>(options);
  return simulator;
}

bool has_terminal() {
  static const bool terminal = isatty(STDERR_FILENO) != 0;
  return terminal;
}

struct Call {
  const Command* command = nullptr;
  Arguments arguments;
  Answer answer;
  std::string printed;

  [[nodiscard]] std::string page() const { return page_of(*command, arguments, answer); }
};

// The command line takes the last of a repeated flag, but whoever passes a list means all of it.
void refuse_lists(const Command& command, const Arguments& arguments) {
  for (const auto& [name, values] : arguments.options) {
    if (values.size() == 1) continue;
    for (const Option& option : command.options) {
      if (option.name == name && !option.adds_up)
        throw InputError(name, "takes one value; to try several, use a loop or rooftile.sweep");
    }
  }
}

void refuse_switched_outputs(const Command& command, const Arguments& arguments) {
  for (const Option& option : command.options) {
    if (!option.output || !arguments.has(option.name)) continue;
    if (const std::string file = arguments.value(option.name); file == "True" || file == "False")
      throw InputError(option.name, "takes the name of a file, not " + file);
  }
}

Call run_command(const std::string& name, std::vector<std::string> words,
                 std::map<std::string, std::vector<std::string>> options,
                 std::optional<std::string> document, nb::handle distribute) {
  Call call{.arguments = {std::move(words), std::move(options)}};
  if (document) call.arguments.document = {std::move(*document)};
  std::ostringstream out;
  Console console{out,   std::cerr,        has_terminal(),
                  false, cached_simulator, distribute_by(distribute)};
  const OutsidePython outside;
  call.command = &cached_command(name);
  refuse_lists(*call.command, call.arguments);
  refuse_switched_outputs(*call.command, call.arguments);
  check_arguments(*call.command, call.arguments);
  call.answer = call.command->run(call.arguments, console);
  if (call.arguments.has("html"))
    call.arguments.file("html", Output::page).write(call.page(), console.reads);
  call.printed = out.str();
  return call;
}

Call open_store(const std::string& file) {
  const OutsidePython outside;
  // GCC 12 destroys nested aggregates twice if a later initialiser throws.
  Answer answer = store_answer(file);
  return {&cached_command("export"), {{file}}, std::move(answer)};
}

// A numeric or boolean field that is set, else None. This fast path avoids a JSON round trip.
nb::object number_in(const Call& call, const std::string& key) {
  const Message* message = call.answer.message.get();
  const Field* field =
      message != nullptr ? message->GetDescriptor()->FindFieldByName(key) : nullptr;
  if (field == nullptr || field->is_repeated() ||
      !message->GetReflection()->HasField(*message, field))
    return nb::none();
  const auto& reflection = *message->GetReflection();
  switch (field->cpp_type()) {
    case Field::CPPTYPE_DOUBLE:
      return nb::cast(reflection.GetDouble(*message, field));
    case Field::CPPTYPE_INT64:
      return nb::cast(reflection.GetInt64(*message, field));
    case Field::CPPTYPE_BOOL:
      return nb::cast(reflection.GetBool(*message, field));
    default:
      return nb::none();
  }
}

std::vector<std::string> result_keys() {
  std::vector<std::string> keys;
  for (const Field* field : fields_of(*schema::Result::descriptor())) keys.push_back(field->name());
  return keys;
}

// A device's fields by path: numbers in base units, and other values as text.
nb::dict device_fields(const std::string& device, const std::vector<std::string>& set,
                       const std::vector<std::string>& scale, const std::string& calibration) {
  schema::Scenario scenario;
  scenario.set_device(device);
  scenario.set_calibration(calibration);
  scenario.mutable_set()->Add(set.begin(), set.end());
  scenario.mutable_scale()->Add(scale.begin(), scale.end());
  const ResolvedScenario resolved = cached_simulator({})->resolve_machine(scenario);
  nb::dict fields;
  for (const FieldValue& value : list_fields(resolved.description->device.fields)) {
    const bool whole = value.field->cpp_type() == Field::CPPTYPE_INT64;
    fields[value.path.c_str()] = value.field->cpp_type() == Field::CPPTYPE_BOOL
                                     ? nb::cast(value.text == "true")
                                 : !value.number ? nb::object(python_text(value.text))
                                 : whole         ? nb::cast(std::llround(*value.number))
                                                 : nb::cast(*value.number);
  }
  return fields;
}

std::string triton_gpu(const std::string& device, const std::vector<std::string>& set,
                       const std::vector<std::string>& scale) {
  schema::Scenario scenario;
  scenario.set_device(device);
  scenario.mutable_set()->Add(set.begin(), set.end());
  scenario.mutable_scale()->Add(scale.begin(), scale.end());
  const ResolvedScenario resolved = cached_simulator({})->resolve_machine(scenario);
  compiled::check_target(resolved.description->machine.device);
  return json_line(compiled::triton_gpu_json(resolved.description->machine.device));
}

std::string triton_argument(const std::string& name_and_value) {
  return json_line(compiled::triton_argument_json(compiled::parse_argument(name_and_value)));
}

// `base` is the description that the text extends, and so one that it must not replace.
void save_device(const std::string& file, const std::string& text, const std::string& base) {
  const ReadLog reads;
  schema::Scenario scenario;
  scenario.set_device(base);
  static_cast<void>(Simulator().device_of(scenario));
  OutputFile{"save", file, Output::device}.write(text, reads);
}

int run_main(const std::vector<nb::bytes>& words, nb::handle distribute) {
  std::vector<std::string> typed;
  typed.reserve(words.size());
  for (const nb::bytes& word : words) typed.emplace_back(word.c_str(), word.size());
  Console console{std::cout, std::cerr, has_terminal(), true, {}, distribute_by(distribute)};
  const nb::gil_scoped_release release;
  return run_cli(typed, console);
}

}  // namespace

void bind_commands(nb::module_& module) {
  const auto page = [](const Call& call) {
    const OutsidePython outside;
    return call.page();
  };
  nb::class_<Call>(module, "Call")
      .def("number", number_in)
      .def("text", [](const Call& call) { return python_text(call.answer.text()); })
      .def("json", [](const Call& call) { return python_text(call.answer.json()); })
      .def("printed", [](const Call& call) { return python_text(call.printed); })
      .def("page", [page](const Call& call) { return python_text(page(call)); })
      .def("save_page", [page](const Call& call, const std::string& file) {
        OutputFile{"save_html", file, Output::page}.write(page(call), ReadLog());
      });
  module.def("run", run_command, nb::arg("name"), nb::arg("words"), nb::arg("options"),
             nb::arg("document").none(), nb::arg("distribute").none());
  module.def("open_store", open_store);
  module.def("main", run_main);
  module.def("result_keys", result_keys);
  module.def("figures", [] { return json_line(figures_json()); });
  module.def("device_fields", device_fields);
  module.def("save_device", save_device);
  module.def("triton_gpu", triton_gpu, nb::arg("device"), nb::arg("set"), nb::arg("scale"));
  module.def("triton_argument", triton_argument);
}

}  // namespace rooftile
