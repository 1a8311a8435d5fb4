#include "validate/fit/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <regex>

#include "base/text/quantity_text.h"
#include "base/text/text.h"

namespace rooftile {
namespace {

constexpr int digits = 2;

// Times and counts change by an amount, and rates, energies and shares by a percentage.
std::string change_text(const FitParameter& parameter) {
  const double change = parameter.value - parameter.start;
  const std::string& unit = parameter.unit;
  const bool is_count = unit.empty() && parameter.most > 2;
  const char* direction = change > 0 ? "more" : is_count ? "fewer" : "less";
  const bool is_amount = is_count || unit == "s" || unit == "cycles" || unit == "capacity" ||
                         unit == "W" || (parameter.start == 0 && !unit.empty());
  if (is_amount)
    return fmt::format("{} {}", format_quantity(std::abs(change), unit, digits), direction);
  const double percent = 100 * std::abs(change) / (parameter.start > 0 ? parameter.start : 1);
  return fmt::format("{}% {}", format_quantity(percent, "", digits), direction);
}

// "kernels.when.fp8.experts.gemm.overhead" belongs to the "experts gemm".
std::string part_text(const std::string& path) {
  static const std::regex filler(R"(^kernels\.(when\.[^.]+\.)?|tensor\.instructions\.|\.ops)");
  const std::string part = std::regex_replace(path.substr(0, path.rfind('.')), filler, "");
  if (part == "l2" || part == "l3") return "L" + part.substr(1);
  return replace_all(replace_all(replace_all(part, "collectives", "collective"), ".", " "), "_",
                     " ");
}

}  // namespace

std::string finding_of(const FitParameter& parameter) {
  const std::string text = replace_all(parameter.finding, "{change}", change_text(parameter));
  const bool at_bound = parameter.status == FitParameter::Status::at_bound;
  return fmt::format(
      "{} ({}).{}", replace_all(text, "{part}", part_text(parameter.path)), parameter.name(),
      at_bound ? " That is the end of its range, so part of the cause lies elsewhere." : "");
}

std::vector<std::string> findings_of(const Fit& fit) {
  std::vector<std::string> findings;
  findings.reserve(fit.moved.size());
  for (const std::size_t index : fit.moved) findings.push_back(finding_of(fit.parameters[index]));
  for (const std::size_t index : fit.unchecked) {
    findings.push_back(fmt::format(
        "A change needs rows of two shapes or more, so that one can check it. The likeliest cause "
        "is {0}; measure other sizes or loads, or fit it unchecked with --only {0}.",
        fit.parameters[index].name()));
  }
  for (const std::size_t index : fit.too_fast) {
    findings.push_back(fmt::format(
        "Some rows are faster than any value of {} explains, so it stays. If they are far off, "
        "check that --device is the right one.",
        fit.parameters[index].name()));
  }
  if (std::ranges::all_of(fit.points, &FitPoint::left_out) && !fit.by_sources)
    findings.emplace_back("Every row's shape was left out of the fit; give --leave-out 0.");
  if (findings.empty())
    findings.emplace_back("No change to a parameter that these rows may move gave a clear gain.");
  return findings;
}

}  // namespace rooftile
