#pragma once

#include <set>

#include "readers/compiled/evaluation/both_ways.h"
#include "readers/compiled/evaluation/memory.h"
#include "readers/compiled/evaluation/registers.h"
#include "readers/compiled/evaluation/slice.h"

namespace rooftile::compiled {

// Follows a block's threads through the listing, and says how much of it to evaluate.
class Observer {
 public:
  virtual ~Observer() = default;
  // The threads start on a basic block. Null ends the run.
  virtual const Slice* enter(int block, const Threads& threads) = 0;
  // They are about to have the effect of a statement that the slice observes. `threads` are those
  // for which its guard holds, and may be none.
  virtual void observe(std::size_t /*statement*/, const Threads& /*threads*/,
                       const Threads& /*running*/) {}
};

// A box of a tensor, or a run of bytes, that the copy engine moves.
struct BulkTile {
  Word address = 0;  // of its first byte
  Count bytes = 0;   // that reach shared memory
  Count inside = 0;  // of those, the ones within the tensor
  Count row = 0;
  Count pitch = 0;
};

// Runs the integer and address arithmetic of one block at a time, with all its threads in step.
class Evaluator {
 public:
  Evaluator(const Listing& listing, const Flow& flow, const Launch& launch, Count sms);

  // Runs the block's first `warps` warps. Blocks are numbered as they launch, with x fastest.
  void run(Count block, std::size_t warps, Observer& observer);

  [[nodiscard]] std::size_t warps() const { return warps_; }
  // Grows with the instructions that all runs have evaluated, and not with the time that they took.
  [[nodiscard]] double work() const { return work_; }
  [[nodiscard]] const Memory& memory() const { return memory_; }
  // The statements whose conditions depended on data, so that they were taken both ways.
  [[nodiscard]] const std::set<std::size_t>& guesses() const { return guesses_; }

  // The next four are for the statement in hand, and refuse a value that is not known.
  [[nodiscard]] Word value(const Operand& operand, std::size_t warp, std::size_t lane) const;
  [[nodiscard]] Word address(const Access& access, std::size_t warp, std::size_t lane) const;
  [[nodiscard]] Word lanes_in_bounds(const Access& access, std::size_t warp, Word lanes);
  [[nodiscard]] BulkTile tile(const BulkCopy& copy, std::size_t warp, std::size_t lane) const;
  [[nodiscard]] WarpValues read(const Operand& operand, std::size_t warp) const {
    return registers_.read(operand, warp);
  }
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  // Threads at one place in the listing.
  struct Strand {
    int block = 0;
    int rank = 0;  // the lowest runs first
    Threads threads;
    const Slice* slice = nullptr;  // null until they have entered the basic block
    std::size_t step = 0;
    bool sleeps = false;
  };

  void start(Count block, std::size_t warps);
  void send(int from, int to, const Threads& threads);
  void advance(Strand strand, Observer& observer);
  void calculate(const Calculation& calculation, const Threads& threads);
  void work_out(const Calculation& calculation, const std::array<WarpValues, 3>& inputs, Word lanes,
                std::span<Word> results);
  [[nodiscard]] Word lanes_where(const Operand& condition, std::size_t warp, Word lanes);
  [[nodiscard]] Threads threads_where(const Operand& condition, const Threads& threads);
  void leave(const Strand& strand);
  void go_both_ways(const Strand& strand, Word condition);
  void act(const Statement& statement, const Threads& threads);
  void load(const Access& access, std::size_t warp, Word lanes);
  void store(const Access& access, std::size_t warp, Word lanes);
  void copy_in_bulk(const BulkCopy& copy, std::size_t warp, std::size_t lane);
  void edit_map(const MapEdit& edit, std::size_t warp, std::size_t lane);
  void guess_at(Word unknown, std::string_view subject);
  [[noreturn]] void refuse_unknown(Word unknown, std::string_view subject) const;

  const Listing& listing_;
  const Flow& flow_;
  const Launch& launch_;
  Count sms_;
  std::size_t warp_size_;
  std::size_t warps_;
  Registers registers_;
  Memory memory_;
  std::vector<Strand> strands_;
  std::size_t statement_ = 0;  // in hand
  std::map<int, BothWays> ways_;
  // For a basic block, the branches whose two ways are about to meet there, with their conditions.
  std::multimap<int, std::pair<const BothWays*, Word>> joins_;
  std::set<std::size_t> guesses_;
  double work_ = 0;
};

}  // namespace rooftile::compiled
