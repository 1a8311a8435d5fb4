#pragma once

#include <unordered_map>

#include "readers/compiled/lowering/trace.h"

namespace rooftile::compiled {

// Measures a block's accesses, in the order in which it makes them. It remembers when each sector
// was last touched, counted in the bytes that the block has asked for, and so knows what is still
// in its part of a cache.
class AccessMeter {
 public:
  AccessMeter(Kernel& kernel, CacheRoom room) : kernel_(kernel), room_(room) {}

  void measure(const Access& access, const Threads& threads, Event& event);
  void measure(const BulkCopy& copy, const Threads& threads, Event& event);

  [[nodiscard]] Bytes clock() const { return clock_; }
  // For iterations that are not measured.
  void pass(Bytes bytes) { clock_ += bytes; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Touch {
    Bytes time;
    bool written = false;
  };

  void measure_warp(const Access& access, std::size_t warp, Word lanes, Event& event);
  Transfer& transfer_of(Event& event, Access::Kind kind, Word first, Word end);
  void touch(Word sector, Bytes bytes, Transfer& transfer);
  void warn(const std::string& warning);

  Kernel& kernel_;
  CacheRoom room_;
  Bytes clock_;
  std::unordered_map<Word, Touch> touched_;
  std::vector<std::string> warnings_;
};

}  // namespace rooftile::compiled
