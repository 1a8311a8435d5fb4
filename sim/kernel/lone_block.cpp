#include "sim/kernel/lone_block.h"

#include <algorithm>
#include <map>

#include "sim/gpu/microcode.h"

namespace rooftile::kernel {
namespace {

using Kind = gpu::MicroOp::Kind;

// By Little's law, a window of bytes in flight moves once in each round trip.
Cycles through_port(const gpu::TileAddress& tile, const gpu::TileProgram& program,
                    const Device& device) {
  const Bytes bytes = program.received(tile);
  const Cycles by_window = device.l2.latency * device.clock * (bytes / device.sm.bytes_in_flight);
  return std::max(bytes / device.sm.port_bandwidth, by_window / (tile.split ? 1 : tile.multicast));
}

// The engine's rules for one block, with chains in place of times. A group queues only behind its
// own work, since what groups take from each other is in the pipes' totals.
class Walk {
 public:
  Walk(const gpu::TileProgram& program, const gpu::Microcode& code, const Device& device, Pace pace,
       Count steps)
      : program_(program), device_(device), pace_(pace), steps_(steps) {
    for (const std::vector<gpu::MicroOp>& ops : code.groups) groups_.push_back({ops.data()});
  }

  Path finish() {
    for (bool moved = true; moved;) {
      moved = false;
      for (Group& group : groups_) {
        for (; group.op->kind != Kind::end_block && execute(group); ++group.op) moved = true;
      }
    }
    Path end;
    for (const Group& group : groups_) end = later(end, group.time);
    return end;
  }

 private:
  struct Group {
    const gpu::MicroOp* op = nullptr;
    Path time;
    Count step = 0;
    gpu::EnumArray<gpu::Pipe, Path, gpu::pipe_count> pipes{};
    Path inbound;
    Path outbound;
  };

  struct Phase {
    Path time;
    int arrivals = 0;
  };

  [[nodiscard]] Path later(const Path& a, const Path& b) const {
    return a.at(pace_) >= b.at(pace_) ? a : b;
  }

  Path occupy(Path& free, const Path& now, Cycles busy) const {
    return busy > Cycles(0) ? free = later(free, now) + Path{busy} : now;
  }

  Path completion(Group& group, const gpu::MicroOp& op) const {
    const gpu::InstructionTiming& timing = op.timing;
    Path done = occupy(group.pipes[timing.pipe], group.time, timing.busy);
    done = later(done, occupy(group.pipes[gpu::Pipe::shared], group.time, timing.shared_busy));
    done = later(done, occupy(group.pipes[gpu::Pipe::issue], group.time, timing.issue_busy));
    if (op.kind == Kind::write)
      return later(done,
                   occupy(group.outbound, group.time, through_port(op.tile, program_, device_)));
    if (op.kind == Kind::read) {
      const bool hits = program_.buffers[op.tile.buffer].resident == 1;
      done =
          later(done, occupy(group.inbound, group.time, through_port(op.tile, program_, device_))) +
          (hits ? Path{.fixed = device_.l2.latency} : Path{.trips = 1});
    }
    return done + Path{timing.latency};
  }

  bool execute(Group& group) {
    const gpu::MicroOp& op = *group.op;
    const Count number = (op.phase_per_step ? group.step : 0) - op.lag;
    if (op.kind == Kind::begin_loop && op.jump == 1) {
      group.step = steps_;
      group.op += op.jump;
    } else if (op.kind == Kind::end_step) {
      if (++group.step < steps_) group.op += op.jump;
    } else if (op.kind == Kind::wait && number >= 0) {
      const Phase& phase = phases_[{op.barrier, number}];
      if (phase.arrivals < op.arrivals) return false;
      group.time = later(group.time, phase.time);
    } else if (op.kind != Kind::wait && op.barrier != gpu::no_barrier) {
      Phase& phase = phases_[{op.barrier, number}];
      phase = {later(phase.time, completion(group, op) + Path{device_.sm.barrier_latency}),
               phase.arrivals + 1};
    } else if (const Path done = completion(group, op); !op.alongside) {
      group.time = done;
    }
    return true;
  }

  const gpu::TileProgram& program_;
  const Device& device_;
  Pace pace_;
  Count steps_;
  std::vector<Group> groups_;
  std::map<std::pair<int, Count>, Phase> phases_;
};

}  // namespace

Cycles transfer_time(const gpu::Instruction& instruction, const gpu::InstructionTiming& timing,
                     const gpu::TileProgram& program, const Device& device) {
  return std::max(
      {timing.busy, timing.shared_busy, through_port(instruction.tile, program, device)});
}

LoneBlock follow_lone_block(const gpu::TileProgram& program, const Device& device, Pace pace) {
  // A ring of up to six stages goes round a whole number of times in so many steps, or nearly.
  constexpr Count steps = 12;
  const gpu::Microcode code = gpu::assemble(program, device);
  const Path shorter = Walk(program, code, device, pace, steps).finish();
  const Path step =
      (Walk(program, code, device, pace, 2 * steps).finish() + shorter * -1) * ratio(1, steps);
  return {step, shorter + step * -as_double(steps)};
}

}  // namespace rooftile::kernel
