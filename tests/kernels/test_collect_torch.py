"""The collector's operators and model, run on the CPU."""

import contextlib
import csv
import dataclasses
import gc
import json
import sys
import weakref
from pathlib import Path
from types import SimpleNamespace

import pytest

pytest.importorskip("torch", reason="PyTorch is not installed, so the collector cannot run")
pytest.importorskip("triton", reason="Triton is not installed, so the collector is incomplete")

import torch
import triton
from rooftile_collect import kernel_cases, operators
from rooftile_collect.cases import Case, UnsupportedError, WrongResultError, attempt
from rooftile_collect.command import main
from rooftile_collect.config import read_config
from rooftile_collect.machine import Machine, Samples, Work
from rooftile_collect.model import Model
from rooftile_collect.results import Row
from rooftile_collect.training_cases import Recipe, Trainer, training_case
from rooftile_measure.build import KERNELS
from rooftile_measure.deadline import Deadline
from rooftile_measure.folder import Folder
from rooftile_measure.plan import COLLECTOR
from rooftile_measure.session import Program, Session

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:triton")

CPU = torch.device("cpu")


def read_rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def test_a_whole_run_writes_every_file(tmp_path: Path, tiny_config: Path) -> None:
    out = tmp_path / "out"
    sizes = ["--concurrency=3", "--input-tokens=8", "--output-tokens=5", "--seq=8"]
    assert main(["--cpu", f"--out={out}", f"--model={tiny_config}", *sizes]) == 0

    def rows_of(file: str, stack: str) -> list[dict[str, str]]:
        return [row for row in read_rows(out / file) if row["stack"] == stack]

    assert [row["layout"] for row in rows_of("gemm.csv", "torch")] == ["nt", "nn", "tn"]
    assert [row["implementation"] for row in rows_of("gemm.csv", "triton")] == ["", "", "grouped"]
    for stack in ("torch", "triton"):
        ops = [row["op"] for row in rows_of("attention_prefill.csv", stack)]
        assert ops == ["attention_prefill", "attention_backward"]
    assert [row["op"] for row in rows_of("rowwise.csv", "torch")] == ["rmsnorm", "softmax"]
    assert [row["op"] for row in rows_of("rowwise.csv", "triton")] == ["add_norm", "silu_mul"]
    for row in rows_of("attention_prefill.csv", "torch") + read_rows(out / "attention_decode.csv"):
        assert (row["version"], row["device"], row["implementation"]) == (
            "1",
            "cpu",
            "flash_attention_2",
        )
        assert float(row["time_us"]) > 0

    (run,) = read_rows(out / "inference.csv")
    assert (run["model"], run["mode"], run["requests"]) == ("tiny-llama", "static", "3")
    latency_ms = float(run["latency_ms"])
    assert float(run["ttft_ms"]) + 4 * float(run["tpot_ms"]) == pytest.approx(latency_ms, 1e-4)
    assert float(run["output_tokens_per_s"]) == pytest.approx(15e3 / latency_ms, 1e-4)

    steps = read_rows(out / "training.csv")
    assert [step["global_batch"] for step in steps] == ["1", "4", "4", "1", "1", "4"]
    assert [step["recompute"] for step in steps].count("full") == 1
    assert [step["optimizer"] for step in steps].count("muon") == 1
    unknown = [column for column, text in steps[-1].items() if not text]
    assert unknown == ["peak_memory_gib", "needed_memory_gib"]
    assert (out / "models" / "tiny-llama.json").read_text() == tiny_config.read_text()
    assert json.loads((out / "properties.json").read_text())["device"] == "cpu"


def test_it_works_for_the_one_command(tmp_path: Path, tiny_config: Path) -> None:
    sizes = ["--concurrency=2", "--input-tokens=8", "--output-tokens=2", "--seq=8"]
    command = [sys.executable, str(KERNELS / COLLECTOR), "--cpu", "--worker"]
    command += [f"--model={tiny_config}", *sizes]
    with contextlib.closing(Folder(tmp_path / "out", "mine")) as folder:
        session = Session(folder, Deadline(600), only=[])
        session.programs[COLLECTOR] = Program(COLLECTOR, command, 300, {"stack": "torch"})
        session.run()
    tally = session.tally
    assert (tally.measured, tally.failures, tally.missing, session.cases_left()) == (22, [], {}, 0)
    rows = read_rows(folder.path / "kernels.csv")
    assert {(row["device"], row["stack"]) for row in rows} == {
        ("mine", "torch"),
        ("mine", "triton"),
    }
    commands = sorted(row["command"] for row in read_rows(folder.path / "runs.csv"))
    assert commands == ["infer", *["train"] * 6]
    card = json.loads((folder.path / "properties.json").read_text())
    assert (card["torch_version"], card["triton_version"]) == (
        torch.__version__,
        triton.__version__,
    )


def test_without_a_gpu_it_says_so(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert main(["--out", str(tmp_path / "out")]) == 1
    assert "no GPU to measure" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_every_operators_check_catches_a_wrong_result() -> None:
    machine = Machine(None, "bf16")
    attention_ops = ("attention_prefill", "attention_backward", "attention_decode")
    for operation in (
        *(operators.gemm(machine, 40, 48, 64, layout) for layout in ("nt", "nn", "tn")),
        *(operators.attention(machine, op, 2, 24, 4, 2, 64) for op in attention_ops),
        *(operators.rowwise(machine, op, 4, 64) for op in ("rmsnorm", "softmax")),
    ):
        kernel_cases.check(operation)
        *right, last = operation.call()
        for factor in (1.05, torch.nan):
            spoiled = iter([(*right, last * factor)])
            with pytest.raises(WrongResultError):
                kernel_cases.check(dataclasses.replace(operation, call=spoiled.__next__))


def test_attention_is_pinned_to_flash_attention() -> None:
    backends = torch.backends.cuda
    with Machine(None, "bf16").measuring():
        assert backends.flash_sdp_enabled()
        assert not backends.cudnn_sdp_enabled()
        assert not backends.mem_efficient_sdp_enabled()
        assert not backends.math_sdp_enabled()


def test_a_case_that_ran_out_of_memory_leaves_nothing_to_the_next() -> None:
    machine = Machine(None, "bf16")
    weights = []

    def too_large():
        with machine.measuring():
            model = torch.zeros(8)
            weights.append(weakref.ref(model))
            raise torch.OutOfMemoryError

    gc.disable()  # a collection by chance would hide the cycle
    try:
        assert attempt(Case("training", "", too_large)).status == "skipped"
        with machine.measuring():
            assert weights[0]() is None
    finally:
        gc.enable()


def test_attentions_backward_pass_can_be_repeated_in_a_graph(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    """Autograd's engine would launch it from a thread of its own."""
    operation = operators.attention(Machine(None, "bf16"), "attention_backward", 2, 24, 4, 2, 64)
    monkeypatch.setattr(torch.autograd.Variable, "_execution_engine", None)
    first, second = operation.call(), operation.call()
    assert [one.shape[1] for one in first] == [4, 2, 2]
    assert all(torch.equal(*pair) for pair in zip(first, second, strict=True))
    assert not any(one.requires_grad for one in first)


@pytest.mark.parametrize(
    ("cold", "order"),
    [
        (False, "sleep work work stamp event work event event work event stamp wait"),
        (True, "sleep work work" + 2 * " evict stamp event work event stamp" + " wait"),
    ],
)
def test_a_gpu_has_every_sample_queued_and_its_clock_counted_around_them(
    monkeypatch: pytest.MonkeyPatch, cold: bool, order: str
) -> None:
    queue: list[str] = []

    def queues(name: str) -> Work:
        return lambda *_: queue.append(name)

    event = SimpleNamespace(record=queues("event"), elapsed_time=lambda end: 0.25)
    cuda = SimpleNamespace(
        _sleep=queues("sleep"), synchronize=queues("wait"), Event=lambda **_: event
    )
    monkeypatch.setattr("rooftile_collect.machine._cuda", cuda)
    machine = Machine(None, "bf16")
    machine.is_gpu = True
    machine.random = lambda *_: SimpleNamespace(sum=queues("evict"))
    # The stamps that this burst does not take still hold an earlier one's faster clock.
    machine._stamp_launches = [
        SimpleNamespace(run=queues("stamp"), arguments=[torch.tensor([[0, cycles, 1000 * i]])])
        for i, cycles in enumerate([0, 1500, 3000, 4500, 9000, 11000])
    ]
    assert machine.time_us(queues("work"), 2, cold=cold) == Samples([250, 250], 1500)
    assert queue == order.split()


class CountingMachine(Machine):
    """Poses as a GPU on which each call takes 100 us."""

    def __init__(self) -> None:
        super().__init__(None, "bf16")
        self.is_gpu = True
        self.calls: list[object] = []

    def as_graph(self, work: Work) -> Work:
        return work

    def time_us(self, work: Work, samples: int, *, cold: bool = False) -> Samples:
        self.calls.clear()
        work()
        return Samples([100.0 * len(self.calls)] * samples, 1400)

    def make_operation(self) -> operators.Operation:
        inputs = object()

        def call() -> tuple[torch.Tensor, ...]:
            self.calls.append(inputs)
            return ()

        return operators.Operation(call, lambda _: [], input_bytes=2**29)


def test_bursts_give_the_time_of_one_call_and_cold_calls_share_no_inputs() -> None:
    machine = CountingMachine()
    rows = kernel_cases.time_bursts(machine, Row("gemm.csv", {}), machine.make_operation)
    timings = [row.cells for row in rows]
    summary = [(timing["cache"], timing["launch"], timing["time_us"]) for timing in timings]
    assert summary == [("warm", "graph", 100), ("cold", "graph", 100)]
    assert [timing["clock_mhz"] for timing in timings] == [1400, 1400]
    assert len(set(machine.calls)) == len(machine.calls) == 4


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3", "gpt2", "mpt"])
def test_decoding_from_the_cache_matches_a_full_pass(tiny_config: Path, family: str) -> None:
    tiny_config.write_text(json.dumps(json.loads(tiny_config.read_text()) | {"model_type": family}))
    model = Model(read_config(tiny_config), 9, torch.float64, CPU)
    tokens = torch.randint(50, (2, 9))
    cache = model.new_cache(2)
    pieces = [model.hidden_states(tokens[:, :6], cache)]
    pieces += [model.hidden_states(tokens[:, at : at + 1], cache, at) for at in range(6, 9)]
    assert torch.allclose(torch.cat(pieces, 1), model.hidden_states(tokens), atol=1e-10)


@pytest.mark.parametrize(
    ("config", "parameters"),
    [
        (  # Llama 3 8B
            '{"model_type": "llama", "hidden_size": 4096, "intermediate_size": 14336, '
            '"num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8, '
            '"vocab_size": 128256}',
            8_030_261_248,
        ),
        (  # GPT-2
            '{"model_type": "gpt2", "n_embd": 768, "n_layer": 12, "n_head": 12, '
            '"n_positions": 1024, "n_inner": null, "vocab_size": 50257}',
            124_439_808,
        ),
    ],
)
def test_models_have_their_published_sizes(tmp_path: Path, config: str, parameters: int) -> None:
    (tmp_path / "config.json").write_text(config)
    model = Model(read_config(tmp_path / "config.json"), 16, torch.bfloat16, torch.device("meta"))
    assert sum(parameter.numel() for parameter in model.parameters) == parameters


@pytest.mark.parametrize(
    "recipe", [Recipe(2), Recipe(2, recompute="full"), Recipe(2, optimizer="muon")]
)
def test_training_steps_learn(tiny_config: Path, recipe: Recipe) -> None:
    torch.manual_seed(0)
    trainer = Trainer(Model(read_config(tiny_config), 8, torch.bfloat16, CPU), recipe, 3e-3)
    tokens = torch.randint(50, (2, 9))
    losses = [float(trainer.step(tokens)) for _ in range(20)]
    assert losses[-1] < losses[0] / 2


def test_lora_moves_only_the_adapters(tiny_config: Path) -> None:
    model = Model(read_config(tiny_config), 8, torch.bfloat16, CPU, lora_rank=2)
    before = [parameter.clone() for parameter in model.parameters]
    Trainer(model, Recipe(2, lora_rank=2), 3e-3).step(torch.randint(50, (2, 9)))
    moved = [new for old, new in zip(before, model.parameters, strict=True) if not old.equal(new)]
    assert len(model.adapters) == 2 * len(model.matrices)
    assert [id(each) for each in moved] == [id(each) for each in model.adapters]


def test_a_window_that_would_matter_is_not_measured(tiny_config: Path) -> None:
    shape = dataclasses.replace(read_config(tiny_config), window=4)
    with pytest.raises(UnsupportedError, match="window"):
        training_case(Machine(None, "bf16"), shape, Recipe(1), 8).run()
