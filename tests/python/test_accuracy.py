"""The errors on published measurements stay within their limits, and the manual states them."""

import re
from functools import cache
from statistics import fmean, median

import pytest
from accuracy import DOCUMENTED, GROUPS, Group, points_of
from conftest import BINARY, ROOT

MEASURED = ROOT.parent / "shared" / "measured"
LEVELS = ("cycle", "analytic")
# Half of a limit's last digit, and as much again for another compiler's arithmetic.
SLACK = 0.1
# Each group's rows, and the limits on its (mean, median) error in percent at each level. No tool
# writes these, so a refit that makes an error worse fails.
LIMITS = {
    "GEMM 16-bit, A100": (421, (5.6, 3.6), (5.7, 3.5)),
    "GEMM 16-bit, H100, H200": (659, (6.4, 4.8), (6.4, 4.9)),
    "GEMM 16-bit, B200": (238, (9.5, 7.1), (9.2, 6.7)),
    "GEMM 8-, 4-bit, NVIDIA": (1768, (9.9, 7.0), (10.4, 7.5)),
    "GEMM, MI300X": (817, (7.0, 5.0), (7.0, 4.8)),
    "GEMM, MI325X, MI355X": (490, (12.9, 7.8), (13.0, 8.2)),
    "GEMM fp32, H100, MI210": (563, (17.4, 12.5), (17.1, 11.1)),
    "GEMM, TPU v6e": (10, (4.5, 3.5), (4.8, 3.4)),
    "Attention prefill": (3127, (10.7, 7.2), (10.8, 7.5)),
    "Attention decode": (3234, (12.0, 7.3), (12.4, 7.8)),
    "Latent attention": (2025, (8.4, 6.7), (9.1, 7.2)),
    "Expert layers": (3255, (16.3, 11.6), (17.3, 12.4)),
    "Row-wise": (1644, (9.5, 7.4), (9.2, 7.7)),
    "Collectives, one node": (350, (6.0, 3.7), (6.0, 3.7)),
    "Collectives, across nodes": (34, (8.1, 5.3), (8.6, 5.4)),
    "Step time": (59, (6.1, 3.1), (6.1, 3.3)),
    "Step time, documented runs": (19, (1.4, 1.2), (1.3, 1.0)),
    "Allocated memory": (6, (0.5, 0.4), (0.5, 0.4)),
    "Time per output token": (68, (10.3, 6.3), (10.4, 6.4)),
    "Latency": (58, (6.8, 3.7), (6.4, 4.0)),
    "Throughput": (76, (6.8, 4.0), (6.4, 3.8)),
    "Throughput, AMD": (11, (5.6, 2.2), (6.2, 4.4)),
    "First token, one request": (3, (6.3, 1.0), (5.8, 0.8)),
    "First token, under load": (32, (18.0, 12.3), (18.8, 12.3)),
    "Power": (10, (8.1, 5.8), (8.1, 5.9)),
}

pytestmark = pytest.mark.skipif(not MEASURED.is_dir(), reason="../shared is absent")
points_in = cache(lambda index: points_of(GROUPS[index], BINARY, MEASURED, LEVELS))


each_group = pytest.mark.parametrize("index", range(len(GROUPS)), ids=[g.name for g in GROUPS])


def errors_in(index, level):
    errors = [point.error(level) for point in points_in(index)]
    return fmean(errors), median(errors)


@each_group
def test_errors_stay_within_their_limits(index):
    rows, *limits = LIMITS[GROUPS[index].name]
    assert len(points_in(index)) == rows
    for level, (most_mean, most_median) in zip(LEVELS, limits, strict=True):
        mean, middle = errors_in(index, level)
        assert mean <= most_mean + SLACK, level
        assert middle <= most_median + SLACK, level


# A fifth of these rows is too few for a steady figure, so all count, at cycle fidelity.
@pytest.mark.parametrize(
    ("files", "column", "only", "rows", "limits"),
    [
        ("training/*.csv", "step_time_s", DOCUMENTED, 82, (1.4, 1.0)),
        ("../frontier/training/*.csv", "step_time_s", {}, 24, (8.9, 6.4)),
        ("../frontier/kernels/collective_multinode.*", "time_us", {}, 56, (5.9, 3.0)),
    ],
)
def test_small_groups_stay_within_their_limits(files, column, only, rows, limits):
    points = points_of(Group(files, files, column, only, False), BINARY, MEASURED, ("cycle",))
    errors = [point.error("cycle") for point in points]
    assert len(errors) == rows
    assert fmean(errors) <= limits[0] + SLACK
    assert median(errors) <= limits[1] + SLACK


@each_group
def test_the_manual_states_the_errors(index):
    page = (ROOT / "docs" / "accuracy.md").read_text()
    line = re.search(rf"^\| {re.escape(GROUPS[index].name)} \|(.*)", page, re.MULTILINE)[1]
    for level, cell in zip(LEVELS, line.split("|")[1:], strict=False):
        stated = tuple(map(float, cell.split("/")))
        assert errors_in(index, level) == pytest.approx(stated, abs=SLACK), level


@pytest.mark.parametrize("area", ["kernels", "training", "inference"])
def test_intervals_hold_about_four_rows_in_five(area):
    own = [index for index, group in enumerate(GROUPS) if group.files.startswith(area)]
    # Some groups are parts of others, and a measurement counts once.
    inside = {
        (GROUPS[index].column, point.device, point.measured, point.predicted["cycle"]): point.inside
        for index in own
        for point in points_in(index)
    }
    assert 0.7 <= fmean(inside.values()) <= 0.9
