"""Toy languages in which context matters."""

import itertools
from collections.abc import Sequence

AMBIGUOUS = ["fish", "walk", "watch", "duck"]
NAMES = ["York", "Jersey", "Paris"]
RHYMES = [("cat", "hat"), ("dog", "log"), ("bee", "tree"), ("goat", "boat")]

Tagged = list[tuple[str, str]]


def conllu(sentences: Sequence[Tagged]) -> str:
    return "".join(
        "".join(
            f"{number}\t{word}\t_\t_\t{tag}\t_\t_\t_\t_\t_\n"
            for number, (word, tag) in enumerate(sentence, start=1)
        )
        + "\n"
        for sentence in sentences
    )


def treebank() -> str:
    """The same words are nouns and verbs."""
    sentences = [[("hello", "UH")]]
    for first, second in itertools.permutations(AMBIGUOUS, 2):
        sentences.append([("they", "PRP"), (first, "VB"), ("the", "DT"), (second, "NN")])
        sentences.append([("the", "DT"), (first, "NN"), ("can", "MD"), (second, "VB")])
    return conllu(sentences)


def entities() -> str:
    """The same names are places and people."""
    sentences = ["-DOCSTART- O\n", "yes O\n"]
    for first, second in itertools.permutations(NAMES, 2):
        sentences.append(f"Mr O\n{first} B-PER\nleft O\nNew B-LOC\n{second} I-LOC\n")
        sentences.append(f"in O\n{first} B-LOC\nlives O\nMr O\n{second} B-PER\n")
    return "\n".join(sentences)


def reviews() -> str:
    """Only the order of the words tells the classes apart."""
    lines = ["up wow\n"]
    for thing in AMBIGUOUS:
        lines += [f"up the {thing} is good not bad\n", f"down the {thing} is bad not good\n"]
    return "".join(lines)


def rhymes() -> str:
    return 30 * "".join(f"{first} in {second} , {first} on {second}\n" for first, second in RHYMES)
