// PTX's branches, barriers and exchanges within a warp.
#include "base/text/text.h"
#include "readers/compiled/assembly/ptx_translator.h"

namespace rooftile::compiled::ptx {
namespace {

using enum Function;

void only_issues(Translator& t) { t.statement().issue.other = 1; }

template <class What>
void act(Translator& t, What effect) {
  only_issues(t);
  t.statement().effect = std::move(effect);
}

void call(Translator& t) {
  const std::string_view callee = t.term(t.term(0).kind == Term::Kind::list ? 1 : 0).name;
  act(t, Refusal{callee == "__assertfail"
                     ? "this assertion fails"
                     : "the call of " + in_quotes(callee) +
                           " is not modelled; only functions that are inlined are"});
}

void barrier(Translator& t) {
  if (t.has("warp") || (t.has("cluster") && t.has("arrive"))) return only_issues(t);
  if (t.has("cluster")) return act(t, Barrier{});
  if (t.has("red")) {
    const Barrier barrier{t.input(1), t.operands() > 3 ? t.input(2) : Operand()};
    t.unknown_result();
    return act(t, barrier);
  }
  act(t, Barrier{t.input(0), t.operands() > 1 ? t.input(1) : Operand(), !t.has("arrive")});
}

// The tile program does the waiting, so a test always succeeds.
void mbarrier(Translator& t) {
  using Kind = Mbarrier::Kind;
  if (t.has("inval")) return only_issues(t);
  if (t.has("init")) return act(t, Mbarrier{Kind::init, t.address(0), t.input(1)});
  if (t.has("try_wait") || t.has("test_wait")) {
    Mbarrier wait{Kind::wait, t.address(1)};
    if (t.has("parity")) wait.parity = t.input(2);
    t.result(move, predicate, constant(1));
    return act(t, wait);
  }
  const bool arrives = t.has("arrive") || t.has("arrive_drop");
  if (!arrives && !t.has("expect_tx")) t.refuse_as_unknown();
  const std::size_t at = t.term(0).kind == Term::Kind::address ? 0 : 1;
  act(t, Mbarrier{arrives ? Kind::arrive : Kind::expect, t.address(at),
                  t.has("expect_tx") ? t.input(at + 1) : Operand()});
}

// `c` packs a mask that cuts the warp into segments, and the lane at which a source is clamped.
void shuffle_lanes(Translator& t) {
  const Operand lane = in(lane_index);
  const Operand b = t.work_out(bit_and, u32, t.input(2), constant(31));
  const Operand segment = t.work_out(extract, u32, t.input(3), constant(8), constant(5));
  const Operand within = t.work_out(bit_xor, u32, segment, constant(31));
  const Operand first = t.work_out(bit_and, u32, lane, segment);
  const Operand edge = t.work_out(bit_or, u32, first, t.work_out(bit_and, u32, t.input(3), within));
  const Operand source = t.has("idx")
                             ? t.work_out(bit_or, u32, first, t.work_out(bit_and, u32, b, within))
                             : t.work_out(t.has("up")     ? subtract
                                          : t.has("down") ? add
                                                          : bit_xor,
                                          s32, lane, b);
  const Operand valid = t.has("up") ? t.work_out(less_or_equal, s32, edge, source)
                                    : t.work_out(less_or_equal, s32, source, edge);
  const std::vector<Register> to = t.outputs(0);
  t.assign(to[0], shuffle, u32, t.input(1), t.work_out(select, u32, source, lane, valid));
  if (to.size() > 1) t.assign(to[1], move, predicate, valid);
  t.statement().issue.shuffles = 1;
}

Operand running_lanes(Translator& t) { return t.work_out(ballot, u32, constant(1)); }

void vote(Translator& t) {
  t.statement().issue.integer = 1;
  const Operand votes = t.work_out(ballot, u32, t.input(1));
  if (t.has("ballot")) return t.result(move, u32, votes);
  const Operand all = t.work_out(equal, u32, votes, running_lanes(t));
  if (t.has("all")) return t.result(move, predicate, all);
  const Operand any = t.work_out(not_equal, u32, votes, constant(0));
  t.has("any") ? t.result(move, predicate, any) : t.result(equal, predicate, all, any);
}

void elect(Translator& t) {
  only_issues(t);
  const Operand leader = t.work_out(first_lane, u32, in(lane_index), constant(1));
  const std::vector<Register> to = t.outputs(0);
  t.assign(to.front(), move, u32, leader);
  t.assign(to.back(), equal, u32, leader, in(lane_index));
}

void across_lanes(Translator& t) {
  t.unknown_result();
  t.statement().issue.shuffles = 1;
}

}  // namespace

Translator::Rules control_rules() {
  Translator::Rules rules = {
      {"bra", [](Translator& t) { act(t, Branch{t.targets(0)}); }},
      {"brx", [](Translator& t) { act(t, Branch{t.targets(1), t.input(0)}); }},
      {"ret", [](Translator& t) { act(t, Exit()); }},
      {"exit", [](Translator& t) { act(t, Exit()); }},
      {"trap", [](Translator& t) { act(t, Refusal{"the kernel traps here"}); }},
      {"call", call},
      // Libraries sleep between their tests of a barrier, which here succeed at once.
      {"nanosleep",
       [](Translator& t) { act(t, Refusal{"the PTX instruction 'nanosleep' is not modelled"}); }},
      {"bar", barrier},
      {"barrier", barrier},
      {"mbarrier", mbarrier},
      {"shfl", shuffle_lanes},
      {"vote", vote},
      {"activemask", [](Translator& t) { t.result(move, u32, running_lanes(t)); }},
      {"elect", elect},
      {"redux", across_lanes},
      {"match", across_lanes},
      {"movmatrix", across_lanes}};
  for (const char* name : {"fence", "membar", "setmaxnreg", "griddepcontrol"})
    rules[name] = only_issues;
  return rules;
}

}  // namespace rooftile::compiled::ptx
