#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/schema/scenario.pb.h"

// Which rows a fit does not see.
namespace rooftile {

// The same on every platform and in every release, unlike std::hash.
std::uint64_t stable_hash(std::string_view text);

// Tells a row's model or operator and its sizes, but not its device, stack or dtype.
std::uint64_t shape_hash(const schema::Scenario& scenario);

// Whether the fit leaves this row's shape out, when it leaves out `share` of them.
bool is_left_out(const schema::Scenario& scenario, double share);

// Who measured a row: its `source` up to a slash or a release's number.
std::string publisher_of(const schema::Scenario& scenario);

}  // namespace rooftile
