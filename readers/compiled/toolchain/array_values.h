#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/units.h"

// The contents of an integer array that decides addresses or bounds.
namespace rooftile::compiled {

inline constexpr Count most_values = Count{1} << 24;

std::vector<std::string> generator_names();

// fill[VALUE], range[START,STEP], permutation[SEED] or random[END,SEED]. They give the same values
// on every machine.
std::vector<Count> generate_values(const std::string& name, const std::vector<Count>& parameters,
                                   Count count);

// NumPy's .npy, or whole numbers between spaces, commas or brackets, which covers CSV and JSON.
std::vector<Count> parse_values(std::string_view bytes);
std::vector<Count> read_values(const std::filesystem::path& file);

}  // namespace rooftile::compiled
