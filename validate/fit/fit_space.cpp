#include "validate/fit/fit_space.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/schema/rules.pb.h"
#include "base/text/text.h"

namespace rooftile {
namespace {

const Message& message_of(const MachineDescription& description, Kind kind) {
  if (kind == Kind::device) return description.device.fields;
  if (kind == Kind::system) return description.system.fields;
  return description.stack->fields;
}

std::string origin_of(const Provenance& provenance, const std::string& path) {
  const auto found = provenance.origins.find(path);
  return found == provenance.origins.end() ? "" : found->second;
}

// A stack's overheads that it leaves at their defaults. Your server may have one all the same.
std::vector<FieldValue> unstated_overheads(const schema::Stack& stack) {
  const schema::KernelLibrary& kernels = stack.kernels();
  const std::vector<std::pair<std::string, const Message*>> sections = {
      {"training.", &stack.training()},         {"serving.", &stack.serving()},
      {"kernels.layers.", &kernels.layers()},   {"kernels.gemm.", &kernels.gemm()},
      {"kernels.prefill.", &kernels.prefill()}, {"kernels.decode.", &kernels.decode()},
      {"kernels.rowwise.", &kernels.rowwise()}};
  std::vector<FieldValue> values;
  for (const auto& [prefix, section] : sections) {
    for (const Field* field : fields_of(*section->GetDescriptor())) {
      if (!rules_of(*field).has_fit_max() || section->GetReflection()->HasField(*section, field))
        continue;
      // Of a kernel's many values, only its waits mean something without a description of it.
      const std::string& unit = rules_of(*field).unit();
      if (prefix.starts_with("kernels.") && field->name() != "overhead" && unit != "cycles" &&
          prefix != "kernels.layers.")
        continue;
      values.push_back({.path = prefix + field->name(), .field = field});
      values.back().number = value_number(*section, *field, -1);
    }
  }
  return values;
}

void set_value(MachineDescription& description, const FitParameter& parameter, double value) {
  const auto set_in = [&](Message& fields) {
    set_field(fields, parameter.path, fmt::format("{}", value), "");
  };
  if (parameter.kind == Kind::device) return set_in(description.device.fields);
  if (parameter.kind == Kind::system) return set_in(description.system.fields);
  Described<schema::Stack> changed{description.stack->fields, description.stack->provenance};
  set_in(changed.fields);
  description.stack = std::make_shared<const SharedStack>(std::move(changed));
}

}  // namespace

const Provenance& provenance_in(const MachineDescription& description, Kind kind) {
  if (kind == Kind::device) return description.device.provenance;
  return kind == Kind::system ? description.system.provenance : description.stack->provenance;
}

FitSpace::FitSpace(std::vector<std::shared_ptr<const MachineDescription>> machines,
                   const std::vector<std::string>& only, const std::vector<std::string>& except)
    : machines_(std::move(machines)), used_(machines_.size()) {
  for (const Kind kind : {Kind::device, Kind::system, Kind::stack}) {
    for (std::size_t machine = 0; machine < machines_.size(); ++machine)
      add_parameters(kind, machine, only, except);
  }
}

std::string FitSpace::owner_of_path(Kind kind, const Provenance& provenance,
                                    const std::string& path) const {
  const std::string origin = origin_of(provenance, path);
  // The built-in description that gave the value, or that a shipped calibration gave it to.
  const auto giver = std::ranges::find_if(provenance.lineage, [&](const std::string& name) {
    return contains(origin, "/" + name + ".yaml:") || origin.ends_with(" of " + name);
  });
  if (giver == provenance.lineage.end() || !provenance.file.starts_with("data/"))
    return provenance.lineage.front();
  for (const auto& other : machines_) {
    const Provenance& theirs = provenance_in(*other, kind);
    if (theirs.lineage != provenance.lineage && theirs.file.starts_with("data/") &&
        origin_of(theirs, path) == origin)
      return *giver;
  }
  return provenance.lineage.front();
}

void FitSpace::add_parameters(Kind kind, std::size_t machine, const std::vector<std::string>& only,
                              const std::vector<std::string>& except) {
  const Provenance& provenance = provenance_in(*machines_[machine], kind);
  std::vector<FieldValue> fields = list_fields(message_of(*machines_[machine], kind));
  if (kind == Kind::stack) {
    // A part of a name would match too many of these, so `only` must give one's whole path.
    std::ranges::copy_if(unstated_overheads(machines_[machine]->stack->fields),
                         std::back_inserter(fields), [&](const FieldValue& field) {
                           return only.empty() || std::ranges::any_of(only, [&](const auto& text) {
                                    return text.ends_with(field.path);
                                  });
                         });
  }
  for (const FieldValue& field : fields) {
    const schema::Rules& rules = rules_of(*field.field);
    if (!rules.has_fit_max() || origin_of(provenance, field.path).starts_with("--")) continue;
    // A what-if part may lie outside the range of real ones, and the fit must be able to stay
    // there.
    const FitParameter parameter{
        .kind = kind,
        .owner = owner_of_path(kind, provenance, field.path),
        .path = field.path,
        .unit = rules.unit(),
        .least = *field.number < rules.fit_min() ? std::max(rules.min(), *field.number / 2)
                                                 : rules.fit_min(),
        .most = *field.number > rules.fit_max() ? std::min(rules.max(), *field.number * 2)
                                                : rules.fit_max(),
        .start = *field.number,
        .value = *field.number,
        .finding = rules.finding()};
    const auto matches = [&](const std::string& part) { return contains(parameter.name(), part); };
    if (!only.empty() && std::ranges::none_of(only, matches)) continue;
    if (std::ranges::any_of(except, matches)) continue;
    const auto known = std::ranges::find_if(parameters_, [&](const FitParameter& p) {
      return p.kind == kind && p.path == parameter.path && p.owner == parameter.owner;
    });
    used_[machine].push_back(known - parameters_.begin());
    if (known == parameters_.end()) parameters_.push_back(parameter);
  }
}

MachineDescription FitSpace::machine_at(std::size_t machine,
                                        const std::vector<double>& values) const {
  MachineDescription description = *machines_[machine];
  for (const std::size_t index : used_[machine]) {
    if (values[index] != parameters_[index].start)
      set_value(description, parameters_[index], values[index]);
  }
  make_machines(description);
  return description;
}

void FitSpace::change(MachineDescription& description, std::size_t parameter, double value) const {
  set_value(description, parameters_[parameter], value);
  make_machines(description);
}

}  // namespace rooftile
