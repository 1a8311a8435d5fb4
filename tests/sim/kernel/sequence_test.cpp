#include <gtest/gtest.h>

#include <random>

#include "base/core/error.h"
#include "base/schema/scenario.pb.h"
#include "tests/sim/kernel/machines.h"

// The scans and convolutions of recurrent layers, and sparse attention with its indexer.
namespace rooftile::testing {
namespace {

const Machine& plain() {
  static const Machine machine = fixed_machine({no_power_limit});
  return machine;
}

DetailedCost estimated(const Operator& op, const Machine& machine = plain()) {
  return cost_at(Fidelity::analytic, op, machine);
}

const gpu::TileProgram& main_launch(const DetailedCost& detail) {
  return detail.lowering->launches[detail.lowering->main];
}

gpu::StepSummary steps_of(const DetailedCost& detail) {
  return main_launch(detail).grids.front().summarize_steps();
}

// One of each operator and pass, with `tokens` new tokens in each sequence.
std::vector<Operator> operators(Count batch, Count tokens, Count context, Count heads) {
  std::vector<Operator> all = {IndexTopK{batch, tokens, context, 512}};
  for (const bool backward : {false, true}) {
    for (const ScanKind kind :
         {ScanKind::delta, ScanKind::channel_delta, ScanKind::mamba2, ScanKind::linear})
      all.emplace_back(
          Scan{kind, batch, tokens, 2 * heads, heads, 128, 128, DType::bf16, backward});
    all.emplace_back(
        Scan{ScanKind::mamba1, batch, tokens, 256 * heads, 1, 1, 16, DType::bf16, backward});
    all.emplace_back(ShortConv{batch, tokens, 256 * heads, 4, DType::bf16, backward});
    all.emplace_back(IndexScores{batch, tokens, context, 4 * heads, 128, 1, DType::fp8, backward});
    all.emplace_back(SparseMla{.batch = batch,
                               .tokens = tokens,
                               .context = context,
                               .heads = 8 * heads,
                               .top_k = 512,
                               .kv_dtype = DType::fp8,
                               .backward = backward});
    all.emplace_back(SparseMla{.batch = batch,
                               .tokens = tokens,
                               .context = context,
                               .heads = 8 * heads,
                               .top_k = 256,
                               .compression = 4,
                               .window = 128,
                               .head_dim = 128,
                               .value_dim = 128,
                               .kv_heads = 2,
                               .values_in_keys = false,
                               .backward = backward});
  }
  return all;
}

std::string text_of(const Operator& op) {
  schema::Scenario fields;
  write_operator(op, fields);
  return fields.ShortDebugString();
}

TEST(Scan, CountsTheRecurrencesProductsAndItsOperands) {
  Scan op{.batch = 2, .tokens = 100, .heads = 4, .kv_heads = 2, .head_dim = 64};
  EXPECT_EQ(arithmetic_of(op).matrix, Flops(6.0 * 200 * 4 * 64 * 128));
  // A token has two keys and two queries of 128, four values of 64, and eight fp32 gates.
  EXPECT_EQ(footprint_of(op).inputs, Bytes(200 * (2 * (512 + 256) + 32)));
  EXPECT_EQ(footprint_of(op).outputs, Bytes(200 * 2 * 256 + 2 * 4 * 4 * 64 * 128));
  op.kind = ScanKind::mamba2;
  op.backward = true;
  EXPECT_EQ(arithmetic_of(op).matrix, Flops(8.0 * 200 * 4 * 64 * 128));
}

TEST(Scan, AHeadsChunksFollowEachOther) {
  const DetailedCost detail = estimated(Scan{.tokens = 32000});
  EXPECT_EQ(main_launch(detail).blocks(), 4);
  EXPECT_EQ(steps_of(detail).longest, 500);
  // Each of them waits for memory at least once, while the rest of the device is idle.
  EXPECT_GT(detail.cost.time, 500 * plain().device.l2.latency);
}

TEST(Scan, AFusedKernelsTimeStepsWithItsWaves) {
  const Machine fused = fixed_machine({no_power_limit, "stack.kernels.scan.fused_delta.used=true"});
  const auto time = [&](Count heads) {
    return estimated(Scan{.tokens = 8192, .heads = heads}, fused).cost.time;
  };
  EXPECT_NEAR(time(132) / time(1), 1, 0.05);
  EXPECT_NEAR(time(133) / time(1), 2, 0.1);
}

TEST(ShortConv, ADecodingStepMovesEachWindowOn) {
  const Footprint bytes = footprint_of(ShortConv{.batch = 8, .channels = 1000});
  EXPECT_EQ(bytes.inputs, Bytes(2 * 8000));
  EXPECT_EQ(bytes.weights, Bytes(2 * (4000 + 3 * 8000)));
  EXPECT_EQ(bytes.outputs, Bytes(2 * 4 * 8000));
}

TEST(StateUpdate, OverwritesItsState) {
  const Footprint bytes = footprint_of(Rowwise{RowwiseKind::state_update, 10, 100});
  EXPECT_EQ(bytes.total(), Bytes(8000));
  EXPECT_EQ(bytes.distinct(), Bytes(4000));
}

TEST(IndexScores, EachTokenScoresItsCausalShare) {
  IndexScores op{.batch = 2, .tokens = 3, .context = 12, .heads = 32};
  constexpr double scores = 2 * (10 + 11 + 12);
  EXPECT_EQ(arithmetic_of(op).matrix, Flops(scores * 2 * 32 * 128));
  EXPECT_EQ(footprint_of(op).weights, Bytes(2 * 12 * (128 + 4)));
  EXPECT_EQ(footprint_of(op).outputs, Bytes(scores * 4));
  op.compression = 4;
  EXPECT_EQ(footprint_of(op).outputs, Bytes(scores));
}

TEST(IndexScores, OnlyTheDecodingKernelSpreadsALongContext) {
  IndexScores op{.batch = 2, .context = 65536, .heads = 64};
  const Seconds paged = estimated(op).cost.time;
  op.paged = false;
  const DetailedCost ragged = estimated(op);
  // One block has both tokens, and all their keys pass through its SM's port.
  EXPECT_EQ(main_launch(ragged).blocks(), 1);
  EXPECT_GT(ragged.cost.time, Cycles(2 * 65536 * 132 / 64.0) / plain().device.clock);
  EXPECT_LT(paged, ragged.cost.time / 20);
}

TEST(IndexTopK, ReadsOnlyRowsThatLeaveAChoice) {
  EXPECT_EQ(footprint_of(IndexTopK{1, 6, 6, 4}).inputs, Bytes(4 * (5 + 6)));
  EXPECT_EQ(footprint_of(IndexTopK{1, 6, 6, 4}).outputs, Bytes(4 * 6 * 4));
  EXPECT_EQ(steps_of(estimated(IndexTopK{1, 6, 6, 8})).total, 0);
}

TEST(IndexTopK, ReadsLongRowsFromDramTwice) {
  const IndexTopK op{1, 1024, 1 << 20, 2048};
  EXPECT_NEAR(estimated(op).cost.dram_bytes / footprint_of(op).inputs, 2, 0.01);
}

TEST(SparseMla, AQueryAttendsToItsChosenKeysAndItsWindow) {
  SparseMla op{.tokens = 4, .context = 4, .heads = 16, .top_k = 3};
  EXPECT_EQ(arithmetic_of(op).matrix, Flops((1 + 2 + 3 + 3) * 2 * 16 * (576 + 512)));
  op.window = 2;
  EXPECT_EQ(arithmetic_of(op).matrix, Flops((9 + 1 + 2 + 2 + 2) * 2 * 16 * (576 + 512)));
  // Two queries that each take half of the keys leave a quarter untouched.
  EXPECT_EQ(footprint_of(SparseMla{.tokens = 2, .context = 8, .top_k = 4}).weights,
            Bytes(6 * 576 * 2));
}

TEST(SparseMla, ScatteredKeysComeFromDramOnceTheyOutgrowTheCache) {
  SparseMla op{.tokens = 4096, .context = 1 << 20, .heads = 64, .top_k = 2048};
  const Bytes gathered(4096.0 * 2048 * 1152);
  EXPECT_GT(estimated(op).cost.dram_bytes, gathered * 0.9);
  op.context = 8192;
  EXPECT_LT(estimated(op).cost.dram_bytes, gathered * 0.1);
  op.context = 1 << 20;
  op.scattered = false;
  EXPECT_LT(estimated(op).cost.dram_bytes, gathered * 0.1);
}

TEST(SparseMla, OnlyAKernelThatLooksUpAListsLengthSkipsItsPadding) {
  const SparseMla op{.tokens = 255, .context = 255, .heads = 64, .top_k = 2048};
  EXPECT_EQ(steps_of(estimated(op)).total, 255 * 2048 / 64);
  const Machine knowing = fixed_machine({"stack.kernels.sparse_prefill.lookups=1"});
  EXPECT_EQ(steps_of(estimated(op, knowing)).total, 255 * 128 / 64);
}

TEST(SparseMla, FewQueriesSplitTheirKeys) {
  const Machine machine = fixed_machine({"stack.kernels.sparse_decode.max_split=16"});
  SparseMla op{.context = 8192, .heads = 64, .top_k = 2048};
  const DetailedCost lone = estimated(op, machine);
  EXPECT_EQ(main_launch(lone).blocks(), 16);
  EXPECT_EQ(lone.lowering->launches.back().name, "combine splits");
  op.batch = 132;
  EXPECT_EQ(estimated(op, machine).lowering->launches.size(), 1);
}

TEST(SequenceOperators, ReadBackAsWritten) {
  std::vector<Operator> all = operators(3, 5, 700, 2);
  all.emplace_back(SparseMla{.paged = false, .scattered = false});
  all.emplace_back(IndexScores{.paged = false});
  for (const Operator& op : all) {
    schema::Scenario fields;
    write_operator(op, fields);
    EXPECT_TRUE(read_operator(fields) == op) << text_of(op);
  }
}

TEST(SequenceOperators, RefuseImpossibleShapes) {
  for (const Operator& op : std::vector<Operator>{
           IndexScores{.tokens = 9, .context = 8}, IndexTopK{.tokens = 9, .context = 8},
           SparseMla{.tokens = 9, .context = 8}, SparseMla{.heads = 8, .kv_heads = 3},
           SparseMla{.head_dim = 128, .value_dim = 256}, Scan{.heads = 8, .kv_heads = 3}}) {
    schema::Scenario fields;
    write_operator(op, fields);
    EXPECT_THROW(read_operator(fields), InputError) << text_of(op);
  }
}

TEST(SequenceOperators, FitEveryDeviceAndNeverBeatTheRoofline) {
  std::mt19937 random(1);
  const auto extent = [&](unsigned bits) {
    const unsigned most = 1U << (random() % (bits + 1));
    return static_cast<Count>(1 + random() % most);
  };
  for (const std::string& device : device_names()) {
    const Machine machine = machine_of(device, {}, {}, random() % 2 == 0 ? "vllm" : "trtllm");
    for (int draw = 0; draw < 4; ++draw) {
      const Count tokens = extent(14);
      const double warm = draw % 2;
      for (const Operator& op : operators(extent(7), tokens, tokens + extent(18) - 1, extent(4))) {
        const Cost cost = cost_at(Fidelity::analytic, op, machine, {}, {warm, warm, warm}).cost;
        ASSERT_TRUE(std::isfinite(cost.time.value())) << device << ": " << text_of(op);
        ASSERT_GE(cost.time, cost.roofline) << device << ": " << text_of(op);
      }
    }
  }
}

TEST(SequenceOperators, TheEngineAgreesWithTheClosedForm) {
  const Machine machine = machine_of("h100-sxm");
  for (const Count tokens : {1, 512}) {
    for (const Operator& op : operators(4, tokens, 4096, 8)) {
      const Cost cost = simulated(op, machine).cost;
      EXPECT_GE(cost.time, cost.roofline) << text_of(op);
      EXPECT_NEAR(estimated(op, machine).cost.time / cost.time, 1, 0.25) << text_of(op);
    }
  }
}

TEST(SequenceOperators, MoreSequencesOrTokensTakeLonger) {
  const std::vector<Operator> base = operators(2, 1024, 8192, 8);
  for (const std::vector<Operator>& more :
       {operators(8, 1024, 8192, 8), operators(2, 4096, 8192, 8)}) {
    for (std::size_t i = 0; i < base.size(); ++i)
      EXPECT_GT(estimated(more[i]).cost.time, estimated(base[i]).cost.time) << text_of(base[i]);
  }
}

}  // namespace
}  // namespace rooftile::testing
