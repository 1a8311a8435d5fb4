#include "app/python/bindings.h"
#include "base/core/error.h"
#include "base/core/version.h"
#include "study/store/database.h"

namespace rooftile {
namespace {

// The handler's exception stays set, and is raised when the work has unwound.
void run_signal_handlers() {
  const nb::gil_scoped_acquire held;
  if (PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0) throw Interrupted("stopped");
}

template <class Error>
void bind_error(nb::module_& module, const char* name, const char* doc, PyObject* base) {
  PyObject* type =
      PyErr_NewExceptionWithDoc((std::string("rooftile.") + name).c_str(), doc, base, nullptr);
  module.attr(name) = nb::handle(type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* raised) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          PyErr_SetObject(static_cast<PyObject*>(raised), python_text(error.what()).ptr());
        }
      },
      type);
}

void pass_on_interrupt(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted&) {
    if (PyErr_Occurred() == nullptr) PyErr_SetNone(PyExc_KeyboardInterrupt);
  }
}

}  // namespace

OutsidePython::OutsidePython() : check_(run_signal_handlers) {}

nb::str python_text(const std::string& text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

}  // namespace rooftile

// NOLINTNEXTLINE: the macro's names and parameters are nanobind's.
NB_MODULE(_core, module) {
  using namespace rooftile;
  // A notebook's results live until the interpreter ends.
  nb::set_leak_warnings(false);
  module.attr("release") = std::string(release_version());
  bind_error<InputError>(module, "InputError", "Input that must be changed.", PyExc_ValueError);
  bind_error<StorageError>(module, "StorageError", "A result store could not be written.",
                           PyExc_OSError);
  nb::register_exception_translator(pass_on_interrupt);
  bind_commands(module);
  bind_sweeps(module);
  bind_torch_calls(module);
}
