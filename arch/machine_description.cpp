#include "arch/machine_description.h"

#include <fmt/format.h>

#include <cmath>

#include "arch/device_derivation.h"
#include "arch/device_description.h"
#include "arch/prices.h"
#include "arch/stack_description.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"

namespace rooftile {
namespace {

constexpr int change_digits = 6;

struct Override {
  std::string prefix;  // "", "system." or "stack."
  std::string path;
  std::string value;
  std::string place;
};

std::vector<Override> parse_overrides(const std::vector<std::string>& texts,
                                      std::string_view flag) {
  std::vector<Override> overrides;
  for (const std::string& text : texts) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) {
      throw InputError(std::string(flag),
                       fmt::format("{} lacks '='; write it like {} sm.count={}", in_quotes(text),
                                   flag, flag == "--set" ? "160" : "1.2"));
    }
    Override item{.path = lower(trim(text.substr(0, equals))),
                  .value = text.substr(equals + 1),
                  .place = std::string(flag)};
    for (const std::string_view prefix : {"system.", "stack."}) {
      if (item.path.starts_with(prefix)) item.prefix = prefix;
    }
    item.path.erase(
        0, item.path.starts_with("device.") ? item.path.find('.') + 1 : item.prefix.size());
    overrides.push_back(std::move(item));
  }
  return overrides;
}

double parse_factor(const Override& item) {
  try {
    return parse_quantity(item.value);
  } catch (const InputError& error) {
    throw InputError(item.place + ": " + item.path, error.what());
  }
}

// The cases that a stack's `when` has for the field scale with it, since they are the values in
// force.
Origins scale_with_cases(Message& message, const Override& item) {
  const double factor = parse_factor(item);
  const std::string path = scale_field(message, item.path, factor, item.place);
  Origins given{{path, item.place}};
  const std::size_t dot = path.find('.');
  if (dot == std::string::npos) return given;
  const std::string cases = path.substr(0, dot) + ".when.";
  for (const FieldValue& field : list_fields(message)) {
    if (field.path.starts_with(cases) &&
        field.path.substr(field.path.find('.', cases.size())) == path.substr(dot))
      given[scale_field(message, field.path, factor, item.place)] = item.place;
  }
  return given;
}

// Every --set goes in at once, so their order does not matter; each --scale then sees the result.
void apply_overrides(const std::vector<Override>& set, const std::vector<Override>& scale,
                     Derive derive, Message& message, Provenance& provenance) {
  Origins stated;
  apply_revision(message, derive, provenance, [&] {
    for (const Override& item : set)
      stated[set_field(message, item.path, item.value, item.place)] = item.place;
    return stated;
  });
  for (const Override& item : scale) {
    apply_revision(
        message, derive, provenance, [&] { return scale_with_cases(message, item); }, stated);
  }
}

bool is_overridden(const Provenance& provenance, const std::string& path) {
  const auto origin = provenance.origins.find(path);
  return origin != provenance.origins.end() && origin->second.starts_with("--");
}

// The system that the device names. A relative path starts from the folder of the file that gave
// it, even if another file extends that one.
std::string own_system(const Described<schema::Device>& device) {
  const std::string& origin = device.provenance.origins.at("system");
  const auto beside = std::filesystem::path(origin).parent_path() / device.fields.system();
  std::error_code ignored;
  return std::filesystem::is_regular_file(beside, ignored) ? beside.string()
                                                           : device.fields.system();
}

// The Derive for systems. Raising gpus_per_node adds NICs in proportion. Lowering it means a partly
// used node, which keeps its NICs.
void derive_system(const Message& before, const Revision& revision, Message& after) {
  const Count old_gpus = static_cast<const schema::System&>(before).gpus_per_node();
  auto& system = static_cast<schema::System&>(after);
  if (old_gpus == 0 || system.gpus_per_node() <= old_gpus ||
      revision.fixes("scale_out.nics_per_node"))
    return;
  system.mutable_scale_out()->set_nics_per_node(std::llround(
      product(system.scale_out().nics_per_node(), system.gpus_per_node()) / as_double(old_gpus)));
}

Derive derive_of(Kind kind) {
  if (kind == Kind::system) return derive_system;
  return kind == Kind::device ? derive_device : derive_stack;
}

void override_description(Kind kind, const MachineRequest& request, Message& message,
                          Provenance& provenance, std::vector<FieldChange>* changes) {
  const std::string prefix = kind == Kind::device ? "" : fmt::format("{}.", name_of(kind));
  const auto of_this_kind = [&](const std::vector<std::string>& texts, std::string_view flag) {
    std::vector<Override> overrides = parse_overrides(texts, flag);
    std::erase_if(overrides, [&](const Override& item) { return item.prefix != prefix; });
    return overrides;
  };
  const std::vector<Override> set = of_this_kind(request.set, "--set");
  const std::vector<Override> scale = of_this_kind(request.scale, "--scale");
  if (set.empty() && scale.empty()) return;
  const std::unique_ptr<Message> before(message.New());
  before->CopyFrom(message);
  apply_overrides(set, scale, derive_of(kind), message, provenance);
  // Setting a field of a section that was absent, such as l3, calls for the rest of it.
  if (const std::vector<std::string> missing = missing_fields(message); !missing.empty()) {
    throw InputError("--set", fmt::format("lacks {}{}; set these too, or check the path", prefix,
                                          fmt::join(missing, ", " + prefix)));
  }
  if (changes == nullptr) return;
  for (const FieldDifference& change : differences(*before, message, change_digits)) {
    changes->push_back({prefix + change.path, change.before, change.after,
                        !is_overridden(provenance, change.path)});
  }
}

bool overrides_stack(const MachineRequest& request) {
  const auto is_of_stack = [](const Override& item) { return item.prefix == "stack."; };
  return std::ranges::any_of(parse_overrides(request.set, "--set"), is_of_stack) ||
         std::ranges::any_of(parse_overrides(request.scale, "--scale"), is_of_stack);
}

template <class Schema>
Described<Schema> load_cached(Memo<std::string, Described<Schema>>& cache, Kind kind,
                              const std::string& name, const MachineRequest& request,
                              const Calibrations& calibrations, std::vector<FieldChange>* changes) {
  Described<Schema> copy = *cache.get(name, [&] {
    Described<Schema> read;
    read.provenance = load_description(kind, name, calibrations, derive_of(kind), read.fields);
    return read;
  });
  override_description(kind, request, copy.fields, copy.provenance, changes);
  return copy;
}

// The device's prices hold in the system `priced`. In another, they follow its network. That is
// listed among the changes only where overrides have made some.
void reprice(const schema::System& priced, MachineDescription& machine) {
  schema::Device& device = machine.device.fields;
  const schema::Price before = device.price();
  Revision stated;
  for (const char* path : {"price.host", "price.rental"}) {
    if (is_overridden(machine.device.provenance, path)) stated.kept[path];
  }
  follow_network(priced, machine.system.fields, stated, device);
  if (machine.changes.empty()) return;
  for (const FieldDifference& change : differences(before, device.price(), change_digits)) {
    const std::string path = "price." + change.path;
    const auto known = std::ranges::find(machine.changes, path, &FieldChange::path);
    if (known != machine.changes.end()) {
      known->after = change.after;
    } else {
      machine.changes.push_back({path, change.before, change.after, true});
    }
  }
}

}  // namespace

Provenance load_overridden(Kind kind, const std::string& name_or_path,
                           const MachineRequest& request, const Calibrations& calibrations,
                           Message& message, std::vector<FieldChange>& changes) {
  Provenance provenance =
      load_description(kind, name_or_path, calibrations, derive_of(kind), message);
  override_description(kind, request, message, provenance, &changes);
  return provenance;
}

Described<schema::Device> MachineCache::device(const MachineRequest& request,
                                               std::vector<FieldChange>* changes) const {
  return load_cached(devices_, Kind::device, request.device, request, calibrations_, changes);
}

MachineDescription MachineCache::machine(const MachineRequest& request) const {
  MachineDescription result;
  result.device = device(request, &result.changes);
  const std::string own = own_system(result.device);
  const std::string& used = request.system.empty() ? own : request.system;
  const std::size_t of_device = result.changes.size();
  result.system =
      load_cached(systems_, Kind::system, used, request, calibrations_, &result.changes);
  const schema::Price& price = result.device.fields.price();
  if (const std::string priced = price.has_system() ? price.system() : own;
      priced != used || result.changes.size() > of_device) {
    reprice(load_cached(systems_, Kind::system, priced, {}, calibrations_, nullptr).fields, result);
  }
  const auto load_stack = [&] {
    return load_cached(stacks_, Kind::stack, request.stack, request, calibrations_,
                       &result.changes);
  };
  result.stack = overrides_stack(request) ? std::make_shared<const SharedStack>(load_stack())
                                          : unchanged_stacks_.get(request.stack, load_stack);
  make_machines(result);
  return result;
}

Stack SharedStack::built_for(const Device& device) const {
  const DeviceFacts facts{device.tensor.instructions.front().name, device.target,
                          device.hbm.capacity};
  KernelLibrary kernels = *libraries_.get({facts.instruction, facts.target}, [&] {
    return KernelLibrary(fields.kernels(), facts.instruction, facts.target);
  });
  kernels.fit_to(device);
  return make_stack(fields, facts, std::move(kernels));
}

void make_machines(MachineDescription& description) {
  Device device = make_device(description.device.fields, description.device.provenance);
  Stack stack = description.stack->built_for(device);
  description.machine = {std::move(device), make_system(description.system.fields),
                         std::move(stack)};
  description.hot_machine = description.machine;
  const schema::Power& given = description.device.fields.power();
  Power& power = description.hot_machine.device.power;
  // Leakage is capped, so that a very low power limit still leaves power for computing.
  power.idle += std::min(Watts(given.hot_leakage()), (power.limit - power.idle) / 4);
}

}  // namespace rooftile
