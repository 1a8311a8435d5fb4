// What PTX's instructions calculate, against the definitions in NVIDIA's manual.
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "readers/compiled/assembly/ptx.h"
#include "readers/compiled/evaluation/evaluator.h"
#include "tests/compiled/ptx_kernel.h"
#include "tests/support/files.h"

namespace rooftile::compiled {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// Each thread's %r0 after the body.
std::vector<Word> results_of(const std::string& body,
                             const Launch& launch = written::launch_of(1, 64)) {
  struct Watcher final : Observer {
    const Slice* enter(int /*block*/, const Threads& /*threads*/) override { return &slice; }
    void observe(std::size_t /*statement*/, const Threads& threads,
                 const Threads& /*running*/) override {
      each_bit(threads.warps, [&](std::size_t warp) {
        each_bit(threads.lanes[warp], [&](std::size_t lane) {
          values.at(32 * warp + lane) = evaluator->value(result, warp, lane);
        });
      });
    }

    Slice slice;
    Operand result;
    Evaluator* evaluator = nullptr;
    std::vector<Word> values;
  } watcher;
  const Listing listing =
      read_ptx(written::module_of(body + "\nred.global.add.u32 [%r0], 1;"), "k");
  const Flow flow = flow_of(listing);
  const std::size_t last = listing.statements.size() - 3;
  Evaluator evaluator(listing, flow, launch, 1);
  watcher.slice = slice_of(listing, flow, [&](std::size_t at) { return at == last; });
  watcher.result = std::get<Access>(listing.statements[last].effect).address;
  watcher.evaluator = &evaluator;
  watcher.values.resize(launch.block[0]);
  evaluator.run(0, evaluator.warps(), watcher);
  return watcher.values;
}

TEST(Evaluation, GivesEachInstructionsResult) {
  const std::vector<std::pair<std::string, Word>> cases = {
      {"add.s32 %r0, -1, 3;", 2},
      {"sub.u16 %r0, 1, 2;", 0xffff},
      {"mul.hi.s32 %r0, -2, 0x40000000;", 0xffffffff},
      {"mul.hi.u64 %r0, -1, 4;", 3},
      {"mad.wide.s32 %r0, -2, 3, 0x100000000;", 0xfffffffa},
      {"div.s32 %r0, -7, 2;", 0xfffffffd},
      {"rem.s32 %r0, -7, 2;", 0xffffffff},
      {"div.u32 %r0, 7, 0;", 0},
      {"min.s32 %r0, -1, 1;", 0xffffffff},
      {"min.u32 %r0, -1, 1;", 1},
      {"abs.s32 %r0, -5;", 5},
      {"shr.s32 %r0, -8, 40;", 0xffffffff},
      {"shl.b32 %r0, 1, 32;", 0},
      {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33;", 3},
      {"shf.r.clamp.b32 %r0, 5, 6, 40;", 6},
      {"bfe.s32 %r0, 0xf0, 4, 4;", 0xffffffff},
      {"bfi.b32 %r0, 0xff, 0x1000, 4, 4;", 0x10f0},
      {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1a;", 0x1a},
      {"prmt.b32 %r0, 0x03020180, 0x07060504, 0x8417;", 0xff040107},
      {"bfind.u32 %r0, 0x50;", 6},
      {"clz.b32 %r0, 0x50;", 25},
      {"brev.b32 %r0, 1;", 0x80000000},
      {"popc.b64 %r0, -1;", 64},
      {"cvt.s64.s32 %r0, -2;", ~Word{1}},
      {"cvt.u64.u32 %r0, -2;", 0xfffffffe},
      {"mov.b64 %r0, {1, 2};", 0x200000001},
      {"mov.b64 {%r1, %r0}, 0x700000003;", 7},
      {"cvt.rn.f32.s32 %r1, 7; div.rn.f32 %r1, %r1, 0f40000000; cvt.rpi.s32.f32 %r0, %r1;", 4},
      {"setp.lt.s32 %p0|%p1, -1, 0; selp.b32 %r0, 5, 6, %p1;", 6},
      {"setp.lo.u32 %p0, -1, 0; mov.b32 %r0, 1; @!%p0 mov.b32 %r0, 2;", 2},
      {".const .b16 table[4] = {5, -2}; ld.const.u32 %r0, [table+2];", 0xfffe},
      {"{ .reg .b32 %r0; mov.b32 %r0, 9; }", 0}};
  for (const auto& [code, expected] : cases) EXPECT_EQ(results_of(code).front(), expected) << code;
}

TEST(Evaluation, AgreesWithTheHostOnSignedArithmetic) {
  EXPECT_TRUE(rc::check([](std::int32_t a, std::int32_t b) {
    RC_PRE(b != 0 && b != -1);
    const auto result = [&](const char* name) {
      return static_cast<std::int32_t>(
          results_of(fmt::format("{}.s32 %r0, {}, {};", name, a, b))[0]);
    };
    RC_ASSERT(result("div") == a / b);
    RC_ASSERT(result("rem") == a % b);
    RC_ASSERT(result("max") == std::max(a, b));
    RC_ASSERT(result("mul.hi") == static_cast<std::int32_t>(std::int64_t{a} * b >> 32));
  }));
}

TEST(Evaluation, ExchangesValuesWithinAWarp) {
  EXPECT_EQ(results_of("shfl.sync.idx.b32 %r0, %t, 3, 31, -1;")[40], 35);
  EXPECT_EQ(results_of("shfl.sync.bfly.b32 %r0, %t, 1, 31, -1;")[40], 41);
  EXPECT_EQ(results_of("shfl.sync.down.b32 %r0, %t, 4, 31, -1;")[30], 30);
  EXPECT_EQ(results_of("shfl.sync.up.b32 %r0, %t, 4, 0, -1;")[30], 26);
  EXPECT_EQ(results_of("setp.lt.u32 %p0, %t, 35; vote.sync.ballot.b32 %r0, %p0, -1;")[63], 7);
}

TEST(Evaluation, ThreadsThatLoopDifferentlyMeetAgain) {
  const std::vector<Word> sums = results_of(R"(mov.b32 %r0, 0; mov.b32 %r1, 0;
again: add.s32 %r0, %r0, %r1; add.s32 %r1, %r1, 1; setp.le.u32 %p0, %r1, %t; @%p0 bra again;
shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1;)");
  for (Word thread = 0; thread < 64; ++thread)
    EXPECT_EQ(sums[thread ^ 1], thread * (thread + 1) / 2);
}

TEST(Evaluation, AWarpReadsWhatAnotherWroteBeforeABarrier) {
  // The reader's code comes first, so only the barrier puts it after the writer's.
  EXPECT_EQ(results_of(R"(setp.ge.u32 %p0, %t, 32; @%p0 bra writer;
bar.sync 0; ld.shared.s16 %r0, [tile+2]; bra done;
writer: st.shared.u32 [tile], 0xfffe0000; bar.sync 0;
done:)")[0],
            ~Word{1});
}

TEST(Evaluation, TakesAnArraysValuesAndRefusesWithoutThem) {
  const std::string lookup = "mad.wide.u32 %r1, %t, 4, %b;\nld.global.u32 %r0, [%r1];";
  Launch launch = written::launch_of(1, 3);
  launch.arrays[1].holds_integers = true;
  EXPECT_THAT(
      testing::refusal([&] { results_of(lookup, launch); }),
      AllOf(HasSubstr("k.cu:3: this address depends on the values of 'b', which k.cu:2 reads"),
            HasSubstr("--arg")));
  launch.arrays[1].values = {7, 8};
  EXPECT_THAT(testing::refusal([&] { results_of(lookup, launch); }),
              HasSubstr("past those that were given"));
  launch.arrays[1].values.push_back(9);
  EXPECT_EQ(results_of(lookup, launch), (std::vector<Word>{7, 8, 9}));
}

TEST(Evaluation, WhatABranchOnRealsWritesIsUnknown) {
  const std::string branch =
      R"(ld.global.f32 %r1, [%a]; mov.b32 %r0, 1; setp.gt.f32 %p0, %r1, 0f00000000;
@%p0 bra over; mov.b32 %r{}, 2;
over:)";
  EXPECT_EQ(results_of(fmt::format(fmt::runtime(branch), 5))[0], 1);
  EXPECT_THAT(testing::refusal([&] { results_of(fmt::format(fmt::runtime(branch), 0)); }),
              HasSubstr("depends on the values of 'a'"));
}

TEST(Evaluation, RefusesWhatItCannotFollow) {
  const auto refusal = [](const std::string& body) {
    return testing::refusal([&] { results_of(body); });
  };
  EXPECT_THAT(refusal("\ntex.1d.v4.f32.s32 {%r1, %r2, %r3, %r4}, [%a, {%t}];"),
              HasSubstr("k.cu:2: the PTX instruction 'tex.1d.v4.f32.s32' is not modelled"));
  EXPECT_THAT(refusal("call.uni (%r1), helper, (%t);"), HasSubstr("the call of 'helper'"));
  EXPECT_THAT(
      refusal("again: ld.global.f32 %r1, [%a];\nsetp.gt.f32 %p0, %r1, 0f00000000; @%p0 bra again;"),
      HasSubstr("k.cu:2: this loop's bound depends on the values of 'a'"));
  EXPECT_THAT(refusal("mov.u64 %r0, %clock64;"), HasSubstr("not known before a run"));
  EXPECT_THAT(refusal("bra nowhere;"), HasSubstr("no label 'nowhere'"));
  EXPECT_THAT(refusal("again: add.s32 %r1, %r1, 2; setp.ne.s32 %p0, %r1, 1; @%p0 bra again;"),
              HasSubstr("k.cu:1: this loop has not ended"));
}

TEST(Flow, PutsALoopBeforeWhatFollowsItWhereverItsCodeLies) {
  // 0 jumps to the loop 3-4, which holds the loop 3 and leaves for 1.
  const Flow flow = flow_of({{3}, {2}, {}, {3, 4}, {5}, {1, 3}});
  ASSERT_EQ(flow.loops.size(), 1);
  EXPECT_EQ(flow.block_of, (std::vector{0, 3, 3, 1, 2, 2}));
  EXPECT_EQ(flow.loops[0].end, 3);

  const Flow nested = flow_of({{1}, {2}, {2, 3}, {1, 4}, {}, {4}});
  ASSERT_EQ(nested.loops.size(), 2);
  EXPECT_EQ(nested.loops[1].parent, 0);
  EXPECT_EQ(nested.loop_of(2), 1);
  EXPECT_EQ(nested.loop_of(3), 0);
  EXPECT_EQ(nested.block_of[5], unreachable);
}

}  // namespace
}  // namespace rooftile::compiled
