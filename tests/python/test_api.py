"""The package gives the command line's answers."""

import copy
import json
import pickle
import subprocess
import sys

import pandas
import pytest
import rooftile

SMALL = {"model": "llama-3-8b", "device": "h100-sxm", "fidelity": "analytic"}
GEMM = {"device": "h100-sxm", "m": 64, "n": 4096, "k": 4096}
STUDY = {"command": "kernel gemm", "base": GEMM, "vary": {"scale.hbm.bandwidth": [0.5, 1]}}


def flags(fields):
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in fields.items())


@pytest.mark.parametrize(
    ("words", "fields"),
    [
        ("kernel gemm", GEMM | {"stream_k": False}),
        ("train", SMALL | {"gpus": 8, "seq": "8k", "global_batch": 64, "zero": 3}),
        ("infer", SMALL | {"concurrency": 4}),
        ("serve", SMALL | {"request_rate": 2.5, "requests": 20}),
        ("replay examples/trace.json", {"device": "mi300x"}),
        ("search train", SMALL | {"gpus": 8, "top": 2}),
        ("sensitivity infer", SMALL | {"output_tokens": 4}),
    ],
)
def test_answers_are_the_command_lines(cli, words, fields):
    name, *rest = words.split()
    answer = getattr(rooftile, name)(*rest, **fields)
    assert answer.to_dict() == json.loads(cli(f"{words} {flags(fields)} --json"))
    assert str(answer) == cli(f"{words} {flags(fields)}")
    assert len(answer.to_frame()) > 0
    assert "<table>" in answer._repr_html_()
    assert type(answer).__name__ in repr(answer)
    assert answer.to_html().lower().startswith("<!doctype html>")
    assert pickle.loads(pickle.dumps(answer)) == answer


def test_keys_are_attributes():
    result = rooftile.train(**SMALL, gpus=8, zero=3)
    assert result.low_step_time_s < result.step_time_s == result.to_dict()["step_time_s"]
    assert result.fits is True
    assert result.scenario.dp == 8
    assert result.ttft_ms is None
    assert result.to_frame("breakdown")["share"].sum() == pytest.approx(1)
    with pytest.raises(AttributeError, match="step_tme_s"):
        _ = result.step_tme_s


@pytest.mark.parametrize("wrong", [{"device": "h10"}, {"tp": 0}, {"tp": 5}, {"seq": "nan"}])
def test_bad_input_raises_the_command_lines_message(cli, wrong):
    with pytest.raises(rooftile.InputError) as raised:
        rooftile.train(**SMALL | wrong)
    assert str(raised.value) in cli(f"train {flags(SMALL | wrong)}", status=2)


def test_a_misspelt_keyword_gets_a_suggestion():
    with pytest.raises(ValueError, match=r"did you mean .*global.batch"):
        rooftile.train(**SMALL, global_bach=8)


def test_a_device_is_copied_and_changed_apart():
    chip = rooftile.Device("H100")
    for twin in (chip.copy(), copy.copy(chip), copy.deepcopy(chip)):
        twin.hbm.stacks = 10
        assert twin.hbm.bandwidth == pytest.approx(2 * chip["hbm.bandwidth"])
    assert chip.scale({"sm.count": 0.5}).sm.count == 66
    with pytest.raises(rooftile.InputError, match=r"sm\.count"):
        chip.sm.count = -1
    assert chip == rooftile.Device("h100-sxm")


def test_a_changed_device_runs_as_set_does_and_as_its_file_does(scratch):
    changes = {"hbm.bandwidth": "1 TB/s"}
    chip = rooftile.Device("h100-sxm").replace(changes)
    chip.save("chip.yaml")

    def time_on(**fields):
        return rooftile.kernel("gemm", **GEMM | {"cache": "cold"} | fields).time_us

    assert time_on(device=chip) == time_on(set=changes) == time_on(device="chip.yaml")
    assert time_on(device=chip) > 2 * time_on()


def test_saving_replaces_no_base_and_no_file_of_another_kind(scratch):
    (scratch / "parent.yaml").write_text("extends: h100-sxm\n")
    (scratch / "child.yaml").write_text("extends: parent.yaml\n")
    (scratch / "rows.csv").write_text("op,m\ngemm,1\n")
    before = {file: file.read_text() for file in scratch.glob("*.*")}
    page = rooftile.kernel("gemm", **GEMM)
    for file in before:
        for save in (rooftile.Device("child.yaml").save, page.save_html):
            with pytest.raises(rooftile.InputError, match="name another file"):
                save(file)
    assert {file: file.read_text() for file in scratch.glob("*.*")} == before


def test_an_edited_file_is_read_again(scratch):
    times = []
    for rate in ("1 TB/s", "2.5 TB/s"):
        (scratch / "chip.yaml").write_text(f"extends: h100-sxm\nhbm.bandwidth: {rate}\n")
        times.append(
            rooftile.kernel("gemm", **GEMM | {"device": "chip.yaml"}, cache="cold").time_us
        )
    assert times[0] > 1.5 * times[1]


def test_a_sweep_resumes_and_exports_as_the_command_line_does(cli):
    swept = rooftile.sweep(STUDY, "results.db")
    assert (swept.ran, len(swept), rooftile.sweep(STUDY, "results.db").ran) == (2, 2, 0)
    assert swept.to_csv() == cli("export results.db") == rooftile.sweep(STUDY).to_csv()
    assert list(swept.to_frame()["scale.hbm.bandwidth"]) == [0.5, 1]


def test_frames_are_predicted_validated_and_fitted(scratch):
    rows = pandas.DataFrame(
        {"device": "h100-sxm", "op": "copy", "rows": 4096 * size, "cols": 8192}
        for size in range(1, 31)
    )
    options = {"fidelity": "analytic"}
    slower = rooftile.predict(rows, scale={"hbm.efficiency": 0.9}, **options).to_frame()
    rows["time_us"] = slower["predicted_time_us"]
    assert rooftile.validate(rows, **options).overall.error.mean_percent > 5
    rooftile.calibrate(rows, only="hbm.efficiency", out="lab.yaml", **options)
    fitted = rooftile.validate(rows, calibration="lab.yaml", **options)
    assert fitted.overall.error.mean_percent < 1


def test_a_benchmark_with_only_medians_is_fitted_to(scratch):
    server = {"model": "llama-3.2-1b", "device": "h100-sxm", "tp": 1, "fidelity": "analytic"}
    slower = {"stack": "sglang", "set": {"stack.serving.step_overhead": "2 ms"}}
    load = {"mode": "closed", "requests": 40, "input_tokens": 100, "output_tokens": 20}
    with (scratch / "runs.jsonl").open("w") as file:
        for clients in range(1, 13):
            run = rooftile.infer(concurrency=clients, **server, **slower, **load)
            record = {"backend": "sglang", "max_concurrency": clients, "completed": 40}
            record |= {"total_input_tokens": 4000, "total_output_tokens": 800}
            record |= {"output_throughput": 0, "median_itl_ms": run.itl_p50_ms}
            print(json.dumps(record), file=file)
    assert rooftile.predict("runs.jsonl", **server)[11].concurrency == 12
    assert rooftile.validate("runs.jsonl", **server).overall.error.mean_percent > 30
    rooftile.calibrate("runs.jsonl", only="serving.step_overhead", out="lab.yaml", **server)
    fitted = rooftile.validate("runs.jsonl", calibration="lab.yaml", **server)
    assert fitted.overall.error.mean_percent < 3


def test_descriptions_are_listed_and_described():
    assert "mi300x" in {device.name for device in rooftile.builtin("devices")}
    assert rooftile.describe("model", "llama-3-8b").total_parameters == 8_030_261_248


def test_a_name_stays_text_in_a_notebook():
    variants = {"baseline": {"device": "h100"}, "variants": {"<i>": {"scale": {"clock": 0.9}}}}
    answer = rooftile.compare(variants | {"workloads": {"one": {"command": "kernel gemm", **GEMM}}})
    assert "&lt;i&gt;" in answer._repr_html_()


def test_the_module_is_the_command_too(cli):
    line = f"kernel gemm {flags(GEMM)}"
    module = [sys.executable, "-m", "rooftile"]
    assert subprocess.check_output([*module, *line.split()], text=True) == cli(line)
    assert subprocess.run([*module, "train"], capture_output=True).returncode == 2


def test_a_missing_store_is_bad_input(scratch):
    with pytest.raises(rooftile.InputError, match=r"nothing\.db"):
        rooftile.export("nothing.db")


@pytest.mark.parametrize("wrong", [{"concurrency": [1, 8]}, {"tp": []}, {"model": {"a": 1}}])
def test_a_field_of_one_value_takes_no_more(wrong):
    with pytest.raises(rooftile.InputError, match=f"{next(iter(wrong))}: takes"):
        rooftile.infer(**SMALL | wrong)


@pytest.mark.parametrize("output", ["dump_graph", "html", "timeline"])
def test_an_output_is_named_and_not_switched_on(scratch, output):
    with pytest.raises(rooftile.InputError, match=f"{output}: takes the name of a file"):
        rooftile.infer(**SMALL, **{output: True})
    assert not (scratch / "True").exists()


def test_a_scenario_runs_again():
    first = rooftile.train(**SMALL, gpus=8, zero=3, no_extrapolate=True)
    assert first.scenario.extrapolate is False
    assert rooftile.train(**first.scenario).step_time_s == first.step_time_s


def test_each_change_of_a_device_builds_on_those_before(scratch):
    chip = rooftile.Device("h100-sxm").replace({"hbm.bandwidth": "2 TB/s"})
    chip.hbm.stacks = 10
    chip = chip.scale({"hbm.stacks": 0.8})
    chip.save("chip.yaml")
    assert chip.hbm.bandwidth == pytest.approx(3.2e12)
    assert rooftile.Device("chip.yaml").hbm.bandwidth == pytest.approx(3.2e12)
    halved = rooftile.describe("device", chip, set={"hbm.stacks": 4})
    assert halved.hbm.bandwidth_bytes_per_s == pytest.approx(1.6e12)


def test_a_changed_device_keeps_its_changes_to_itself_in_studies_and_frames():
    slow = rooftile.Device("h100-sxm").replace({"hbm.bandwidth": "1 TB/s"})
    devices = [slow, "mi300x"]
    base = GEMM | {"cache": "cold", "fidelity": "analytic", "device": slow}
    alone = [rooftile.kernel("gemm", **base | {"device": each}).time_us for each in devices]
    swept = rooftile.sweep({"command": "kernel gemm", "base": base, "vary": {"device": devices}})
    assert [swept[0].time_us, swept[1].time_us] == pytest.approx(alone, rel=1e-4)
    frame = pandas.DataFrame(base | {"op": "gemm", "device": each} for each in devices)
    predicted = [row.predicted_time_us for row in rooftile.predict(frame)]
    assert predicted == pytest.approx(alone, rel=1e-4)
