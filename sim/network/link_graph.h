#pragma once

#include <map>
#include <vector>

#include "sim/network/schedule.h"

namespace rooftile {

// Which ranks are simulated. With `one_per_class`, the worst placed GPU stands for all by symmetry,
// and equivalent links are merged, so that its transfers contend as all GPUs' transfers would.
enum class Ranks { one_per_class, all };

// One link of a route, on which a chunk stands for those of `senders` GPUs.
struct Hop {
  std::size_t link = 0;  // an index into LinkGraph::links()
  Count senders = 1;
};

// The directed links between a group's GPUs and switches. GPUs count node by node.
class LinkGraph {
 public:
  LinkGraph(const Group& group, Ranks ranks)
      : group_(group), folded_(ranks == Ranks::one_per_class) {}

  // Those that some route has used.
  [[nodiscard]] const std::vector<Link>& links() const { return links_; }
  [[nodiscard]] Count receiver_of(Count gpu, const Lane& lane) const;
  std::vector<Hop> route(Count from, const Lane& lane);

 private:
  enum class Role { to_peer, to_switch, up, down, from_switch };

  std::size_t link(Role role, Count lane_link, Count owner, const Link& rate);

  const Group& group_;
  bool folded_;
  std::map<std::tuple<Role, Count, Count>, std::size_t> indices_;
  std::vector<Link> links_;
};

}  // namespace rooftile
