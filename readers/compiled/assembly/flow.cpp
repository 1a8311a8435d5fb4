#include "readers/compiled/assembly/flow.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/core/error.h"

namespace rooftile::compiled {
namespace {

constexpr std::size_t deepest_nest = 32;

using Successors = std::vector<std::vector<std::size_t>>;

// In the order of the text, reachable or not.
std::vector<BasicBlock> cut_blocks(const Successors& successors) {
  const std::size_t count = successors.size();
  std::vector<bool> starts(count + 1);
  starts[0] = true;
  for (std::size_t at = 0; at < count; ++at) {
    if (successors[at] == std::vector{at + 1}) continue;
    starts[at + 1] = true;
    for (const std::size_t next : successors[at]) starts[next] = true;
  }
  std::vector<BasicBlock> blocks;
  std::vector<int> number(count);
  for (std::size_t at = 0; at < count; ++at) {
    if (starts[at]) blocks.push_back({at});
    blocks.back().end = at + 1;
    number[at] = static_cast<int>(blocks.size()) - 1;
  }
  for (BasicBlock& block : blocks) {
    for (const std::size_t next : successors[block.end - 1]) {
      if (next < count) block.successors.push_back(number[next]);
    }
  }
  return blocks;
}

// A depth-first search, and the loops that its back edges close.
class Search {
 public:
  explicit Search(const std::vector<BasicBlock>& blocks)
      : entered_(blocks.size(), -1),
        left_(blocks.size(), -1),
        predecessors_(blocks.size()),
        headers_(blocks.size()) {
    int clock = 0;
    std::vector<std::pair<int, std::size_t>> path = {{0, 0}};
    entered_[0] = clock++;
    while (!path.empty()) {
      const int block = path.back().first;
      const std::vector<int>& next = blocks[block].successors;
      if (path.back().second == next.size()) {
        left_[block] = clock++;
        reached_.push_back(block);
        path.pop_back();
        continue;
      }
      const int to = next[path.back().second++];
      predecessors_[to].push_back(block);
      if (entered_[to] >= 0) continue;
      entered_[to] = clock++;
      path.emplace_back(to, 0);
    }
    std::ranges::reverse(reached_);
    for (const int block : reached_) mark_loop(block);
  }

  // The headers of the loops around a block, from the outermost.
  [[nodiscard]] const std::vector<int>& headers(int block) const { return headers_[block]; }

  // Reverse postorder, but with each loop in one piece.
  [[nodiscard]] std::vector<int> order() const {
    const auto key = [&](int block) {
      std::vector<int> ranks;
      for (const int header : headers_[block]) ranks.push_back(-left_[header]);
      ranks.push_back(-left_[block]);
      return ranks;
    };
    std::vector<int> sorted = reached_;
    std::ranges::sort(sorted, {}, key);
    return sorted;
  }

 private:
  [[nodiscard]] bool descends(int block, int from) const {
    return entered_[block] >= entered_[from] && left_[block] <= left_[from];
  }

  void mark_loop(int header) {
    std::vector<int> open;
    const auto add_predecessors = [&](int block) {
      for (const int before : predecessors_[block]) {
        if (descends(before, header)) open.push_back(before);
      }
    };
    add_predecessors(header);
    if (open.empty()) return;
    headers_[header].push_back(header);
    if (headers_[header].size() > deepest_nest)
      throw InputError(fmt::format("its loops nest more than {} deep", deepest_nest));
    while (!open.empty()) {
      const int block = open.back();
      open.pop_back();
      if (!headers_[block].empty() && headers_[block].back() == header) continue;
      headers_[block].push_back(header);
      add_predecessors(block);
    }
  }

  std::vector<int> entered_;
  std::vector<int> left_;
  std::vector<int> reached_;
  std::vector<std::vector<int>> predecessors_;
  std::vector<std::vector<int>> headers_;
};

}  // namespace

Flow flow_of(const Successors& successors) {
  Flow flow{.block_of = std::vector<int>(successors.size(), unreachable)};
  if (successors.empty()) return flow;
  const std::vector<BasicBlock> blocks = cut_blocks(successors);
  const Search search(blocks);
  const std::vector<int> order = search.order();
  std::vector<int> number(blocks.size());
  std::vector<int> loop_at(blocks.size(), no_loop);
  for (int at = 0; at < std::ssize(order); ++at) number[order[at]] = at;
  for (const int old : order) {
    BasicBlock& block = flow.blocks.emplace_back(blocks[old]);
    for (int& next : block.successors) next = number[next];
    for (std::size_t at = block.first; at < block.end; ++at) flow.block_of[at] = number[old];
    for (const int header : search.headers(old)) {
      if (loop_at[header] == no_loop) {
        loop_at[header] = static_cast<int>(flow.loops.size());
        flow.loops.push_back({.header = number[old], .parent = block.loop});
      }
      block.loop = loop_at[header];
      flow.loops[block.loop].end = number[old] + 1;
    }
  }
  return flow;
}

Flow flow_of(const Listing& listing) {
  Successors successors(listing.statements.size());
  for (std::size_t at = 0; at < successors.size(); ++at) {
    const Statement& statement = listing.statements[at];
    const auto* branch = std::get_if<Branch>(&statement.effect);
    const bool leaves = branch != nullptr || std::holds_alternative<Exit>(statement.effect) ||
                        std::holds_alternative<Refusal>(statement.effect);
    const bool always = statement.guard.reg == no_register && statement.guard.constant != 0;
    if (branch != nullptr) successors[at] = branch->targets;
    if (!leaves || !always) successors[at].push_back(at + 1);
    // A repeated successor still ends the basic block, as threads that leave must.
    if (leaves && successors[at] == std::vector{at + 1}) successors[at].push_back(at + 1);
  }
  return flow_of(successors);
}

}  // namespace rooftile::compiled
