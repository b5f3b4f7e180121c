import argparse

from bench.peers.serving import Subject, measure_error, read_results, replying, serve
from bench.workloads import PEERS, Workload, find_workload


def make_subject(workload: Workload, options: argparse.Namespace) -> Subject | None:
    """Imports late, so that ONNX Runtime's process does not hold PyTorch."""
    if options.action == "onnx":
        from bench.peers import onnx_runtime

        return onnx_runtime.make_subject(workload, options.threads, options.tiny)
    from bench.peers import pytorch

    pytorch.set_up(options.threads)
    if options.action == "checkpoint":
        pytorch.write_checkpoint(workload)
    elif options.action == "export":
        pytorch.export(workload)
    else:
        return pytorch.make_subject(workload, options.action == "compiled", options.precision)
    return None


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("action", choices=["checkpoint", "export", *PEERS])
    parser.add_argument("workload")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    workload = find_workload(options.workload, options.tiny)
    with replying() as replies:
        if subject := make_subject(workload, options):
            serve(subject, lambda outputs: measure_error(outputs, read_results(workload)), replies)


if __name__ == "__main__":
    main()
