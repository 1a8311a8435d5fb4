#include "sim/network/transfers.h"

#include <algorithm>
#include <queue>
#include <tuple>

namespace rooftile {
namespace {

// One lane of one GPU.
struct Connection {
  std::vector<Hop> route;
  Bytes chunk;
  Count hops = 1;
  std::size_t next = 0;  // the receiver's connection that passes the chunk on
};

struct ReadyChunk {
  Seconds time;
  Count order = 0;  // breaks ties, so that runs repeat
  std::size_t connection = 0;
  Count step = 0;

  bool operator>(const ReadyChunk& other) const {
    return std::tie(time, order) > std::tie(other.time, other.order);
  }
};

std::vector<Connection> connect(const Schedule& schedule, const Group& group, LinkGraph& graph,
                                Ranks ranks) {
  const Count senders = ranks == Ranks::all ? group.nodes * group.per_node : 1;
  std::vector<Connection> connections;
  // Lane by lane, so that the senders start in step and no two aim at one receiver.
  for (const Lane& lane : schedule.lanes) {
    for (Count gpu = 0; gpu < senders; ++gpu) {
      const Count to = graph.receiver_of(gpu, lane);
      connections.push_back({graph.route(gpu, lane), lane.bytes / schedule.chunks, lane.hops,
                             lane.next * senders + to % senders});
    }
  }
  return connections;
}

// Occupies the route's links, and returns when the chunk's last byte arrives.
Seconds send(const Connection& connection, Seconds now, const std::vector<Link>& links,
             std::vector<Seconds>& free_at) {
  Seconds head = now;
  Seconds tail = now;
  for (const auto [index, senders] : connection.route) {
    const Link& link = links[index];
    const Seconds start = std::max(head, free_at[index]);
    // Behind a slower link, a chunk trickles in, and leaves this one free for others in between.
    free_at[index] = start + connection.chunk * senders / link.bandwidth;
    head = start + link.latency;
    tail = std::max(free_at[index], tail) + link.latency;
  }
  return tail + links[connection.route.front().link].latency * (connection.hops - 1);
}

}  // namespace

TransferTime run_transfers(const Schedule& schedule, const Group& group, Ranks ranks) {
  LinkGraph graph(group, ranks);
  const std::vector<Connection> connections = connect(schedule, group, graph, ranks);
  std::vector<Seconds> free_at(graph.links().size());
  std::priority_queue<ReadyChunk, std::vector<ReadyChunk>, std::greater<>> ready;
  const std::size_t starting = connections.size() / schedule.lanes.size() * schedule.starting;
  TransferTime result;
  for (Count chunk = 0; chunk < schedule.chunks; ++chunk) {
    for (std::size_t index = 0; index < starting; ++index) {
      ready.push({Seconds(0), result.events++, index, 0});
    }
  }
  while (!ready.empty()) {
    const ReadyChunk chunk = ready.top();
    ready.pop();
    const Connection& connection = connections[chunk.connection];
    const Seconds arrival = send(connection, chunk.time, graph.links(), free_at);
    result.time = std::max(result.time, arrival);
    if (chunk.step + 1 < schedule.steps) {
      ready.push({arrival, result.events++, connection.next, chunk.step + 1});
    }
  }
  return result;
}

}  // namespace rooftile
