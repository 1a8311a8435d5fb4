"""--timeline writes the Trace Event Format, within the rules that Perfetto imports it by."""

import json
from collections import defaultdict
from itertools import pairwise

import pytest

SMALL = "--model llama-3-8b --device h100-sxm --fidelity analytic"
GEMM = "kernel gemm --device h100-sxm --m 2048 --n 2048 --k 1024 --cache cold --no-extrapolate"
TRAIN = f"train {SMALL} --gpus 8 --pp 4 --global-batch 16"
SERVE = f"serve {SMALL} --request-rate 20 --requests 30"


class Trace:
    def __init__(self, events, result):
        self.events, self.result = events, result
        names = {
            (event["name"], event["tid"]): event["args"]["name"]
            for event in events
            if event["ph"] == "M" and event["name"].endswith("_name")
        }
        self.tracks, self.counters = defaultdict(list), defaultdict(list)
        for event in events:
            if event["ph"] == "X":
                track = names["process_name", event["pid"]], names["thread_name", event["tid"]]
                self.tracks[track].append(event)
            elif event["ph"] == "C":
                self.counters[event["name"]].append((event["ts"], event["args"]["value"]))
        self.slices = [event for track in self.tracks.values() for event in track]

    def area(self, counter):
        return sum((end - start) * y for (start, y), (end, _) in pairwise(self.counters[counter]))


@pytest.fixture
def trace(cli, scratch):
    def run(line):
        result = json.loads(cli(f"{line} --json --timeline trace.json"))
        assert result == json.loads(cli(f"{line} --json"))
        return Trace(json.loads((scratch / "trace.json").read_text())["traceEvents"], result)

    return run


@pytest.mark.parametrize("line", [GEMM, TRAIN, SERVE, "replay examples/trace.json"])
def test_slices_of_a_thread_never_overlap(trace, line):
    drawn = trace(line)
    assert drawn.slices
    for event in drawn.events:
        assert event["ph"] in {"M", "X", "C"}
        assert min(event["pid"], event["tid"]) > 0
    for track in drawn.tracks.values():
        for before, after in pairwise(track):
            assert 0 <= before["ts"] < before["ts"] + before["dur"] <= after["ts"] + 1e-4


def test_a_kernel_shows_every_block_and_the_bytes_that_it_reads(trace):
    drawn = trace(GEMM)
    blocks = [event for event in drawn.slices if event["cat"] == "block"]
    assert len(blocks) == drawn.result["kernel"]["blocks"]
    assert ("SM 0", "tensor pipe") in drawn.tracks
    assert drawn.area("DRAM reads, GB/s") * 1e3 == pytest.approx(2 * 2 * 2048 * 1024, rel=0.02)


def test_a_kernel_shows_its_warp_groups_and_what_they_wait_for(trace):
    drawn = trace("kernel attention_prefill --device h100-sxm --seq 2048 --heads 8")
    names = {track: {event["name"] for event in events} for track, events in drawn.tracks.items()}
    for team in ("multipliers", "multipliers 2"):
        assert {"mma", "special", "store result"} <= names["SM 0", team]
        assert "wait for barrier 0 (loaders: copy queries)" in names["SM 0", team]
    assert "wait for barrier 5 (multipliers: mma; multipliers 2: mma)" in names["SM 0", "loaders"]
    # A group is always at one instruction, so its slices leave no gap.
    for before, after in pairwise(drawn.tracks["SM 0", "multipliers"]):
        assert before["ts"] + before["dur"] == pytest.approx(after["ts"], abs=1e-3)


def test_a_step_shows_each_stage_and_ends_with_the_step(trace):
    drawn = trace(TRAIN)
    assert {stage for stage, _ in drawn.tracks} == {f"stage {n}" for n in range(4)}
    end = max(event["ts"] + event["dur"] for event in drawn.slices)
    assert end == pytest.approx(1e6 * drawn.result["step_time_s"], rel=0.02)


def test_a_server_shows_each_request(trace):
    drawn = trace(SERVE)
    assert sum(event["cat"] == "decode" for event in drawn.slices) == 30
    busy = sum(event["dur"] for event in drawn.slices if event["cat"] != "waiting")
    assert drawn.area("requests running") == pytest.approx(busy, rel=0.01)
