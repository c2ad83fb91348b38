"""The ordered table that picks the fastest kind of kernel for a rule."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from gpulife.backends.stepper import Stepper
from gpulife.circuit.stencil import Stencil
from gpulife.circuit.synthesis import synthesize
from gpulife.rules import Rule, Topology


def circuit_for(machine: Any, rule: Rule) -> Stencil | None:
    """The rule's circuit, unless it has none, or its decision tree is faster."""
    return synthesize(rule, machine.gates)


# Each backend's package has a module of each name, with a Stepper class of the name beside it.
KINDS: tuple[tuple[str, str, Callable[[Any, Rule], bool]], ...] = (
    ("circuit", "CircuitStepper", lambda machine, rule: circuit_for(machine, rule) is not None),
    ("rows", "RowStepper", lambda machine, rule: True),
)


def choose_stepper(machine: Any, rule: Rule, topology: Topology, rows: range) -> Stepper:
    module, name = next((module, name) for module, name, applies in KINDS if applies(machine, rule))
    kind = getattr(import_module(f"gpulife.backends.{machine.package}.{module}"), name)
    return kind(machine, rule, topology, rows)
