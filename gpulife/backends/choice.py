"""The ordered table that picks the fastest kind of kernel for a rule."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from gpulife.backends.stepper import Stepper
from gpulife.circuit.synthesis import synthesize
from gpulife.errors import RuleError
from gpulife.rules import Rule, Topology

# Each backend's package has a module of each name, with a Stepper class of the name beside it.
KINDS: tuple[tuple[str, str, Callable[[Any, Rule], bool]], ...] = (
    ("circuit", "CircuitStepper", lambda machine, rule: synthesize(rule, machine.gates) is not None),
)


def choose_stepper(machine: Any, rule: Rule, topology: Topology, rows: range) -> Stepper:
    for module, name, applies in KINDS:
        if applies(machine, rule):
            kind = getattr(import_module(f"gpulife.backends.{machine.package}.{module}"), name)
            return kind(machine, rule, topology, rows)
    raise RuleError(f"no fast kernel runs the rule {rule}: use the numpy backend")
