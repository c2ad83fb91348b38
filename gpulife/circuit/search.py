"""The smallest network that a fixed amount of work finds for some functions."""

from collections.abc import Callable, Sequence
from random import Random

from gpulife.circuit.annealing import anneal
from gpulife.circuit.decomposition import decompose
from gpulife.circuit.network import Network

Start = Callable[[Network], Sequence[int]]
"""Adds gates that may be of use, and gives the nodes on which to split the cases first."""

ROUNDS = (8, 4, 2, 1)
SHARE = 0.2


def _work_per_step(network: Network) -> float:
    """In about microseconds. Work is counted, not timed, so that every machine finds the same circuit."""
    nodes = len(network.inputs) + len(network.gates)
    return 35 + nodes * (1 + network.ones.bit_length() / 1500)


def search(inputs: Network, goals: Sequence[int], starts: Sequence[Start], effort: float) -> Network:
    """Gates on `inputs` whose outputs have the values `goals`. An `effort` of 1 takes about a second."""
    random = Random(0)
    work = effort * 1e6
    networks: list[Network] = []
    spent = 0.0
    while len(networks) < len(starts) or spent < SHARE * work:
        network = inputs.copy()
        splits = list(starts[len(networks) % len(starts)](network))
        if len(networks) >= len(starts):
            random.shuffle(splits)
        network.outputs = [decompose(network, goal, network.ones ^ goal, splits, random) for goal in goals]
        spent += (1 + len(network.gates)) * _work_per_step(network)
        network.prune()
        networks.append(network)
    # The best few of each start, as a start that begins dear may end cheap.
    groups = [sorted(networks[n :: len(starts)], key=Network.cost) for n in range(len(starts))]
    networks = [n for rank in range(ROUNDS[0]) for group in groups for n in group[rank : rank + 1]]
    low = min(map(Network.cost, networks))
    networks = [n for n in networks if n.cost() <= 1.5 * low]
    for entrants in ROUNDS:
        networks = networks[:entrants]
        share = work * (1 - SHARE) / len(ROUNDS) / len(networks)
        networks = [
            anneal(each, min(int(share / _work_per_step(each)), 5 * len(each.gates) ** 3), random)
            for each in networks
        ]
        networks.sort(key=Network.cost)
    return networks[0]
