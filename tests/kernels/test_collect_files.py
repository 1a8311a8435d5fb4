"""The collector's command line, configs and files, none of which needs PyTorch."""

import json
import re
from pathlib import Path

import pytest
from rooftile_collect.cases import Case, UnsupportedError, WrongResultError, run_cases
from rooftile_collect.clock import stamped_clock_mhz
from rooftile_collect.command import main
from rooftile_collect.config import read_config
from rooftile_collect.results import COLUMNS, ResultFolder, Row, UsageError, slug

ROW = Row("rowwise.csv", {"op": "softmax", "rows": 2, "cols": 8, "time_us": 1 / 3})


def test_files_have_the_columns_that_rooftile_measure_writes() -> None:
    source = (Path(__file__).parents[2] / "kernels" / "host" / "rows.cpp").read_text()
    literals = re.sub(r'"\s+"', "", source)
    variant, timing = re.findall(r'std::string (?:variant|timing) =\s+"([^"]+)"', literals)
    shapes = dict(re.findall(r'\{"(\w+\.csv)",\s+"([^"]+)"\}', literals))
    assert len(shapes) == 5
    for file, shape in shapes.items():
        middle = "" if file == "collective.csv" else variant
        assert COLUMNS[file] == f"stack,op,dtype,{shape},{middle}{timing}"
    assert f'"{COLUMNS["micro.csv"]}"' in literals


def test_the_clock_is_cycles_over_time_within_the_samples_alone() -> None:
    """Two samples of 1 ms at 1400 MHz, with a long pause at 2000 MHz between them."""
    moments = [
        (0, 10**6),
        (1_400_000, 2 * 10**6),
        (21_400_000, 12 * 10**6),
        (22_800_000, 13 * 10**6),
    ]
    # Each SM's counter has its own start, and the blocks land in another order each time.
    orders = [(0, 1, 2), (2, 0, 1), (0, 0, 2), (1, 2, 0)]
    stamps = [
        [(sm, sm * 10**9 + cycles, time_ns) for sm in order]
        for (cycles, time_ns), order in zip(moments, orders, strict=True)
    ]
    assert stamped_clock_mhz(stamps) == 1400
    assert stamped_clock_mhz([]) is None


def test_the_clock_is_that_of_the_working_sm_among_idle_ones() -> None:
    ends = [(0, 2040, 1000), (1, 1830, 1000), (2, 2040, 1000)]
    assert stamped_clock_mhz([[(sm, 0, 0) for sm in range(3)], ends]) == 1830


def test_rows_are_quoted_and_added_to_earlier_ones(tmp_path: Path) -> None:
    for _ in range(2):
        ResultFolder(tmp_path, 'lab "A", 2').append(ROW)
    line = '1,"lab ""A"", 2",torch,softmax,,2,8,,,,,,,,,0.333333,,,,,rooftile-collect'
    assert (tmp_path / "rowwise.csv").read_text().splitlines()[1:] == [line, line]
    assert slug("AMD Instinct MI300X (OAM)") == "amd-instinct-mi300x-oam"


def test_a_file_with_other_columns_is_left_alone(tmp_path: Path) -> None:
    (tmp_path / "rowwise.csv").write_text("a,b\n")
    with pytest.raises(UsageError, match="other columns"):
        ResultFolder(tmp_path, "x").append(ROW)
    assert (tmp_path / "rowwise.csv").read_text() == "a,b\n"


def test_earlier_properties_are_completed_or_set_aside(tmp_path: Path) -> None:
    ResultFolder(tmp_path, "x").write_properties({"name": "X", "clock_mhz": 1980})
    ResultFolder(tmp_path, "x").write_properties({"name": "X", "clock_mhz": 1, "sm_count": 9})
    ResultFolder(tmp_path, "y").write_properties({"name": "Y", "clock_mhz": None})
    first = {"version": 1, "device": "x", "name": "X", "clock_mhz": 1980, "sm_count": 9}
    assert json.loads((tmp_path / "properties.json.1").read_text()) == first
    second = {"version": 1, "device": "y", "name": "Y"}
    assert json.loads((tmp_path / "properties.json").read_text()) == second


def test_a_model_name_keeps_one_meaning(tmp_path: Path, tiny_config: Path) -> None:
    folder = ResultFolder(tmp_path / "out", "x")
    folder.keep_model(tiny_config)
    folder.keep_model(tiny_config)
    tiny_config.write_text("{}")
    with pytest.raises(UsageError, match="same name"):
        folder.keep_model(tiny_config)


def test_a_failing_case_costs_only_its_own_rows(
    tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    def wrong() -> list[Row]:
        raise WrongResultError("off by 9%")

    def too_large() -> list[Row]:
        raise UnsupportedError("it does not fit")

    cases = [Case("a", "", wrong), Case("b", "", too_large), Case("c", "", lambda: [ROW])]
    assert run_cases(cases, ResultFolder(tmp_path, "x")) == 1
    assert "1 measured, 1 skipped, 1 failed.\nLeft out: a: off by 9%" in capsys.readouterr().err
    assert len((tmp_path / "rowwise.csv").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "mixtral"}, "'mixtral' cannot be built; these can: llama"),
        ({"vocab_size": None}, "vocab_size is missing"),
        ({"hidden_size": "wide"}, "hidden_size must be a positive whole number"),
        ({"num_key_value_heads": 3}, "3 KV heads do not divide 4"),
        ({"model_type": "mpt", "attn_config": {"alibi": True}}, "ALiBi"),
    ],
)
def test_a_bad_config_is_named(
    tiny_config: Path, change: dict[str, object], message: str, capsys: pytest.CaptureFixture[str]
) -> None:
    tiny_config.write_text(json.dumps(json.loads(tiny_config.read_text()) | change))
    assert main(["--out", str(tiny_config.parent / "out"), "--model", str(tiny_config)]) == 2
    error = capsys.readouterr().err
    assert str(tiny_config) in error
    assert message in error


def test_only_some_families_obey_the_window(tiny_config: Path) -> None:
    config = json.loads(tiny_config.read_text()) | {"sliding_window": 16}
    for family, window in (("mistral", 16), ("qwen2", 0)):
        tiny_config.write_text(json.dumps(config | {"model_type": family}))
        assert read_config(tiny_config).window == window


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--out DIR is required"),
        (["--out", "x", "--only", "gem"], "'gem' is not one of gemm"),
        (["--out", "x", "--only", "training"], "need --model"),
        (["--out", "x", "--concurrency", "1,0"], "'0' is not a whole number from 1"),
    ],
)
def test_bad_flags_exit_with_2(
    arguments: list[str], message: str, capsys: pytest.CaptureFixture[str]
) -> None:
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err


def test_list_names_the_benchmarks(capsys: pytest.CaptureFixture[str]) -> None:
    assert main(["--list"]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert names == [
        "gemm",
        "attention",
        "rowwise",
        *(f"triton_{name}" for name in ("gemm", "tilings", "experts", "attention", "norm")),
        "inference",
        "training",
    ]
