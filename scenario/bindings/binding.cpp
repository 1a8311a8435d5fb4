#include "scenario/bindings/binding.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"
#include "scenario/vocabulary.h"
#include "sim/kernel/reuse.h"
#include "sim/operators/roofline.h"

namespace rooftile {
namespace {

using expressions::Expression;

// A kernel is flagged below these shares of the operator's matrix FLOP and of its bytes. The bytes
// are less certain, since a kernel may keep some in another format or in place.
constexpr double least_flop_share = 0.8;
constexpr double least_byte_share = 0.5;

// Gives each array the residency of its role, and notes which arrays there are.
class ArrayRoles {
 public:
  ArrayRoles(const schema::Binding& fields, const Residency& residency, const Device& device)
      : fields_(fields), residency_(residency), cache_(device.lasting_cache()) {}

  double resident(const std::string& name, Bytes size, double stated) {
    arrays_.insert(lower(name));
    const auto is_among = [&](const auto& listed) {
      return std::ranges::any_of(listed,
                                 [&](const auto& own) { return lower(own) == lower(name); });
    };
    if (is_among(fields_.weights())) return residency_.weights;
    if (is_among(fields_.outputs())) return residency_.outputs;
    // It is written once and read once, so twice its size passes through the cache.
    if (is_among(fields_.temporaries())) return kernel::surviving_share(2 * size, cache_);
    return std::max(stated, residency_.inputs);
  }

  void refuse_unknown_arrays() const {
    for (const auto* listed : {&fields_.weights(), &fields_.outputs(), &fields_.temporaries()}) {
      for (const std::string& name : *listed) {
        if (!arrays_.contains(lower(name)))
          throw InputError(unknown_choice("array", name, {arrays_.begin(), arrays_.end()}));
      }
    }
  }

 private:
  const schema::Binding& fields_;
  Residency residency_;
  Bytes cache_;
  std::set<std::string> arrays_;
};

std::string shortfall_of(const kernel::Lowering& lowering, const Operator& op,
                         const Device& device) {
  const gpu::Work work = kernel::roofline_of(lowering.launches, device).least.work;
  const Arithmetic math = arithmetic_of(op);
  const Flops needed = math.matrix * (math.sparse ? 0.5 : 1);
  // A product may be done without the matrix units, but beside them the vector work is other work.
  const Flops done = work.tensor_flops > Flops(0) ? work.tensor_flops : work.vector_flops;
  if (done < needed * least_flop_share)
    return fmt::format("does only {:.0f}% of the matrix FLOP", 100 * (done / needed));
  const double moved = (work.read + work.written) / footprint_of(op).total();
  return moved < least_byte_share ? fmt::format("moves only {:.0f}% of the bytes", 100 * moved)
                                  : "";
}

// The operator includes the writing of its keys and values, which is no part of an attention
// kernel.
void keep_cache_pass(const Operator& op, const kernel::Target& target, kernel::Lowering& lowering) {
  const auto* attention = std::get_if<Attention>(&op);
  if (attention == nullptr) return;
  for (gpu::TileProgram& pass : attention->lower_cache_pass(target).launches)
    lowering.prepend(std::move(pass));
}

}  // namespace

Binding::Binding(const schema::Binding& fields, const Provenance& provenance,
                 const Machine& machine)
    : fields_(fields),
      machine_(machine),
      place_(place_of(provenance, "bindings." + fields.name() + ".op")) {
  const OperatorShape sample = [&] {
    try {
      return OperatorShape::smallest(fields.op(), machine);
    } catch (const InputError& error) {
      throw InputError(place_, error.what());
    }
  }();
  op_ = sample.op();
  read_expressions(provenance, sample);
  require_sizes_and_roles(sample.as_operator());
}

void Binding::read_expressions(const Provenance& provenance, const OperatorShape& sample) {
  const std::string path = "bindings." + name();
  const std::vector<std::string> given = sample.names();
  for (const schema::Definition& own : fields_.let()) {
    const std::string place = place_of(provenance, path + ".let." + own.name());
    definitions_.define(own.name(), {own.value(), place + ": " + own.name()});
  }
  definitions_.check(given);
  std::vector<std::string> names = definitions_.names();
  names.insert(names.end(), given.begin(), given.end());
  for (const schema::BoundLaunch& own : fields_.launches()) {
    const LaunchTemplate& launch =
        launches_.emplace_back(own, path + ".launches." + own.name(), provenance, names);
    for (const Expression* part : launch.parts())
      named_.merge(definitions_.inputs_of(*part, given));
  }
  // An array of dtype[m, k] does not show that the kernel has the scales of a narrow format.
  std::erase_if(named_, is_format_field);
  if (fields_.has_when()) {
    condition_.emplace(fields_.when(), place_of(provenance, path + ".when") + ": when");
    named_.merge(definitions_.inputs_of(*condition_, given));
  }
  if (named_.contains("lengths")) named_.insert("batch");
  if (named_.contains("expert_tokens")) named_.insert({"routing", "ep", "top_k", "experts"});
}

void Binding::require_sizes_and_roles(const Operator& sample) const {
  for (const std::string& need : split(signature_of(op_).needs, ' ')) {
    const std::vector<std::string> ways = split(need, '|');
    if (std::ranges::any_of(ways, [&](const std::string& way) { return named_.contains(way); }))
      continue;
    throw InputError(place_,
                     fmt::format("{0} never uses {1}, so it would time every {1} alike. Pass "
                                 "it to the kernel, or add a line like 'when: {1} == 4096'",
                                 in_quotes(name()), ways.front()));
  }
  const Footprint bytes = footprint_of(sample);
  for (const auto& [role, size, listed] :
       {std::tuple{"weights", bytes.weights, &fields_.weights()},
        std::tuple{"outputs", bytes.outputs, &fields_.outputs()}}) {
    if (size == Bytes(0) || !listed->empty()) continue;
    throw InputError(place_, fmt::format("{0} needs a line like '{1}: [x]', to say which of its "
                                         "arrays are cached as the {1} of {2} are",
                                         in_quotes(name()), role, op_));
  }
}

expressions::Lookup Binding::lookup_in(const OperatorShape& shape) const {
  return definitions_.lookup(std::bind_front(&OperatorShape::value_of, &shape));
}

InputError Binding::error_for(const OperatorShape& shape, const InputError& cause) const {
  const std::string subject =
      fmt::format("the binding {}, for {}", in_quotes(name()), shape.text());
  if (dynamic_cast<const expressions::ExpressionError*>(&cause) != nullptr)
    return InputError(fmt::format("{}, in {}", cause.what(), subject));
  return {place_ + ": " + subject, without_flag(cause.what())};
}

std::vector<std::string> Binding::unnamed_variations(const OperatorShape& shape) const {
  std::vector<std::string> unnamed;
  std::ranges::set_difference(shape.variations(), named_, std::back_inserter(unnamed));
  return unnamed;
}

bool Binding::condition_holds(const OperatorShape& shape) const {
  try {
    return !condition_ || condition_->number(lookup_in(shape)) != 0;
  } catch (const InputError& error) {
    throw error_for(shape, error);
  }
}

BoundKernel Binding::launches_for(const OperatorShape& shape, const Residency& residency,
                                  const compiled::Toolchain& toolchain) const {
  const expressions::Lookup lookup = lookup_in(shape);
  ArrayRoles roles(fields_, residency, machine_.device);
  BoundKernel bound;
  kernel::Lowering& all = bound.lowering;
  Seconds longest;
  bool runs_all = true;
  for (const LaunchTemplate& launch : launches_) {
    if (!launch.runs(lookup)) {
      runs_all = false;
      continue;
    }
    FilledLaunch own = launch.filled(lookup, std::bind_front(&ArrayRoles::resident, &roles),
                                     machine_.device, toolchain);
    const Seconds least = kernel::roofline_of(own.lowering.launches, machine_.device).time;
    if (all.launches.empty() || least > longest) {
      longest = least;
      all.main = all.launches.size() + own.lowering.main;
      bound.code = own.code;
    }
    all.overhead += own.lowering.overhead;
    std::ranges::move(own.lowering.launches, std::back_inserter(all.launches));
    bound.files.insert(own.files.begin(), own.files.end());
    if (!own.code) continue;
    bound.warnings.insert(own.code->prepared.warnings.begin(), own.code->prepared.warnings.end());
    bound.warnings.insert(own.code->kernel.warnings.begin(), own.code->kernel.warnings.end());
  }
  if (all.launches.empty()) throw InputError("launches nothing, as no launch's condition holds");
  // A launch that is left out may be the one that has an array.
  if (runs_all) roles.refuse_unknown_arrays();
  return bound;
}

BoundKernel Binding::kernel_for(const Operator& op, const Residency& residency,
                                const compiled::Toolchain& toolchain) const {
  const OperatorShape shape(op, machine_);
  try {
    BoundKernel bound = launches_for(shape, residency, toolchain);
    if (const std::string lack = shortfall_of(bound.lowering, op, machine_.device); !lack.empty())
      bound.shortfall = lack + " of " + shape.text();
    keep_cache_pass(op, {machine_.device, machine_.stack.kernels, residency}, bound.lowering);
    return bound;
  } catch (const InputError& error) {
    throw error_for(shape, error);
  }
}

}  // namespace rooftile
