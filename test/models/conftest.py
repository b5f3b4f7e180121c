import os
import re
from dataclasses import replace

import pytest
import torch
from transformers.utils import logging

pytest.register_assert_rewrite(
    "agreement", "foreign", "named", "probes", "programs", "ranks", "served"
)

from cases import Case, odd_case, wide_case  # noqa: E402
from named import tiny_llama  # noqa: E402
from programs import ROOT, WEFT, Program, run  # noqa: E402
from ranks import FLAGS  # noqa: E402
from tiny_lm import SOURCE as TINY_LM  # noqa: E402

logging.disable_progress_bar()
# Each core has a worker, and more threads would only spin.
torch.set_num_threads(1)
# All tests share their kernels, and leave the user's own cache alone.
os.environ["XDG_CACHE_HOME"] = str(ROOT / "build/test-cache")


@pytest.fixture(scope="module")
def compiler_on_path():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(WEFT.parent), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def odd(tmp_path_factory) -> Case:
    return odd_case(tmp_path_factory.mktemp("odd"))


@pytest.fixture(scope="session")
def odd_with_dropout(tmp_path_factory) -> Case:
    return replace(odd_case(tmp_path_factory.mktemp("dropout"), dropout=0.2), only="pretrain")


@pytest.fixture(scope="session")
def wide(tmp_path_factory) -> Case:
    return wide_case(tmp_path_factory.mktemp("wide"))


@pytest.fixture(scope="session")
def tiny_lm(tmp_path_factory):
    """A program for every CPU of x86-64."""
    path = tmp_path_factory.mktemp("tiny") / "tiny_lm"
    run(WEFT, "build", TINY_LM, "--cpu", "portable", "-o", path)
    return path


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    """A tiny checkpoint's folder, its model and its tokenizer."""
    folder = tmp_path_factory.mktemp("llama")
    return folder, *tiny_llama(folder)


@pytest.fixture(scope="session")
def text(tmp_path_factory):
    """English in few enough characters for the smallest vocabulary."""
    path = tmp_path_factory.mktemp("text") / "licence.txt"
    path.write_text(re.sub(r"[^a-z\n]+", " ", (ROOT / "LICENSE").read_text().lower()))
    return path


@pytest.fixture(scope="session")
def alone(odd_with_dropout, text, tmp_path_factory):
    """The run of one process that ranks are compared with."""
    out = tmp_path_factory.mktemp("alone")
    odd_with_dropout.compiled.train(text, out, *FLAGS)
    return out


@pytest.fixture(params=["odd-interpreted", "odd-compiled", "wide-compiled"])
def subject(request) -> tuple[Case, Program]:
    """Each size on each engine, but for the interpreter at the size where it is slow."""
    size, engine = request.param.split("-")
    case = request.getfixturevalue(size)
    return case, getattr(case, engine)
