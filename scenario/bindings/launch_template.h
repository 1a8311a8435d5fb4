#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "arch/description.h"
#include "base/schema/stack.pb.h"
#include "scenario/bindings/argument_template.h"
#include "scenario/kernel/compiled_case.h"

namespace rooftile {

// The share of an array that starts in the last-level cache, from its name, its size and the share
// that its own file states.
using Residence = std::function<double(const std::string& name, Bytes size, double stated)>;

// One launch of a binding, for one shape.
struct FilledLaunch {
  kernel::Lowering lowering;  // a program's file may hold several launches
  std::shared_ptr<const CompiledCase> code;
  std::vector<std::filesystem::path> files;
};

// The file and line that gave a field of a stack, or else something under it, or else its section.
std::string place_of(const Provenance& provenance, std::string path);

// One launch of a binding, for any shape. Safe to use from several threads.
class LaunchTemplate {
 public:
  // `path` is that of `fields` in the stack, and `names` are those that expressions may use.
  LaunchTemplate(const schema::BoundLaunch& fields, const std::string& path,
                 const Provenance& provenance, const std::vector<std::string>& names);

  [[nodiscard]] std::vector<const expressions::Expression*> parts() const;
  [[nodiscard]] bool runs(const expressions::Lookup& lookup) const;
  [[nodiscard]] FilledLaunch filled(const expressions::Lookup& lookup, const Residence& residence,
                                    const Device& device,
                                    const compiled::Toolchain& toolchain) const;

 private:
  [[nodiscard]] compiled::KernelRequest request_for(const expressions::Lookup& lookup) const;
  [[nodiscard]] std::vector<std::string> arguments_for(const expressions::Lookup& lookup) const;
  [[nodiscard]] FilledLaunch filled_program(const expressions::Lookup& lookup,
                                            const Residence& residence, const Device& device) const;

  schema::BoundLaunch fields_;
  std::map<std::string, expressions::Expression> sizes_;  // by field, with `when` among them
  std::vector<ArgumentTemplate> arguments_;
  Node program_;
  // Threads that want the same compilation wait for one compiler, and do not each start their own.
  std::unique_ptr<std::mutex> compiling_ = std::make_unique<std::mutex>();
};

}  // namespace rooftile
