#include "readers/compiled/evaluation/slice.h"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>

namespace rooftile::compiled {
namespace {

using Live = boost::dynamic_bitset<>;

bool always(const Operand& guard) { return guard.reg == no_register && guard.constant != 0; }

bool steers(const Effect& effect) {
  return std::holds_alternative<Branch>(effect) || std::holds_alternative<Exit>(effect) ||
         std::holds_alternative<Refusal>(effect) || std::holds_alternative<Barrier>(effect);
}

struct OperandsOf {
  using List = std::vector<Operand>;

  List operator()(const Branch& branch) const { return {branch.index}; }
  List operator()(const Access& a) const { return {a.address, a.destination, a.in_bounds}; }
  List operator()(const MapEdit& edit) const { return {edit.map, edit.value}; }
  List operator()(const Barrier& barrier) const { return {barrier.id, barrier.threads}; }
  List operator()(const TensorMemory& memory) const { return {memory.columns}; }
  List operator()(const Mbarrier& m) const {
    return {m.address, m.amount, m.parity.value_or(Operand())};
  }
  List operator()(const Product& product) const {
    return {product.described ? product.described->descriptor : Operand()};
  }
  List operator()(const BulkCopy& copy) const {
    List all = copy.coordinates;
    all.insert(all.end(), {copy.global, copy.bytes, copy.shared, copy.mbarrier, copy.multicast});
    return all;
  }
  List operator()(const auto& /*other*/) const { return {}; }
};

// Backward liveness, in which a calculation needs its inputs only if its result is needed. Shared
// and local memory each count as one further register.
class Slicer {
 public:
  Slicer(const Listing& listing, const Flow& flow, const std::function<bool(std::size_t)>& observed)
      : listing_(listing),
        flow_(flow),
        observed_(observed),
        shared_(listing.register_count),
        local_(shared_ + 1),
        live_in_(flow.blocks.size(), Live(local_ + 1)) {
    slice_.blocks.resize(flow.blocks.size());
  }

  Slice slice() && {
    for (bool changed = true; changed;) {
      const std::pair before{reads_maps_, slice_.reads_shared};
      changed = false;
      for (std::size_t block = flow_.blocks.size(); block-- > 0;) changed |= sweep(block);
      changed |= before != std::pair{reads_maps_, slice_.reads_shared};
    }
    for (Register axis = 0; axis < 3; ++axis) {
      slice_.varies_by_block |=
          live_in_[0][block_index + axis] || live_in_[0][index_in_cluster + axis];
    }
    return std::move(slice_);
  }

 private:
  void need(const Operand& operand) {
    if (operand.reg != no_register) live_.set(operand.reg);
  }

  bool is_needed(const Access& access, const Operand& guard) {
    const std::size_t memory = access.window == local_window ? local_ : shared_;
    const bool is_private = access.window == local_window || access.window == shared_window;
    if (access.kind == Access::Kind::copy) {
      slice_.reads_arrays |= live_[shared_];
      return live_[shared_];
    }
    const bool writes = access.kind != Access::Kind::load && is_private && live_[memory];
    if (access.kind == Access::Kind::store) {
      if (writes) std::ranges::for_each(access.data, [&](const Operand& part) { need(part); });
      return writes;
    }
    if (std::ranges::none_of(access.data, [&](const Operand& part) { return live_[part.reg]; }))
      return writes;
    if (always(guard)) {
      for (const Operand& part : access.data) live_.reset(part.reg);
    }
    if (is_private) live_.set(memory);
    slice_.reads_shared |= access.window == shared_window;
    slice_.reads_arrays |= access.window == 0;
    return true;
  }

  bool acts(const Statement& statement, bool observed) {
    if (const auto* access = std::get_if<Access>(&statement.effect))
      return is_needed(*access, statement.guard);
    if (const auto* copy = std::get_if<BulkCopy>(&statement.effect)) {
      const bool fills = copy->kind == Access::Kind::copy && live_[shared_];
      reads_maps_ |= fills || observed;
      return fills;
    }
    return std::holds_alternative<MapEdit>(statement.effect) ? reads_maps_
                                                             : steers(statement.effect);
  }

  Slice::Step step_back(std::size_t index) {
    const Statement& statement = listing_.statements[index];
    Slice::Step step{.statement = index,
                     .observed = statement.effect.index() != 0 && observed_(index)};
    step.acts = acts(statement, step.observed);
    if (step.acts || step.observed) {
      for (const Operand& operand : effect_operands(statement)) need(operand);
    }
    for (auto each = statement.calculations.rbegin(); each != statement.calculations.rend();
         ++each) {
      if (!live_[each->result]) continue;
      if (always(each->guard)) live_.reset(each->result);
      for (const Operand& input : each->inputs) need(input);
      need(each->guard);
      step.calculations.push_back(&*each);
    }
    std::ranges::reverse(step.calculations);
    return step;
  }

  bool sweep(std::size_t index) {
    const BasicBlock& block = flow_.blocks[index];
    live_ = Live(local_ + 1);
    for (const int next : block.successors) live_ |= live_in_[next];
    // Other warps read what is stored there, from code that need not follow the store.
    live_[shared_] = slice_.reads_shared;
    std::vector<Slice::Step>& steps = slice_.blocks[index];
    steps.clear();
    for (std::size_t at = block.end; at-- > block.first;) {
      Slice::Step step = step_back(at);
      if (step.acts || step.observed || !step.calculations.empty())
        steps.push_back(std::move(step));
    }
    std::ranges::reverse(steps);
    if (live_ == live_in_[index]) return false;
    live_in_[index] = live_;
    return true;
  }

  const Listing& listing_;
  const Flow& flow_;
  const std::function<bool(std::size_t)>& observed_;
  std::size_t shared_;
  std::size_t local_;
  bool reads_maps_ = false;
  std::vector<Live> live_in_;
  Live live_;
  Slice slice_;
};

}  // namespace

std::vector<Operand> effect_operands(const Statement& statement) {
  std::vector<Operand> operands = std::visit(OperandsOf(), statement.effect);
  operands.push_back(statement.guard);
  return operands;
}

std::vector<Register> loaded_registers(const Statement& statement) {
  std::vector<Register> registers;
  const auto* access = std::get_if<Access>(&statement.effect);
  if (access == nullptr || access->kind == Access::Kind::store) return registers;
  for (const Operand& part : access->data) registers.push_back(part.reg);
  return registers;
}

Slice slice_of(const Listing& listing, const Flow& flow,
               const std::function<bool(std::size_t)>& observed) {
  return Slicer(listing, flow, observed).slice();
}

}  // namespace rooftile::compiled
