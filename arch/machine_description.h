#pragma once

#include <string>
#include <vector>

#include "arch/description.h"
#include "arch/machine.h"
#include "base/core/memo.h"
#include "base/schema/device.pb.h"
#include "base/schema/stack.pb.h"
#include "base/schema/system.pb.h"

namespace rooftile {

struct MachineRequest {
  std::string device;
  std::string system;  // the device's own when empty
  std::string stack = "generic";
  std::vector<std::string> set;    // PATH=VALUE
  std::vector<std::string> scale;  // PATH=FACTOR

  auto operator<=>(const MachineRequest&) const = default;
};

struct FieldChange {
  std::string path;
  std::string before;
  std::string after;
  bool derived = false;  // followed from another change
};

template <class Schema>
struct Described {
  Schema fields;
  Provenance provenance;
};

// The three descriptions with their overrides applied, and the machine that they make.
// A stack's description, which all machines that run it share. Choosing its kernels for a
// generation of GPU takes longer than simulating a request, so each choice is kept.
class SharedStack : public Described<schema::Stack> {
 public:
  explicit SharedStack(Described<schema::Stack> described)
      : Described<schema::Stack>(std::move(described)) {}

  [[nodiscard]] Stack built_for(const Device& device) const;

 private:
  mutable Memo<std::pair<std::string, std::string>, KernelLibrary> libraries_;
};

struct MachineDescription {
  Described<schema::Device> device;
  Described<schema::System> system;
  std::shared_ptr<const SharedStack> stack;
  std::vector<FieldChange> changes;
  Machine machine;
  Machine hot_machine;  // with the leakage of a chip after minutes of load

  [[nodiscard]] const Machine& machine_for(std::string_view command) const {
    return command == "kernel" ? machine : hot_machine;
  }
};

// Loads a single description into `message`, and applies the request's overrides for that kind.
Provenance load_overridden(Kind kind, const std::string& name_or_path,
                           const MachineRequest& request, const Calibrations& calibrations,
                           Message& message, std::vector<FieldChange>& changes);

// Caches each description as read, and applies overrides to a copy. Thread-safe.
class MachineCache {
 public:
  // What `calibrations` points to must outlive this.
  explicit MachineCache(const Calibrations& calibrations = {}) : calibrations_(calibrations) {}

  // Loads only the device, which is much quicker than `machine`.
  [[nodiscard]] Described<schema::Device> device(const MachineRequest& request,
                                                 std::vector<FieldChange>* changes = nullptr) const;
  [[nodiscard]] MachineDescription machine(const MachineRequest& request) const;

 private:
  template <class Schema>
  using Loaded = Memo<std::string, Described<Schema>>;

  Calibrations calibrations_;
  mutable Loaded<schema::Device> devices_;
  mutable Loaded<schema::System> systems_;
  mutable Loaded<schema::Stack> stacks_;
  // Those without overrides, as in a sweep of chips.
  mutable Memo<std::string, SharedStack> unchanged_stacks_;
};

inline MachineDescription describe_machine(const MachineRequest& request,
                                           const Calibrations& calibrations = {}) {
  return MachineCache(calibrations).machine(request);
}

// Rebuilds `machine` and `hot_machine` from the three descriptions.
void make_machines(MachineDescription& description);

}  // namespace rooftile
