"""The logic of the engine workloads, on made-up figures. No peer need be installed."""

import math
import re
import shutil
from xml.etree import ElementTree

import pytest

from bench.chart import PLOT
from bench.engines import environment
from bench.engines.contests import count_work
from bench.engines.errors import relative_error
from bench.engines.files import made_once
from bench.engines.report import draw_engines, format_engines
from bench.engines.verdicts import judge_row
from bench.engines.workloads import ENGINES, LLAMA_1B, SMOL, find_workload
from bench.processes import BenchmarkError
from bench.publishing import CHART, ENGINES_CHART, PAGE, format_summary, write_docs
from bench.workloads import ROOT

MACHINE = {"cpu": "Abacus", "peak_gflops": 250, "peak_int8_gops": 1000, "read_gb_per_s": 20}
FAILED = {"failure": "killed by signal 9"}


def side(ms, mib=100, **quality):
    return {"ms": ms, "peak_mib": mib, **quality}


def judged(name, weft, peers, **work):
    result = {"tokens": 128, "roofline": MACHINE, "weft": weft, "peers": peers, **work}
    return result | {"verdict": judge_row(result, find_workload(name, tiny=False))}


def encoding(error=0.05, **changes):
    peers = {
        "onnx-f32": side(100, error=0),
        "onnx-int8": side(50, error=0.4),
        "openvino-f32": side(90, error=0),
        "openvino-int8": side(40, 300, error=0.2),
        "ctranslate2-f32": side(95, error=0),
        "ctranslate2-int8": side(60, error=0.1),
    }
    peers |= {name.replace("_", "-"): peer for name, peer in changes.items()}
    return judged("bert-128", side(25, error=error), peers, int8_gop=20)


def decoding(name, ms=1000, mib=100, perplexity=20, size=100e6, peers=2):
    weft = side(ms, mib, perplexity=perplexity, f32_perplexity=20, bytes=size)
    sides = [
        side(1600, 120, perplexity=25, bytes=100e6),
        side(1800, 110, perplexity=26, bytes=100e6),
    ]
    names = [peer.name for peer in find_workload(name, tiny=False).peers][:peers]
    return judged(name, weft, dict(zip(names, sides, strict=False)), gigabytes=18)


def test_the_work_follows_from_the_sizes_of_the_published_models():
    for model, parameters in [(SMOL, 134_515_008), (LLAMA_1B, 1_235_814_400)]:
        norms = (2 * model.layers + 1) * model.width
        assert model.layers * model.layer_weights + model.vocab * model.width + norms == parameters
    assert find_workload("bert-128", tiny=False).gigaops == pytest.approx(22.35, abs=0.01)
    assert find_workload("prefill-int8", tiny=False).gigaops == pytest.approx(117.8, abs=0.1)


def test_decoding_reads_the_smallest_sides_weights_and_each_texts_cache():
    work = count_work(find_workload("decode-8", tiny=False), [{"bytes": 2e8}, {"bytes": 1e8}])
    cache = 8 * (512 + 64) * 30 * 2 * 192 * 2
    assert work == {"gigabytes": pytest.approx(128e-9 * (1e8 + cache))}


def test_an_encoder_races_the_fastest_peer_and_is_as_exact_as_the_fastest_in_int8():
    verdict = encoding()["verdict"]
    assert verdict["against"] == "openvino-int8"
    assert (verdict["ratio"], verdict["share"]) == pytest.approx((1.6, 0.8))
    assert [encoding(error)["verdict"]["quality"] for error in (0.2, 0.21)] == ["met", "missed"]
    verdict = encoding(0.3, onnx_f32=side(30, error=0), openvino_int8=FAILED)["verdict"]
    assert (verdict["against"], verdict["quality"]) == ("onnx-f32", "met")


@pytest.mark.parametrize(
    ("name", "figures", "verdict"),
    [
        ("decode-int8", {"perplexity": 20.19, "size": 200e6, "peers": 0}, "met"),
        ("decode-int8", {"perplexity": 20.21}, "missed"),
        ("decode-int8", {"perplexity": math.nan}, "missed"),
        ("decode-int4", {"perplexity": 25, "size": 105e6}, "met"),
        ("decode-int4", {"perplexity": 25.1}, "missed"),
        ("decode-int4", {"size": 106e6}, "missed"),
        ("decode-int4", {"peers": 0}, "not judged"),
        ("decode-1b", {"perplexity": 1e5}, "met"),
        ("decode-1b", {"size": 106e6}, "missed"),
    ],
)
def test_a_decoders_quality_is_its_perplexity_and_in_int4_its_bytes(name, figures, verdict):
    assert decoding(name, **figures)["verdict"]["quality"] == verdict


def test_a_decoder_has_no_more_memory_than_the_leaner_side():
    verdicts = [decoding("decode-int8", mib=mib)["verdict"]["memory"] for mib in (110, 111)]
    assert verdicts == ["met", "missed"]


def test_a_target_without_a_share_is_met_only_by_its_ratio():
    speeds = [decoding(name, 1100)["verdict"]["speed"] for name in ("decode-int8", "decode-8")]
    assert speeds == ["met by share", "missed"]


def test_an_error_is_relative_and_passes_over_a_shift_of_logits():
    assert relative_error([[3, 4]], [[3, 5]], centred=False) == 0.2
    assert relative_error([[3, 4]], [[5, 6]], centred=True) == 0
    assert not relative_error([[3, 4]], [[3, 4], [3, 4]], centred=False) <= 1
    assert not relative_error([[3, 4]], [[3, None]], centred=False) <= 1


@pytest.fixture
def summary():
    return {
        "machine": MACHINE,
        "settings": {"threads": 2, "tiny": False, "perplexity_tokens": 1024},
        "engine_versions": {"openvino": "1"},
        "engines": {"bert-128": encoding(), "decode-int4": decoding("decode-int4", mib=115)},
        "workloads": {},
        "figures": [],
        "failed": {"embed": "killed by signal 9"},
        "skipped": {},
    }


def test_the_report_names_what_each_ratio_is_against(summary):
    assert set(format_summary(summary).splitlines()) >= {
        "Abacus, 2 threads: a peak of 1,000 GOP/s, reading 20.0 GB/s.",
        "Perplexity is over 1,024 tokens, and is 20.00 in f32.",
        "| `decode-int4` | 128.0 (115) | 80.0 (120) | 71.1 (110) |",
        "| `bert-128` | 1.60 (1.25) | OpenVINO int8 | 80.0% (75%) | 1,000 GOP/s | met by ratio "
        "| 100 (200) | met | error 0.050 (0.200) | met |",
        "| `decode-int4` | 1.60 (1.5) | llama.cpp Q4_0 | 90.0% (80%) | 20.0 GB/s | met by ratio "
        "| 115 (110) | **missed** | perplexity 20.00 (25.00), 100.0 MB (105.0 MB) | met |",
        "- `embed` failed: killed by signal 9",
    }


def test_the_chart_has_weft_and_then_each_engine_at_its_fastest(summary):
    chart = ElementTree.fromstring(draw_engines(summary))
    shares = [float(bar.get("width")) / PLOT for bar in chart.findall("{*}rect")]
    assert shares == pytest.approx([0.8, 0.5, 0.4, 1 / 3, 0.9, 0.5625], abs=1e-3)


@pytest.fixture
def docs(tmp_path):
    (tmp_path / PAGE).parent.mkdir(parents=True)
    for page in (PAGE, "README.md"):
        shutil.copy(ROOT / page, tmp_path / page)
    return tmp_path


def test_a_run_of_the_engines_rewrites_only_their_part_of_the_docs(summary, docs):
    write_docs(summary, docs)
    part = re.compile("begin: scripts/bench engines.*end: scripts/bench engines", re.DOTALL)
    for page in (PAGE, "README.md"):
        assert part.split((docs / page).read_text()) == part.split((ROOT / page).read_text())
    assert format_engines(summary) in (docs / PAGE).read_text()
    assert (
        "| SmolLM2-135M, int4: decoding after 8 tokens | 128 tokens/s | 1.60 times "
        "| llama.cpp Q4_0 | 115 and 110 | memory |"
    ) in (docs / "README.md").read_text()
    assert [(docs / chart).exists() for chart in (ENGINES_CHART, CHART)] == [True, False]


def test_a_row_that_lacks_a_peer_is_reported_but_stays_out_of_the_docs(summary, docs):
    summary["engines"]["bert-128"] = encoding(openvino_int8=FAILED)
    assert "- `bert-128`: OpenVINO int8 failed, and the verdicts" in format_engines(summary)
    with pytest.raises(BenchmarkError, match="bert-128 lacks a peer"):
        write_docs(summary, docs)
    assert (docs / PAGE).read_text() == (ROOT / PAGE).read_text()


def test_a_file_that_was_left_half_made_is_made_again(tmp_path):
    def stop_halfway(folder):
        folder.mkdir()
        raise KeyboardInterrupt

    path = tmp_path / "model"
    with pytest.raises(KeyboardInterrupt):
        made_once(path, stop_halfway)
    assert not path.exists()
    assert made_once(path, lambda folder: folder.mkdir()).is_dir()
    assert made_once(path, stop_halfway) == path


def test_every_engine_is_pinned():
    assert all(environment.versions_of(engine) for engine in ENGINES)
