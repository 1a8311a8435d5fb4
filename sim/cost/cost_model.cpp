#include "sim/cost/cost_model.h"

#include <map>
#include <mutex>

#include "sim/cost/operator_cost.h"

namespace rooftile {
namespace {

class CostModel final : public OperatorCosts {
 public:
  CostModel(const Machine& machine, kernel::Conditions conditions, const OwnKernels* own)
      : machine_(machine), conditions_(conditions), own_(own) {}

  [[nodiscard]] Cost of(const Operator& op, const Residency& residency) const override {
    std::unique_lock lock(mutex_);
    Entry& entry = known_[{op, residency}];
    lock.unlock();
    const std::lock_guard computing(entry.mutex);
    if (!entry.cost) entry.cost = cost_with(own_, op, residency, machine_, conditions_);
    return *entry.cost;
  }

 private:
  struct Entry {
    std::mutex mutex;
    std::optional<Cost> cost;
  };

  const Machine& machine_;
  kernel::Conditions conditions_;
  const OwnKernels* own_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<Operator, Residency>, Entry> known_;
};

}  // namespace

std::unique_ptr<OperatorCosts> make_cost_model(const Machine& machine, Fidelity fidelity,
                                               bool extrapolate, const OwnKernels* own) {
  return std::make_unique<CostModel>(
      machine, kernel::Conditions{fidelity, gpu::Load::sustained, {.extrapolate = extrapolate}},
      own);
}

}  // namespace rooftile
