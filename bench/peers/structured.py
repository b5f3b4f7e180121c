"""The peers of `bilstm-crf`, `mamba` and `trees`, and the inputs of both sides."""

import argparse
import json
import random
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils import rnn

from bench import structured as work
from bench.peers.serving import Subject, measure_error, replying, serve
from bench.peers.tagging import read_treebank
from bench.workloads import TAGGING_STEPS, TAGGING_WARMUP
from bench.workshop import read_lines

COMPARED = {"bilstm_crf": "loss", "mamba": "loss", "trees": "marginals"}


def write_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def shuffled_treebank() -> list[dict[str, list[int]]]:
    sentences = read_treebank()
    random.Random(0).shuffle(sentences)
    return sentences


class Tagger(nn.Module):
    def __init__(self, sentences: list[dict[str, list[int]]]) -> None:
        import torchcrf

        super().__init__()
        vocab, tags = (1 + max(max(each[key]) for each in sentences) for key in ["words", "tags"])
        self.embedding = nn.Embedding(vocab, work.WIDTH)
        self.lstm = nn.LSTM(work.WIDTH, work.WIDTH, bidirectional=True)
        self.output = nn.Linear(2 * work.WIDTH, tags)
        self.crf = torchcrf.CRF(tags)
        self.drop = nn.Dropout(0.3)

    def forward(self, words: rnn.PackedSequence, tags: Tensor, mask: Tensor) -> Any:
        hidden, _ = self.lstm(words._replace(data=self.drop(self.embedding(words.data))))
        scores = hidden._replace(data=self.output(self.drop(hidden.data)))
        return -self.crf(rnn.pad_packed_sequence(scores)[0], tags, mask, reduction="none")

    def in_wefts_layout(self) -> dict[str, Tensor]:
        own = self.state_dict()
        weights = {"embedding": own["embedding.weight"], "transition": own["crf.transitions"]}
        weights |= {end: own[f"crf.{end}_transitions"] for end in ("start", "end")}
        names = [("rightward", "from_left", "l0"), ("leftward", "from_right", "l0_reverse")]
        for (lstm, linear, layer), half in zip(names, own["output.weight"].T.chunk(2), strict=True):
            weights[f"{lstm}.weight"] = own[f"lstm.weight_ih_{layer}"].T.unflatten(1, (4, -1))
            weights[f"{lstm}.recurrent"] = own[f"lstm.weight_hh_{layer}"].T.unflatten(1, (4, -1))
            biases = own[f"lstm.bias_ih_{layer}"] + own[f"lstm.bias_hh_{layer}"]
            weights[f"{lstm}.bias"] = biases.view(4, -1)
            weights |= {f"{linear}.weight": half, f"{linear}.bias": own["output.bias"] / 2}
        return {name: value.contiguous() for name, value in weights.items()}


def packed(sentences: list[dict[str, list[int]]]) -> tuple[rnn.PackedSequence, Tensor, Tensor]:
    words, tags = ([torch.tensor(each[key]) for each in sentences] for key in ["words", "tags"])
    padded = rnn.pad_sequence(tags, padding_value=-1)
    return rnn.pack_sequence(words, enforce_sorted=False), padded.clamp(min=0), padded >= 0


def bilstm_crf(writes: bool) -> Subject:
    sentences = shuffled_treebank()
    model, size = Tagger(sentences), work.SENTENCES
    if writes:
        save_file(model.in_wefts_layout(), work.WEIGHTS)
        write_lines(work.CORPUS, sentences)
        write_lines(work.EXAMPLES, sentences[:size])
    losses = model.eval()(*packed(sentences[:size])).detach()
    optimizer = torch.optim.Adam(model.train().parameters(), lr=3e-3, fused=True)
    starts = (size * (TAGGING_WARMUP + step) for step in range(TAGGING_STEPS))
    batches = [packed(sentences[start : start + size]) for start in starts]

    def steps() -> None:
        for batch in batches:
            model(*batch).mean().backward()
            optimizer.step()
            optimizer.zero_grad()

    return Subject(steps, losses.numpy(), TAGGING_STEPS)


def mamba(writes: bool) -> Subject:
    import mambapy  # noqa: F401, since transformers would quietly do without it
    import transformers

    sizes = {"vocab_size": work.VOCAB, "hidden_size": work.WIDTH, "num_hidden_layers": work.LAYERS}
    # Without this parallel scan, its backward pass is quadratic in the length.
    config = transformers.AutoConfig.for_model("mamba", use_mambapy=True, **sizes)
    model = transformers.AutoModelForCausalLM.from_config(config).train()
    texts = torch.randint(work.VOCAB, (work.TEXTS, work.LENGTH + 1))
    if writes:
        model.save_pretrained(work.CHECKPOINT)
        rows = [{"tokens": text[:-1], "following": text[1:]} for text in texts.tolist()]
        write_lines(work.EXAMPLES, rows)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step() -> Any:
        logits = model(texts[:, :-1], use_cache=False).logits
        losses = nn.functional.cross_entropy(logits.transpose(1, 2), texts[:, 1:], reduction="none")
        losses.mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        return losses.detach().numpy()

    return Subject(step)


def trees(writes: bool) -> Subject:
    import torch_struct

    lengths = [len(each["words"]) for each in shuffled_treebank()[: work.SENTENCES]]
    scores = torch.randn(len(lengths), max(lengths), max(lengths), requires_grad=True)

    def by_sentence(tables: Tensor) -> list[Tensor]:
        """torch-struct has heads in rows."""
        return [table[:n, :n].T for table, n in zip(tables.detach(), lengths, strict=True)]

    def step() -> Tensor:
        crf = torch_struct.DependencyCRF(scores.clone(), torch.tensor(lengths), multiroot=False)
        return torch.autograd.grad(crf.partition.sum(), scores)[0]

    if writes:
        write_lines(work.EXAMPLES, ({"scores": each.tolist()} for each in by_sentence(scores)))
    return Subject(step, torch.cat([each.flatten() for each in by_sentence(step())]).numpy())


def main() -> None:
    subjects = {subject.__name__: subject for subject in (bilstm_crf, mamba, trees)}
    parser = argparse.ArgumentParser()
    parser.add_argument("workload", choices=subjects)
    parser.add_argument("action", choices=["write", "serve"])
    parser.add_argument("--threads", type=int, required=True)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    if options.action == "write":
        subjects[options.workload](True)
        return
    rows = read_lines(work.RESULTS)
    ours = np.concatenate([np.ravel(row[COMPARED[options.workload]]) for row in rows])
    with replying() as replies:
        serve(
            subjects[options.workload](False), lambda theirs: measure_error(ours, theirs), replies
        )


if __name__ == "__main__":
    main()
