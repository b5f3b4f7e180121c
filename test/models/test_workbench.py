"""Schedules from Python, and the search that Python can steer."""

import json
import shutil

import pytest

import weft
from manual import blocks_of
from programs import EXAMPLES

FEED_FORWARD = EXAMPLES / "schedules/feed_forward.weft"
pytestmark = pytest.mark.usefixtures("compiler_on_path")


@pytest.fixture(scope="module")
def bench():
    with weft.Workbench(FEED_FORWARD, "feed", sizes={"seq": 200}, threads=2) as opened:
        yield opened


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    shutil.copy(FEED_FORWARD, tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    first, *_ = blocks_of("guide/tuning.md", "python")
    exec(first, names)
    assert names["report"]["median_ms"] > 0
    names["bench"].close()


def test_faults_come_with_their_lines_and_do_not_end_the_session(bench):
    assert bench.check("\ncontract { tile(") == [
        "line 2: expected a whole number below 2^31, but found the end of the file"
    ]
    (fault,) = bench.check("# A note.\nschedule version 2\ncontrat { fuse(input) }")
    assert fault.startswith("line 3: 'contrat' names nothing")
    assert "does not sum 'a'" in bench.check("contract { contract(a, b) }")[0]
    with pytest.raises(weft.Error, match="would race"):
        bench.cost("contract { tile(inner: 64) parallel(inner) fuse(none) }")
    assert bench.check("contract { fuse(input) }") == []


def test_costs_follow_the_schedule_and_the_model(bench):
    assert bench.cost("contract { registers(1, 16) }") > 1.5 * bench.cost()
    assert bench.cost(bench.complete()) == bench.cost()
    launches = [bench.cost(each, lambda _: 1) for each in ("", "contract { fuse(input) }")]
    assert launches[0] > launches[1]
    (contract,) = (each for each in bench.kernels(choices=True) if each["kernel"] == "contract:dot")
    assert contract["sizes"] == {"seq": 200, "inner": 512, "width": 128}
    fusions = next(each for each in contract["choices"] if each["directive"] == "fuse")
    for option in fusions["options"]:
        assert bench.check(f"{fusions['name']} {{ {option} }}") == []


def test_a_wrong_step_or_model_is_an_exception():
    with pytest.raises(weft.UsageError, match="feeds"):
        weft.Workbench(FEED_FORWARD, "feeds")
    with pytest.raises(weft.Error, match="nowhere"):
        weft.Workbench("nowhere.weft", "feed")


def test_the_search_asks_the_users_cost_model(bench, tmp_path):
    asked = set()

    def fewest_tiles(kernel):
        asked.add(kernel["schedule"])
        if len(asked) > 10:
            raise InterruptedError
        return kernel["model"]["tiles"]

    with pytest.raises(InterruptedError):
        bench.tune(tmp_path / "tuned", 600, fewest_tiles)
    assert bench.check((tmp_path / "tuned").read_text()) == []
    with pytest.raises(weft.Error, match="must be positive"):
        bench.tune(tmp_path / "other", 600, lambda _: 0)


@pytest.mark.exhaustive
def test_the_search_tries_layouts_and_fusions(bench, tmp_path):
    def logged():
        return [json.loads(line) for line in (tmp_path / "log").read_text().split("\n")[:-1]]

    def stop_once_both_are_tried(kernel):
        texts = [each["schedule"] for each in logged() if each["type"] == "trial"]
        rearranged = " ".join(text for text in texts if "tile(" not in text)
        if "layout(" in rearranged and "fuse(" in rearranged:
            raise InterruptedError
        return kernel["model"]["tiles"]

    with pytest.raises(InterruptedError):
        bench.tune(tmp_path / "tuned", 600, stop_once_both_are_tried, log=tmp_path / "log")
    assert bench.check((tmp_path / "tuned").read_text()) == []
    assert [each for each in logged() if each.get("status") in ("wrong", "failed")] == []


def test_only_the_kernels_that_run_are_costed(bench):
    assert [each for each in bench.kernels() if ":pack" in each["kernel"]] == []
    for queries, is_split in [(4, True), (100, False)]:
        sizes = {"seq": queries, "key": 32768}
        with weft.Workbench(EXAMPLES / "schedules/decoding.weft", "attend", sizes=sizes) as opened:
            kernels = opened.kernels()
        assert any(":attention" in each["kernel"] for each in kernels) != is_split
        blocks = {round(each["sizes"].get("key.seq.blocks", 0)) for each in kernels}
        assert (max(blocks) in (256, 257)) if is_split else blocks == {0}


@pytest.mark.parametrize("name", ["sq", "width"])
def test_a_size_that_no_call_chooses_is_refused(name):
    with pytest.raises(weft.UsageError, match=name):
        weft.Workbench(FEED_FORWARD, "feed", sizes={name: 64})


def test_a_stage_names_the_kernel_that_it_was_fused_into(bench):
    assert "tile(seq: 48)" in bench.complete("\ufeffcontract { fuse(input) tile(seq: 48) }")
