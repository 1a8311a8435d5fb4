#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "app/cli/command.h"
#include "base/core/interrupt.h"

namespace rooftile {

namespace nb = nanobind;

// Releases the GIL for its scope. A Python signal handler that raises interrupts the work.
class OutsidePython {
 public:
  OutsidePython();

 private:
  nb::gil_scoped_release release_;
  InterruptCheck check_;
};

// Decodes UTF-8 and replaces invalid bytes, which names from users' files may hold.
nb::str python_text(const std::string& text);

// Wraps the Python callable `distribute(recipe, queue)`. Empty for None.
decltype(Console::distribute) distribute_by(nb::handle distribute);

void bind_commands(nb::module_& module);
void bind_sweeps(nb::module_& module);
void bind_torch_calls(nb::module_& module);

}  // namespace rooftile
