#include "readers/compiled/assembly/sass.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/core/error.h"
#include "base/text/text.h"
#include "readers/compiled/assembly/flow.h"
#include "readers/compiled/assembly/sass_text.h"

namespace rooftile::compiled {
namespace {

// ptxas unrolls loops, peels them and moves work out of them, so the machine's loops are matched
// with the PTX's first. A PTX loop's home is the machine loop that runs most of its iterations, or
// its parent's home if it was unrolled whole. Statements are charged with what lies in their home.
class Attribution {
 public:
  Attribution(std::string_view text, Listing& listing)
      : listing_(listing),
        ptx_(flow_of(listing)),
        code_(sass::parse_entry(text, listing.entry)),
        machine_(flow_of(code_.successors)) {
    find_owners();
    match_loops();
    count_copies();
  }

  void charge() {
    for (Statement& statement : listing_.statements) statement.issue = {};
    for (std::size_t at = 0; at < code_.instructions.size(); ++at) {
      if (machine_.block_of[at] != unreachable) charge(at);
    }
    for (int loop = 0; loop < std::ssize(ptx_.loops); ++loop)
      listing_.statements[first_of(loop)].unrolled = copies_[loop];
    mark_merged_accesses();
  }

 private:
  [[nodiscard]] std::size_t first_of(int loop) const {
    return ptx_.blocks[ptx_.loops[loop].header].first;
  }
  [[nodiscard]] int home_of(int loop) const { return loop == no_loop ? no_loop : homes_[loop]; }
  [[nodiscard]] double copies_of(int loop) const { return loop == no_loop ? 1 : copies_[loop]; }
  [[nodiscard]] bool is_at_home(std::size_t at) const {
    return machine_.loop_of(at) == home_of(ptx_.loop_of(owners_[at]));
  }

  // Where one line has several statements, an access or a product goes to one that has an effect.
  void find_owners() {
    std::map<int, std::size_t> by_line = {{0, 0}};
    for (std::size_t index = 0; index < listing_.statements.size(); ++index) {
      const Statement& statement = listing_.statements[index];
      if (ptx_.block_of[index] == unreachable || statement.text_line == 0) continue;
      const auto [known, fresh] = by_line.try_emplace(statement.text_line, index);
      if (!fresh && listing_.statements[known->second].effect.index() == 0 &&
          statement.effect.index() != 0)
        known->second = index;
    }
    for (const sass::Instruction& instruction : code_.instructions)
      owners_.push_back(std::prev(by_line.upper_bound(std::max(0, instruction.ptx_line)))->second);
  }

  // The PTX loop of its back edge, or else the outermost one that its own parent has not taken.
  [[nodiscard]] int match_of(const Loop& loop) const {
    const int outer = loop.parent == no_loop ? no_loop : matches_[loop.parent];
    std::map<int, int> votes;
    for (int block = loop.header; block < loop.end; ++block) {
      for (std::size_t at = machine_.blocks[block].first; at < machine_.blocks[block].end; ++at)
        ++votes[ptx_.loop_of(owners_[at])];
    }
    int found = std::ranges::max_element(votes, {}, &std::pair<const int, int>::second)->first;
    const int at_latch = ptx_.loop_of(owners_[machine_.blocks[loop.end - 1].end - 1]);
    if (at_latch != no_loop && at_latch != outer && ptx_.nests(found, at_latch)) return at_latch;
    if (found == outer || !ptx_.nests(found, outer)) return outer;
    while (ptx_.loops[found].parent != outer) found = ptx_.loops[found].parent;
    return found;
  }

  void match_loops() {
    homes_.assign(ptx_.loops.size(), no_loop);
    std::vector<std::size_t> sizes(ptx_.loops.size());
    for (int index = 0; index < std::ssize(machine_.loops); ++index) {
      const Loop& loop = machine_.loops[index];
      const int match = matches_.emplace_back(match_of(loop));
      std::size_t size = 0;
      for (int block = loop.header; block < loop.end; ++block)
        size += machine_.blocks[block].end - machine_.blocks[block].first;
      if (match == no_loop || size <= sizes[match]) continue;
      sizes[match] = size;
      homes_[match] = index;
    }
    for (std::size_t loop = 0; loop < homes_.size(); ++loop) {
      if (homes_[loop] == no_loop) homes_[loop] = home_of(ptx_.loops[loop].parent);
    }
  }

  // Accesses and real arithmetic are never merged with their copies, as counters and addresses are.
  [[nodiscard]] bool keeps_its_copies(std::size_t at) const {
    static const std::set<std::string_view> reals = {"FFMA", "FADD",  "FMUL",  "DFMA", "DADD",
                                                     "DMUL", "HADD2", "HMUL2", "HFMA2"};
    const std::string_view name = code_.instructions[at].name;
    const Statement& owner = listing_.statements[owners_[at]];
    if (std::holds_alternative<Access>(owner.effect))
      return name != "LDL" && name != "STL" && (name.starts_with("LD") || name.starts_with("ST"));
    const bool is_plain = owner.name.starts_with("fma") || owner.name.starts_with("add") ||
                          owner.name.starts_with("mul") || owner.name.starts_with("sub");
    return name == "BAR" || name == "UTMALDG" ||
           (is_plain && contains(owner.name, "f") && reals.contains(name));
  }

  // How often the same opcode repeats for one statement says how many iterations the machine code
  // has. A loop of integers alone has to go by all its statements.
  void count_copies() {
    std::map<std::tuple<std::size_t, std::string_view, bool>, int> repeats;
    for (std::size_t at = 0; at < owners_.size(); ++at) {
      if (machine_.block_of[at] != unreachable && is_at_home(at))
        ++repeats[{owners_[at], code_.instructions[at].name, keeps_its_copies(at)}];
    }
    std::vector<std::array<std::vector<int>, 2>> counts(ptx_.loops.size());
    for (const auto& [key, count] : repeats) {
      const auto& [owner, opcode, is_sure] = key;
      if (const int loop = ptx_.loop_of(owner); loop != no_loop)
        counts[loop].at(is_sure ? 0 : 1).push_back(count);
    }
    for (auto& [sure, others] : counts) {
      std::vector<int>& own = sure.empty() ? others : sure;
      std::ranges::sort(own);
      copies_.push_back(own.empty() ? 1 : own[(own.size() - (sure.empty() ? 0 : 1)) / 2]);
    }
  }

  [[nodiscard]] Issue issue_of(std::size_t at, const Statement& owner) const {
    const sass::Instruction& instruction = code_.instructions[at];
    std::optional<Issue> issue = instruction.issue();
    if (!issue) {
      throw InputError(listing_.where(owner), "the machine instruction " +
                                                  in_quotes(instruction.text) + " is not modelled");
    }
    const auto* access = std::get_if<Access>(&owner.effect);
    if (access == nullptr || access->window != local_window) {
      if (instruction.name == "STL") issue->spilled = Bytes(instruction.bytes());
      if (instruction.name == "LDL") issue->refilled = Bytes(instruction.bytes());
    }
    // ptxas orders asynchronous copies with empty loads, each of which takes a pass.
    if (instruction.name == "LDS" && (access == nullptr || access->kind == Access::Kind::copy))
      issue->shuffles = 1;
    // A subroutine of a real's division is only for its rare cases; one of integers always runs.
    if (instruction.subroutine && !contains(owner.name, ".f")) {
      for (std::size_t next = *instruction.subroutine;
           next < code_.instructions.size() && code_.instructions[next].name != "RET"; ++next)
        issue->add(code_.instructions[next].issue().value_or(Issue{.other = 1}));
    }
    return *issue;
  }

  // The last statement before a loop that runs once for each entry to it.
  [[nodiscard]] std::size_t before(int loop) const {
    const int header = ptx_.loops[loop].header;
    for (int block = header - 1; block >= 0; --block) {
      if (std::ranges::count(ptx_.blocks[block].successors, header) > 0)
        return ptx_.blocks[block].end - 1;
    }
    return 0;
  }

  void charge(std::size_t at) {
    std::size_t owner = owners_[at];
    const Issue issue = issue_of(at, listing_.statements[owner]);
    const int in = machine_.loop_of(at);
    const int runs_with = in == no_loop ? no_loop : matches_[in];
    int loop = ptx_.loop_of(owner);
    if (!is_at_home(at)) {
      // Other copies of a loop only run some of the iterations that its home is charged for.
      if (home_of(runs_with) != in) return;
      if (!ptx_.nests(loop, runs_with)) {
        owner = first_of(runs_with);
      } else {
        while (home_of(loop) != in && loop != no_loop) {
          if (copies_[loop] > 1) return;
          owner = before(loop);
          loop = ptx_.loops[loop].parent;
        }
      }
      loop = ptx_.loop_of(owner);
    }
    listing_.statements[owner].issue.add(issue, 1 / copies_of(loop));
  }

  // ptxas joins neighbouring accesses of shared memory, and drops repeated ones.
  void mark_merged_accesses() {
    std::map<std::size_t, int> widths;
    bool any_wider = false;
    for (std::size_t at = 0; at < owners_.size(); ++at) {
      const sass::Instruction& instruction = code_.instructions[at];
      const auto* access = std::get_if<Access>(&listing_.statements[owners_[at]].effect);
      if (access == nullptr || access->window != shared_window ||
          (instruction.name != "LDS" && instruction.name != "STS"))
        continue;
      widths[owners_[at]] = std::max(widths[owners_[at]], instruction.bytes());
      any_wider |= instruction.bytes() > access->bytes;
    }
    if (!any_wider) return;
    for (std::size_t index = 0; index < listing_.statements.size(); ++index) {
      auto* access = std::get_if<Access>(&listing_.statements[index].effect);
      if (access != nullptr && access->window == shared_window && access->lanes == 0 &&
          access->kind != Access::Kind::atomic)
        access->merged_bytes = widths[index];
    }
  }

  Listing& listing_;
  Flow ptx_;
  sass::Code code_;
  Flow machine_;
  std::vector<std::size_t> owners_;  // the statement of each machine instruction
  std::vector<int> matches_;         // the PTX loop of each machine loop
  std::vector<int> homes_;           // the machine loop of each PTX loop
  std::vector<int> copies_;          // of each PTX loop's body in its home
};

}  // namespace

void count_machine_code(std::string_view text, Listing& listing) {
  Attribution(text, listing).charge();
}

}  // namespace rooftile::compiled
