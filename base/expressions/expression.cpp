#include "base/expressions/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <limits>
#include <utility>

#include "base/expressions/operations.h"
#include "base/text/text.h"

namespace rooftile::expressions {

struct Term {
  // A choice's operands are its condition and its two values.
  enum class Kind { literal, name, operation, all, any, choice };

  Kind kind = Kind::literal;
  Value value;  // or the name
  const Operation* operation = nullptr;
  std::vector<Term> operands;
  int depth = 1;
};

namespace {

using Kind = Term::Kind;

constexpr std::size_t longest_text = 65536;
constexpr int deepest = 64;
constexpr std::array<std::string_view, 8> keywords = {"and", "or",   "not",  "in",
                                                      "if",  "else", "true", "false"};

bool is_word_part(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

void check_depth(int depth) {
  if (depth > deepest) throw InputError(fmt::format("is nested more than {} deep", deepest));
}

Term combined(Kind kind, std::vector<Term> operands, const Operation* operation = nullptr) {
  const int depth = 1 + std::ranges::max_element(operands, {}, &Term::depth)->depth;
  check_depth(depth);
  return {.kind = kind, .operation = operation, .operands = std::move(operands), .depth = depth};
}

Term applied(std::string_view sign, std::vector<Term> operands) {
  return combined(Kind::operation, std::move(operands), &operator_named(sign));
}

// `k` is 1,024 and `M` is 1,024 times that, as in a flag.
Count number_in(std::string_view token) {
  Count number = 0;
  const char* end = token.data() + token.size();
  const auto [rest, failure] = std::from_chars(token.data(), token.data() + token.size(), number);
  const std::string_view suffix(rest, end);
  const int shift = suffix == "k" || suffix == "K" ? 10 : suffix == "M" ? 20 : 0;
  if (!suffix.empty() && shift == 0) throw InputError(in_quotes(token) + " is not a whole number");
  if (failure != std::errc() || number > std::numeric_limits<Count>::max() >> shift)
    throw InputError(in_quotes(token) + " does not fit in 64 bits");
  return number << shift;
}

// Recursive descent, with a method for each level of Python's precedence.
class Parser {
 public:
  Parser(std::string_view text, std::set<std::string>& names) : rest_(text), names_(names) {
    if (text.size() > longest_text)
      throw InputError(fmt::format("is longer than {} characters", longest_text));
    advance();
  }

  Term whole() {
    std::vector<Term> all = items();
    if (!token_.empty()) refuse_token();
    return all.size() == 1 ? std::move(all.front()) : applied("[", std::move(all));
  }

 private:
  [[nodiscard]] std::size_t token_length() const {
    if (rest_.empty()) return 0;
    if (is_word_part(rest_[0])) {
      const auto is_part = [](char c) { return is_word_part(c) || c == '.'; };
      return std::ranges::find_if_not(rest_, is_part) - rest_.begin();
    }
    if (rest_[0] == '\'' || rest_[0] == '"') {
      const std::size_t close = rest_.find(rest_[0], 1);
      if (close == std::string_view::npos) throw InputError("lacks a closing quote");
      return close + 1;
    }
    constexpr std::array<std::string_view, 5> pairs = {"//", "<=", ">=", "==", "!="};
    return std::ranges::count(pairs, rest_.substr(0, 2)) > 0 ? 2 : 1;
  }

  // Returns the token that it leaves.
  std::string_view advance() {
    rest_ = trim(rest_);
    const std::size_t length = token_length();
    const std::string_view next = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return std::exchange(token_, next);
  }

  [[nodiscard]] bool is_at(std::initializer_list<std::string_view> choices) const {
    return std::ranges::count(choices, token_) > 0;
  }

  bool takes(std::string_view wanted) {
    if (token_ != wanted) return false;
    advance();
    return true;
  }

  [[noreturn]] void refuse_token() const {
    if (token_.empty()) throw InputError("ends where a value must follow");
    if (token_ == "/") throw InputError("has a /; write // to round down, or cdiv to round up");
    if (token_ == "=") throw InputError("has a =; write == to compare");
    throw InputError("has an unexpected " + in_quotes(token_));
  }

  void expect(std::string_view wanted) {
    if (takes(wanted)) return;
    if (!token_.empty()) refuse_token();
    throw InputError(fmt::format(
        "lacks its {}{}", wanted,
        wanted == ")" ? ". Inside { }, YAML needs quotes around an expression with a comma" : ""));
  }

  Term nested(Term (Parser::*level)()) {
    check_depth(++nesting_);
    Term term = (this->*level)();
    --nesting_;
    return term;
  }

  std::vector<Term> items() {
    std::vector<Term> all = {nested(&Parser::choice)};
    while (takes(",")) all.push_back(nested(&Parser::choice));
    return all;
  }

  Term choice() {
    Term value = any();
    if (!takes("if")) return value;
    Term condition = any();
    expect("else");
    Term other = nested(&Parser::choice);
    return combined(Kind::choice, {std::move(condition), std::move(value), std::move(other)});
  }

  Term series(std::string_view word, Kind kind, Term (Parser::*level)()) {
    std::vector<Term> terms = {(this->*level)()};
    while (takes(word)) terms.push_back((this->*level)());
    return terms.size() == 1 ? std::move(terms.front()) : combined(kind, std::move(terms));
  }

  Term any() { return series("or", Kind::any, &Parser::all); }
  Term all() { return series("and", Kind::all, &Parser::negation); }

  Term negation() {
    return takes("not") ? applied("not", {nested(&Parser::negation)}) : comparison();
  }

  // The choices are not made into a list, which could hold no words.
  Term membership(Term sought) {
    const bool is_negated = takes("not");
    expect("in");
    std::vector<Term> operands;
    if (is_at({"[", "("})) {
      const std::string_view close = advance() == "[" ? "]" : ")";
      operands = items();
      expect(close);
    } else {
      operands = {sum()};
    }
    operands.insert(operands.begin(), std::move(sought));
    Term found = applied("in", std::move(operands));
    return is_negated ? applied("not", {std::move(found)}) : found;
  }

  // A chain repeats its middle terms, so those may hold no chain, or its size would be exponential.
  Term comparison() {
    Term left = sum();
    if (is_at({"in", "not"})) return membership(std::move(left));
    std::vector<Term> links;
    int chains_before = chains_;
    while (is_at({"<", "<=", ">", ">=", "==", "!="})) {
      if (chains_ != chains_before) throw InputError("has one chain of comparisons inside another");
      chains_ += links.empty() ? 0 : 1;
      chains_before = chains_;
      const std::string_view sign = advance();
      Term right = sum();
      links.push_back(applied(sign, {std::exchange(left, right), right}));
    }
    return links.empty() ? left : combined(Kind::all, std::move(links));
  }

  Term from_left(std::initializer_list<std::string_view> signs, Term (Parser::*level)()) {
    Term left = (this->*level)();
    while (is_at(signs)) {
      const std::string_view sign = advance();
      Term right = (this->*level)();
      left = applied(sign, {std::move(left), std::move(right)});
    }
    return left;
  }

  Term sum() { return from_left({"+", "-"}, &Parser::product); }
  Term product() { return from_left({"*", "//", "%"}, &Parser::signed_atom); }

  Term signed_atom() {
    return takes("-") ? applied("-", {Term(), nested(&Parser::signed_atom)}) : atom();
  }

  Term call(const Operation& function) {
    std::vector<Term> operands = items();
    expect(")");
    if (operands.size() < function.least_operands || operands.size() > function.most_operands) {
      throw InputError(fmt::format("{} takes {}, not {}", function.name,
                                   function.least_operands == 1 ? "one value" : "two values",
                                   operands.size()));
    }
    return combined(Kind::operation, std::move(operands), &function);
  }

  Term atom() {
    if (takes("(")) {
      Term inner = nested(&Parser::choice);
      expect(")");
      return inner;
    }
    if (takes("[")) {
      Term list = applied("[", items());
      expect("]");
      return list;
    }
    const std::string word = lower(token_);
    if (word.starts_with('\'') || word.starts_with('"'))
      return {.value = std::string(advance().substr(1, word.size() - 2))};
    if (!word.empty() && is_digits(word.substr(0, 1))) return {.value = number_in(advance())};
    const bool is_truth = word == "true" || word == "false";
    if (!is_truth && !is_name(word)) refuse_token();
    advance();
    if (is_truth) return {.value = static_cast<Count>(word == "true")};
    if (takes("(")) return call(function_named(word));
    names_.insert(word);
    return {.kind = Kind::name, .value = word};
  }

  std::string_view rest_;
  std::string_view token_;
  std::set<std::string>& names_;
  int nesting_ = 0;
  int chains_ = 0;
};

Value value_of(const Term& term, const Lookup& lookup) {
  const auto holds = [&](const Term& each) { return number_of(value_of(each, lookup)) != 0; };
  switch (term.kind) {
    case Kind::literal:
      return term.value;
    case Kind::name:
      return lookup(std::get<std::string>(term.value));
    case Kind::all:
      return static_cast<Count>(std::ranges::all_of(term.operands, holds));
    case Kind::any:
      return static_cast<Count>(std::ranges::any_of(term.operands, holds));
    case Kind::choice:
      return value_of(term.operands[holds(term.operands[0]) ? 1 : 2], lookup);
    case Kind::operation:
      break;
  }
  std::vector<Value> operands;
  std::size_t items = 0;
  for (const Term& operand : term.operands) {
    const auto* list = std::get_if<List>(&operands.emplace_back(value_of(operand, lookup)));
    items += list != nullptr ? list->size() : 0;
    if (items > 2 * longest_list)
      throw InputError(fmt::format("works on over {} items at once", 2 * longest_list));
  }
  return term.operation->apply(operands);
}

}  // namespace

Expression::Expression(std::string_view text, std::string place)
    : text_(trim(text)), place_(std::move(place)) {
  try {
    root_ = std::make_shared<const Term>(Parser(text_, names_).whole());
  } catch (const InputError& cause) {
    throw error(cause.what());
  }
}

ExpressionError Expression::error(const std::string& cause) const {
  return {place_, in_quotes(text_) + ": " + cause};
}

template <class Convert>
auto Expression::evaluate(const Lookup& lookup, Convert convert) const {
  try {
    return convert(value_of(*root_, lookup));
  } catch (const ExpressionError&) {
    throw;
  } catch (const InputError& cause) {
    throw error(cause.what());
  }
}

Value Expression::value(const Lookup& lookup) const {
  return evaluate(lookup, [](Value any) { return any; });
}
Count Expression::number(const Lookup& lookup) const { return evaluate(lookup, number_of); }
List Expression::numbers(const Lookup& lookup) const { return evaluate(lookup, numbers_of); }

bool is_name(std::string_view text) {
  return !text.empty() && !is_digits(text.substr(0, 1)) &&
         std::ranges::all_of(text, is_word_part) && std::ranges::count(keywords, lower(text)) == 0;
}

std::vector<std::string> split_items(std::string_view text) {
  std::vector<std::string> items(1);
  int depth = 0;
  for (const char c : text) {
    depth += static_cast<int>(c == '[' || c == '(') - static_cast<int>(c == ']' || c == ')');
    if (c == ',' && depth == 0) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  return items;
}

}  // namespace rooftile::expressions
