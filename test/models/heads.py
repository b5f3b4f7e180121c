"""The heads of XLNet, each with its class in transformers and the outputs that this gives."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
import transformers

from foreign import LABELS, logits_of, outputs_of, tiny_xlnet
from programs import Tensors

BEAM, LONGEST_ANSWER = 3, 4


def pair(generator: random.Random, first: int, second: int) -> dict:
    """Two texts in XLNet's layout. The first is a passage that may hold an answer."""
    segments = [0] * (first + 1) + [1] * (second + 1) + [2]
    return {
        "tokens": generator.choices(range(31), k=len(segments)),
        "segments": segments,
        "pooled": len(segments) - 1,
        "allowed": [place < first for place in range(len(segments))],
    }


def pairs() -> list[dict]:
    generator = random.Random(0)
    lengths = [(9, 3), (1, 1), (2, 4), *((generator.randint(5, 14), 2) for _ in range(9))]
    return [pair(generator, *sizes) for sizes in lengths]


def questions() -> list[dict]:
    """Options of unequal lengths, and not always equally many."""
    return [packed(pairs()[:4]), packed(pairs()[4:6]), packed(pairs()[6:9])]


def packed(options: list[dict]) -> dict:
    owners = [number for number, option in enumerate(options) for _ in option["tokens"]]
    return {
        "tokens": [token for option in options for token in option["tokens"]],
        "segments": [segment for option in options for segment in option["segments"]],
        "owners": owners,
        "pooled": [owners.index(n) + option["pooled"] for n, option in enumerate(options)],
        "options": options,
    }


def logits(model, example) -> Tensors:
    return {"logits": logits_of(model, example["tokens"], token_type_ids=example["segments"])}


def rating(model, example) -> Tensors:
    return {"rating": logits(model, example)["logits"][0]}


def option_logits(model, example) -> Tensors:
    """transformers takes the options side by side, padded on the left."""
    options = example["options"]
    longest = max(len(option["tokens"]) for option in options)

    def padded(rows):
        return [[0] * (longest - len(row)) + row for row in rows]

    tokens, segments = ([option[name] for option in options] for name in ["tokens", "segments"])
    mask = padded([[1] * len(row) for row in tokens])
    found = logits_of(model, padded(tokens), token_type_ids=padded(segments), attention_mask=mask)
    return {"logits": found}


def impossible(example) -> list[float]:
    return [float(not (ok or n == example["pooled"])) for n, ok in enumerate(example["allowed"])]


def span_outputs(model, example, **inputs):
    return outputs_of(model, example["tokens"], token_type_ids=example["segments"], **inputs)


def best_span(example, starts: dict[int, float], ends: Callable[[int, int], float]) -> Tensors:
    """`starts` has log-probabilities, and `ends` gives that of an end after a start."""
    passage = [place for place, allowed in enumerate(example["allowed"]) if allowed]
    spans = [
        (starts[start] + ends(start, end), start, end)
        for start in sorted(passage, key=starts.get, reverse=True)[:BEAM]
        for end in passage
        if start <= end < start + LONGEST_ANSWER
    ]
    return dict(zip(["score", "start", "end"], torch.tensor(max(spans)), strict=True))


def joint_span(model, example) -> Tensors:
    """With beams as wide as the text, transformers gives every probability."""
    length = model.start_n_top = model.end_n_top = len(example["tokens"])
    found = span_outputs(model, example, p_mask=impossible(example), cls_index=example["pooled"])
    order = found.start_top_index[0].tolist()
    starts = dict(zip(order, found.start_top_log_probs[0].log().tolist(), strict=True))
    ends = torch.zeros(length, length).scatter(
        0, found.end_top_index.view(length, -1), found.end_top_log_probs.view(length, -1).log()
    )
    span = best_span(example, starts, lambda start, end: ends[end, order.index(start)].item())
    return span | {"null": found.cls_logits[0]}


def simple_log_probabilities(model, example):
    found = span_outputs(model, example)
    hidden = 1e30 * torch.tensor(impossible(example))
    return ((each[0] - hidden).log_softmax(0) for each in [found.start_logits, found.end_logits])


def simple_span(model, example) -> Tensors:
    starts, ends = simple_log_probabilities(model, example)
    span = best_span(example, dict(enumerate(starts.tolist())), lambda _, end: ends[end].item())
    return span | {"null": (starts + ends)[example["pooled"]] - span["score"]}


@dataclass
class Head:
    example: str
    entry: str
    kind: type
    expected: Callable[[torch.nn.Module, dict], Tensors]
    config: dict = field(default_factory=dict)
    defines: tuple[str, ...] = ()
    examples: Callable[[], list[dict]] = pairs

    def model(self):
        return tiny_xlnet(self.kind, dropout=0.0, **self.config)


SEARCH = (f"-Dbeam={BEAM}", f"-Dlongest_answer={LONGEST_ANSWER}")
SEQUENCES = transformers.XLNetForSequenceClassification
HEADS = {
    "classifier": Head("xlnet_classifier", "classify", SEQUENCES, logits, {"id2label": LABELS}),
    "regressor": Head("xlnet_regressor", "regress", SEQUENCES, rating, {"num_labels": 1}),
    "choice": Head(
        "xlnet_choice",
        "choose",
        transformers.XLNetForMultipleChoice,
        option_logits,
        examples=questions,
    ),
    "tagger": Head(
        "xlnet_tagger",
        "tag",
        transformers.XLNetForTokenClassification,
        logits,
        {"id2label": LABELS},
    ),
    "answers": Head(
        "xlnet_answers",
        "answer",
        transformers.XLNetForQuestionAnswering,
        joint_span,
        defines=SEARCH,
    ),
    "simple": Head(
        "xlnet_answers",
        "answer",
        transformers.XLNetForQuestionAnsweringSimple,
        simple_span,
        defines=(*SEARCH, "-Dsimple=true"),
    ),
}
