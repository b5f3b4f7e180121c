"""Whether an engine workload's quality is good enough, beside its speed and memory."""

from bench.engines.workloads import PEERS, Workload
from bench.verdicts import Record, judge, judge_limits, peers_that_ran

MOST_PERPLEXITY_OVER_F32 = 1.01
MOST_BYTES_OVER_Q4_0 = 1.05


def fastest_peer(result: Record, storage: str | None = None) -> str | None:
    times = {
        name: side["ms"]
        for name, side in result["peers"].items()
        if "failure" not in side and storage in (None, PEERS[name].storage)
    }
    return min(times, key=times.__getitem__, default=None)


def quality_limits(result: Record, workload: Workload) -> dict[str, float | None]:
    """The most that each of Weft's figures may be, or None without the peer that says so."""
    if workload.kind == "encode":
        peer = fastest_peer(result, "int8")
        return {"error": result["peers"][peer]["error"] if peer else None}
    if workload.storage == "int8":
        return {"perplexity": MOST_PERPLEXITY_OVER_F32 * result["weft"]["f32_perplexity"]}
    factors = {"perplexity": 1.0} if workload.model.has_perplexity else {}
    return {
        figure: min((factor * peer[figure] for peer in peers_that_ran(result)), default=None)
        for figure, factor in (factors | {"bytes": MOST_BYTES_OVER_Q4_0}).items()
    }


def judge_row(result: Record, workload: Workload) -> Record:
    limits = quality_limits(result, workload)
    verdicts = {judge_limits(result["weft"][name], None, most) for name, most in limits.items()}
    return judge(result, workload.target) | {
        "against": fastest_peer(result),
        "quality_limits": limits,
        "quality": next(worst for worst in ("missed", "not judged", "met") if worst in verdicts),
    }
