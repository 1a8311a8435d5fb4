#include "sim/serving/server.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace rooftile {
namespace {

// At one time they happen in this order, so that a replica's step sees all that came before.
enum class Happening { release, send, hand_over, step };

struct Event {
  Seconds time;
  Happening what;
  Count order;          // which also tells a step's latest plan from older ones
  std::size_t subject;  // a request, or the replica that steps

  bool operator>(const Event& other) const {
    return std::tie(time, what, order) > std::tie(other.time, other.what, other.order);
  }
};

// The conversations that some clients have yet to start, as a range of requests.
struct Backlog {
  std::size_t next = 0;
  std::size_t end = 0;
};

// The replicas of both pools in one queue of events. The prefill pool's are numbered first.
class Cluster {
 public:
  Cluster(const Server& server, const RequestLoad& load, PassTimer& timer)
      : server_(server),
        load_(load),
        run_{.outcomes = std::vector<Outcome>(load.requests.size()),
             .replicas = server.replicas,
             .prefill_replicas = server.prefill_replicas()},
        prefilling_(in_use(server.prefill_replicas())),
        others_(in_use(server.replicas)),
        entrance_(server.router, replicas_, 0, prefilling_ > 0 ? prefilling_ : others_),
        decoders_(RouterKind::least_loaded, replicas_, prefilling_, others_),
        plans_(prefilling_ + others_),
        link_free_at_(prefilling_ + others_) {
    if (server.prefill) senders_.resize(load.requests.size());
    while (replicas_.size() < plans_.size()) add_replica(timer);
  }

  ServerRun run() && {
    if (server_.clients > 0) {
      start_clients();
    } else {
      backlogs_ = {{0, load_.requests.size()}};
      send_next_arrival();
    }
    while (!events_.empty()) {
      const Event event = events_.top();
      events_.pop();
      handle(event);
    }
    sum_up();
    return std::move(run_);
  }

 private:
  [[nodiscard]] std::size_t in_use(Count replicas) const {
    const bool by_client = server_.router == RouterKind::by_client && server_.clients > 0;
    return std::min(replicas, by_client ? server_.clients : std::ssize(load_.requests));
  }

  void add_replica(PassTimer& timer) {
    const std::size_t index = replicas_.size();
    Surroundings around{.leaves = std::bind_front(&Cluster::leave, this),
                        .observed = server_.observed,
                        .gaps = &run_.gaps};
    const std::optional<PrefillPool>& pool = server_.prefill;
    if (pool && index < prefilling_) {
      replicas_.emplace_back(*pool->deployment, pool->capacity, Duty::prefill, *pool->timer, load_,
                             run_.outcomes, std::move(around));
      return;
    }
    if (pool) around.pulls = std::bind_front(&Cluster::pull, this, std::cref(*pool), index);
    replicas_.emplace_back(server_.deployment, server_.capacity, server_.duty, timer, load_,
                           run_.outcomes, std::move(around));
  }

  Count post(Seconds time, Happening what, std::size_t subject) {
    events_.push({time, what, ++posted_, subject});
    return posted_;
  }

  [[nodiscard]] std::size_t next_conversation(std::size_t request) const {
    while (request < load_.requests.size() && load_.requests[request].continues) ++request;
    return request;
  }

  // Returns the first request of the conversation.
  std::optional<std::size_t> take_from(Backlog& backlog) const {
    if (backlog.next >= backlog.end) return std::nullopt;
    return std::exchange(backlog.next, next_conversation(backlog.next + 1));
  }

  void send_next_arrival() {
    if (const auto request = take_from(backlogs_.front()))
      post(load_.requests[*request].arrival, Happening::send, *request);
  }

  void send_from(std::size_t backlog, Seconds now) {
    const std::optional<std::size_t> request = take_from(backlogs_[backlog]);
    if (!request) return;
    run_.outcomes[*request].replica = static_cast<std::int32_t>(backlog);
    post(now, Happening::send, *request);
  }

  void start_clients() {
    const Count groups = server_.router == RouterKind::by_client ? static_cast<Count>(others_) : 1;
    const auto first_client = [&](Count group) { return server_.clients * group / groups; };
    const auto first_request = [&](Count group) {
      return next_conversation(std::ssize(load_.requests) * first_client(group) / server_.clients);
    };
    for (Count group = 0; group < groups; ++group) {
      backlogs_.push_back({first_request(group), first_request(group + 1)});
      for (Count client = first_client(group); client < first_client(group + 1); ++client)
        send_from(group, Seconds(0));
    }
  }

  void replan(std::size_t replica) {
    const Seconds time = replicas_[replica].plan();
    plans_[replica] = time < never ? post(time, Happening::step, replica) : 0;
  }

  void submit(std::size_t request, std::size_t replica, Seconds now) {
    run_.outcomes[request].replica = static_cast<std::int32_t>(replica);
    replicas_[replica].submit(request, now);
    replan(replica);
  }

  void send(std::size_t index, Seconds now) {
    const Request& request = load_.requests[index];
    if (server_.clients == 0 && !request.continues) send_next_arrival();
    Outcome& outcome = run_.outcomes[index];
    outcome.sent = now;
    outcome.fate = server_.capacity.fate_of(request);
    if (outcome.fate != Fate::pending) return leave(index, now);
    const bool by_client = server_.router == RouterKind::by_client;
    submit(index, by_client ? outcome.replica : entrance_.choose(request), now);
  }

  void leave(std::size_t request, Seconds now) {
    const Outcome& outcome = run_.outcomes[request];
    if (outcome.fate == Fate::pending) {
      senders_[request] = outcome.replica;
      post(now, Happening::hand_over, request);
    } else if (next_conversation(request + 1) > request + 1) {
      run_.outcomes[request + 1].replica = outcome.replica;
      post(now + load_.requests[request + 1].arrival, Happening::send, request + 1);
    } else if (server_.clients > 0) {
      send_from(server_.router == RouterKind::by_client ? outcome.replica : 0, now);
    }
  }

  // A transfer waits for the links at both ends. Each copy of attention has its own.
  Seconds pull(const PrefillPool& from, std::size_t receiver, std::size_t request, Bytes bytes,
               Seconds now) {
    Seconds& sender_free = link_free_at_[senders_[request]];
    Seconds& receiver_free = link_free_at_[receiver];
    const auto [sending, receiving] = transfer_times(server_, from, bytes);
    const Seconds sent = std::max(now, sender_free);
    const Seconds received = std::max(now, receiver_free);
    sender_free = sent + sending / from.deployment->layout.attention_dp;
    receiver_free = received + receiving / server_.deployment.layout.attention_dp;
    const Seconds end = std::max(sent + sending, received + receiving) + from.link_latency;
    post(end, Happening::release, request);
    return end;
  }

  void handle(const Event& event) {
    const std::size_t subject = event.subject;
    switch (event.what) {
      case Happening::send:
        return send(subject, event.time);
      case Happening::hand_over:
        return submit(subject, decoders_.choose(load_.requests[subject]), event.time);
      case Happening::release:
        replicas_[senders_[subject]].release(subject, event.time);
        return replan(senders_[subject]);
      case Happening::step:
        if (event.order != plans_[subject]) return;
        replicas_[subject].step();
        return replan(subject);
    }
  }

  void sum_up() {
    for (const Outcome& outcome : run_.outcomes)
      run_.duration = std::max(run_.duration, outcome.finished);
    if (server_.observed.to < never) run_.duration = server_.observed.to - server_.observed.from;
    for (std::size_t index = prefilling_; index < replicas_.size(); ++index) {
      run_.peak_cache = std::max(run_.peak_cache, replicas_[index].peak_cache());
      if (run_.duration > Seconds(0))
        run_.mean_cache += replicas_[index].cache_seconds() / run_.duration / server_.replicas;
    }
  }

  const Server& server_;
  const RequestLoad& load_;
  ServerRun run_;
  std::size_t prefilling_;  // replicas in use
  std::size_t others_;
  std::deque<Replica> replicas_;
  Router entrance_;
  Router decoders_;
  std::vector<Count> plans_;  // for each replica, the order of its valid step
  std::vector<Seconds> link_free_at_;
  std::vector<std::int32_t> senders_;  // for each request, the replica that ran its prompt
  std::vector<Backlog> backlogs_;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  Count posted_ = 0;
};

}  // namespace

TransferTimes transfer_times(const Server& server, const PrefillPool& from, Bytes bytes) {
  const auto holders = [](const Layout& layout) { return layout.tp * layout.cp * layout.pp; };
  const Seconds receiving = bytes / from.link_rate;
  return {receiving * ratio(holders(server.deployment.layout), holders(from.deployment->layout)),
          receiving};
}

ServerRun run_server(const Server& server, const RequestLoad& load, PassTimer& timer) {
  return Cluster(server, load, timer).run();
}

}  // namespace rooftile
