#include "readers/compiled/lowering/dependences.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace rooftile::compiled {
namespace {

using Events = std::vector<const Event*>;

struct Edge {
  const Event* source;
  const Event* waiter;
};

bool does_work(const Event& event) { return event.transfer || event.flops > Flops(0); }

// One role's use of one mbarrier since it was last initialised. An arrival belongs to the phase of
// the one before it if the count needs both.
struct Uses {
  std::vector<Events> phases;  // what each one waits for
  Events dormant;              // arrivals that the traced steps did not make
  Count early = 0;             // phases that were complete before any role's loop
  const Event* last_arrival = nullptr;
  Word arrived = 0;
  Events unannounced;  // copies that came before their phase's arrival
  Bytes expected;      // and not yet copied
  std::vector<std::pair<const Event*, Count>> waits;  // with their phases
};

class Finder {
 public:
  Finder(const Listing& listing, const Trace& trace) : listing_(listing), trace_(trace) {
    for (const std::vector<Event>& events : trace.roles) {
      for (const Event& event : events) {
        if (event.key.section == Section::loop) first_loop_ = std::min(first_loop_, event.order);
        if (trace.is_model(event)) models_.insert(event.key);
        const auto* m = std::get_if<Mbarrier>(&statement(event).effect);
        if (m != nullptr && m->kind == Mbarrier::Kind::init && event.active > 0 && event.signal)
          inits_[event.signal->address][event.order] = event.signal->amount;
      }
    }
  }

  Dependences find() && {
    for (const std::vector<Event>& events : trace_.roles) {
      follow_registers(events);
      follow_queues(events);
    }
    match_mbarriers();
    match_barriers();
    align_steps();
    for (const Edge& edge : edges_) fold(edge);
    return std::move(result_);
  }

 private:
  using Generation = std::pair<Word, std::size_t>;  // an address, and the order of its `init`

  [[nodiscard]] const Statement& statement(const Event& event) const {
    return listing_.statements[event.key.statement];
  }

  void follow_registers(const std::vector<Event>& events) {
    std::vector<const Event*> loading(listing_.register_count);
    std::set<const Event*> awaited;
    for (const Event& event : events) {
      const Statement& own = statement(event);
      const Event* passed_on = nullptr;
      for (const Register input : registers_read(own)) {
        const Event* load = loading[input];
        if (load != nullptr && is_free(own)) passed_on = load;
        if (load != nullptr && !is_free(own) && awaited.insert(load).second)
          edges_.push_back({load, &event});
      }
      for (const Register output : registers_written(own)) loading[output] = passed_on;
      if (!event.transfer) continue;
      for (const Register output : loaded_registers(own)) loading[output] = &event;
    }
  }

  struct QueueState {
    Events open;
    std::deque<Events> committed;
    Events unannounced;  // since the last arrival that follows the queue
  };

  void follow_queues(const std::vector<Event>& events) {
    std::array<QueueState, queue_count> queues;
    for (const Event& event : events) {
      const Statement& own = statement(event);
      QueueState& queue = queues.at(static_cast<std::size_t>(own.queue));
      if (own.queue != Queue::none && does_work(event)) {
        queue.open.push_back(&event);
        queue.unannounced.push_back(&event);
      }
      if (own.commits) queue.committed.push_back(std::exchange(queue.open, {}));
      if (const auto* wait = std::get_if<QueueWait>(&own.effect)) {
        std::deque<Events>& groups = queues.at(static_cast<std::size_t>(wait->queue)).committed;
        for (; std::ssize(groups) > wait->pending; groups.pop_front()) {
          for (const Event* source : groups.front()) edges_.push_back({source, &event});
        }
      } else if (const auto* m = std::get_if<Mbarrier>(&own.effect); m != nullptr && event.signal) {
        Events& after = queues.at(static_cast<std::size_t>(m->after)).unannounced;
        // Products complete in order, so the last one stands for them all.
        if (m->after == Queue::products && after.size() > 1) after = {after.back()};
        use(*m, event, m->after == Queue::none || after.empty() ? Events{&event} : after);
        if (m->after == Queue::copies) after.clear();
      } else if (event.signal && std::holds_alternative<BulkCopy>(own.effect)) {
        add_copy(event);
      }
    }
  }

  std::pair<Uses&, Word> uses_at(const Event& event) {
    const std::map<std::size_t, Word>& inits = inits_[event.signal->address];
    const auto next = inits.upper_bound(event.order);
    const auto [order, count] = next == inits.begin()
                                    ? std::pair<std::size_t, Word>{0, 1}
                                    : std::pair<std::size_t, Word>(*std::prev(next));
    return {uses_[{event.signal->address, order}][event.key.role], count};
  }

  void add_copy(const Event& event) {
    Uses& uses = uses_at(event).first;
    if (!event.transfer) return;
    (uses.expected > Bytes(0) && !uses.phases.empty() ? uses.phases.back() : uses.unannounced)
        .push_back(&event);
    uses.expected -= event.transfer->asked * as_double(event.transfer->multicast);
  }

  void use(const Mbarrier& barrier, const Event& event, const Events& sources) {
    const auto [uses, count] = uses_at(event);
    if (barrier.kind == Mbarrier::Kind::wait && event.active > 0) {
      const auto parity = static_cast<Count>(event.signal->parity);
      Count phase = uses.waits.empty() ? -parity : uses.waits.back().second;
      if ((phase & 1) != parity) ++phase;
      uses.waits.emplace_back(&event, barrier.parity ? phase : std::ssize(uses.phases) - 1);
    }
    if (barrier.kind == Mbarrier::Kind::wait || barrier.kind == Mbarrier::Kind::init) return;
    if (event.active == 0) {
      if (event.signal->amount == 0) uses.dormant = sources;
      return;
    }
    const Event* last = std::exchange(uses.last_arrival, &event);
    if (last == nullptr || uses.arrived >= count || last->key.statement == event.key.statement ||
        last->key.section != event.key.section || last->step != event.step) {
      uses.phases.emplace_back();
      uses.arrived = 0;
      uses.early += event.order < first_loop_ && event.key.section != Section::loop ? 1 : 0;
      uses.expected = std::min(uses.expected, Bytes(0));
    }
    if (barrier.kind == Mbarrier::Kind::arrive) uses.arrived += event.signal->lanes;
    Events& phase = uses.phases.back();
    // An arrival that announces copies is done long before they are.
    if (event.signal->amount == 0) phase.insert(phase.end(), sources.begin(), sources.end());
    uses.expected += Bytes(product(event.signal->amount, event.signal->lanes));
    phase.insert(phase.end(), uses.unannounced.begin(), uses.unannounced.end());
    uses.unannounced.clear();
  }

  // A wait after the loop is for the loop's last signal, whichever phase the traced steps gave.
  void match(const Event& waiter, Count phase, const Uses& signals) {
    const auto in_loop = [](const Events& events) {
      return !events.empty() && events.back()->key.section == Section::loop;
    };
    const Events* sources =
        phase >= 0 && phase < std::ssize(signals.phases) ? &signals.phases[phase] : nullptr;
    if (waiter.key.section == Section::epilogue && (sources == nullptr || in_loop(*sources))) {
      const auto last = std::find_if(signals.phases.rbegin(), signals.phases.rend(), in_loop);
      if (last != signals.phases.rend()) sources = &*last;
      if (sources == nullptr && in_loop(signals.dormant)) sources = &signals.dormant;
    }
    if (sources == nullptr) return;
    for (const Event* source : *sources) edges_.push_back({source, &waiter});
  }

  // One role may have made the first arrivals on behalf of another.
  void match_mbarriers() {
    for (const auto& [generation, by_role] : uses_) {
      for (const auto& [signaller, signals] : by_role) {
        Count before = 0;
        for (const auto& [other, own] : by_role) {
          if (other != signaller && own.early == std::ssize(own.phases) &&
              signals.early < std::ssize(signals.phases))
            before = std::max(before, own.early);
        }
        for (const auto& [role, own] : by_role) {
          for (const auto& [waiter, phase] : own.waits) match(*waiter, phase - before, signals);
        }
      }
    }
  }

  // Each role's n-th use of a named barrier meets the others' n-th, unless it fills the barrier by
  // itself.
  void match_barriers() {
    std::map<std::tuple<Word, Word, std::size_t>, Events> meetings;
    for (const std::vector<Event>& events : trace_.roles) {
      std::map<std::pair<Word, Word>, std::size_t> counts;
      for (const Event& event : events) {
        if (!event.signal || event.active == 0 ||
            !std::holds_alternative<Barrier>(statement(event).effect))
          continue;
        const Word id = event.signal->address;
        const Word threads = event.signal->amount;
        if (threads == 0 || as_double(threads) > product(event.active, listing_.warp_size))
          meetings[{id, threads, counts[{id, threads}]++}].push_back(&event);
      }
    }
    for (const auto& [meeting, events] : meetings) {
      for (const Event* waiter : events) {
        if (!std::get<Barrier>(statement(*waiter).effect).waits) continue;
        for (const Event* source : events) {
          if (source->key.role != waiter->key.role) edges_.push_back({source, waiter});
        }
      }
    }
  }

  // A role that has peeled iterations off its loop is that many steps ahead of the others.
  void align_steps() {
    ahead_.assign(trace_.roles.size(), 0);
    for (const auto& [source, waiter] : edges_) {
      if (source->key.section == Section::loop && waiter->key.section == Section::loop &&
          source->key.role != waiter->key.role) {
        Count& own = ahead_[waiter->key.role];
        own = std::max(own, source->step + ahead_[source->key.role] - waiter->step);
      }
    }
  }

  void fold(const Edge& edge) {
    constexpr Count longest_lag = 64;
    const auto& [source, waiter] = edge;
    const bool is_own = source->key.role == waiter->key.role;
    EventKey key = waiter->key;
    Count lag = waiter->tile - source->tile;
    if (source->key.section == Section::loop) {
      if (key.section == Section::prologue && lag == 0) return;
      lag = key.section == Section::loop
                ? waiter->step + ahead_[key.role] - source->step - ahead_[source->key.role]
            : key.section == Section::prologue ? 1
                                               : 0;
    } else if (key.section == Section::loop) {
      // Only the first step's wait holds up the whole loop.
      if (waiter->step > 0) return;
      key = loop_entry(key.role);
    }
    const bool is_modelled = models_.contains(source->key) && models_.contains(waiter->key);
    // Apart from the steps, only what repeats in every tile waits for what does.
    const bool repeats = !source->once && !waiter->once;
    const bool is_in_order = !is_own || (source->order < waiter->order &&
                                         (lag > 0 || source->key.section <= waiter->key.section));
    if (!is_modelled || !repeats || !is_in_order || lag < 0 || lag > longest_lag) return;
    add(key, {source->key, lag});
    if (is_own && lag > 0 && key.section == Section::loop && source->transfer &&
        !source->transfer->family.writes) {
      Count& distance = result_.prefetches.try_emplace(source->key, lag).first->second;
      distance = std::min(distance, lag);
    }
  }

  // The shortest lag between two events implies the longer ones.
  void add(const EventKey& waiter, Need need) {
    std::set<Need>& needs = result_.needs[waiter];
    const auto known = needs.lower_bound({need.source, 0});
    if (known != needs.end() && known->source == need.source) {
      need.lag = std::min(need.lag, known->lag);
      needs.erase(known);
    }
    needs.insert(need);
  }

  const Listing& listing_;
  const Trace& trace_;
  std::size_t first_loop_ = ~std::size_t{0};
  std::set<EventKey> models_;
  std::map<Word, std::map<std::size_t, Word>> inits_;       // their counts, by address and order
  std::map<Generation, std::map<std::size_t, Uses>> uses_;  // by role
  std::vector<Edge> edges_;
  std::vector<Count> ahead_;
  Dependences result_;
};

}  // namespace

bool is_free(const Statement& statement) {
  const Issue& issue = statement.issue;
  return statement.effect.index() == 0 && statement.reads.empty() &&
         (statement.name.starts_with("mov") || statement.name.starts_with("ld") ||
          issue.vector + issue.integer + issue.special + issue.other + issue.shuffles == 0);
}

std::vector<Register> registers_read(const Statement& statement) {
  std::vector<Register> registers = statement.reads;
  // What an earlier calculation of the same statement has written is no input of it.
  std::span<const Calculation> earlier;
  const auto add = [&](const Operand& operand) {
    if (operand.reg != no_register &&
        std::ranges::count(earlier, operand.reg, &Calculation::result) == 0)
      registers.push_back(operand.reg);
  };
  for (const Calculation& each : statement.calculations) {
    if (each.function != Function::unknown) std::ranges::for_each(each.inputs, add);
    earlier = {statement.calculations.data(), earlier.size() + 1};
  }
  if (statement.effect.index() != 0) std::ranges::for_each(effect_operands(statement), add);
  if (const auto* access = std::get_if<Access>(&statement.effect);
      access != nullptr && access->kind == Access::Kind::store)
    std::ranges::for_each(access->data, add);
  return registers;
}

std::vector<Register> registers_written(const Statement& statement) {
  std::vector<Register> registers = loaded_registers(statement);
  for (const Calculation& each : statement.calculations) registers.push_back(each.result);
  return registers;
}

Dependences find_dependences(const Listing& listing, const Trace& trace) {
  return Finder(listing, trace).find();
}

}  // namespace rooftile::compiled
