#include "scenario/intervals/like_cases.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <mutex>
#include <numbers>
#include <utility>

#include "arch/machine_description.h"

namespace rooftile {
namespace {

// The cap on a group's weight, in rows. A larger group is no better a guide to an unmeasured case.
constexpr Count most_weight = 30;
// The rows that a pool should have. Fewer are mostly one publisher's series on one model, whose
// errors are correlated, so the next most similar cases are added up to this count.
constexpr double enough_rows = 40;

struct Candidate {
  const schema::ErrorSpread* spread;
  const Subject* subject;
  Likeness likeness;
};

bool is_builtin(const Provenance& provenance) {
  return provenance.reference == provenance.lineage.front() &&
         provenance.file != provenance.reference;
}

// How many steps of `extends` lead to `name`.
std::optional<std::size_t> generations_to(const std::string& name, const Provenance& provenance,
                                          bool shipped) {
  const std::vector<std::string>& lineage = provenance.lineage;
  const auto found = std::ranges::find(lineage, name);
  if (found == lineage.end()) return std::nullopt;
  // A file that bears a built-in's name is a copy, which may have been edited.
  const std::size_t least = shipped && !is_builtin(provenance) ? 1 : 0;
  return std::max<std::size_t>(found - lineage.begin(), least);
}

Similarity similarity_at(std::optional<std::size_t> generations) {
  if (!generations) return Similarity::other;
  return *generations == 0 ? Similarity::same : Similarity::extended;
}

// Another release of a stack, such as vllm@0.10 of vllm, is as near as one that it extends.
Similarity similarity_of_stack(const std::string& name, const Provenance& stack, bool shipped) {
  const Similarity similarity = similarity_at(generations_to(name, stack, shipped));
  const std::string_view newest = std::string_view(name).substr(0, name.find('@'));
  return similarity == Similarity::other && std::ranges::count(stack.lineage, newest) > 0
             ? Similarity::extended
             : similarity;
}

std::string read_family(const std::string& builtin) {
  const Node root = find_entry(Kind::device, builtin).root;
  if (const Node* family = find_key(root, "family")) return family->text;
  const Node* parent = find_key(root, "extends");
  return parent != nullptr ? read_family(parent->text) : "";
}

// A device's family, or "" if it is not built in. It is read on demand, as few scenarios need it.
const std::string& family_of(const std::string& device) {
  static std::mutex mutex;
  static std::map<std::string, std::string> families;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = families.try_emplace(device);
  if (is_new && std::ranges::count(builtin_names(Kind::device), device) > 0)
    entry->second = read_family(device);
  return entry->second;
}

// The two 16-bit formats run the same kernels.
bool are_alike(std::string_view a, std::string_view b) {
  const auto is_16_bit = [](std::string_view dtype) { return dtype == "bf16" || dtype == "fp16"; };
  return a == b || (is_16_bit(a) && is_16_bit(b));
}

std::vector<Candidate> candidates_of(const LoadedCalibrations& calibrations,
                                     const MachineDescription& machine, std::string_view dtype,
                                     std::span<const Subject> subjects) {
  std::vector<Candidate> candidates;
  for (const bool shipped : {false, true}) {
    for (const auto& spread : (shipped ? calibrations.shipped : calibrations.own).spreads()) {
      const auto subject = std::ranges::find(subjects, spread.subject(), &Subject::name);
      if (subject == subjects.end()) continue;
      const auto generations = generations_to(spread.device(), machine.device.provenance, shipped);
      const Likeness likeness{
          .device = similarity_at(generations),
          .generations = generations.value_or(0),
          .stack = similarity_of_stack(spread.stack(), machine.stack->provenance, shipped),
          .other_dtype = spread.has_dtype() && !are_alike(spread.dtype(), dtype),
          .shipped = shipped};
      candidates.push_back({&spread, &*subject, likeness});
    }
  }
  return candidates;
}

double beyond_range(const schema::ErrorSpread& spread, double predicted) {
  if (predicted <= 0 || spread.largest() <= 0) return 1;
  return std::max({1.0, spread.smallest() / predicted, predicted / spread.largest()});
}

// Takes each spread for a normal distribution, and finds the percentiles of their mixture. Groups
// that err in opposite directions thus widen the pool, and one wild group widens it only by its
// share.
class Mixture {
 public:
  // Adds a tier of equally similar cases. Its weight is its number of rows, capped at what the
  // mixture lacks of `enough_rows`. Returns the number of rows.
  Count add(std::span<const Candidate> members, bool shares_rows) {
    const std::size_t first = parts_.size();
    double weights = 0;
    double rows = 0;
    for (const Candidate& member : members) {
      const schema::ErrorSpread& spread = *member.spread;
      Count group_rows = spread.rows();
      Count all_columns = spread.rows();
      for (const Candidate& other : members) {
        if (!shares_rows || &other == &member || !are_one_group(*other.spread, spread)) continue;
        group_rows = std::max(group_rows, other.spread->rows());
        all_columns += other.spread->rows();
      }
      const double share = ratio(spread.rows(), all_columns);
      const double middle =
          std::log(spread.low() * spread.high()) / (member.subject->inverse ? -2 : 2);
      const double deviation = std::log(spread.high() / spread.low()) / (2 * normal_p90);
      parts_.push_back({product(std::min(group_rows, most_weight), share), middle, deviation});
      weights += parts_.back().weight;
      rows += product(group_rows, share);
    }
    const double weight = std::min(rows, enough_rows - weight_);
    for (Part& part : std::span(parts_).subspan(first)) part.weight *= weight / weights;
    weight_ += weight;
    return std::llround(rows);
  }

  [[nodiscard]] bool has_enough() const { return weight_ > enough_rows - 0.5; }

  // The 10th and 90th percentiles.
  [[nodiscard]] std::pair<double, double> ends() const {
    return {percentile(0.1, -normal_p90), percentile(0.9, normal_p90)};
  }

 private:
  struct Part {
    double weight = 0;
    double middle = 0;
    double deviation = 0;
  };

  static bool are_one_group(const schema::ErrorSpread& a, const schema::ErrorSpread& b) {
    return a.dtype() == b.dtype() && a.stack() == b.stack() && a.device() == b.device();
  }

  [[nodiscard]] double share_below(double value) const {
    double below = 0;
    for (const auto& [weight, middle, deviation] : parts_) {
      below += weight * (deviation > 0
                             ? std::erfc((middle - value) / deviation / std::numbers::sqrt2) / 2
                             : (middle <= value ? 1 : 0));
    }
    return below / weight_;
  }

  // It lies between the parts' own percentiles, which are `deviations` from their middles.
  [[nodiscard]] double percentile(double share, double deviations) const {
    constexpr double precision = 1e-5;
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    for (const Part& part : parts_) {
      low = std::min(low, part.middle + deviations * part.deviation);
      high = std::max(high, part.middle + deviations * part.deviation);
    }
    while (high - low > precision) {
      const double middle = (low + high) / 2;
      (share_below(middle) < share ? low : high) = middle;
    }
    return (low + high) / 2;
  }

  std::vector<Part> parts_;
  double weight_ = 0;
};

void mark_family(const std::string& family, std::span<Candidate> unrelated) {
  if (family.empty()) return;
  for (Candidate& candidate : unrelated) {
    if (family_of(candidate.spread->device()) == family)
      candidate.likeness.device = Similarity::family;
  }
}

void describe_closest(std::span<const Candidate> members, LikeCases& cases) {
  cases.likeness = members.front().likeness;
  cases.beyond_range = std::numeric_limits<double>::infinity();
  for (const auto& [spread, subject, likeness] : members) {
    cases.beyond_range = std::min(cases.beyond_range, beyond_range(*spread, subject->predicted));
    if (std::ranges::find(cases.devices, spread->device()) == cases.devices.end())
      cases.devices.emplace_back(spread->device());
  }
}

}  // namespace

void Scale::widen_to(const Scale& other) {
  gpus = std::max(gpus, other.gpus);
  tokens = std::max(tokens, other.tokens);
}

Scale scale_of(const schema::Scenario& scenario) {
  const auto degree = [](Count value) { return std::max<Count>(1, value); };
  const Count split = degree(scenario.tp()) * degree(scenario.pp());
  if (scenario.command() == "train") {
    return {std::max(scenario.gpus(), split * degree(scenario.cp()) * degree(scenario.dp())),
            scenario.seq()};
  }
  if (scenario.command() == "kernel") return {scenario.gpus()};
  return {scenario.has_tp() ? split * degree(scenario.attention_dp()) * degree(scenario.cp())
                            : degree(scenario.gpus() / degree(scenario.replicas())),
          scenario.input_tokens() + scenario.output_tokens()};
}

std::optional<LikeCases> find_like_cases(const LoadedCalibrations& calibrations,
                                         const MachineDescription& machine,
                                         const LikeQuery& query) {
  std::vector<Candidate> candidates =
      candidates_of(calibrations, machine, query.dtype, query.subjects);
  if (query.keeps_to_stack) {
    std::erase_if(candidates,
                  [](const Candidate& each) { return each.likeness.stack == Similarity::other; });
  }
  if (candidates.empty()) return std::nullopt;
  LikeCases cases{.beyond_any_range = std::numeric_limits<double>::infinity()};
  for (const auto& [spread, subject, likeness] : candidates) {
    cases.beyond_any_range =
        std::min(cases.beyond_any_range, beyond_range(*spread, subject->predicted));
    cases.largest.widen_to({spread->most_gpus(), spread->most_tokens()});
  }

  Mixture mixture;
  bool knows_families = false;
  for (std::span<Candidate> rest = candidates; !rest.empty() && !mixture.has_enough();) {
    Likeness best = std::ranges::min(rest, {}, &Candidate::likeness).likeness;
    if (best.device == Similarity::other && !std::exchange(knows_families, true)) {
      mark_family(machine.device.fields.family(), rest);
      best = std::ranges::min(rest, {}, &Candidate::likeness).likeness;
    }
    const auto others =
        std::ranges::partition(rest, [&](const Candidate& each) { return each.likeness == best; });
    const std::span<const Candidate> members = rest.first(rest.size() - others.size());
    if (cases.rows == 0) describe_closest(members, cases);
    (cases.rows == 0 ? cases.rows : cases.relatives) += mixture.add(members, query.shares_rows);
    rest = rest.last(others.size());
  }
  std::tie(cases.low, cases.high) = mixture.ends();
  return cases;
}

bool has_measurements(const LoadedCalibrations& calibrations, const MachineDescription& machine) {
  const Provenance& device = machine.device.provenance;
  const auto names_it = [&](const schema::Calibration& calibration) {
    return std::ranges::count(calibration.spreads(), device.lineage.front(),
                              &schema::ErrorSpread::device) > 0;
  };
  return names_it(calibrations.own) || (is_builtin(device) && names_it(calibrations.shipped));
}

std::string calibrated_ancestor(const LoadedCalibrations& calibrations,
                                const MachineDescription& machine) {
  const Provenance& device = machine.device.provenance;
  for (const std::string& name : device.lineage) {
    const auto fits_it = [&](const schema::Calibration& calibration) {
      return std::ranges::count(calibration.values(), name, &schema::FittedValue::device) > 0;
    };
    const bool is_file = &name == &device.lineage.front() && !is_builtin(device);
    if (fits_it(calibrations.own) || (!is_file && fits_it(calibrations.shipped))) return name;
  }
  return "";
}

}  // namespace rooftile
