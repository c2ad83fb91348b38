"""A first network for any function: split the cases on some node, and join the two halves' circuits."""

from collections.abc import Sequence
from math import sqrt
from random import Random

from gpulife.circuit.fitting import gates_with
from gpulife.circuit.gates import AND, AND_NOT, OR, SELECT, A, B, C, NOT
from gpulife.circuit.network import ONE, ZERO, Network

PIV = 4


def _ranked(network, on, off, nodes, random):
    """The nodes that split the cases, those that best tell `on` from `off` first."""
    ons, offs = on.bit_count(), off.bit_count()
    scores = []
    for node in nodes:
        value = network.values[node]
        ones, zeros = (on & value).bit_count(), (off & value).bit_count()
        if 0 < ones + zeros < ons + offs:
            impurity = sqrt(ones * zeros) + sqrt((ons - ones) * (offs - zeros))
            scores.append((impurity * (1 + 0.02 * random.random()), node))
    return [node for _, node in sorted(scores)]


def decompose(network: Network, on: int, off: int, splits: Sequence[int], random: Random) -> int:
    """A node that is 1 in the cases `on` and 0 in `off`. Splits come from `splits`, then by merit."""
    values, care = network.values, on | off
    nodes = network.inputs + network.gates
    for node in (ZERO, ONE, *nodes):
        if values[node] & care == on:
            return node
    ranked = _ranked(network, on, off, nodes, random)
    splits = [node for node in splits if 0 != values[node] & care != care]
    pivots = splits[:2] + ranked[:PIV]
    for number, a in enumerate(pivots):
        for b in pivots[number:]:
            for wiring in gates_with(network, on, off, a, b, nodes):
                return network.add(wiring)

    split = pivots[0]
    high = values[split] & care
    low = care ^ high

    def half(cases, on=on):
        return decompose(network, on & cases, cases & ~on, splits, random)

    if not on & low:
        return network.gate(AND, split, half(high))
    if not on & high:
        return network.gate(AND_NOT, half(low), split)
    if not off & high:
        return network.gate(OR, split, half(low))
    first = half(low)
    if SELECT in network.gate_set.tables:
        if not off & low:
            return network.gate(~A & 0xFF | B, split, half(high))
        return network.gate(SELECT, split, half(high), first)
    return network.gate(A ^ B & C, first, split, half(high, on ^ values[first]))
