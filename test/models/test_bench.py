"""The benchmark's own logic. Nothing here is timed, and the peers are scripts of a few lines."""

import sys
from contextlib import closing
from dataclasses import asdict, replace
from xml.etree import ElementTree

import pytest

from bench.chart import COLOURS, PLOT, draw_chart
from bench.figure import Figure, ratio
from bench.peer_side import LONG_STEP_MS, PeerSide
from bench.peers.serving import measure_error
from bench.processes import BenchmarkError
from bench.report import BEGIN, END, format_report, replace_between_markers
from bench.turns import MOST_STEPS, TURN_MS, Settings, Side, Turn, WeftSide, take_turns
from bench.verdicts import judge
from bench.workloads import ROOT, Target, find_workload

MACHINE = {"cpu": "Abacus <2>", "peak_gflops": 100, "read_gb_per_s": 20}
SETTINGS = Settings(threads=2, peers=[], turns=3, budget=10**6, limit=10**6, tiny=False)
TARGET = Target(ratio=2, share=0.8, mib=600)
FAILED = {"failure": "ran out of its 5 s"}


def side(ms, mib=100):
    return {"ms": ms, "peak_mib": mib}


def result(weft, **peers):
    """Its share is 1,000 over the milliseconds."""
    return {"gflop": 100, "roofline": MACHINE, "weft": weft, "peers": peers}


@pytest.mark.parametrize(
    ("weft_ms", "peers", "verdict"),
    [
        (2000, [side(4000), side(9000)], "met by ratio"),
        (2000, [side(9000), side(3999)], "missed"),
        (1250, [side(1251)], "met by share"),
        (1251, [side(1300)], "missed"),
        (1100, [side(1100), side(9000)], "missed"),
        (2000, [FAILED, side(4000)], "met by ratio"),
        (1000, [FAILED], "not judged"),
        (1000, [], "not judged"),
    ],
)
def test_speed_is_met_by_ratio_or_by_share_ahead_of_every_peer(weft_ms, peers, verdict):
    measured = result(side(weft_ms)) | {"peers": dict(enumerate(peers))}
    assert judge(measured, TARGET)["speed"] == verdict


def test_memory_is_judged_by_a_limit_or_by_the_leanest_peer():
    def memory(mib, target, **peers):
        return judge(result(side(1, mib), **peers), target)["memory"]

    assert [memory(mib, TARGET) for mib in (600, 601)] == ["met", "missed"]
    relative = Target(2, 0.8, memory_of_peer=0.5)
    peers = {"eager": side(1, 2000), "compiled": side(9, 1000), "onnx": FAILED}
    assert [memory(mib, relative, **peers) for mib in (500, 501)] == ["met", "missed"]
    assert memory(1, relative, eager=FAILED) == "not judged"


def test_generation_has_a_share_of_the_bandwidth():
    # GPT-2 small has 124,439,808 parameters. A token reads all but the positions and the last norm.
    gigabytes = find_workload("generate", tiny=False).gigabytes
    assert gigabytes == pytest.approx(128 * 4e-9 * (124_439_808 - 1026 * 768))
    measured = {"gigabytes": 30, "roofline": MACHINE, "weft": side(2000), "peers": {}}
    assert judge(measured, TARGET)["share"] == 0.75


@pytest.fixture
def summary():
    workloads = {
        "encode-128": result(side(1250, 700), eager=side(2000, 900), compiled=FAILED),
        "pretrain-small": result(side(2000), eager=side(5000), compiled=side(4000)),
    }
    for measured in workloads.values():
        measured["verdict"] = judge(measured, TARGET)
    figures = [ratio("Threads", 180, 100, "ms", least=1.85), Figure("Start", 0.5, "s", most=1)]
    return {
        "machine": MACHINE,
        "settings": asdict(SETTINGS),
        "versions": {"torch": "1"},
        "workloads": workloads,
        "figures": list(map(asdict, figures)),
        "failed": {"generate": "killed by signal 9"},
        "skipped": {"bf16": "no such instructions"},
    }


def test_the_report_gives_each_verdict_and_all_that_did_not_run(summary):
    lines = format_report(summary).splitlines()
    assert lines[0].startswith("Abacus <2>, 2 threads")
    assert set(lines) >= {
        "| `encode-128` | 1,250 (700) | 2,000 (900) | failed | not run |",
        "| `pretrain-small` | 2,000 (100) | 5,000 (100) | 4,000 (100) | n/a |",
        "| `encode-128` | 1.60 (2) | 80.0% (80%) | 100 GFLOP/s | met by share | 700 (600) "
        "| **missed** |",
        "| `pretrain-small` | 2.00 (2) | 50.0% (80%) | 100 GFLOP/s | met by ratio | 100 (600) "
        "| met |",
        "| Threads | 1.80 times (180 over 100 ms) | at least 1.85 | **missed** |",
        "| Start | 0.50 s | at most 1 | met |",
        "- `encode-128`: torch.compile failed, and the verdicts leave it out: ran out of its 5 s",
        "- `generate` failed: killed by signal 9",
        "- `bf16` skipped: no such instructions",
    }


def test_the_chart_has_a_bar_as_long_as_each_share(summary):
    chart = ElementTree.fromstring(draw_chart(summary))
    bars = [(bar.get("fill"), float(bar.get("width")) / PLOT) for bar in chart.findall("{*}rect")]
    shares = [("weft", 0.8), ("eager", 0.5), ("weft", 0.5), ("eager", 0.2), ("compiled", 0.25)]
    assert bars == [(COLOURS[name], pytest.approx(share)) for name, share in shares]
    assert "failed" in chart.itertext()


def test_only_what_lies_between_the_markers_is_rewritten():
    page = (ROOT / "docs/reference/performance.md").read_text()
    begin, end = BEGIN.format(""), END.format("")
    rewritten = replace_between_markers(replace_between_markers(page, "old"), "new")
    assert rewritten == f"{page.split(begin)[0]}{begin}\n\nnew\n\n{end}{page.split(end)[1]}"
    for broken in ["", begin, end, end + begin]:
        with pytest.raises(BenchmarkError):
            replace_between_markers(broken, "new")


def test_outputs_differ_by_their_largest_error_and_tokens_by_any():
    assert measure_error([[1.0, -4.0]], [1.5, -4.0]) == 0.125
    assert measure_error([50_000, 7], [50_001, 7]) == 0.5
    assert measure_error([7, 7], [7]) == 1
    assert not measure_error([1.0], [None]) <= 1


class Steady(Side):
    def __init__(self, ms, log):
        super().__init__()
        self.step_ms, self.log = ms, log

    def time_steps(self, steps):
        self.log.append((self.step_ms, steps))
        return Turn(self.step_ms, 1)


def test_sides_alternate_with_as_many_steps_as_fill_a_turn():
    log, quick, usual, slow = [], 1, TURN_MS / 3, 2 * TURN_MS
    take_turns([Steady(ms, log) for ms in (quick, usual, slow)], replace(SETTINGS, turns=2))
    first = [(quick, 1), (quick, MOST_STEPS), (usual, 1), (usual, 3), (slow, 1)]
    assert log == [*first, (quick, MOST_STEPS), (usual, 3), (slow, 1)]


def test_a_side_that_has_spent_its_budget_still_has_one_turn():
    steady = Steady(1, [])
    take_turns([steady], replace(SETTINGS, budget=0))
    assert len(steady.turns) == 1


@pytest.mark.parametrize(("steps", "ms"), [(None, 2 * TURN_MS), (10, 10)])
def test_a_turn_of_fixed_steps_is_their_mean(steps, ms):
    script = f"""import json, sys
print(json.dumps(dict(median_ms={2 * TURN_MS}, mean_ms=int(sys.argv[-1][9:]), peak_mib=1)))"""
    weft = WeftSide([sys.executable, "-c", script], steps=steps)
    weft.take_turn()
    assert weft.ms == ms


def run_peer(folder, script, limit=600, turns=3):
    preamble = """import json, sys
def reply(ms=10**4, error=0, compiled=False):
    print(json.dumps(dict(ms=ms, peak_mib=5, error=error, compiled=compiled)), flush=True)
"""
    command = [sys.executable, "-c", preamble + script]
    with closing(PeerSide(command, folder / "log", limit)) as peer:
        peer.start(tolerance=1e-4)
        take_turns([peer], replace(SETTINGS, turns=turns))
    assert peer.process.returncode is not None
    return peer.summary()


def test_one_process_takes_all_of_a_peers_turns(tmp_path):
    script = "reply()\nfor turn, _ in enumerate(sys.stdin): reply(9000 + turn)"
    assert run_peer(tmp_path, script)["turns_ms"] == [9000, 9001, 9002]


def test_a_long_first_step_counts_unless_it_compiled(tmp_path):
    assert run_peer(tmp_path, f"reply({LONG_STEP_MS})", turns=0)["turns_ms"] == [LONG_STEP_MS]
    script = f"reply({LONG_STEP_MS}, compiled=True)\nfor turn in sys.stdin: reply()"
    assert LONG_STEP_MS not in run_peer(tmp_path, script)["turns_ms"]


@pytest.mark.parametrize(
    ("script", "limit", "failure"),
    [
        ("sys.exit('no such operator')", 600, "no such operator"),
        ("reply(); input(); sys.exit('out of memory')", 600, "out of memory"),
        ("reply(error=0.5)", 600, "its outputs differ from Weft's by 5.0e-01"),
        ("reply(error=float('nan'))", 600, "its outputs differ from Weft's by nan"),
        ("input()", 0, "ran out of its 0 s"),
    ],
)
def test_a_peer_that_fails_says_why(tmp_path, script, limit, failure):
    assert run_peer(tmp_path, script, limit)["failure"] == failure
