"""Triton's function objects, compiled in this process."""

import gc
import linecache
import pickle
import sys
from pathlib import Path

import pytest

triton = pytest.importorskip("triton", reason="this Python has no Triton")
torch = pytest.importorskip("torch", reason="this Python has no PyTorch")
rooftile = pytest.importorskip("rooftile", reason="the package is built for another Python")
tl = triton.language

N = 1 << 22
H100 = {"device": "h100-sxm", "cache": "cold"}
TINY, GOOD, ODD = (triton.Config({"BLOCK": block}, num_warps=4) for block in (16, 1024, 1000))


@triton.jit
def double(x, y, n, BLOCK: tl.constexpr):  # noqa: N803
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at, at < n), at < n)


@triton.jit
def gather(table, x, y, BLOCK: tl.constexpr):  # noqa: N803
    across = tl.arange(0, BLOCK)
    row = tl.load(table + tl.program_id(0))
    tl.store(y + tl.program_id(0) * BLOCK + across, tl.load(x + row * BLOCK + across))


def grid(meta):
    return (triton.cdiv(meta["n"], meta["BLOCK"]),)


def on_meta(*shape):
    return torch.empty(shape, device="meta")


@pytest.fixture(scope="module", autouse=True)
def triton_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
        yield


def test_configurations_are_ranked_and_failures_explained():
    tuned = triton.autotune([TINY, ODD, GOOD], key=["n"])(double)
    ranking = rooftile.autotune(tuned, grid, (on_meta(N), f"fp32[{N}]"), {"n": N}, **H100)
    assert (ranking.best, ranking.configs) == (GOOD, [GOOD, TINY])
    assert ranking[0].time_us < ranking[1].time_us / 2
    assert ranking[0].limit == "dram"
    line = double.fn.__code__.co_firstlineno + 2
    assert f"test_autotune.py:{line}: ValueError: arange's range" in ranking[2].error
    assert "BLOCK=1000" in str(ranking)
    assert pickle.loads(pickle.dumps(ranking))[0].time_us == ranking[0].time_us
    result = ranking.results[0]
    del ranking
    gc.collect()
    assert "tl.store" in result.to_html()
    assert triton.runtime.driver._active is None


def test_a_configuration_that_does_not_fit_is_listed():
    wide = [triton.Config({"BLOCK": 1024}, num_warps=8)]
    small = H100 | {"set": {"sm.max_threads": 128}}
    ranking = rooftile.autotune(double, grid, (on_meta(N), on_meta(N), N), configs=wide, **small)
    assert "threads" in ranking[0].error
    with pytest.raises(rooftile.InputError, match="no configuration could be timed"):
        _ = ranking.best


def test_tritons_autotuner_measures_only_the_best():
    launched = []

    class Recorder:
        """Stands in for the launch on a GPU."""

        fn = double

        def run(self, *args, **kwargs):
            launched.append(kwargs["BLOCK"])

    def bench(call, quantiles):
        call()
        return [1.0] * len(quantiles)

    pruning = {"early_config_prune": rooftile.keep_best(1, **H100)}
    tuner = triton.runtime.Autotuner(
        Recorder(), double.arg_names, [TINY, ODD, GOOD], ["n"], None, None,
        prune_configs_by=pruning, do_bench=bench,
    )  # fmt: skip
    tuner[grid](on_meta(N), on_meta(N), n=N)
    assert (set(launched), tuner.best_config) == ({1024}, GOOD)


def test_small_integer_tensors_give_their_values():
    def traffic(table):
        arguments = {"table": table, "x": on_meta(4096, 1024), "y": on_meta(4096, 1024)}
        run = rooftile.kernel(code=gather, grid=4096, arg=arguments | {"BLOCK": 1024}, **H100)
        return run.dram_bytes / (4 * N)

    assert traffic(torch.arange(4096, dtype=torch.int32)) == pytest.approx(2, rel=0.1)
    assert traffic(torch.zeros(4096, dtype=torch.int32)) == pytest.approx(1, rel=0.1)
    with pytest.raises(rooftile.InputError, match="table"):
        traffic(torch.empty(4096, dtype=torch.int32, device="meta"))


def test_views_share_their_memory_and_hooks_leave_tensors_alone():
    both = torch.ones(2, 1024)
    clearing = triton.Config({"BLOCK": 1024}, pre_hook=lambda args: args["y"].zero_())
    ranking = rooftile.autotune(double, (1,), (both[0], both[1], 1024), configs=[clearing], **H100)
    assert ranking.results[0].scenario.arg[:2] == ["x=float32[1024]", "y=float32[1024]:in[x,1024]"]
    assert both.sum() == 2048


def test_a_notebooks_cell_has_its_lines():
    cell = "@triton.jit\ndef clear(x):\n    tl.store(x + tl.program_id(0), 0)\n"
    name, scope = "/absent/ipykernel_1/2.py", {"triton": triton, "tl": tl, "__name__": "__main__"}
    linecache.cache[name] = (len(cell), None, cell.splitlines(keepends=True), name)
    exec(compile(cell, name, "exec"), scope)
    run = rooftile.kernel(code=scope["clear"], grid=(64,), arg={"x": "fp32[64]"}, **H100)
    assert "tl.store(x + tl.program_id(0), 0)" in [line.text for line in run.lines]


def test_a_files_result_runs_again(scratch, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    monkeypatch.setenv("ROOFTILE_CACHE", str(scratch / "cache"))
    Path("double.py").write_text(
        f"import triton\nimport triton.language as tl\n@triton.jit\n{double.src}"
    )
    arguments = {"x": f"fp32[{N}]", "y": on_meta(N), "n": N, "BLOCK": 1024}
    run = rooftile.kernel(code="double.py", grid=[N // 1024], arg=arguments, **H100)
    assert rooftile.kernel(**run.scenario) == run
    assert rooftile.kernel(code=double, grid=grid, arg=arguments, **H100).time_us == run.time_us
    study = {"command": "kernel", "base": run.scenario.to_dict(), "vary": {"sm.count": [66]}}
    with pytest.raises(rooftile.InputError, match="run_code=True"):
        rooftile.sweep(study)
    assert rooftile.sweep(study, run_code=True).failed == 0
