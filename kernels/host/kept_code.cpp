#include "kernels/host/kept_code.h"

#include <cxxabi.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string_view>
#include <system_error>

#include "kernels/host/text.h"

namespace rooftile::measure {
namespace {

namespace fs = std::filesystem;

/// Empty if it is not mangled.
std::string demangled(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : "";
}

/// The word after the directive that starts at `at`.
std::string operand_at(const std::string& ptx, std::size_t at) {
  const std::size_t start = ptx.find(' ', at) + 1;
  return ptx.substr(start, ptx.find_first_of("(, \n", start) - start);
}

/// The type K in the signature of reference_kernel<K>, or nothing for another entry.
std::string kernel_type_in(const std::string& signature) {
  constexpr std::string_view opening = "::reference_kernel<";
  const std::size_t at = signature.find(opening);
  if (at == std::string::npos) {
    return "";
  }
  const std::size_t start = at + opening.size();
  const std::size_t last = signature.find_last_not_of(' ', signature.find(">(", start) - 1);
  return signature.substr(start, last + 1 - start);
}

/// nvcc names the cubin of X.ptx either X.cubin or X.sm_80.cubin.
std::string cubin_of(const fs::path& ptx, const std::string& target) {
  for (const std::string& ending : {std::string(".cubin"), "." + target + ".cubin"}) {
    if (const fs::path cubin = fs::path(ptx).replace_extension(ending); fs::exists(cubin)) {
      return cubin;
    }
  }
  return "";
}

/// "rooftile::measure::GemmKernel<0ul>" becomes "GemmKernel<0>".
std::string short_name(std::string type) {
  for (const std::string_view part : {"rooftile::measure::", "ul>"}) {
    for (std::size_t at = 0; (at = type.find(part)) != std::string::npos;) {
      type.replace(at, part.size(), part.ends_with('>') ? ">" : "");
    }
  }
  return type;
}

}  // namespace

KeptCode::KeptCode(const std::string& folder) {
  std::error_code missing;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, missing)) {
    if (file.path().extension() == ".ptx") {
      add_module(fs::absolute(file.path()));
    }
  }
}

void KeptCode::add_module(const std::string& file) {
  const std::string ptx = content_of(file);
  const std::size_t target_at = ptx.find("\n.target sm_");
  if (target_at == std::string::npos) {
    return;
  }
  const std::string target = operand_at(ptx, target_at);
  const Module module{digest(ptx), target, file, cubin_of(file, target)};
  const int architecture = std::stoi(target.substr(target.find('_') + 1));
  for (std::size_t at = 0; (at = ptx.find(".entry ", at + 1)) != std::string::npos;) {
    const std::string entry = operand_at(ptx, at);
    if (const std::string type = kernel_type_in(demangled(entry)); !type.empty()) {
      kernels_[{type, architecture}] = {module, entry, short_name(type)};
    }
  }
}

std::optional<CompiledKernel> KeptCode::find(const std::type_info& kernel, int architecture) const {
  const auto found = kernels_.find({demangled(kernel.name()), architecture});
  return found != kernels_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace rooftile::measure
