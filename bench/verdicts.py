"""Whether a measurement meets its target, and by which rule."""

from typing import Any

from bench.workloads import Target

Record = dict[str, Any]


def peers_that_ran(result: Record) -> list[Record]:
    return [peer for peer in result["peers"].values() if "failure" not in peer]


def share_of_machine(result: Record, ms: float) -> float:
    machine = result["roofline"]
    if "gigabytes" in result:
        return float(result["gigabytes"] / machine["read_gb_per_s"] / (ms / 1000))
    if "int8_gop" in result:
        return float(result["int8_gop"] / machine["peak_int8_gops"] / (ms / 1000))
    return float(result["gflop"] / machine["peak_gflops"] / (ms / 1000))


def judge_speed(ratio: float | None, share: float, target: Target) -> str:
    if ratio is None:
        return "not judged"
    if ratio >= target.ratio:
        return "met by ratio"
    by_share = target.share is not None and ratio > 1 and share >= target.share
    return "met by share" if by_share else "missed"


def judge_limits(value: float, least: float | None, most: float | None) -> str:
    if least is None and most is None:
        return "not judged"
    met = (least is None or value >= least) and (most is None or value <= most)
    return "met" if met else "missed"


def judge(result: Record, target: Target) -> Record:
    weft, peers = result["weft"], peers_that_ran(result)
    ratio = min(peer["ms"] for peer in peers) / weft["ms"] if peers else None
    share = share_of_machine(result, weft["ms"])
    most_mib = target.mib
    if target.memory_of_peer and peers:
        most_mib = target.memory_of_peer * min(peer["peak_mib"] for peer in peers)
    return {
        "ratio": ratio,
        "least_ratio": target.ratio,
        "share": share,
        "least_share": target.share,
        "speed": judge_speed(ratio, share, target),
        "most_mib": most_mib,
        "memory": judge_limits(weft["peak_mib"], None, most_mib),
    }
