#include "readers/compiled/toolchain/entries.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <cctype>
#include <charconv>

#include "base/core/error.h"
#include "base/text/text.h"

namespace rooftile::compiled {
namespace {

using schema::ArgumentSlot;
using schema::CompiledEntry;

constexpr std::size_t most_parameter_bytes = 32768;  // the driver's limit
constexpr std::size_t piece_bytes = 4;

// Takes the next word or sign from the text, past comments and strings. Empty at the end.
std::string_view take_token(std::string_view& text) {
  const auto skip_past = [&](std::string_view end, std::size_t from) {
    const std::size_t at = text.find(end, from);
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
  };
  while (!text.empty()) {
    if (text.starts_with("//")) {
      skip_past("\n", 2);
    } else if (text.starts_with("/*")) {
      skip_past("*/", 2);
    } else if (text.front() == '"') {
      skip_past("\"", 1);
    } else if (std::isspace(static_cast<unsigned char>(text.front())) != 0) {
      text.remove_prefix(1);
    } else {
      break;
    }
  }
  const auto is_in_word = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '$' || c == '%';
  };
  if (text.empty()) return text;
  const bool is_word = text.front() == '.' || is_in_word(text.front());
  const std::size_t size =
      is_word ? std::find_if_not(text.begin() + 1, text.end(), is_in_word) - text.begin() : 1;
  const std::string_view token = text.substr(0, size);
  text.remove_prefix(size);
  return token;
}

std::size_t number_in(std::string_view token) {
  std::size_t number = 0;
  std::from_chars(token.data(), token.data() + token.size(), number);
  return std::min(number, most_parameter_bytes);
}

struct Declaration {
  std::string name;
  std::size_t element_bytes = 0;
  std::size_t count = 1;
  bool is_real = false;
};

void add_slots(const Declaration& declared, std::size_t parameter, CompiledEntry& entry) {
  const std::size_t size = std::min(declared.element_bytes * declared.count, most_parameter_bytes);
  const bool is_aggregate = size > sizeof(std::uint64_t) || declared.count > 1;
  const auto add = [&](const std::string& name, std::size_t offset, std::size_t bytes) {
    if (std::cmp_greater(entry.slots_size(), most_parameter_bytes))
      throw InputError(entry.name(), "has parameters that no driver can pass");
    ArgumentSlot& slot = *entry.add_slots();
    slot.set_name(name);
    slot.set_kind(declared.is_real && !is_aggregate ? ArgumentSlot::FLOAT : ArgumentSlot::UNTYPED);
    slot.set_parameter(parameter);
    slot.set_offset(offset);
    slot.set_size(bytes);
    slot.set_is_optional(is_aggregate);
  };
  add(declared.name, 0, is_aggregate ? std::min(size, piece_bytes) : size);
  for (std::size_t offset = 0; is_aggregate && offset < size; offset += piece_bytes)
    add(fmt::format("{}+{}", declared.name, offset), offset, std::min(size - offset, piece_bytes));
}

// Reads up to the bracket that closes a list such as: .param .u64 .ptr a, .param .align 8 .b8 b[24]
void read_parameters(std::string_view& text, CompiledEntry& entry) {
  Declaration declared;
  std::size_t parameter = 0;
  for (std::string_view token; !(token = take_token(text)).empty();) {
    if (token == "," || token == ")") {
      if (!declared.name.empty()) add_slots(declared, parameter++, entry);
      if (token == ")") return;
      declared = {};
    } else if (token == "[") {
      declared.count = number_in(take_token(text));
    } else if (token.size() > 2 && token.front() == '.' && is_digits(token.substr(2))) {
      declared.element_bytes = number_in(token.substr(2)) / 8;
      declared.is_real = token[1] == 'f';
    } else if (token.front() != '.' && token != "]" && !is_digits(token)) {
      declared.name = token;
    }
  }
}

// Drops what lies in the last pair of such brackets, if the text ends with one.
std::string without_last(const std::string& text, char open, char close) {
  if (!text.ends_with(close)) return text;
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += static_cast<int>(text[at] == close) - static_cast<int>(text[at] == open);
    if (depth == 0) return text.substr(0, at);
  }
  return text;
}

// Only a template's symbol holds the return type.
std::string signature_of(const std::string& symbol) {
  constexpr std::string_view returns = "void ";
  const std::string text = demangled(symbol);
  return text.starts_with(returns) ? text.substr(returns.size()) : text;
}

std::string squeezed(const std::string& text) { return replace_all(text, " ", ""); }

}  // namespace

std::string demangled(const std::string& symbol) {
  return symbol.starts_with("_Z") ? boost::core::demangle(symbol.c_str()) : symbol;
}

std::vector<CompiledEntry> entries_in(std::string_view ptx) {
  std::vector<CompiledEntry> entries;
  for (std::string_view token; !(token = take_token(ptx)).empty();) {
    if (token != ".entry") continue;
    CompiledEntry entry;
    entry.set_symbol(std::string(take_token(ptx)));
    entry.set_name(without_last(signature_of(entry.symbol()), '(', ')'));
    token = take_token(ptx);
    if (token == "(") {
      read_parameters(ptx, entry);
      token = take_token(ptx);
    }
    const bool is_only_declared = token == ";";
    if (!is_only_declared) entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<const CompiledEntry*> entries_named(const schema::Compilation& module,
                                                const std::string& wanted) {
  const std::string name = squeezed(signature_of(wanted));
  std::vector<const CompiledEntry*> exact;
  std::vector<const CompiledEntry*> near;
  for (const CompiledEntry& entry : module.entries()) {
    const std::string own = squeezed(entry.name());
    const std::string signature = squeezed(signature_of(entry.symbol()));
    if (name == own || name == signature) exact.push_back(&entry);
    const auto ends_so = [&](const std::string& text) {
      return ("::" + text).ends_with("::" + name);
    };
    if (name.empty() || ends_so(own) || ends_so(without_last(own, '<', '>')) || ends_so(signature))
      near.push_back(&entry);
  }
  return exact.empty() ? near : exact;
}

const CompiledEntry& choose_entry(const schema::Compilation& module, const std::string& wanted,
                                  const std::string& file) {
  if (module.entries().empty()) {
    throw InputError(file,
                     "has no kernel. For a template, give its arguments, as in --entry 'scale<4>'");
  }
  const std::vector<const CompiledEntry*> found = entries_named(module, wanted);
  if (found.size() == 1) return *found.front();
  std::vector<std::string> names;
  for (const CompiledEntry* entry : found.empty() ? entries_named(module, "") : found) {
    const bool is_overloaded = entries_named(module, entry->name()).size() > 1;
    names.push_back(is_overloaded ? signature_of(entry->symbol()) : entry->name());
  }
  if (found.empty()) throw InputError("--entry", unknown_choice("kernel", wanted, names));
  throw InputError("--entry", fmt::format("must choose among the kernels of {}: {}", file,
                                          fmt::join(names, "; ")));
}

}  // namespace rooftile::compiled
