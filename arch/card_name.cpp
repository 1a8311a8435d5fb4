#include "arch/card_name.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <tuple>

#include "arch/machine_description.h"
#include "base/text/text.h"

namespace rooftile {
namespace {

std::set<std::string> words_in(std::string_view name) {
  std::string spaced = lower(name);
  std::ranges::replace_if(spaced, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  const std::vector<std::string> words = split(spaced, ' ');
  return {words.begin(), words.end()};
}

// Whether a built-in device's name matches the words of a driver's card name. The edition (PCIe,
// NVL and so on; SXM and servers' are the default) must agree, and so must the memory size where
// both names give one.
bool fits_card(const std::string& device, const std::set<std::string>& card) {
  const std::set<std::string> own = words_in(device);
  for (const std::string& word : own) {
    if (word != "sxm" && !word.ends_with("gb") && !card.contains(word)) return false;
  }
  for (const char* edition : {"pcie", "nvl", "workstation", "laptop", "3e", "144g"}) {
    if (own.contains(edition) != card.contains(edition)) return false;
  }
  const auto capacity = [](const std::set<std::string>& words) {
    const auto found =
        std::ranges::find_if(words, [](const std::string& word) { return word.ends_with("gb"); });
    return found != words.end() ? *found : "";
  };
  return capacity(own).empty() || capacity(card).empty() || capacity(own) == capacity(card);
}

// A driver reports a little less memory than the data sheet does.
bool is_about(Bytes capacity, Bytes reported) { return std::abs(capacity / reported - 1) <= 0.1; }

}  // namespace

std::string device_of_card(std::string_view card, Bytes memory) {
  const std::set<std::string> words = words_in(card);
  std::vector<std::string> devices = builtin_names(Kind::device);
  std::erase_if(devices, [&](const std::string& device) { return !fits_card(device, words); });
  if (devices.size() > 1 && memory > Bytes(0)) {
    std::erase_if(devices, [&](const std::string& device) {
      const Bytes capacity(MachineCache().device({device}).fields.hbm().capacity());
      return !is_about(capacity, memory);
    });
  }
  return devices.size() == 1 ? devices.front() : "";
}

bool names_a_card(std::string_view name) {
  const std::string plain = lower(trim(name));
  return !plain.empty() && !plain.starts_with("gfx") && !contains(plain, "graphics");
}

std::vector<std::string> devices_of_size(const CardFacts& card) {
  if (card.sm_count <= 0 || card.memory <= Bytes(0)) return {};
  struct Candidate {
    bool has_other_clock;
    std::size_t ancestors;
    std::string name;
  };
  const MachineCache machines;
  std::vector<Candidate> fitting;
  for (const std::string& name : builtin_names(Kind::device)) {
    const auto device = machines.device({name});
    if (device.fields.sm().count() != card.sm_count ||
        !is_about(Bytes(device.fields.hbm().capacity()), card.memory))
      continue;
    fitting.push_back({std::abs(card.clock / Hertz(device.fields.clock()) - 1) > 0.01,
                       device.provenance.lineage.size(), name});
  }
  std::ranges::sort(fitting, {}, [](const Candidate& each) {
    return std::tie(each.has_other_clock, each.ancestors, each.name);
  });
  std::vector<std::string> names;
  for (const Candidate& each : fitting) {
    if (each.has_other_clock == fitting.front().has_other_clock) names.push_back(each.name);
  }
  return names;
}

}  // namespace rooftile
