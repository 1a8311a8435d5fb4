#include "readers/compiled/assembly/ptx_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/core/error.h"
#include "base/text/text.h"

namespace rooftile::compiled::ptx {
namespace {

constexpr std::size_t most_instructions = 500'000;
constexpr std::size_t largest_table = 1 << 16;
constexpr int deepest_braces = 64;
constexpr Word largest_variable = Word{1} << 40;

struct Token {
  std::string_view text;  // empty at the end
  int line = 1;
};

class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { advance(); }

  [[nodiscard]] const Token& peek() const { return next_; }
  Token take() {
    const Token token = next_;
    if (token.text.empty()) fail("it ends too soon");
    advance();
    return token;
  }
  bool accept(std::string_view text) {
    if (next_.text != text) return false;
    advance();
    return true;
  }
  void expect(std::string_view text) {
    if (!accept(text)) fail(fmt::format("expected '{}', not {}", text, in_quotes(next_.text)));
  }
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(fmt::format("line {} of the PTX", next_.line), cause);
  }

 private:
  static bool is_in_word(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%' ||
           c == '.';
  }

  std::string_view cut(std::size_t length) {
    const std::string_view part = rest_.substr(0, length);
    rest_.remove_prefix(part.size());
    line_ += static_cast<int>(std::ranges::count(part, '\n'));
    return part;
  }

  std::string_view cut_through(std::string_view end, std::size_t from) {
    return cut(std::min(rest_.find(end, from), rest_.size()) + end.size());
  }

  void advance() {
    cut(rest_.find_first_not_of(" \t\r\n"));
    while (rest_.starts_with("//") || rest_.starts_with("/*")) {
      cut_through(rest_[1] == '/' ? "\n" : "*/", 2);
      cut(rest_.find_first_not_of(" \t\r\n"));
    }
    next_.line = line_;
    if (rest_.starts_with('"')) {
      next_.text = cut_through("\"", 1);
      return;
    }
    std::size_t length = 0;
    while (length < rest_.size()) {
      if (rest_.substr(length, 2) == "::") {
        length += 2;
      } else if (is_in_word(rest_[length])) {
        ++length;
      } else {
        break;
      }
    }
    next_.text = cut(std::max<std::size_t>(length, 1));
  }

  std::string_view rest_;
  int line_ = 1;
  Token next_;
};

bool is_number(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0;
}

// 0f and 0d give a real's bits in hexadecimal.
std::optional<Word> number_in(std::string_view text) {
  if (text.ends_with('U')) text.remove_suffix(1);

  if (contains(text, ".")) {
    float real = 0;
    if (std::from_chars(text.begin(), text.end(), real).ptr != text.end()) return std::nullopt;
    return std::bit_cast<std::uint32_t>(real);
  }
  int base = 10;
  if (text.size() > 1 && text[0] == '0') {
    const bool hexadecimal = contains("xXfFdD", text.substr(1, 1));
    base = hexadecimal ? 16 : text[1] == 'b' || text[1] == 'B' ? 2 : 8;
    text.remove_prefix(base == 8 ? 1 : 2);
  }
  Word value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value, base);
  return stop == text.end() && error == std::errc() ? std::optional(value) : std::nullopt;
}

bool is_library(std::string_view file) {
  return contains(file, "-packages/") ||
         (contains(file, "/include/") && (contains(file, "cuda") || file.starts_with("/usr/")));
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& name) : lexer_(text), name_(name) {
    entry_.scopes.emplace_back();
    // The files are listed after the code that names them.
    for (std::size_t at = text.find(".file"); at < text.size(); at = text.find(".file", at + 1)) {
      Lexer line(text.substr(at, text.find('\n', at) - at));
      if (!line.accept(".file") || !is_number(line.peek().text)) continue;
      const auto number = static_cast<int>(number_in(line.take().text).value_or(0));
      entry_.files[number] = replace_all(std::string(line.peek().text), "\"", "");
    }
  }

  Entry parse() && {
    while (!lexer_.peek().text.empty()) {
      const Token token = lexer_.take();
      if (token.text == ".entry" && lexer_.accept(name_)) {
        read_entry();
      } else if (token.text == ".entry" || token.text == ".func" || token.text == ".section") {
        skip_definition();
      } else {
        read_directive(token, 0);
      }
    }
    if (entry_.instructions.empty())
      throw InputError("the PTX has no code for the entry " + in_quotes(name_));
    return std::move(entry_);
  }

 private:
  Word read_number() {
    const bool negative = lexer_.accept("-");
    const std::optional<Word> value = number_in(lexer_.peek().text);
    if (!value) lexer_.fail("expected a number, not " + in_quotes(lexer_.peek().text));
    lexer_.take();
    return negative ? -*value : *value;
  }

  void skip_line(int line) {
    while (!lexer_.peek().text.empty() && lexer_.peek().line == line) lexer_.take();
  }

  // To a semicolon, or to the end of a body in braces.
  void skip_definition() {
    for (int depth = 0;;) {
      const std::string_view text = lexer_.take().text;
      if (text == "{") ++depth;
      if (text == "}" ? --depth <= 0 : text == ";" && depth == 0) return;
    }
  }

  void skip_statement() {
    while (lexer_.take().text != ";") {
    }
  }

  // Reads a declaration's type, and gives a variable of one element.
  Variable read_type(std::string_view space) {
    Variable variable{space, 1, 1};
    while (lexer_.peek().text.starts_with('.')) {
      const std::string_view word = lexer_.take().text;
      if (word == ".attribute") {
        while (lexer_.take().text != ")") {
        }
      } else if (word.ends_with(".align")) {
        variable.alignment = std::clamp<Word>(read_number(), 1, 1 << 16);
      } else if (const std::size_t digits = word.find_first_of("123468"); digits < word.size()) {
        const Word size = std::min<Word>(number_in(word.substr(digits)).value_or(32), 128);
        variable.bytes = std::min<Word>(variable.bytes * (word[1] == 'v' ? size : size / 8), 128);
      }
    }
    variable.alignment = std::max(variable.alignment, variable.bytes);
    return variable;
  }

  // What the list leaves out is 0. One with anything but numbers stays unknown.
  void read_initial_values(std::size_t element, Variable& variable) {
    bool is_known = element <= sizeof(Word) && variable.bytes <= largest_table;
    while (lexer_.peek().text != ";") {
      if (lexer_.peek().text != "-" && !is_number(lexer_.peek().text)) {
        is_known &= contains("{,}", lexer_.take().text);
        continue;
      }
      Word value = read_number();
      for (std::size_t byte = 0; is_known && byte < element; ++byte, value >>= 8)
        variable.initial.push_back(static_cast<std::uint8_t>(value));
    }
    variable.initial.resize(is_known ? variable.bytes : 0);
  }

  std::string_view read_variable(Variable variable, int scope) {
    const std::string_view name = lexer_.take().text;
    const std::size_t element = variable.bytes;
    while (lexer_.accept("[")) {
      const Word extent = lexer_.peek().text == "]" ? 0 : read_number();
      if (as_double(extent) * as_double(variable.bytes) > as_double(largest_variable))
        lexer_.fail(in_quotes(name) + " is too large");
      variable.bytes *= extent;
      lexer_.expect("]");
    }
    if (lexer_.accept("=")) read_initial_values(element, variable);
    entry_.scopes[scope].variables[name] = std::move(variable);
    return name;
  }

  // A line of a library says little to the kernel's author, so it counts for its caller's.
  void read_location(int line) {
    const auto read = [&] {
      const auto file = static_cast<int>(read_number());
      const Place place{file, static_cast<int>(read_number())};
      return std::pair{place, read_number()};
    };
    const auto own = read();
    place_ = own.first;
    while (lexer_.peek().line == line && !lexer_.peek().text.empty()) {
      if (lexer_.take().text != "inlined_at") continue;
      const auto call = read();
      const auto known = credited_.find(call);
      const Place caller = known != credited_.end() ? known->second : call.first;
      if (entry_.files.contains(place_.file) && is_library(entry_.files.at(place_.file)))
        place_ = caller;
    }
    credited_[own] = place_;
  }

  void read_directive(const Token& token, int scope) {
    static const std::set<std::string_view> spaces = {".shared", ".local", ".const", ".global",
                                                      ".param"};
    const std::string_view word = token.text;
    if (word == ".loc") {
      read_location(token.line);
    } else if (word == ".file") {
      skip_line(token.line);
    } else if (word == ".reg" || word.starts_with(".reg.")) {
      const bool is_predicate = word.ends_with(".pred") || lexer_.peek().text == ".pred";
      while (!lexer_.accept(";")) entry_.scopes[scope].registers[lexer_.take().text] = is_predicate;
    } else if (spaces.contains(word.substr(0, word.find('.', 1)))) {
      const Variable type = read_type(word.substr(1, word.find('.', 1) - 1));
      do {
        read_variable(type, scope);
      } while (lexer_.accept(","));
      skip_statement();
    } else if (scope > 0) {
      skip_statement();
    }
  }

  void read_entry() {
    entry_.scopes.push_back({.parent = 0});
    const int scope = static_cast<int>(entry_.scopes.size()) - 1;
    if (lexer_.accept("(")) {
      while (!lexer_.accept(")")) {
        lexer_.expect(".param");
        entry_.parameters.push_back(read_variable(read_type("param"), 0));
        lexer_.accept(",");
      }
    }
    while (!lexer_.accept("{")) {
      const std::string_view word = lexer_.take().text;
      if (word == ";") return;
      if (word != ".reqnctapercluster") continue;
      entry_.cluster = {1, 1, 1};
      for (Count& extent : *entry_.cluster) {
        extent = static_cast<Count>(std::clamp<Word>(read_number(), 1, 16));
        if (!lexer_.accept(",")) break;
      }
    }
    read_body(scope, 0);
  }

  void read_body(int scope, int depth) {
    if (depth > deepest_braces) lexer_.fail("its braces nest too deeply");
    while (!lexer_.accept("}")) {
      const Token token = lexer_.take();
      if (token.text == "{") {
        entry_.scopes.push_back({.parent = scope});
        read_body(static_cast<int>(entry_.scopes.size()) - 1, depth + 1);
      } else if (token.text.starts_with('.')) {
        read_directive(token, scope);
      } else if (lexer_.accept(":")) {
        read_label(token.text, entry_.scopes[scope]);
      } else if (token.text != ";") {
        read_instruction(token, scope);
      }
    }
  }

  void read_label(std::string_view name, Scope& scope) {
    scope.labels[name] = entry_.instructions.size();
    if (!lexer_.accept(".branchtargets")) return;
    do {
      scope.target_lists[name].push_back(lexer_.take().text);
    } while (lexer_.accept(","));
  }

  void read_instruction(Token token, int scope) {
    if (entry_.instructions.size() == most_instructions)
      lexer_.fail(fmt::format("the entry has over {} instructions", most_instructions));
    Instruction instruction{.text_line = token.line, .place = place_, .scope = scope};
    if (token.text == "@") {
      const bool negated = lexer_.accept("!");
      instruction.guard = {
          .kind = Term::Kind::name, .name = lexer_.take().text, .negated = negated};
      token = lexer_.take();
    }
    instruction.text = token.text;
    instruction.name = token.text.substr(0, token.text.find('.'));
    for (std::string_view rest = token.text.substr(instruction.name.size());;) {
      if (rest.empty() && lexer_.peek().text.starts_with('.')) rest = lexer_.take().text;
      if (rest.empty()) break;
      instruction.modifiers.push_back(rest.substr(1, rest.find('.', 1) - 1));
      rest.remove_prefix(instruction.modifiers.back().size() + 1);
    }
    instruction.operands = read_terms(";", 0);
    entry_.instructions.push_back(std::move(instruction));
  }

  std::vector<Term> read_terms(std::string_view end, int depth) {
    if (depth > 3) lexer_.fail("its operands nest too deeply");
    std::vector<Term> terms;
    if (lexer_.accept(end)) return terms;
    do {
      terms.push_back(read_term(depth));
      if (lexer_.accept("|"))
        terms.back() = {.kind = Term::Kind::list, .items = {terms.back(), read_term(depth)}};
    } while (lexer_.accept(","));
    lexer_.expect(end);
    return terms;
  }

  Term read_term(int depth) {
    if (lexer_.accept("{")) return {.kind = Term::Kind::list, .items = read_terms("}", depth + 1)};
    if (lexer_.accept("(")) return {.kind = Term::Kind::list, .items = read_terms(")", depth + 1)};
    if (lexer_.accept("[")) {
      Term address{.kind = Term::Kind::address, .items = read_terms("]", depth + 1)};
      if (address.items.empty()) lexer_.fail("an address is empty");
      return address;
    }
    Term term{.negated = lexer_.accept("!")};
    if (lexer_.peek().text == "-" || is_number(lexer_.peek().text)) {
      term.number = read_number();
    } else {
      term.kind = Term::Kind::name;
      term.name = lexer_.take().text;
    }
    while (lexer_.accept("+") || lexer_.peek().text == "-") term.number += read_number();
    return term;
  }

  Lexer lexer_;
  const std::string& name_;
  Entry entry_;
  Place place_;
  std::map<std::pair<Place, Word>, Place> credited_;  // by a location with its column
};

}  // namespace

bool Instruction::has(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

std::optional<std::string_view> Instruction::after(std::string_view prefix) const {
  for (const std::string_view modifier : modifiers) {
    if (modifier.starts_with(prefix)) return modifier.substr(prefix.size());
  }
  return std::nullopt;
}

Entry parse_entry(std::string_view text, const std::string& name) {
  return Parser(text, name).parse();
}

}  // namespace rooftile::compiled::ptx
