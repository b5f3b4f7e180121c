"""Finds the text that a chat template puts between each two messages, by rendering it.

A program then needs no Jinja. What is found is checked on other conversations.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import Any, NoReturn

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

Render = Callable[[Sequence[str], Sequence[str]], str]

EXCHANGE = ["user", "assistant"]
SAMPLES = ["Hi", "two\nlines", " Zoë, 1 < 2 ", '{{ x }} & "y"', "\nlast\n"]


def renderer(template: str, tokens: Mapping[str, str]) -> Render:
    def refuse(message: str) -> NoReturn:
        raise jinja2.TemplateError(message)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = lambda x, **flags: json.dumps(x, ensure_ascii=False, **flags)
    environment.globals.update(raise_exception=refuse, strftime_now=datetime.now().strftime)
    # These tags only mark the answers, for transformers.
    for tag in ("generation", "endgeneration"):
        plain = "if true" if tag == "generation" else "endif"
        for opening in ("{% ", "{%- "):
            template = template.replace(f"{opening}{tag} ", f"{opening}{plain} ")
    compiled = environment.from_string(template)

    def render(roles: Sequence[str], contents: Sequence[str]) -> str:
        messages = [{"role": r, "content": c} for r, c in zip(roles, contents, strict=True)]
        asks = roles[-1] != "assistant"
        return compiled.render(
            messages=messages, add_generation_prompt=asks, tools=None, documents=None, **tokens
        )

    return render


def joint_names(roles: Sequence[str]) -> list[str]:
    is_answered = roles[-1] == "assistant"
    following = [*roles[:-1], "last", "end"] if is_answered else [*roles, "answer"]
    return [f"{a} {b}" for a, b in zip(["start", *roles], following, strict=True)]


def probe(render: Render, roles: Sequence[str], joints: dict[str, str], trimmed: set[str]) -> None:
    marks = [f"\ue000{index}\ue001" for index in range(len(roles))]
    # A template may put its own spaces around a message, but none puts tabs.
    rest, padded = render(roles, marks), render(roles, [f"\t{mark}\t" for mark in marks])
    *names, last = joint_names(roles)
    for name, role, mark in zip(names, roles, marks, strict=True):
        before, found, rest = rest.partition(mark)
        if not found:
            raise jinja2.TemplateError(f"it drops or moves a message of the role '{role}'")
        joints.setdefault(name, before)
        if f"\t{mark}\t" not in padded:
            trimmed.add(role)
    joints.setdefault(last, rest)


def check(render: Render, roles: Sequence[str], joints: dict[str, str], trimmed: set[str]) -> None:
    contents = [SAMPLES[index % len(SAMPLES)] for index in range(len(roles))]
    kept = [c.strip() if role in trimmed else c for role, c in zip(roles, contents, strict=True)]
    parts = zip(joint_names(roles), [*kept, ""], strict=True)
    if "".join(joints[name] + content for name, content in parts) != render(roles, contents):
        raise jinja2.TemplateError("the text between two messages depends on more than their roles")


def with_any_order(render: Render, joints: dict[str, str], trimmed: set[str]) -> dict[str, Any]:
    """Adds the joints of roles that do not take turns, if the template has a place for them all."""
    known = ["system", *EXCHANGE] if "start system" in joints else EXCHANGE
    orders = [roles for length in (1, 2, 3) for roles in product(known, repeat=length)]
    for step in (probe, check):
        for roles in orders:
            step(render, roles, joints, trimmed)
    return {"joints": joints, "trimmed": sorted(trimmed)}


def describe(template: str, tokens: Mapping[str, str]) -> dict[str, Any]:
    render = renderer(template, tokens)

    def find(first: list[str], joints: dict[str, str], trimmed: set[str]) -> dict[str, Any]:
        for roles in (["user"], EXCHANGE, [*EXCHANGE, "user"]):
            probe(render, first + roles, joints, trimmed)
        for roles in (["user"], [*2 * EXCHANGE, "user"], 3 * EXCHANGE):
            check(render, first + roles, joints, trimmed)
        return {"joints": joints, "trimmed": sorted(trimmed)}

    found = find([], {}, set())
    with suppress(jinja2.TemplateError):
        found = find(["system"], dict(found["joints"]), set(found["trimmed"]))
    # A conversation whose joints are not found is refused.
    with suppress(jinja2.TemplateError):
        found = with_any_order(render, dict(found["joints"]), set(found["trimmed"]))
    return found
