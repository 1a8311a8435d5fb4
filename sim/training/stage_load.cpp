#include "sim/training/stage_load.h"

#include <algorithm>

namespace rooftile {
namespace {

using Stages = StageFrame::Stages;
using Traffic = StageFrame::Traffic;

Seconds positive(Seconds time) { return std::max(time, Seconds(0)); }

// The share of their time in which two things that run at once want the same link.
double link_overlap(const Busy& a, Seconds a_time, const Busy& b, Seconds b_time) {
  if (a_time == Seconds(0) || b_time == Seconds(0)) return 0;
  return std::max((a.scale_up / a_time) * (b.scale_up / b_time),
                  (a.network / a_time) * (b.network / b_time));
}

// What traffic and passes do to each other.
struct Contention {
  double on_pass = 0;     // the time that a pass loses in each second of traffic beside it
  double on_traffic = 0;  // the time that traffic loses in each second of a pass

  // As in the executor: the kernels lose the SMs that are held, and the pass's own collectives
  // their links, as far as the kernels wait for those.
  Contention(const Busy& busy, Seconds passes, const Traffic& traffic, double held)
      : on_traffic(link_overlap(busy, passes, traffic.busy, traffic.all)) {
    const double waiting = busy.waiting / passes;
    const double exposed =
        std::min(1.0, busy.waiting / std::max({busy.scale_up, busy.network, nanosecond}));
    const double slowdown =
        std::max(on_traffic, held / (1 - held) * (1 - waiting) + on_traffic * exposed);
    on_pass = slowdown * (1 + on_traffic) / (1 + slowdown);
    on_traffic = on_traffic * (1 + slowdown) / (1 + on_traffic);
  }
};

// A stage with sharded gradients. Each bucket's pass runs beside the gather of the next one's
// weights, and the next pass waits for both. Reductions queue on a stream of their own, which no
// pass waits for, and halve a gather's rate while both run.
class ShardedStage {
 public:
  ShardedStage(const Contention& contention, double overlap)
      : contention_(contention), overlap_(overlap) {}

  Seconds backlog;  // of the reductions, as they would run alone

  // The time for passes of `work`, beside `gathers`, while `reductions` join the backlog.
  Seconds run(Seconds work, Seconds gathers, Seconds reductions) {
    backlog += reductions;
    // With x of reductions done, the passes end at work + on_pass (gathers + x + 2 shared), where
    // shared is the time that the two streams lose to each other. The links are full when that
    // equals x + shared + on_traffic work. Reductions always keep step with the gathers.
    const double on_pass = std::min(contention_.on_pass, 0.9);
    const Seconds shared = gathers * overlap_;
    const Seconds most =
        (work * (1 - contention_.on_traffic) + on_pass * (gathers + 2 * shared) - shared) /
        (1 - on_pass);
    const Seconds done = std::min(backlog, std::max(gathers, most));
    backlog -= done;
    const Seconds lost = std::min(gathers, done) * overlap_;
    const Seconds gathered = gathers + lost;
    return std::max(work + on_pass * std::min(gathers + done + 2 * lost, 2 * work / (1 - on_pass)),
                    gathered + contention_.on_traffic * std::min(work, gathered));
  }

 private:
  Contention contention_;
  double overlap_;
};

}  // namespace

StageLoads::StageLoads(const LayerTemplate& layers, const TrainingJob& job, const GraphTimer& timer)
    : layers_(layers),
      job_(job),
      chunks_(as_double(job.vpp)),
      rounds_((chunks_ - 1) * as_double(std::min(job.layout.pp, job.micro_batches))),
      splits_(job.schedule->splits_backward()),
      held_(timer.demand(Collective(), {}, {}).held_sms) {
  if (job.layout.pp == 1) return;
  const auto cost_to = [&](Count stage) {
    return timer.cost(job.layout.between(0, stage, job.stage_gpus(), layers.boundary));
  };
  // Where several stages share a node, only this share of the sends leave it.
  const double crossing = std::min(1.0, ratio(job.stage_gpus(), job.layout.gpus_per_node));
  const Cost far = cost_to(job.layout.pp - 1);
  send_ = far.time * crossing + (crossing < 1 ? cost_to(1).time * (1 - crossing) : Seconds());
  send_on_nics_ = far.busy.network * crossing;
}

StageCost StageLoads::of(const Stages& stages) const {
  const Seconds overhead = layers_.pass_overhead * chunks_;
  StageLoad load{overhead, overhead, splits_ ? overhead : Seconds()};
  Busy busy;
  Seconds hidden;
  for (std::size_t block = 0; block < stages.blocks.size(); ++block) {
    const auto& [forward, backward, weights] = layers_.blocks[block].time;
    load.forward += forward * stages.blocks[block];
    load.backward += backward * stages.blocks[block];
    load.weights += weights * stages.blocks[block];
    hidden += layers_.blocks[block].hidden * stages.blocks[block] / chunks_;
    busy.add(layers_.blocks[block].busy, stages.blocks[block]);
  }
  // Every chunk sends its result on, except the one with the head, and the embedding going back.
  const Seconds sending = send_ * (job_.overlaps_sends() ? held_ : 1);
  load.forward += sending * (chunks_ - stages.blocks[head_block]);
  load.backward += sending * (chunks_ - stages.blocks[embedding_block]);
  Seconds link_bound;
  if (!job_.software.overlap_data_parallel) {
    add_in_line(stages, load);
  } else if (job_.shards_gradients()) {
    link_bound = add_sharded(stages, busy, load);
  } else {
    add_beside(stages, busy, load);
  }
  return {load, latency(stages, load), link_bound, hidden};
}

// A send is stretched by each stream of traffic that has the NICs then.
Seconds StageLoads::latency(const Stages& stages, const StageLoad& load) const {
  if (!job_.overlaps_sends()) return {};
  if (!job_.software.overlap_data_parallel) return send_;
  if (!job_.shards_gradients()) {
    // Half of the sends that a step waits for fill the pipeline, and half drain it.
    return send_ + (send_delay(stages.gather, load.forward) +
                    send_delay(stages.last_reduce, load.backward + load.weights)) /
                       2;
  }
  const Seconds traffic =
      stages.gather.busy.network * (job_.zero == 3 ? 2 : 0) + stages.reduce.busy.network;
  const Seconds by_chance = send_on_nics_ * std::min(1.0, traffic / load.all());
  if (job_.zero < 3 || splits_) return send_ + by_chance;
  // Under ZeRO-3, the end of a pass starts a gather together with the send, and going back also a
  // reduction, so these always meet it.
  const auto beside = [&](const Traffic& stream) {
    return std::min(send_on_nics_, stream.busy.network / stages.all_buckets);
  };
  return send_ + std::max(by_chance, beside(stages.gather) + beside(stages.reduce) / 2);
}

// What traffic that comes once a step adds to each send of the rounds that it hides behind. A send
// takes twice its time on the NICs for the share of a hop in which the traffic has them too. Where
// the traffic outlasts the passes, the stage waits for it anyway, and that wait absorbs the delay.
Seconds StageLoads::send_delay(const Traffic& traffic, Seconds pass) const {
  if (chunks_ == 1 || traffic.all == Seconds(0)) return {};
  const Seconds chunk = pass / chunks_;
  const Seconds each = traffic.all / (rounds_ + 1);
  const double shared =
      std::min(1.0, each / (chunk + send_ + send_on_nics_)) * (traffic.busy.network / traffic.all);
  return positive(send_on_nics_ * shared - positive(each - chunk));
}

// Without overlap, traffic is more time on the compute stream.
void StageLoads::add_in_line(const Stages& stages, StageLoad& load) const {
  const Seconds gather = stages.gather.all;
  if (job_.zero == 3) {
    load.forward += gather;
    load.backward += gather;
  }
  const Seconds each = job_.shards_gradients() ? stages.reduce.all : Seconds();
  (splits_ ? load.weights : load.backward) += each;
  // What the last micro-batch adds comes before the send, where the backward pass reduces at once.
  const bool blocks = job_.shards_gradients() && !splits_;
  (blocks ? load.blocking : load.closing) = stages.last_reduce.all - each;
  if (job_.zero < 3) load.closing += gather;
}

// Traffic that comes once a step can hide behind the first chunk's passes but for one bucket's,
// and behind the round of other micro-batches that a stage runs in each further chunk.
Seconds StageLoads::exposed(const Stages& stages, const Traffic& traffic, Seconds pass,
                            Seconds round_pass) const {
  const Seconds hidden = pass / chunks_ * (1 - 1 / stages.buckets);
  return std::max({traffic.first_bucket, traffic.first_chunk - hidden,
                   traffic.all - hidden - round_pass / chunks_ * rounds_});
}

Seconds StageLoads::exposed_reduction(const Stages& stages, const StageLoad& load) const {
  return exposed(stages, stages.last_reduce, splits_ ? load.weights : load.backward,
                 load.backward + load.weights);
}

void StageLoads::add_opening(const Stages& stages, const Busy& busy, StageLoad& load) const {
  const Traffic& gather = stages.gather;
  load.opening =
      job_.zero == 3 ? gather.first_bucket : exposed(stages, gather, load.forward, load.forward);
  if (job_.zero < 3)
    load.within = (gather.all - load.opening) * Contention(busy, load.all(), gather, held_).on_pass;
}

void StageLoads::add_beside(const Stages& stages, const Busy& busy, StageLoad& load) const {
  const Traffic& last = stages.last_reduce;
  add_opening(stages, busy, load);
  load.closing = exposed_reduction(stages, load);
  load.within += (last.all - load.closing) * Contention(busy, load.all(), last, held_).on_pass;
}

Seconds StageLoads::add_sharded(const Stages& stages, const Busy& busy, StageLoad& load) const {
  const Traffic& gather = stages.gather;
  const Traffic& last = stages.last_reduce;
  const Contention with_last(busy, load.all(), last, held_);
  const Contention contention(busy, load.all(), stages.reduce, held_);
  const double overlap =
      link_overlap(gather.busy, gather.all, stages.reduce.busy, stages.reduce.all);
  const Seconds work = load.all();
  add_opening(stages, busy, load);

  // One chunk of the steady state, in n like buckets, from the reduction of the last one before it.
  const double n = stages.all_buckets / chunks_;
  const Seconds g = job_.zero == 3 ? gather.all / stages.all_buckets : Seconds();
  const Seconds r = stages.reduce.all / stages.all_buckets;
  // A send that leaves the node is one more transfer that the gathers share the NICs with.
  const Seconds send =
      job_.overlaps_sends() && stages.reduce.busy.network > Seconds(0) ? send_on_nics_ : Seconds();
  const Seconds f = load.forward / stages.all_buckets;
  const Seconds b = load.backward / stages.all_buckets;
  const Seconds w = load.weights / stages.all_buckets;
  ShardedStage stage(contention, overlap);
  const Seconds first_forward = ShardedStage(stage).run(n * f, n * g, {});
  Seconds left;
  // The second chunk starts from what the first has left.
  for (int chunk = 0; chunk < 2; ++chunk) {
    left = stage.backlog;
    load.forward = stage.run(n * f, n * g, r + send) * chunks_;
    if (splits_) {
      // Weight gradients need no weights, so only the last of them has a gather beside it.
      const double later = std::min(n - 1, 1.0);
      load.backward = stage.run((n - 1) * b, (n - 1) * g, send) * chunks_;
      load.backward += stage.run(b, {}, {}) * chunks_;
      load.weights = stage.run((n - 1) * w, {}, (n - 1 - later) * r) * chunks_;
      load.weights += stage.run(w, g, later * r) * chunks_;
    } else {
      load.backward = stage.run(b, g, send) * chunks_;
      load.backward += stage.run((n - 1) * b, (n - 1) * g, (n - 1) * r) * chunks_;
    }
    if (stage.backlog == Seconds(0)) break;
  }
  // While the pipeline fills, a forward chunk on each stage has no reductions beside it yet.
  const double pp = as_double(job_.layout.pp);
  load.within -= (load.forward / chunks_ - first_forward) * pp;
  // The embedding's passes are too short to hide the gathers that follow them.
  const Seconds unhidden = std::min(g, f) * stages.blocks[embedding_block];
  load.forward += unhidden;
  load.backward += unhidden;
  // What the last micro-batch adds gets only the time that the other traffic leaves on its links.
  const Seconds once = last.all - stages.reduce.all;
  const Seconds taken =
      stages.reduce.all +
      2 * g * stages.all_buckets * link_overlap(gather.busy, gather.all, last.busy, last.all);
  const Seconds finishing = splits_ ? load.weights : load.backward;
  const Seconds window = finishing / chunks_ * (1 - 1 / stages.buckets + rounds_) *
                         std::max(0.0, 1 - taken / load.all());
  load.closing = std::max(exposed_reduction(stages, load), left + positive(once - window));
  load.within += std::min(once, window) * with_last.on_pass;

  // Reductions start when the first micro-batch has been through every chunk and has come back to
  // the stage, which may then defer its weight gradients. All of them have yet to cross the links,
  // with the gathers that remain.
  const Count stage_index = stages.first + (splits_ ? stages.count - 1 : 0);
  const LiveActivations live = job_.schedule->live_activations(job_.pipeline(), stage_index);
  // DualPipe reduces a late chunk's gradients almost from the start.
  const double visits = ratio(job_.schedule->parts(job_.pipeline()), job_.layout.pp * job_.vpp);
  if (live.late) return load.opening + stages.reduce.all * visits * job_.micro_batches;
  const double warm_up = as_double(live.kept);
  const double deferred = as_double(live.deferred);
  const double chunks = chunks_ * as_double(job_.micro_batches);
  const double steady = chunks - warm_up - deferred;
  const Seconds out = first_forward * pp * chunks_;
  Seconds back = out + n * b * (pp - 1 - as_double(stage_index));
  // With interleaving, the first stage's forward steps take their input from the last stage, which
  // by then runs a backward step between any two. That holds the first stage pp - 2 pairs behind.
  if (chunks_ > 1 && stage_index == 0 && steady > 0)
    back =
        std::max(back, out + first_forward + (load.forward + load.backward) / chunks_ * (pp - 2));
  const Seconds deferring = splits_ ? n * (f + b) * deferred + n * b : Seconds();
  const Seconds start = std::max(first_forward * warm_up, back + deferring);
  const auto on_links = [&](Seconds gathers, Seconds reductions, Seconds passes) {
    return std::max(gathers, reductions) + std::min(gathers, reductions) * overlap +
           passes * contention.on_traffic;
  };
  const double started = warm_up + (splits_ ? 2 * deferred + 1 : 0);
  const Seconds chunk_reductions = n * r + 2 * send;
  const Seconds remaining = on_links(n * g * (2 * chunks - started), chunk_reductions * chunks,
                                     work / chunks_ * chunks - n * f * warm_up - deferring);
  // In the steady state, the links idle if they reduce a chunk faster than the passes make one. The
  // cool-down has no forward steps, so its gradients come faster and can still queue.
  const Seconds idle =
      positive(load.all() / chunks_ - on_links(2 * n * g, chunk_reductions, work / chunks_));
  return load.opening + start + remaining + idle * steady + once;
}

}  // namespace rooftile
