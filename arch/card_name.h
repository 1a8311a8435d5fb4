#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/core/units.h"

namespace rooftile {

// The one built-in device that a driver's name such as "NVIDIA H100 80GB HBM3" fits, or "". Where
// several do, the card's `memory` can tell them apart.
std::string device_of_card(std::string_view card, Bytes memory = {});

// What a profiler says of a GPU. What it leaves out is zero.
struct CardFacts {
  std::string name;
  Bytes memory;
  Count sm_count = 0;
  Hertz clock;
};

// Whether a driver's name says which card it is. Drivers give none, the instruction set or a text
// such as "AMD Radeon Graphics" for a card that they do not know.
bool names_a_card(std::string_view name);

// The built-in devices with the card's SM count and memory, and its clock if any has that. A device
// comes before those that extend it.
std::vector<std::string> devices_of_size(const CardFacts& card);

}  // namespace rooftile
