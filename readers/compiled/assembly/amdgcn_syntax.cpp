#include "readers/compiled/assembly/amdgcn_syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <filesystem>
#include <set>

#include "base/core/error.h"
#include "base/text/text.h"

namespace rooftile::compiled::amdgcn {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool unwrap(std::string_view& word, std::string_view before, std::string_view after = "") {
  if (word.size() <= before.size() + after.size()) return false;
  if (!word.starts_with(before) || !word.ends_with(after)) return false;
  word = word.substr(before.size(), word.size() - before.size() - after.size());
  return true;
}

Argument number(Word value) {
  return {.kind = Argument::Kind::number, .narrow = value & 0xffffffff, .wide = value};
}

Argument parse_number(std::string_view word) {
  if (!contains(word, ".")) return number(parse_integer(word));
  double real = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), real);
  if (error != std::errc() || end != word.end() || std::abs(real) > 1e38) {
    throw InputError(in_quotes(word) + " is not a number");
  }
  return {.kind = Argument::Kind::number,
          .narrow = std::bit_cast<std::uint32_t>(static_cast<float>(real)),
          .wide = std::bit_cast<Word>(real)};
}

// v7 or v[4:7], and likewise s and a.
std::optional<Argument> parse_registers(std::string_view word) {
  const std::size_t file = std::string_view("sva").find(word[0]);
  if (file == std::string_view::npos || word.size() < 2) return std::nullopt;
  std::string_view range = word.substr(1);
  if (!unwrap(range, "[", "]") && !is_digits(range)) return std::nullopt;
  const std::size_t colon = range.find(':');
  const Word first = parse_integer(range.substr(0, colon));
  const Word last =
      colon == std::string_view::npos ? first : parse_integer(range.substr(colon + 1));
  if (last < first || last - first >= 32 || last >= (file == 0 ? flat_scratch : 256)) {
    throw InputError("there is no register " + in_quotes(word));
  }
  constexpr std::array starts{0, first_vector, first_accumulation};
  return Argument{.first = starts[file] + static_cast<int>(first),
                  .count = static_cast<int>(last - first + 1)};
}

std::optional<Argument> parse_plain_argument(std::string_view word) {
  static const std::map<std::string_view, Argument> named = {
      {"vcc", {.first = vcc, .count = 2}},
      {"vcc_lo", {.first = vcc, .count = 1}},
      {"vcc_hi", {.first = vcc + 1, .count = 1}},
      {"exec", {.first = exec, .count = 2}},
      {"exec_lo", {.first = exec, .count = 1}},
      {"exec_hi", {.first = exec + 1, .count = 1}},
      {"flat_scratch_lo", {.first = flat_scratch, .count = 1}},
      {"flat_scratch_hi", {.first = flat_scratch + 1, .count = 1}},
      {"m0", {.first = m0, .count = 1}},
      {"src_shared_base", number(shared_window)},
      {"src_private_base", number(local_window)},
      {"off", {.kind = Argument::Kind::off}}};
  if (const auto registers = parse_registers(word)) return registers;
  if (word[0] == '.' || word[0] == '(' || contains(word, "@")) {
    return Argument{.kind = Argument::Kind::symbol, .symbol = word};
  }
  if (is_digit(word[0]) || word[0] == '-') return parse_number(word);
  const auto found = named.find(word);
  return found == named.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Argument> parse_argument(std::string_view word) {
  const bool is_number = word.size() > 1 && is_digit(word[1]);
  const bool negated = (!is_number && unwrap(word, "-")) || unwrap(word, "neg(", ")");
  const bool absolute = unwrap(word, "|", "|");
  const bool sign_extended = unwrap(word, "sext(", ")");
  std::optional<Argument> argument = parse_plain_argument(word);
  if (argument) {
    argument->negated = negated;
    argument->absolute = absolute;
    argument->sign_extended = sign_extended;
  }
  return argument;
}

// key, key:value or key(value).
std::pair<std::string_view, std::string_view> parse_modifier(std::string_view word) {
  static const std::vector<std::string_view> listed = words_of(
      "abid bank_mask bitop3 blgp bound_ctrl byte_sel cbsz clamp div dst_sel dst_unused expcnt fi "
      "glc hwreg lds lgkmcnt mul neg neg_hi neg_lo nt offen offset offset0 offset1 op_sel "
      "op_sel_hi quad_perm row_bcast row_half_mirror row_mask row_mirror row_newbcast row_ror "
      "row_shl row_shr sc0 sc1 scc sendmsg slc src0_sel src1_sel vmcnt wave_rol wave_ror wave_shl "
      "wave_shr");
  static const std::set<std::string_view> known(listed.begin(), listed.end());
  const std::string_view key = word.substr(0, word.find_first_of(":("));
  if (!known.contains(key)) throw InputError("unknown operand " + in_quotes(word));
  std::string_view value = word.substr(key.size());
  if (!unwrap(value, ":")) unwrap(value, "(", ")");
  return {key, value};
}

bool is_type(std::string_view word) {
  if (!unwrap(word, "bf") && !unwrap(word, "fp") && !unwrap(word, "ubyte")) {
    if (word.size() < 2 || !contains("biuf", word.substr(0, 1))) return false;
    word.remove_prefix(1);
  }
  return is_digits(word);
}

void take_name_apart(Instruction& instruction) {
  std::string_view rest = instruction.name;
  const auto last_word = [&] { return rest.substr(rest.rfind('_') + 1); };
  const auto take_last = [&] {
    const std::string_view word = last_word();
    rest.remove_suffix(std::min(rest.size(), word.size() + 1));
    return word;
  };
  instruction.unit = rest.substr(0, rest.find('_'));
  rest.remove_prefix(std::min(rest.size(), instruction.unit.size() + 1));
  for (const std::string_view encoding : {"e32", "e64", "sdwa", "dpp"}) {
    if (last_word() == encoding) instruction.encoding = take_last();
  }
  if (is_type(last_word())) instruction.source_type = take_last();
  instruction.result_type = is_type(last_word()) ? take_last() : instruction.source_type;
  instruction.stem = rest;
}

class Parser {
 public:
  explicit Parser(const std::string& entry) : entry_(entry) {}

  Kernel parse(std::string_view text) && {
    try {
      while (!text.empty()) {
        ++line_;
        const std::string_view line = trim(take_line(text));
        if (line == ".amdgpu_metadata") {
          kernel_.metadata = text.substr(0, text.rfind('\n', text.find(".end_amdgpu_metadata")));
          break;
        }
        read_line(line);
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {} of the assembly of {}", line_, entry_), error.what());
    }
    if (kernel_.instructions.empty() || kernel_.descriptor.empty()) {
      throw InputError(unknown_choice("entry", entry_, entries_));
    }
    return std::move(kernel_);
  }

 private:
  void read_line(std::string_view line) {
    // A file's name may hold the sign that starts a comment.
    const std::size_t comment = line.find(';', line.starts_with(".file") ? line.rfind('"') : 0);
    const std::string_view code = line.substr(0, comment);
    const std::vector<std::string_view> words = words_of(code);
    if (words.empty()) return;
    std::string_view first = words[0];
    if (unwrap(first, "", ":")) {
      in_code_ = first == entry_ || (in_code_ && !first.starts_with(".Lfunc_end"));
      if (in_code_) kernel_.labels[first] = kernel_.instructions.size();
    } else if (first == ".loc") {
      if (in_code_) read_place(words, line.substr(code.size()));
    } else if (first.starts_with('.')) {
      read_directive(words);
    } else if (in_code_) {
      read_instruction(words);
    }
  }

  void read_directive(const std::vector<std::string_view>& words) {
    std::string_view name = words[0];
    if (name == ".end_amdhsa_kernel") in_descriptor_ = false;
    if (words.size() < 2) return;
    if (name == ".file" && words.size() > 2) {
      read_file(words);
    } else if (name == ".amdgcn_target") {
      const std::string_view target = words[1].substr(words[1].rfind("-gfx") + 1);
      kernel_.target = target.substr(0, target.find_first_of(":\""));
    } else if (name == ".amdhsa_kernel") {
      entries_.emplace_back(words[1]);
      in_descriptor_ = words[1] == entry_;
      in_code_ = false;
    } else if (in_descriptor_ && unwrap(name, ".amdhsa_")) {
      kernel_.descriptor[name] = words[1];
    } else if (in_code_ && (name == ".long" || name == ".byte")) {
      throw InputError("unknown instruction, given as raw bytes");
    }
  }

  void read_file(const std::vector<std::string_view>& words) {
    std::filesystem::path path;
    for (std::string_view word : words) {
      if (unwrap(word, "\"", "\"")) path /= word;
    }
    file_numbers_[parse_integer(words[1])] = static_cast<int>(kernel_.files.size());
    kernel_.files.push_back(path.string());
  }

  [[nodiscard]] bool is_library(std::size_t file) const {
    return contains(kernel_.files[file], "/triton/language/");
  }

  // A line of Triton's own library is charged to its caller, whom the comment names, as in
  // "standard.py:170:27 @[ mine.py:10:47 ]". Code without a line stays with the line before it.
  void read_place(const std::vector<std::string_view>& words, std::string_view comment) {
    const auto file = file_numbers_.find(words.size() < 3 ? ~Word{0} : parse_integer(words[1]));
    if (file == file_numbers_.end()) throw InputError(".loc needs a declared file and a line");
    Place place{file->second, static_cast<int>(parse_integer(words[2]) & 0x7fffffff)};
    while (is_library(place.file) && contains(comment, "@[ ")) {
      comment.remove_prefix(comment.find("@[ ") + 3);
      const std::vector<std::string> caller = split(comment.substr(0, comment.find(' ')), ':');
      for (std::size_t index = 0; index < kernel_.files.size() && caller.size() > 1; ++index) {
        const std::string& path = kernel_.files[index];
        if (path != caller[0] && !path.ends_with("/" + caller[0])) continue;
        place = {static_cast<int>(index), static_cast<int>(parse_integer(caller[1]) & 0x7fffffff)};
      }
    }
    if (place.line != 0) place_ = place;
  }

  void read_instruction(const std::vector<std::string_view>& words) {
    Instruction& instruction = kernel_.instructions.emplace_back();
    instruction.name = words[0];
    instruction.text_line = line_;
    instruction.place = place_;
    take_name_apart(instruction);
    for (std::size_t index = 1; index < words.size(); ++index) {
      if (const auto argument = parse_argument(words[index])) {
        instruction.arguments.push_back(*argument);
      } else {
        instruction.modifiers.push_back(parse_modifier(words[index]));
      }
    }
  }

  const std::string& entry_;
  Kernel kernel_;
  std::vector<std::string> entries_;
  std::map<Word, int> file_numbers_;
  Place place_;
  int line_ = 0;
  bool in_code_ = false;
  bool in_descriptor_ = false;
};

}  // namespace

Word parse_integer(std::string_view text) {
  std::string_view digits = text;
  const bool negative = unwrap(digits, "-");
  const int base = unwrap(digits, "0x") ? 16 : 10;
  Word value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end()) {
    throw InputError(in_quotes(text) + " is not a whole number");
  }
  return negative ? -value : value;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  words.reserve(8);
  std::size_t start = 0;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == '[' || letter == '(') ++depth;
    if (letter == ']' || letter == ')') --depth;
    if (depth > 0 || (letter != ',' && letter != ' ' && letter != '\t')) continue;
    if (at > start) words.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  if (start < text.size()) words.push_back(text.substr(start));
  return words;
}

const Argument& Instruction::at(std::size_t index) const {
  if (index >= arguments.size()) throw InputError("an operand is missing");
  return arguments[index];
}

std::optional<std::string_view> Instruction::modifier(std::string_view key) const {
  for (const auto& [given, value] : modifiers) {
    if (given == key) return value;
  }
  return std::nullopt;
}

Word Instruction::number(std::string_view key, Word otherwise) const {
  const auto value = modifier(key);
  return value ? parse_integer(*value) : otherwise;
}

Word Instruction::item(std::string_view key, std::size_t index, Word otherwise) const {
  std::optional<std::string_view> list = modifier(key);
  if (!list) return otherwise;
  if (!unwrap(*list, "[", "]")) throw InputError(fmt::format("{} needs a list", key));
  const std::vector<std::string_view> items = words_of(*list);
  return index < items.size() ? parse_integer(items[index]) : otherwise;
}

Word Kernel::setting(std::string_view key, Word otherwise) const {
  const auto found = descriptor.find(key);
  return found == descriptor.end() ? otherwise : parse_integer(found->second);
}

Kernel parse_kernel(std::string_view text, const std::string& entry) {
  return Parser(entry).parse(text);
}

}  // namespace rooftile::compiled::amdgcn
