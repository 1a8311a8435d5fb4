#include "readers/compiled/toolchain/triton.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <limits>
#include <set>

#include "base/core/error.h"
#include "base/documents/json.h"
#include "base/files/file.h"
#include "base/text/text.h"
#include "data/embedded.h"
#include "readers/compiled/toolchain/process.h"

namespace rooftile::compiled {
namespace {

namespace fs = std::filesystem;

// Triton tells the compiler which integers and addresses are multiples of this.
constexpr Word divisor = 16;
// AMD's buffer instructions reach this far.
constexpr Bytes pointer_range(std::numeric_limits<std::int32_t>::max());

// What a kernel's file may ask Triton's driver about the GPU.
std::map<std::string, Count> properties_of(const Device& device) {
  constexpr Bytes register_size{4};
  return {{"multiprocessor_count", device.sm.count},
          {"max_shared_mem", static_cast<Count>(device.sm.shared_capacity.value())},
          {"max_num_regs", static_cast<Count>(device.sm.registers / register_size)},
          {"max_threads_per_sm", device.sm.max_threads},
          {"warpSize", device.sm.warp_size}};
}

Json counts_json(const std::vector<Count>& counts) {
  std::vector<Json> items;
  items.reserve(counts.size());
  for (const Count count : counts) items.push_back(json_number(as_double(count)));
  return json_array(items);
}

Bytes storage_of(const ArrayArgument& array) {
  return array.span() + Bytes(as_double(array.offset * array.type->bytes));
}

// All that Triton can learn from an argument which is no constant, and which no hook reads.
std::string specialisation_of(const Argument& argument) {
  if (const auto* integer = std::get_if<Integer>(&argument.value)) {
    const auto value = static_cast<Count>(integer->bits);
    const bool is_unsigned = value < 0 && !integer->is_negative;
    const int width = is_unsigned ? 65 : std::in_range<std::int32_t>(value) ? 32 : 64;
    return fmt::format("integer {} {} {}", width, value == 1, integer->bits % divisor == 0);
  }
  if (std::holds_alternative<double>(argument.value)) return "real";
  const auto* array = std::get_if<ArrayArgument>(&argument.value);
  if (array == nullptr) return "word " + argument.text;
  return fmt::format("{} {} {} [{}]", array->type->name,
                     array->offset * array->type->bytes % divisor == 0,
                     storage_of(*array) <= pointer_range, fmt::join(array->block, ","));
}

class TritonJob {
 public:
  TritonJob(const KernelRequest& request, const std::vector<Argument>& arguments,
            const Device& device)
      : request_(request), device_(device), python_(find_program("python3")) {
    if (python_.empty()) {
      throw InputError(request.file,
                       "needs a python3 on the PATH that has Triton; run: pip install triton");
    }
    for (const Argument& argument : arguments) arguments_[argument.name] = &argument;
  }

  // Equal for all launches that share a compilation, unless they differ in a value that it reads.
  [[nodiscard]] std::string family_key(const std::string& source) const {
    static const std::string script = digest_of({std::string(triton_files().front().text)});
    std::vector<std::string> parts = {script,
                                      surroundings_,
                                      python_,
                                      stamp_of(python_),
                                      fs::absolute(request_.file),
                                      source,
                                      request_.entry,
                                      device_.target,
                                      fmt::format("{} {}", request_.warps, request_.stages)};
    for (const auto& [name, argument] : arguments_)
      parts.insert(parts.end(), {name, specialisation_of(*argument)});
    return digest_of(parts);
  }

  // `exact` names arguments, and properties of the device.
  [[nodiscard]] std::string key(const std::string& family,
                                const std::set<std::string>& exact) const {
    std::vector<std::string> parts = {family};
    for (const auto& [name, argument] : arguments_) {
      if (exact.contains(name.substr(0, name.find('['))))
        parts.insert(parts.end(), {name, json_line(triton_argument_json(*argument))});
    }
    for (const auto& [name, value] : properties_of(device_)) {
      if (exact.contains("device." + name))
        parts.insert(parts.end(), {name, std::to_string(value)});
    }
    return digest_of(parts);
  }

  [[nodiscard]] schema::Compilation run(const fs::path& cache_folder) const {
    const TemporaryFolder folder;
    const std::string script = folder / "rooftile_triton.py";
    const std::string question = folder / "question.json";
    const std::string answer = folder / "answer.json";
    write_file(script, triton_files().front().text);
    write_file(question,
               json_line(question_json(cache_folder.empty() ? folder.path() : cache_folder)));
    // -B leaves no __pycache__ beside the user's files.
    const Finished finished = run_program(python_, {"-B", script, question, answer}, folder);
    if (std::error_code ignored; !fs::exists(answer, ignored)) {
      throw InputError(request_.file, fmt::format("{} ended without an answer:\n{}",
                                                  python_.string(), errors_in(finished.errors)));
    }
    return parse_triton_answer(content_of(answer), request_.file);
  }

 private:
  [[nodiscard]] Json question_json(const fs::path& cache_folder) const {
    JsonMembers arguments;
    for (const auto& [name, argument] : arguments_)
      arguments.emplace_back(name, triton_argument_json(*argument));
    return json_object({{"file", json_string(request_.file.string())},
                        {"entry", json_string(request_.entry)},
                        {"gpu", triton_gpu_json(device_)},
                        {"num_warps", json_number(as_double(request_.warps))},
                        {"num_stages", json_number(as_double(request_.stages))},
                        {"arguments", json_object(arguments)},
                        {"surroundings", json_string(surroundings_)},
                        {"cache", json_string(cache_folder.string())}});
  }

  const KernelRequest& request_;
  const Device& device_;
  fs::path python_;
  std::string surroundings_ = surroundings_digest();
  std::map<std::string, const Argument*> arguments_;
};

}  // namespace

// Numbers go as text, since a double cannot hold every integer, nor JSON an infinity.
Json triton_argument_json(const Argument& argument) {
  const auto scalar = [](const char* kind, const std::string& text) {
    return json_object({{kind, json_string(text)}});
  };
  if (const auto* truth = std::get_if<bool>(&argument.value))
    return scalar("word", *truth ? "True" : "False");
  if (const auto* integer = std::get_if<Integer>(&argument.value)) {
    return scalar("integer", integer->is_negative ? fmt::format("-{}", -integer->bits)
                                                  : std::to_string(integer->bits));
  }
  if (const auto* real = std::get_if<double>(&argument.value))
    return scalar("real", fmt::format("{}", *real));
  const auto* array = std::get_if<ArrayArgument>(&argument.value);
  if (array == nullptr) return scalar("word", argument.text);
  return json_object({{"type", json_string(array->type->triton_name)},
                      {"shape", counts_json(array->shape)},
                      {"strides", counts_json(array->strides)},
                      {"block", counts_json(array->block)},
                      {"offset", json_number(as_double(array->offset))}});
}

Json triton_gpu_json(const Device& device) {
  JsonMembers properties;
  for (const auto& [name, value] : properties_of(device))
    properties.emplace_back(name, json_number(as_double(value)));
  return json_object(
      {{"target", json_string(device.target)}, {"properties", json_object(properties)}});
}

schema::Compilation parse_triton_answer(const std::string& json, const std::string& file) {
  schema::Compilation made;
  const bool is_read = google::protobuf::util::JsonStringToMessage(json, &made).ok();
  if (is_read && made.has_error()) throw InputError(made.error());
  if (!is_read || made.entries_size() != 1)
    throw InputError(file, "is not a kernel that this release's Python package compiled");
  return made;
}

CompilationPointer compile_triton(const KernelRequest& request, const std::string& source,
                                  const std::vector<Argument>& arguments, const Device& device,
                                  CompilationCache& cache) {
  if (request.file.extension() == handed_over_extension) {
    const auto made =
        std::make_shared<schema::Compilation>(parse_triton_answer(source, request.file));
    if (made->target() == device.target) return made;
    throw InputError(request.file, fmt::format("was compiled for {}, and not for {}",
                                               in_quotes(made->target()), device.target));
  }
  // Which values matter is known only after a compilation. So the family's own entry lists all that
  // have mattered to its members so far, and each member's key holds those.
  const TritonJob job(request, arguments, device);
  std::string family = job.family_key(source);
  std::set<std::string> exact;
  if (const CompilationPointer list = cache.find(family)) {
    exact.insert(list->exact().begin(), list->exact().end());
    if (CompilationPointer known = cache.find(job.key(family, exact))) return known;
  }
  CompilationPointer made = cache.add([&] { return job.run(cache.open_folder()); },
                                      [&](const schema::Compilation& fresh) {
                                        exact.insert(fresh.exact().begin(), fresh.exact().end());
                                        return job.key(family, exact);
                                      });
  schema::Compilation list;
  list.mutable_exact()->Add(exact.begin(), exact.end());
  cache.add([&] { return list; }, [&](const schema::Compilation&) { return family; });
  return made;
}

}  // namespace rooftile::compiled
