#include <gtest/gtest.h>

#include <cmath>

#include "sim/gpu/dram.h"
#include "sim/gpu/drift.h"
#include "sim/gpu/instruction_timing.h"
#include "sim/gpu/tile_tags.h"
#include "tests/sim/gpu/toy_device.h"

namespace rooftile::gpu {
namespace {

using namespace toy;

// Every block reads the same `steps` tiles.
TileProgram sharing(Count blocks, Count steps) {
  TileProgram kernel = program(blocks, steps, {looping({load({0, {}, 1})})});
  kernel.buffers[0].size = tile * as_double(steps);
  return kernel;
}

double tiles_from_dram(const TileProgram& kernel, const Device& on) {
  return run(kernel, on).traffic.dram() / tile;
}

TEST(Memory, ALoadTakesItsLevelsLatencyAndItsTimeThroughThePort) {
  TileProgram kernel = sharing(1, 1);
  EXPECT_DOUBLE_EQ(cycles(kernel), 100 + 500 + 64);
  kernel.buffers[0].resident = 1;
  EXPECT_DOUBLE_EQ(cycles(kernel), 100 + 200 + 64);
}

TEST(Memory, TheLastOfManyRunsFromDramComesLaterThanALoneLine) {
  Device late = device();
  late.hbm.tail_latency = 150 * nanosecond;
  TileProgram kernel = sharing(1, 1);
  EXPECT_DOUBLE_EQ(cycles(kernel, late), 100 + 500 + 64);
  kernel.buffers[0].run = Bytes(128);  // so 32 runs, of which one in fifty is late
  EXPECT_DOUBLE_EQ(cycles(kernel, late), 100 + 500 + 150 * (1 - std::exp(-32.0 / 50)) + 64);
}

TEST(Memory, RowsThatStraddleLinesTakeThemWhole) {
  const auto lines = [](double row, double pitch) {
    return Buffer{.row = Bytes(row), .pitch = Bytes(pitch)}.padding_to(Bytes(128)) * row / 128;
  };
  EXPECT_DOUBLE_EQ(lines(128, 4096), 1);
  EXPECT_DOUBLE_EQ(lines(32, 4096), 1);
  EXPECT_DOUBLE_EQ(lines(128, 4096 + 64), 1.5);  // every second row starts in the middle of a line
}

TEST(Memory, EachFurtherPageOfATileTakesATranslation) {
  TileProgram kernel = program(1, 1, {looping({copy({0, {}, 1})})});
  kernel.buffers[0].resident = 1;
  kernel.buffers[0].row = Bytes(128);
  Device paged = device();
  paged.sm.translation_interval = Cycles(20);
  kernel.buffers[0].pitch = paged.sm.page / 4;  // so its 32 rows lie in 8 pages
  EXPECT_DOUBLE_EQ(cycles(kernel, paged), 100 + 200 + 8 * 20);
  kernel.buffers[0].pitch = paged.sm.page * 4;
  EXPECT_DOUBLE_EQ(cycles(kernel, paged), 100 + 200 + 32 * 20);
}

TEST(Memory, ALookupDoesNotQueueBehindTheTilesInThePort) {
  TileProgram kernel =
      program(1, 1, {looping({copy({0}).signalling(0), load({1}), scalar(Cycles(2000))})});
  kernel.add_buffer({"table", sector, sector, 1});
  Device narrow = device();
  narrow.sm.port_bandwidth = BytesPerCycle(4);                // so 1024 cycles for the tile
  EXPECT_NEAR(cycles(kernel, narrow), 100 + 200 + 2000, 35);  // with its 32 in the load/store pipe
}

TEST(Memory, LookupsDoNotQueueAtOneSlice) {
  TileProgram kernel = program(64, 1, {looping({load({1})})});
  kernel.add_buffer({"table", sector, sector, 1});
  EXPECT_NEAR(cycles(kernel, device(64)), 100 + 200, 1);
}

TEST(Memory, ATileLargerThanTheWindowTakesATripForEachTurn) {
  TileProgram kernel = sharing(1, 1);
  kernel.buffers[0].resident = 1;
  Device narrow = device();
  narrow.sm.bytes_in_flight = tile / 4;
  EXPECT_DOUBLE_EQ(cycles(kernel, narrow), 100 + 4 + 4 * 200);
}

TEST(Memory, TheCopyEngineTakesARowACycleAndAddsItsLatency) {
  TileProgram kernel = program(1, 1, {looping({copy({0, {}, 1})})});
  kernel.buffers[0].resident = 1;
  Device engine = device();
  engine.sm.bulk_copy_latency = Cycles(70);
  EXPECT_DOUBLE_EQ(cycles(kernel, engine), 100 + 200 + 64 + 70);
  kernel.buffers[0].row = Bytes(32);  // so 128 rows, which outlast the port's 64 cycles
  EXPECT_DOUBLE_EQ(cycles(kernel, engine), 100 + 200 + 128 + 70);
}

// 64 blocks each take one cached tile, which L2 serves in 4 cycles.
TEST(Memory, ShortRowsAndMergedRequestsChangeTheTimeInL2) {
  TileProgram kernel = program(64, 1, {looping({load({0, {1}})})});
  kernel.buffers[0].resident = 1;
  kernel.bulk_copies = false;
  Device chip = device(64);
  chip.l2.least_access = Bytes(64);
  chip.l2.merged_share = 0.25;
  EXPECT_DOUBLE_EQ(cycles(kernel, chip), 100 + 64 * 4 + 200);
  kernel.buffers[0].row = Bytes(32);
  EXPECT_DOUBLE_EQ(cycles(kernel, chip), 100 + 64 * 8 + 200);
  kernel.groups[0].loop[0].tile.stride = {};
  EXPECT_DOUBLE_EQ(cycles(kernel, chip), 100 + 64 * 6 + 200);
}

TEST(Memory, AtomicAdditionsReachAShareOfL2sBandwidth) {
  TileProgram kernel = program(64, 1, {looping({store({0, {1}})})});
  kernel.buffers[0].resident = 1;
  Device chip = device(64);
  chip.l2.atomic_share = 0.25;
  const double plain = cycles(kernel, chip);
  kernel.buffers[0].atomic = true;
  EXPECT_DOUBLE_EQ(cycles(kernel, chip) - plain, 64 * (16 - 4));
}

TEST(Memory, WritesReachAShareOfL2sBandwidth) {
  TileProgram kernel = program(64, 1, {looping({store({0, {1}})})});
  kernel.buffers[0].resident = 1;
  Device chip = device(64);
  const double plain = cycles(kernel, chip);
  chip.l2.write_share = 0.5;
  EXPECT_DOUBLE_EQ(cycles(kernel, chip) - plain, 64 * (8 - 4));
}

TEST(Memory, EachPartOfL2TakesTheFarHalfOfATileOverTheLinkOnce) {
  Device halves = device(64);
  halves.l2.parts = 2;
  halves.l2.link_bandwidth = BytesPerSecond(32e9);  // 64 cycles for half a tile
  EXPECT_EQ(run(sharing(64, 1), halves).traffic.crossing(), tile);
  // 32 SMs on either side each want a tile of their own, which DRAM alone would give in 16 cycles.
  const TileProgram streaming = program(64, 1, {looping({load({0, {1}})})});
  EXPECT_EQ(run(streaming, halves).traffic.crossing(), 32 * tile);
  EXPECT_DOUBLE_EQ(cycles(streaming, halves), 100 + 32 * 64 + 500);
}

TEST(Memory, ALineThatDoesNotStayIsReadFromL2AgainToBeWrittenBack) {
  TileProgram kernel = program(1, 1, {looping({store({0, {1}})})});
  const Instruction& write = kernel.groups[0].loop[0];
  Device chip = device();
  chip.l2.write_share = 0.5;
  kernel.buffers[0].resident = 1;
  EXPECT_DOUBLE_EQ(kernel.l2_cost(write, chip), 2);
  kernel.buffers[0].resident = 0.25;
  EXPECT_DOUBLE_EQ(kernel.l2_cost(write, chip), 2 + 0.75);
}

// 64 blocks read one cached tile, which all eight slices would serve in 4 cycles.
TEST(Memory, ASmallBufferHasTheBandwidthOfTheSlicesThatItLiesIn) {
  TileProgram kernel = sharing(64, 1);
  kernel.buffers[0].resident = 1;
  Device chip = device(64);
  chip.l2.interleave = tile / 8;
  EXPECT_DOUBLE_EQ(cycles(kernel, chip), 100 + 64 * 4 + 200);
  chip.l2.interleave = tile / 2;
  EXPECT_DOUBLE_EQ(cycles(kernel, chip), 100 + 64 * 16 + 200);
  kernel.buffers[0].through_l1 = true;
  EXPECT_DOUBLE_EQ(cycles(kernel, chip), 100 + 64 * 4 + 200);
}

TEST(Memory, CopiesTakeTheirTurnsOfSharedMemory) {
  TileProgram kernel = program(1, 1, {looping({copy({0, {}, 1})})});
  Device chip = device();
  const auto in_shared_memory = [&] {
    return time_instruction(kernel.groups[0].loop[0], kernel.groups[0], kernel, chip).shared_busy;
  };
  EXPECT_EQ(in_shared_memory(), Cycles(0));
  chip.sm.shared_fill_port = false;
  EXPECT_EQ(in_shared_memory(), Cycles(32));
  kernel.bulk_copies = false;
  EXPECT_EQ(in_shared_memory(), Cycles(32));
  kernel.buffers[0].row = Bytes(32);  // 128 rows, which would fill 32 writes
  EXPECT_EQ(in_shared_memory(), Cycles((128 + 32) / 2.0));
}

TEST(Drift, BlocksLoseTheTilesThatL2CannotKeepBetweenThem) {
  Device chip = device(4);
  chip.sm.drift = 0.1;
  // Two blocks on each SM take 0.575 of the drift, and four later waves twice that. So they are
  // 0.115 x 128 tiles apart, and each tile has eight readers.
  const TileProgram kernel = sharing(40, 128);
  chip.l2.capacity = 0.115 * 128 * tile / 2;
  EXPECT_NEAR(stray_shares(kernel, chip, 8, 128).at(0), 0.5 * std::exp(-8.0 / 4), 1e-9);
  // Blocks with an SM each take 0.15 of it, and nine later waves three times that.
  EXPECT_NEAR(stray_shares(kernel, chip, 4, 128).at(0),
              0.5 * std::exp(-4 * std::pow(0.0575 / 0.045, 2)), 1e-9);
  EXPECT_TRUE(stray_shares(kernel, chip, 40, 128).empty());
  chip.l2.capacity = mebibyte;
  EXPECT_TRUE(stray_shares(kernel, chip, 8, 128).empty());
}

TEST(Drift, GrowsWithTheWavesAndThePipelineUntilBlocksAreAtRandom) {
  Device chip = device(4);
  chip.sm.drift = 0.1;
  chip.l2.capacity = 8 * tile;
  const auto strays = [&](Count later_waves, Count stages) {
    TileProgram kernel = pipeline(8 * (1 + later_waves), 128, stages, Cycles(1));
    kernel.groups[0].loop[1].tile.stride = {};
    return stray_shares(kernel, chip, 8, 128).at(0);
  };
  EXPECT_GT(strays(16, 1), strays(4, 1));
  EXPECT_DOUBLE_EQ(strays(16, 1), strays(4, 4));
  EXPECT_DOUBLE_EQ(strays(1000, 4), 0.5 * std::exp(-8 * std::pow(8 / (128 / 3.0), 2)));
}

TEST(Memory, AddressesDecideWhatHits) {
  TileProgram kernel = program(1, 2, {looping({load({0, {}, 1})})});
  EXPECT_DOUBLE_EQ(cycles(kernel), 100 + 2 * 564);
  kernel.groups[0].loop[0].tile.step_stride = 0;
  EXPECT_DOUBLE_EQ(cycles(kernel), 100 + 564 + 264);
}

TEST(Memory, AHitOnATileStillOnItsWayWaitsForIt) {
  const KernelStats stats = run(sharing(2, 1));
  EXPECT_EQ(stats.traffic.dram(), tile);
  EXPECT_DOUBLE_EQ(stats.timeline.back().end.value(), 100 + 16 + 500);
}

TEST(Memory, ChannelsServeRequestsInTurn) {
  const TileProgram kernel = program(64, 1, {looping({load({0, {1}})})});
  EXPECT_DOUBLE_EQ(cycles(kernel, device(64)), 100 + 64 * 16 + 500);
}

TEST(Memory, MulticastHalvesTheReadsOfL2) {
  TileProgram kernel = sharing(4, 8);
  EXPECT_EQ(run(kernel).traffic.l2(), 32 * tile);
  kernel.groups[0].loop[0].tile.multicast = 2;
  EXPECT_EQ(run(kernel).traffic.l2(), 16 * tile);
}

TEST(Memory, MoreStagesHideTheLatency) {
  const auto per_step = [](Count stages) {
    return (cycles(pipeline(1, 240, stages, Cycles(80))) -
            cycles(pipeline(1, 120, stages, Cycles(80)))) /
           120;
  };
  const double round_trip = 564 + 10 + 100 + 10;
  EXPECT_DOUBLE_EQ(per_step(1), round_trip);
  EXPECT_DOUBLE_EQ(per_step(2), round_trip / 2);
  EXPECT_DOUBLE_EQ(per_step(4), round_trip / 4);
  EXPECT_DOUBLE_EQ(per_step(8), 100);
}

TEST(Memory, ASmallGridCannotReachFullBandwidth) {
  Device narrow = device(64);
  narrow.sm.bytes_in_flight = 2 * tile;
  const auto rate = [&](Count blocks) {
    const KernelStats stats = run(pipeline(blocks, 1000, 16, Cycles(1)), narrow);
    return (stats.traffic.dram() / stats.cycles).value();
  };
  // Little's law: two tiles for each round trip.
  EXPECT_NEAR(rate(1), 2 * 4096 / 516.0, 0.2);
  EXPECT_NEAR(rate(4), 4 * rate(1), 3);
  EXPECT_NEAR(rate(64), 256, 1);
}

TEST(Cache, ASmallerL2SendsMoreToDram) {
  Device small = device(1);
  EXPECT_EQ(tiles_from_dram(sharing(3, 200), small), 200);
  small.l2.capacity = 199 * tile;
  EXPECT_EQ(tiles_from_dram(sharing(3, 200), small), 600);
}

TEST(Cache, EachDieFillsItsPrivateL2FromTheSharedL3) {
  Device chiplets = device(4);
  chiplets.dies = chiplets.l2.instances = 2;
  EXPECT_EQ(tiles_from_dram(sharing(4, 10), chiplets), 20);
  chiplets.l3 = Cache{8 * mebibyte, BytesPerSecond(512e9), 300 * nanosecond, 4, Bytes(128)};
  const Traffic traffic = run(sharing(4, 10), chiplets).traffic;
  EXPECT_EQ(traffic.l2(), 40 * tile);
  EXPECT_EQ(traffic.beyond_l2(), 20 * tile);
  EXPECT_EQ(traffic.dram(), 10 * tile);
}

TEST(Cache, NeighboursOnOneDieShareItsL2) {
  Device chiplets = device(4);
  chiplets.dies = chiplets.l2.instances = 2;
  TileProgram pairs = sharing(2, 10);
  pairs.grids[0].extent = {2, 2, 1, 1};
  pairs.groups[0].loop[0].tile.stride = {0, 10};
  EXPECT_EQ(tiles_from_dram(pairs, chiplets), 40);
  pairs.keeps_neighbours_together = true;
  EXPECT_EQ(tiles_from_dram(pairs, chiplets), 20);
}

TEST(Cache, TheLeastRecentlyUsedTileGoes) {
  TileTags tags(3 * tile);
  const auto hits = [&](TileKey key, Bytes bytes = tile) {
    return tags.touch(key, hash_of(key), bytes).hit;
  };
  for (const TileKey key : {1, 2, 3}) EXPECT_FALSE(hits(key));
  EXPECT_TRUE(hits(1));
  EXPECT_FALSE(hits(4, 2 * tile));
  EXPECT_TRUE(hits(1));
  EXPECT_FALSE(hits(3));
}

TEST(Stores, ReachDramUnlessTheyOverwriteWhatIsCached) {
  TileProgram kernel = program(1, 8, {looping({store({0, {}, 1})})});
  EXPECT_EQ(run(kernel).traffic.written.dram, 8 * tile);
  EXPECT_DOUBLE_EQ(cycles(kernel), 100 + 8 * 64 + 200);
  kernel.groups[0].loop[0].tile.step_stride = 0;
  EXPECT_EQ(run(kernel).traffic.written.dram, tile);
  kernel.buffers[0].resident = 1;
  EXPECT_EQ(run(kernel).traffic.written.dram, Bytes(0));
}

TEST(Dram, WritesWaitForAnIdleMomentOrTurnTheChannelsRound) {
  Hbm hbm = device().hbm;
  hbm.turnaround = 16 * nanosecond;  // a quarter of the 64 that a batch takes on one channel
  Dram dram(hbm, toy::clock, tile);
  EXPECT_DOUBLE_EQ(dram.read(Cycles(0), tile, 0).value(), 16);
  EXPECT_DOUBLE_EQ(dram.write(Cycles(0), tile).value(), 0);
  EXPECT_DOUBLE_EQ(dram.write(Cycles(0), tile).value(), 16 + 20);
  EXPECT_DOUBLE_EQ(dram.drained().value(), 16 + 20 + 16);
  EXPECT_DOUBLE_EQ(dram.read(Cycles(100), tile, 0).value(), 116);
  EXPECT_DOUBLE_EQ(dram.drained().value(), 116);
}

TEST(Dram, ItsLoadFadesOverTenLatencies) {
  Dram dram(device().hbm, toy::clock, tile);
  EXPECT_DOUBLE_EQ(dram.load(Cycles(0)), 0);
  EXPECT_DOUBLE_EQ(dram.read(Cycles(0), 125 * tile, 0).value(), 2000);
  // Half of those 2,000 cycles still count, out of 5,000.
  EXPECT_DOUBLE_EQ(dram.load(Cycles(5000)), 0.2);
}

TEST(Dram, TheLongestWaitOfManyRunsIsAFewTimesTheMeanOne) {
  Hbm hbm = device().hbm;
  hbm.queue_latency = 100 * nanosecond;
  EXPECT_DOUBLE_EQ(Buffer{.tile = tile}.queue_latency(hbm) / nanosecond, 100);
  const Buffer strided{.tile = tile, .run = Bytes(128)};
  EXPECT_DOUBLE_EQ(strided.queue_latency(hbm) / nanosecond, 100 + 250 * (1 - std::exp(-32.0 / 50)));
}

TEST(StripedQueues, TheRowsOfAStridedTileShareOutItsTime) {
  StripedQueues queues(16, Bytes(128), BytesPerCycle(16 * 64));
  EXPECT_DOUBLE_EQ(queues.serve(Cycles(0), Bytes(128), 0, 2).value(), 1);
  EXPECT_DOUBLE_EQ(queues.serve(Cycles(10), Bytes(128), 0, 4).value(), 10 + 128 / 1024.0);
}

TEST(StripedQueues, ASmallTransferWaitsOnlyForItsOwnQueue) {
  StripedQueues queues(16, Bytes(128), BytesPerCycle(16 * 64));
  const std::uint32_t half_way = 1U << 31;
  EXPECT_DOUBLE_EQ(queues.serve(Cycles(0), Bytes(128), 0).value(), 2);
  EXPECT_DOUBLE_EQ(queues.serve(Cycles(0), Bytes(128), half_way).value(), 2);
  EXPECT_DOUBLE_EQ(queues.serve(Cycles(0), Bytes(128), 0).value(), 4);
  EXPECT_DOUBLE_EQ(queues.serve(Cycles(0), Bytes(2048), 0).value(), 6);
  EXPECT_DOUBLE_EQ(queues.serve(Cycles(0), Bytes(128), half_way).value(), 6);
}

}  // namespace
}  // namespace rooftile::gpu
