#include "readers/compiled/assembly/sass.h"

#include <gmock/gmock.h>

#include "base/text/text.h"
#include "readers/compiled/assembly/ptx.h"
#include "tests/compiled/ptx_kernel.h"
#include "tests/support/files.h"

namespace rooftile::compiled {
namespace {

const std::string loop = R"(mov.b32 %r1, 0;
again: ld.shared.f32 %r2, [tile];
ld.shared.f32 %r3, [tile+4];
mul.lo.s32 %r5, %n, 3;
fma.rn.f32 %r4, %r2, %r3, %r4;
add.s32 %r1, %r1, 1; setp.lt.s32 %p0, %r1, %n; @%p0 bra again;
st.global.f32 [%c], %r4;)";

// Each item is a label, or the line of `loop` that an instruction came from and the instruction.
Listing counted(const std::vector<std::string>& machine_code) {
  Listing listing = read_ptx(written::module_of(loop), "k");
  std::string text = "\n.text.k:\n";
  for (const std::string& item : machine_code) {
    if (!item.ends_with(':')) {
      const auto from = std::ranges::find(listing.statements, item[0] - '0',
                                          [](const Statement& s) { return s.place.line; });
      text += fmt::format("//## File \".nv_debug_ptx_txt\", line {}\n/*0000*/ {} ;\n",
                          from->text_line, item.substr(2));
    } else {
      text += item + "\n";
    }
  }
  count_machine_code(text, listing);
  return listing;
}

Issue issue_of(const Listing& listing, int first_line, int last_line) {
  Issue sum;
  for (const Statement& each : listing.statements) {
    if (each.place.line >= first_line && each.place.line <= last_line) sum.add(each.issue);
  }
  return sum;
}

TEST(MachineCode, WhatIsHoistedOutOfALoopIsCountedBeforeIt) {
  const Listing listing =
      counted({"4 LEA R5, R0, R0, 0x1", ".L_x_0:", "2 LDS R2, [RZ]", "3 LDS R3, [0x4]",
               "5 FFMA R4, R2, R3, R4", "5 STL.64 [R1], R4", "6 IADD3 R1, R1, 0x1, RZ",
               "6 @P0 BRA `(.L_x_0)", "7 STG.E [R6.64], R4", "7 EXIT", "7 NOP"});
  const Issue body = issue_of(listing, 2, 6);
  EXPECT_EQ(issue_of(listing, 1, 1).integer, 1);
  EXPECT_EQ(body.integer, 1);
  EXPECT_EQ(body.vector, 1);
  EXPECT_EQ(body.other, 1);
  EXPECT_EQ(body.spilled, Bytes(8));
  EXPECT_EQ(issue_of(listing, 7, 7).other, 1);
}

TEST(MachineCode, AnUnrolledLoopSharesItsCounterAndItsRemainderIsNotCountedAgain) {
  const Listing listing = counted(
      {".L_x_0:", "2 LDS.64 R2, [RZ]", "5 FFMA R4, R2, R3, R4", "2 LDS.64 R2, [RZ]",
       "5 FFMA R4, R2, R3, R4", "6 IADD3 R1, R1, 0x2, RZ", "6 @P0 BRA `(.L_x_0)",
       ".L_x_1:", "2 LDS.64 R2, [RZ]", "5 FFMA R4, R2, R3, R4", "6 @P0 BRA `(.L_x_1)", "7 EXIT"});
  EXPECT_EQ(issue_of(listing, 1, 6).vector, 1);
  EXPECT_EQ(issue_of(listing, 1, 6).integer, 0.5);
  const auto first = std::ranges::find(listing.statements, "ld.shared.f32", &Statement::name);
  EXPECT_EQ(first->unrolled, 2);
  EXPECT_EQ(std::get<Access>(first[0].effect).merged_bytes, 8);
  EXPECT_EQ(std::get<Access>(first[1].effect).merged_bytes, 0);
}

TEST(MachineCode, RefusesAnUnknownInstructionByName) {
  EXPECT_THAT(testing::refusal([] { counted({"5 TEX.LL R4, R2", "7 EXIT"}); }),
              ::testing::HasSubstr("k.cu:5: the machine instruction 'TEX.LL' is not modelled"));
}

}  // namespace
}  // namespace rooftile::compiled
