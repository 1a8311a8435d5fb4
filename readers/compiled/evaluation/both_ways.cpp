#include "readers/compiled/evaluation/both_ways.h"

#include <algorithm>
#include <set>

#include "readers/compiled/evaluation/slice.h"

namespace rooftile::compiled {
namespace {

constexpr std::size_t little_arithmetic = 128;  // calculations

// The first basic block that every way from `block` passes, which is past the end if one exits.
// Nothing if a way goes back to the header of a loop around it first.
std::optional<int> join_of(const Listing& listing, const Flow& flow, int block) {
  const auto end = static_cast<int>(flow.blocks.size());
  std::set<int> open = {block};
  do {
    const int from = *open.begin();
    open.erase(open.begin());
    const BasicBlock& own = flow.blocks[from];
    if (std::holds_alternative<Exit>(listing.statements[own.end - 1].effect)) open.insert(end);
    for (const int next : own.successors) {
      if (next <= block) return std::nullopt;
      if (next > from) open.insert(next);
    }
  } while (open.size() > 1 && *open.begin() < end);
  return open.empty() ? end : *open.begin();
}

// What lies on one way from a branch to its join.
struct Way {
  bool loops = false;
  bool refuses = false;
  bool acts = false;
  bool is_private = true;  // it uses no shared memory, and stores to no array
  bool uses_local = false;
  std::vector<Register> written;

  void add(const Statement& statement) {
    for (const Calculation& each : statement.calculations) written.push_back(each.result);
    for (const Register loaded : loaded_registers(statement)) written.push_back(loaded);
    refuses |= std::holds_alternative<Refusal>(statement.effect);
    acts |= statement.effect.index() != 0 && !std::holds_alternative<Branch>(statement.effect);
    if (const auto* access = std::get_if<Access>(&statement.effect)) {
      uses_local |= access->window == local_window;
      is_private &= access->window != shared_window &&
                    (access->window != 0 || access->kind == Access::Kind::load);
    }
  }
};

Way way_from(const Listing& listing, const Flow& flow, int start, int join) {
  Way way;
  for (std::set<int> open = {start}; !open.empty() && *open.begin() < join;) {
    const int from = *open.begin();
    open.erase(open.begin());
    const BasicBlock& block = flow.blocks[from];
    for (std::size_t at = block.first; at < block.end; ++at) way.add(listing.statements[at]);
    for (const int next : block.successors) {
      way.loops |= next <= from;
      if (next > from) open.insert(next);
    }
  }
  return way;
}

// Whether every way on from the basic block is refused, with no branch in between.
bool only_refuses(const Listing& listing, const Flow& flow, int block) {
  while (flow.blocks[block].successors.size() == 1 && flow.blocks[block].successors[0] > block &&
         !std::holds_alternative<Refusal>(listing.statements[flow.blocks[block].end - 1].effect))
    block = flow.blocks[block].successors[0];
  const Statement& last = listing.statements[flow.blocks[block].end - 1];
  return std::holds_alternative<Refusal>(last.effect) && last.guard.reg == no_register;
}

}  // namespace

std::optional<BothWays> both_ways(const Listing& listing, const Flow& flow, int block) {
  const std::vector<int>& successors = flow.blocks[block].successors;
  BothWays ways;
  std::ranges::copy_if(successors, std::back_inserter(ways.starts),
                       [&](int next) { return !only_refuses(listing, flow, next); });
  if (ways.starts.size() < successors.size() && ways.starts.size() == 1) return ways;
  const std::optional<int> join = join_of(listing, flow, block);
  if (!join) return std::nullopt;
  if (*join < std::ssize(flow.blocks)) ways.join = join;
  ways.matters = !ways.join;
  ways.starts.clear();
  for (const int start : successors) {
    const Way way = way_from(listing, flow, start, *join);
    ways.written.insert(ways.written.end(), way.written.begin(), way.written.end());
    const bool is_slow_way = way.is_private && (way.refuses || (way.loops && way.uses_local));
    if (is_slow_way) continue;
    ways.starts.push_back(start);
    ways.matters |= way.acts || way.loops || way.written.size() > little_arithmetic;
  }
  // A special case, such as an infinity, may share its way with the slow one.
  if (ways.starts.empty()) ways.starts = successors;
  return ways;
}

}  // namespace rooftile::compiled
