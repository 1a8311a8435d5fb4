// A measured card: reading its folder, its microbenchmarks and its drafted description.
#include <gmock/gmock.h>

#include "base/text/text.h"
#include "tests/validate/made_up_card.h"
#include "validate/accuracy/micro_figures.h"
#include "validate/draft/draft.h"

namespace rooftile {
namespace {

using ::testing::AllOf;
using testing::card_micro;
using testing::card_properties;
using testing::card_slug;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::refusal;
using testing::ScratchFolder;

std::string gemm_row(const std::string& device) {
  return "device,op,m,n,k,time_us\n" + device + ",gemm,64,64,64,3\n";
}

schema::Scenario unfitted(const std::string& device = "") {
  schema::Scenario scenario;
  if (!device.empty()) scenario.set_device(device);
  scenario.set_calibration("none");
  scenario.set_fidelity("analytic");
  return scenario;
}

Card card_of(const std::string& json) {
  return *parse_card(parse_document(json, "p.json"), "p.json");
}

std::string write_draft(const ScratchFolder& folder, const Card& card, const std::string& micro,
                        const std::string& base = "h100-sxm") {
  const std::vector<MicroRow> rows = parse_micro_table(micro, "micro.csv");
  return folder.write(
      "card.yaml",
      draft_text("card", base, card, draft_device(Simulator(), unfitted(base), card, rows)));
}

Device load(const std::string& file) { return describe_machine({.device = file}).machine.device; }

const std::string micro_header = "benchmark,dtype,instruction,level,sms,value,unit\n";

TEST(Evidence, MatchesACardToABuiltInAndSaysSo) {
  const ScratchFolder folder;
  testing::write_card(folder);
  folder.write("results/gemm.csv", gemm_row(card_slug));
  folder.write("results/notes.txt", "the fans were loud\n");
  const Evidence evidence = read_evidence({folder.path() / "results"});
  EXPECT_THAT(evidence.files, ElementsAre("results/gemm.csv", "results/micro.csv"));
  EXPECT_EQ(evidence.rows.at(0).scenario.device(), "h100-sxm");
  EXPECT_EQ(evidence.micro.at(0).device, "h100-sxm");
  EXPECT_THAT(evidence.notes,
              ElementsAre(HasSubstr("results/notes.txt"), HasSubstr("is taken to be h100-sxm")));
  EXPECT_THAT(card_mismatches(Simulator(), evidence, unfitted()),
              ElementsAre(AllOf(HasSubstr("power.limit is 500 W"), HasSubstr("--device-out"))));
}

TEST(Evidence, FindsAUsersOwnNameForACardInThePropertiesBesideAFile) {
  const ScratchFolder folder;
  folder.write("properties.json", card_properties("NVIDIA H100 80GB HBM3", "node7"));
  EXPECT_EQ(
      read_evidence({folder.write("gemm.csv", gemm_row("node7"))}).rows.at(0).scenario.device(),
      "h100-sxm");
}

TEST(Evidence, AnUnknownCardNeedsADeviceOrADraft) {
  const ScratchFolder folder;
  const std::string file = folder.write("gemm.csv", gemm_row("acme-z9"));
  EXPECT_THAT(read_evidence({file}).rows.at(0).error,
              AllOf(HasSubstr("acme-z9"), HasSubstr("--device "), HasSubstr("--device-out")));
  EXPECT_EQ(read_evidence({file}, {unfitted("mi300x")}).rows.at(0).error, "");
}

TEST(Evidence, RefusesAnEmptyFolderAndBadProperties) {
  const ScratchFolder folder;
  EXPECT_THAT(refusal([&] { read_evidence({folder.path()}); }), HasSubstr("holds no table"));
  folder.write("properties.json", "{\n\"sm_count\": \"many\"}");
  EXPECT_THAT(refusal([&] { read_evidence({folder.path()}); }),
              HasSubstr("properties.json:2: sm_count"));
}

TEST(Evidence, EveryCitedFigureNamesItsSourceAndHasAFigureBesideIt) {
  const Evidence evidence = shipped_evidence(unfitted());
  schema::Validation report;
  add_microbenchmarks(Simulator(), evidence.micro, unfitted(), report);
  EXPECT_THAT(report.failures(), IsEmpty());
  EXPECT_GT(report.microbenchmarks_size(), 0);
  for (const schema::Comparison& row : report.microbenchmarks()) {
    EXPECT_TRUE(row.has_predicted() && row.has_source()) << row.place();
  }
  for (const Measurement& row : evidence.rows) EXPECT_NE(row.scenario.source(), "") << row.place();
}

TEST(Micro, ABadRowKeepsItsPlaceAndCause) {
  const std::vector<MicroRow> rows = parse_micro_table(
      micro_header +
          "read_bandwidth,,,dram,,2,TB/s\nread_bandwith,,,,,1,GB/s\n"
          "idle_power,,,,,5,GB/s\nidle_power,,,,,0,W\nread_bandwidth,,,l7,,1,GB/s\n",
      "micro.csv");
  EXPECT_EQ(rows.at(0).value, 2e12);
  EXPECT_EQ(rows.at(1).place, "micro.csv:3");
  EXPECT_THAT(rows.at(1).error, HasSubstr("did you mean 'read_bandwidth'"));
  EXPECT_THAT(rows.at(2).error, HasSubstr("unit"));
  EXPECT_THAT(rows.at(3).error, HasSubstr("not above zero"));
  EXPECT_THAT(rows.at(4).error, HasSubstr("unknown level"));
}

TEST(Micro, AFootprintBelongsToTheOneLevelThatServesIt) {
  const Device device{.l2 = {.capacity = 32 * mebibyte, .instances = 8},
                      .l3 = Cache{.capacity = 256 * mebibyte}};
  const auto level = [&](double mib) { return level_of({.footprint = mib * mebibyte}, device); };
  EXPECT_EQ(level(2), Level::l2);
  EXPECT_EQ(level(8), std::nullopt);
  EXPECT_EQ(level(128), Level::l3);
  EXPECT_EQ(level(512), std::nullopt);
  EXPECT_EQ(level(2048), Level::dram);
}

TEST(Draft, TakesEachFieldFromWhatIsolatesIt) {
  const ScratchFolder folder;
  const Device device = load(write_draft(folder, card_of(card_properties()), card_micro()));
  EXPECT_EQ(device.power.limit, Watts(500));
  EXPECT_EQ(device.sm.count, 120);
  EXPECT_EQ(device.clock, 2000 * megahertz);
  EXPECT_EQ(device.hbm.capacity, 80 * gibibyte);
  EXPECT_DOUBLE_EQ(device.hbm.bandwidth.value(), 3.2e12);
  EXPECT_DOUBLE_EQ(device.hbm.efficiency, 0.9);
  EXPECT_DOUBLE_EQ(device.hbm.latency / nanosecond, 400);  // counted at half the clock
  EXPECT_DOUBLE_EQ(device.l2.latency / nanosecond, 150);   // the median of three
  EXPECT_DOUBLE_EQ(device.l2.bandwidth.value(), 6e12);
  EXPECT_EQ(device.sm.bytes_in_flight, 20 * kibibyte);
  EXPECT_EQ(device.sm.port_bandwidth, BytesPerCycle(50));
  EXPECT_EQ(device.sm.shared_bandwidth, BytesPerCycle(128));
  EXPECT_DOUBLE_EQ(device.tensor.instructions.at(0).efficiency, 0.9);
  // At 345 MHz, clocking 120 SMs at the lowest voltage takes a part of the 90 W.
  EXPECT_NEAR(device.power.idle.value(), 90 - 120 * 0.35 * 345 / 1980 * 0.49, 0.01);
}

TEST(Draft, ReproducesItsMicrobenchmarksAndProperties) {
  const ScratchFolder folder;
  testing::write_card(folder);
  const schema::Scenario card =
      unfitted(write_draft(folder, card_of(card_properties()), card_micro()));
  const Evidence evidence = read_evidence({folder.path() / "results"}, {card});
  schema::Validation report;
  add_microbenchmarks(Simulator(), evidence.micro, card, report);
  ASSERT_EQ(report.microbenchmarks_size(), std::ssize(evidence.micro));
  std::vector<std::string> without_figure;
  for (const schema::Comparison& row : report.microbenchmarks()) {
    if (!row.has_predicted()) without_figure.push_back(row.name() + " " + row.conditions());
    if (row.limit() == "l2.latency") continue;
    EXPECT_NEAR(row.error_percent(), 0, 1.5) << row.name() << " " << row.conditions();
  }
  EXPECT_THAT(without_figure, ElementsAre("memory_latency 50 MiB", "read_bandwidth 100 MiB"));
  EXPECT_THAT(card_mismatches(Simulator(), evidence, card), IsEmpty());
}

TEST(Draft, SaysWhereEachValueCameFrom) {
  const Card card = card_of(card_properties());
  const auto lines =
      draft_device(Simulator(), unfitted("h100-sxm"), card, parse_micro_table(card_micro(), "m"));
  const std::vector<std::string> text = split(draft_text("card", "h100-sxm", card, lines), '\n');
  EXPECT_EQ(std::count_if(text.begin(), text.end(),
                          [](const std::string& line) {
                            return line.find(" # properties.json: ") != std::string::npos ||
                                   line.find(" # micro.csv: ") != std::string::npos;
                          }),
            std::ssize(lines));
  EXPECT_THAT(text, Contains(AllOf(HasSubstr("limit: 500 W"), HasSubstr("power_limit_w"))));
}

TEST(Draft, NarrowerMatrixUnitsAreARateAndNotAnEfficiency) {
  const ScratchFolder folder;
  const Device device = load(write_draft(folder, card_of(card_properties()),
                                         micro_header + "tensor_rate,bf16,mma,,,500,FLOP/cycle/SM\n"
                                                        "tensor_rate,fp8,mma,,,990,FLOP/cycle/SM\n",
                                         "a100-sxm-80gb"));
  EXPECT_EQ(device.tensor.rate, FlopsPerCycle(512));
  EXPECT_EQ(device.tensor.speedup(MathFormat::fp8), 2);
}

TEST(Draft, ReadsADriverThatReportsOneDieAndAQuarterRateClock) {
  const ScratchFolder folder;
  const Card card = card_of(R"({"name": "AMD Instinct MI300X", "sm_count": 304, "l2_bytes": 4194304,
                                "memory_clock_mhz": 1250, "memory_bus_bits": 8192})");
  const Device device = load(
      write_draft(folder, card, micro_header + "read_bandwidth,,,dram,,4096,GB/s\n", "mi300x"));
  EXPECT_EQ(device.l2.capacity, 32 * mebibyte);
  EXPECT_DOUBLE_EQ(device.hbm.bandwidth.value(), 5.12e12);
  EXPECT_DOUBLE_EQ(device.hbm.efficiency, 0.8);
}

TEST(Draft, AnUnknownCardExtendsADeviceWithItsKindOfSm) {
  const Card card = card_of(card_properties("Acme Z9"));
  EXPECT_EQ(load(nearest_builtin(card)).sm.shared_capacity, card.shared_memory_per_sm);
}

TEST(Draft, RefusesPropertiesThatMakeNoDevice) {
  const Card card = card_of(R"({"sm_count": 100, "power_limit_w": 2})");
  EXPECT_THAT(refusal([&] { draft_device(Simulator(), unfitted("h100-sxm"), card, {}); }),
              AllOf(HasSubstr("p.json"), HasSubstr("power limit")));
}

}  // namespace
}  // namespace rooftile
