#include "readers/compiled/lowering/phases.h"

#include <algorithm>
#include <unordered_map>

#include "base/text/text.h"

namespace rooftile::compiled {
namespace {

// Between two asynchronous products, so few instructions only prepare the second one's operands.
constexpr double between_products = 48;

double slots_of(const Issue& issue) {
  return issue.vector + issue.integer + issue.special + issue.other + issue.shuffles;
}

// A value that came out of the tensor cores needs a new phase before the other pipes work on it,
// and their results need another before the tensor cores take them, as with attention's scores.
enum class Stage : std::uint8_t { plain, product, from_product };

struct Value {
  int phase = 0;
  Stage stage = Stage::plain;
};

class Cutter {
 public:
  Cutter(const Listing& listing, const Dependences& dependences)
      : listing_(listing), dependences_(dependences), values_(listing.register_count) {
    for (const auto& [waiter, needs] : dependences.needs) {
      for (const Need& need : needs) sources_.insert(need.source);
    }
  }

  void add(const Event& event) {
    const Statement& statement = listing_.statements[event.key.statement];
    const auto found = dependences_.needs.find(event.key);
    const std::set<Need> none;
    const std::set<Need>& needs = found != dependences_.needs.end() ? found->second : none;
    iteration_ += event.opens_iteration ? 1 : 0;
    if (is_fence(event, statement, needs)) open_phase();
    Value own = after_inputs(event, statement);
    for (const Need& need : needs) {
      const auto source = need.lag == 0 ? phase_of_.find(need.source) : phase_of_.end();
      own.phase = std::max(own.phase, source != phase_of_.end() ? source->second + 1 : top());
    }
    if (event.transfer) own.phase = in_order(*event.transfer, statement, own.phase);
    if (is_asynchronous_product(event, listing_)) own.phase = join_products(own.phase);
    for (const Register output : registers_written(statement))
      values_[output] = {own.phase + (event.transfer ? 1 : 0), own.stage};
    if (is_free(statement)) own.phase = std::min(own.phase, top());
    if (event.transfer || event.flops > Flops(0)) phase_of_[event.key] = own.phase;
    since_product_ += slots_of(statement.issue);
    while (own.phase > top()) phases_.push_back({.iteration = iteration_});
    phases_[own.phase].events.push_back(&event);
    phases_[own.phase].needs.insert(needs.begin(), needs.end());
  }

  std::vector<Phase> phases() && { return std::move(phases_); }

 private:
  [[nodiscard]] int top() const { return static_cast<int>(phases_.size()) - 1; }

  void open_phase() {
    if (!phases_.back().events.empty()) phases_.emplace_back();
    phases_.back().iteration = iteration_;
    floor_ = top();
  }

  [[nodiscard]] bool is_fence(const Event& event, const Statement& statement,
                              const std::set<Need>& needs) const {
    const Effect& effect = statement.effect;
    if (std::holds_alternative<Barrier>(effect)) return event.active > 0;
    if (std::holds_alternative<Mbarrier>(effect) || std::holds_alternative<QueueWait>(effect))
      return !needs.empty() || sources_.contains(event.key);
    // A loop without loads gains nothing from being cut.
    return event.opens_iteration && last_read_ >= floor_;
  }

  [[nodiscard]] Value after_inputs(const Event& event, const Statement& statement) const {
    const bool multiplies = event.flops > Flops(0) && statement.queue == Queue::none;
    const bool renames = is_free(statement) || contains(statement.name, "accvgpr");
    Value own{floor_, multiplies ? Stage::product : Stage::plain};
    for (const Register input : registers_read(statement)) {
      const Value& value = values_[input];
      if (value.phase < floor_) continue;
      const bool crosses =
          !renames && value.stage == (multiplies ? Stage::from_product : Stage::product);
      own.phase = std::max(own.phase, value.phase + (crosses ? 1 : 0));
      if (!multiplies && value.stage != Stage::plain)
        own.stage = std::max(own.stage, renames ? value.stage : Stage::from_product);
    }
    return own;
  }

  // Copies stay where they are, and a load does not pass a store that it might overlap.
  int in_order(const Transfer& transfer, const Statement& statement, int phase) {
    if (transfer.family.writes) {
      last_store_ = std::max(last_store_, phase);
      return phase;
    }
    if (listing_.scheduled || transfer.kind == Access::Kind::copy) phase = std::max(phase, top());
    if (!contains(statement.name, ".nc")) phase = std::max(phase, last_store_ + 1);
    last_read_ = std::max(last_read_, phase);
    return phase;
  }

  int join_products(int phase) {
    if (last_product_ != top() || phase > top() || since_product_ > between_products) open_phase();
    since_product_ = 0;
    return last_product_ = top();
  }

  const Listing& listing_;
  const Dependences& dependences_;
  std::set<EventKey> sources_;
  std::vector<Value> values_;
  std::map<EventKey, int> phase_of_;
  std::vector<Phase> phases_{1};
  int floor_ = 0;  // nothing moves up past a fence
  int iteration_ = 0;
  int last_read_ = -1;
  int last_store_ = -1;
  int last_product_ = -1;
  double since_product_ = 0;
};

}  // namespace

bool is_asynchronous_product(const Event& event, const Listing& listing) {
  return event.flops > Flops(0) && listing.statements[event.key.statement].queue != Queue::none;
}

std::vector<Phase> cut_phases(const Events& events, const Listing& listing,
                              const Dependences& dependences) {
  Cutter cutter(listing, dependences);
  for (const Event* event : events) cutter.add(*event);
  return std::move(cutter).phases();
}

Cycles latency_of(const Events& events, const Listing& listing, const Device& device,
                  Cycles of_product) {
  // A result of the special function unit takes about as long as so many of the vector pipe's.
  constexpr double special_depth = 4;
  const Sm& sm = device.sm;
  std::unordered_map<Register, Cycles> ready;
  Cycles longest;
  double slots = 0;
  for (const Event* event : events) {
    const Statement& statement = listing.statements[event->key.statement];
    const Issue& issue = statement.issue;
    // A statement's instructions are mostly independent, so only two count as a chain.
    Cycles own = sm.vector_latency * (std::min(2.0, issue.vector + issue.integer) +
                                      special_depth * std::min(1.0, issue.special));
    const bool is_access = std::holds_alternative<Access>(statement.effect) && event->active > 0;
    if (event->flops > Flops(0)) {
      own = statement.queue == Queue::none ? of_product : Cycles(0);
    } else if (is_access ? !event->transfer && !loaded_registers(statement).empty()
                         : issue.shuffles > 0 && statement.effect.index() == 0) {
      own += sm.shared_latency;
    }
    Cycles start;
    for (const Register input : registers_read(statement)) {
      if (const auto found = ready.find(input); found != ready.end())
        start = std::max(start, found->second);
    }
    const Cycles done = start + own * event->weight;
    for (const Register output : registers_written(statement)) ready[output] = done;
    longest = std::max(longest, done);
    slots += (slots_of(issue) + (is_access ? 1 : 0)) * event->weight;
  }
  return std::max(longest, Cycles(slots / sm.issue_rate));
}

}  // namespace rooftile::compiled
