#include "scenario/bindings/binding_log.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"

namespace rooftile {
namespace {

// Of the shapes of its operator, the one that came nearest to matching says most.
std::string why_idle(const Binding& binding, const std::vector<const OperatorShape*>& shapes) {
  if (shapes.empty()) return "this run has no " + binding.op();
  const OperatorShape& nearest = **std::ranges::min_element(
      shapes, {}, [&](const auto* shape) { return binding.unnamed_variations(*shape).size(); });
  const std::vector<std::string> unnamed = binding.unnamed_variations(nearest);
  if (unnamed.empty()) {
    return (binding.condition_holds(nearest) ? "an earlier binding takes "
                                             : "its condition does not hold for ") +
           nearest.text();
  }
  return fmt::format("it would have to name {} in its condition to take {}",
                     fmt::join(unnamed, " and "), nearest.text());
}

}  // namespace

const kernel::Lowering* BindingLog::find(const Operator& op, const Residency& residency) const {
  const BoundKernel* kernel = bindings_.kernel_for(op, residency);
  note(op, kernel);
  return kernel != nullptr ? &kernel->lowering : nullptr;
}

void BindingLog::note(const Operator& op, const BoundKernel* kernel) const {
  if (family_of(op) == KernelFamily::communication || !seen_.insert(op).second || kernel == nullptr)
    return;
  Use& use = uses_[bindings_.binding_for(op)];
  ++use.shapes;
  use.files.insert(kernel->files.begin(), kernel->files.end());
  use.warnings.insert(kernel->warnings.begin(), kernel->warnings.end());
  if (use.shortfall.empty()) use.shortfall = kernel->shortfall;
}

void BindingLog::report(const Binding& binding, const std::vector<OperatorShape>& shapes,
                        schema::Result& result) const {
  std::vector<const OperatorShape*> candidates;
  std::set<std::string> unnamed;
  Count left = 0;
  for (const OperatorShape& shape : shapes) {
    if (shape.op() != binding.op()) continue;
    candidates.push_back(&shape);
    if (bindings_.binding_for(shape.as_operator()) != nullptr) continue;
    ++left;
    std::ranges::copy(binding.unnamed_variations(shape), std::inserter(unnamed, unnamed.end()));
  }
  const Use& use = uses_[&binding];
  // A lone kernel can use only one binding, so the others are of interest only if it uses none.
  if (result.scenario().command() == "kernel" && use.shapes + left == 0) return;
  schema::BindingUse& line = *result.add_bindings();
  line.set_name(binding.name());
  line.set_op(binding.op());
  line.set_shapes(use.shapes);
  line.set_library_shapes(left);
  line.mutable_unnamed_fields()->Add(unnamed.begin(), unnamed.end());
  line.mutable_files()->Add(use.files.begin(), use.files.end());
  const auto warn = [&](const std::string& text) {
    result.add_warnings(fmt::format("the binding {}{}", in_quotes(binding.name()), text));
  };
  if (use.shapes == 0) warn(" matched nothing: " + why_idle(binding, candidates));
  if (!use.shortfall.empty())
    warn(" " + use.shortfall + "; check its grid and arguments. No time is below the roofline");
  for (const std::string& warning : use.warnings) {
    if (std::ranges::count(result.warnings(), warning) == 0) warn(": " + warning);
  }
}

void BindingLog::report(schema::Result& result) const {
  std::vector<OperatorShape> shapes;
  shapes.reserve(seen_.size());
  for (const Operator& op : seen_) shapes.emplace_back(op, bindings_.machine());
  for (const Binding& binding : bindings_.all()) report(binding, shapes, result);
  if (std::ranges::none_of(result.bindings(), &schema::BindingUse::shapes)) return;
  // A lone kernel's interval is that of the user's own code instead.
  if (result.scenario().command() == "kernel") return;
  result.add_unmeasured("a bound kernel");
  result.add_warnings("no measured run has the kernels that this stack binds");
}

}  // namespace rooftile
