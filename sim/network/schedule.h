#pragma once

#include <vector>

#include "sim/network/group.h"

// A collective as transfers. Every GPU does the same, so a schedule describes one.
namespace rooftile {

inline constexpr Count network_link = -1;

// Whom a lane goes to: the next GPU or node in rank order, one behind the same uplink, or the
// sender's counterpart behind the next uplink.
enum class Reach { next, near, far };

// What a GPU sends over one link in a step.
struct Lane {
  Count link = network_link;  // otherwise an index into the group's shifts
  Bytes bytes;
  std::size_t next = 0;  // the lane on which the receiver passes it on in the following step
  Count hops = 1;        // a chain or tree that streams is one lane, with the latency of its depth
  Reach reach = Reach::next;

  [[nodiscard]] bool leaves_node() const { return link == network_link; }
};

struct Schedule {
  std::vector<Lane> lanes;
  std::size_t starting = 0;  // the lanes that have data at first: all in a ring, or chains' heads
  Count steps = 1;
  Count chunks = 1;  // of each lane's bytes; one can be passed on before the rest arrive

  [[nodiscard]] bool is_chain() const { return starting < lanes.size(); }
  // How often each lane carries its bytes.
  [[nodiscard]] Count rounds() const { return is_chain() ? 1 : steps; }
  [[nodiscard]] Bytes sent() const;
  // The number of hops that one chunk makes.
  [[nodiscard]] Count hops() const;
};

// Whether the algorithm can carry this kind of collective on this group.
bool can_run(Algorithm algorithm, CollectiveKind kind, const Group& group);
Schedule schedule_of(const Collective& collective, Algorithm algorithm, const Group& group,
                     Bytes chunk);

// How many GPUs send their lane of this kind through one uplink. 0 if none does.
Count sharers_of(const Lane& lane, const Group& group);

// How long the busiest link inside a node, and the busiest between nodes, are occupied.
struct LinkLoad {
  Seconds local;
  Seconds network;

  [[nodiscard]] Seconds busiest() const { return std::max(local, network); }
};

LinkLoad load_of(const Schedule& schedule, const Group& group);

}  // namespace rooftile
