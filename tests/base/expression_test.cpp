#include <gmock/gmock.h>

#include <fmt/format.h>
#include "base/expressions/definitions.h"
#include "base/text/text.h"
#include "tests/support/files.h"

namespace rooftile::testing {
namespace {

using expressions::Definitions;
using expressions::Expression;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string value_of(const std::string& text) {
  Definitions names;
  names.define("tile", {"m // 8", "s.yaml:1"});
  names.define("M", {"1000", "s.yaml:2"});
  names.define("dtype", {"'bf16'", "s.yaml:3"});
  names.define("lengths", {"10, 33", "s.yaml:4"});
  names.define("broken", {"m % 0", "s.yaml:5"});
  names.define("circle", {"1 + circle", "s.yaml:6"});
  return expressions::to_text(Expression(text, "s.yaml:7").value(names.lookup()));
}

TEST(Expression, MeansWhatPythonMeans) {
  for (const auto& [text, value] : std::vector<std::pair<std::string, std::string>>{
           {"2 + 3 * 4 - 1 - 1", "12"},
           {"(2 + 3) * 4 // 3 % 4", "2"},
           {"-7 // 2, 7 // -2, -7 % 2, 7 % -2, -6 // 2", "-4,-4,1,-1,-3"},
           {"cdiv(m, 128), cdiv(128, 128), cdiv(-7, 2), Tile", "8,1,-3,125"},
           {"min(3, m, 2), max(lengths, 4), 4k + 1M", "2,33,1052672"},
           {"next_power_of_2(0), next_power_of_2(64), next_power_of_2(65)", "1,64,128"},
           {"1 < m <= 1000, 1 < 5 < 3, m != 3, m >= 1001, m > 3", "1,0,1,0,1"},
           {"not m == 3 and false or true, not (0 or 2)", "1,0"},
           {"16 if m < 64 else 64 if m < 512 else 128", "128"},
           {"dtype == 'bf16', dtype in ('fp8', \"bf16\"), m not in [1, 2], 10 in lengths",
            "1,1,1,1"},
           {"cdiv(lengths, 16) + [1, 2], len(lengths), sum(lengths)", "2,5,2,43"},
           {"offsets(lengths)", "0,10,43"}}) {
    EXPECT_EQ(value_of(text), value) << text;
  }
}

TEST(Expression, LeavesUnevaluatedWhatAConditionRulesOut) {
  EXPECT_EQ(value_of("0 and broken, 1 or broken, 5 if m else broken"), "0,1,5");
}

TEST(Expression, RefusesWithThePlaceAndTheCause) {
  const std::string least = "(-9223372036854775807 - 1)";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"1 // (m - 1000)", "divides by zero"},
           {"cdiv(1, 0)", "divides by zero"},
           {"9223372036854775807 + 1", "overflows"},
           {"1M * 1M * 1M * 8", "overflows"},
           {least + " // -1", "overflows"},
           {"-" + least, "overflows"},
           {"next_power_of_2(9223372036854775807)", "overflows"},
           {"9223372036854775808", "does not fit"},
           {"0.5", "not a whole number"},
           {"m / 2", "write //"},
           {"m = 2", "write =="},
           {"tiles", "did you mean 'tile'"},
           {"cdiw(1, 2)", "did you mean 'cdiv'"},
           {"cdiv(m)", "takes two values"},
           {"cdiv(m", "YAML needs quotes"},
           {"m +", "ends where"},
           {"m m", "unexpected"},
           {"'bf16", "closing quote"},
           {"dtype + 1", "needs a number"},
           {"dtype == 16", "compares"},
           {"lengths + [1, 2, 3]", "lists of 2 and 3"},
           {"1 < (1 < 2 < 3) < 3", "inside another"},
           {std::string(1000, '(') + "1", "nested"},
           {std::string(1000, '-') + "1", "nested"},
           {"1" + replace_all(std::string(1000, '+'), "+", "+1"), "nested"}}) {
    EXPECT_THAT(refusal([own = text] { value_of(own); }),
                AllOf(StartsWith("s.yaml:7: "), HasSubstr(cause)));
  }
}

TEST(Definitions, AnErrorLiesInTheDefinitionThatHasIt) {
  EXPECT_THAT(refusal([] { value_of("1 + broken"); }), StartsWith("s.yaml:5: 'm % 0': divides"));
  EXPECT_THAT(refusal([] { value_of("circle"); }),
              AllOf(StartsWith("s.yaml:6"), HasSubstr("defined by itself")));
}

TEST(Definitions, ListsThatDoubleMeetALimit) {
  Definitions names;
  names.define("a0", {"1, 1", ""});
  for (int i = 1; i < 30; ++i)
    names.define(fmt::format("a{}", i), {fmt::format("a{0}, a{0}", i - 1), ""});
  EXPECT_THAT(refusal([&] { names.lookup()("a29"); }), HasSubstr("a list of over"));
}

}  // namespace
}  // namespace rooftile::testing
