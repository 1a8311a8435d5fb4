// A traced module's calls are read by the rules that read a profiler's, so the two cannot differ.
#include <nanobind/stl/tuple.h>

#include "app/python/bindings.h"
#include "base/schema/fields.h"
#include "base/schema/scenario.pb.h"
#include "readers/traces/torch_operators.h"

namespace rooftile {
namespace {

// The members of TorchArgument, in their order.
using Described = std::tuple<std::vector<Dims>, Dims, std::string, std::string>;
// An operator's columns in a graph file, its share, its matrix FLOP and its bytes.
using Kernel = std::tuple<std::map<std::string, std::string>, double, double, double>;

std::vector<TorchArgument> arguments_of(const std::vector<Described>& described) {
  std::vector<TorchArgument> arguments;
  arguments.reserve(described.size());
  for (const auto& [tensors, strides, type, value] : described)
    arguments.push_back({tensors, strides, type, value});
  return arguments;
}

std::vector<Kernel> kernels_of(const std::string& name, const std::vector<Described>& arguments,
                               const std::vector<Described>& results, bool pointwise) {
  std::vector<Kernel> kernels;
  for (const TorchKernel& kernel :
       torch_kernels(name, {arguments_of(arguments), arguments_of(results), pointwise})) {
    schema::Scenario fields;
    write_operator(kernel.op, fields);
    std::map<std::string, std::string> columns;
    for (const FieldValue& value : list_fields(fields)) columns[value.path] = value.text;
    kernels.emplace_back(std::move(columns), kernel.share,
                         arithmetic_of(kernel.op).matrix.value() * kernel.share,
                         footprint_of(kernel.op).total().value() * kernel.share);
  }
  return kernels;
}

}  // namespace

void bind_torch_calls(nb::module_& module) {
  module.def("torch_kernels", kernels_of);
  module.def("torch_bytes", [](const std::vector<Described>& tensors) {
    return torch_bytes(arguments_of(tensors)).value();
  });
  module.def("collective_named", [](const std::string& name) -> std::optional<std::string> {
    const std::optional<CollectiveKind> kind = collective_named(name);
    return kind ? std::optional<std::string>(name_of(*kind)) : std::nullopt;
  });
}

}  // namespace rooftile
