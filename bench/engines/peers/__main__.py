import argparse
import json
from importlib import import_module
from typing import Any

import numpy as np

from bench.engines.errors import error_on
from bench.engines.peers.checkpoint import read_tokens
from bench.engines.workloads import PEERS, Peer, Workload, find_workload
from bench.peers.serving import Subject, process_mib, replying, serve

MODULES = {
    "onnx": "onnx_runtime",
    "openvino": "open_vino",
    "ctranslate2": "ctranslate",
    "llama.cpp": "llama",
}


def make_encoder(engine: Any, workload: Workload, peer: Peer, threads: int) -> Subject:
    python_mib = process_mib("VmRSS")
    encode = engine.load(engine.convert(workload.model, peer.storage), workload, threads)
    batches = read_tokens(workload.examples).reshape(-1, workload.batch, workload.length)
    # An engine may use one buffer for all its outputs.
    outputs = np.concatenate([np.array(encode(batch)) for batch in batches])
    python_mib += outputs.nbytes / 2**20
    return Subject(lambda: encode(batches[0]), outputs, uncounted_mib=python_mib)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("action", choices=["convert", "perplexity", "serve"])
    parser.add_argument("workload")
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--tokens", type=int)
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    workload, peer = find_workload(options.workload, options.tiny), PEERS[options.peer]
    with replying() as replies:
        engine = import_module(f"bench.engines.peers.{MODULES[peer.engine]}")
        if options.action == "convert":
            print(json.dumps(str(engine.convert(workload.model, peer.storage))), file=replies)
        elif options.action == "perplexity":
            found = engine.measure_perplexity(workload.model, peer, options.tokens, options.threads)
            print(json.dumps(found), file=replies)
        else:
            if workload.kind == "encode":
                subject = make_encoder(engine, workload, peer, options.threads)
            else:
                subject = engine.make_subject(workload, peer, options.threads)
            serve(subject, lambda outputs: error_on(workload, outputs), replies)


if __name__ == "__main__":
    main()
