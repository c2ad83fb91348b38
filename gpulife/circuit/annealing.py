"""Shrinking a network by a random walk that rewires one gate at a time."""

from random import Random

from gpulife.circuit.fitting import gates_with, third_input_goals
from gpulife.circuit.gates import A
from gpulife.circuit.network import ONE, ZERO, Network, Wiring, function_of

TRIES = 6
DEEP = 0.5
UP = 0.1
LOCAL = 0.7


def _observed(network: Network, node: int, readers: list[int]) -> int:
    """The cases in which the node's value shows in an output."""
    ones, wirings = network.ones, network.wirings
    if node in network.outputs:
        return ones
    values = network.values[:]
    values[node] ^= ones
    for reader in readers:
        table, a, b, c = wirings[reader]
        values[reader] = function_of(table)(values[a], values[b], values[c], ones)
    cases = 0
    for output in network.outputs:
        cases |= values[output] ^ network.values[output]
    return cases


def _step(network: Network, random: Random) -> None:
    rand = random.random
    values, cones, wirings, gates = network.values, network.cones, network.wirings, network.gates
    node = gates[int(rand() * len(gates))]
    bit = 1 << node
    readers = [gate for gate in gates if cones[gate] & bit]
    del readers[0]
    others = [gate for gate in gates if not cones[gate] & bit]
    nodes = network.inputs + others
    care = _observed(network, node, readers)
    on = care & values[node]
    off = care ^ on

    kept = 0
    for output in network.outputs:
        if not cones[output] & bit:
            kept |= cones[output]
    for reader in readers:
        for source in wirings[reader][1:]:
            if not cones[source] & bit:
                kept |= cones[source]
    new = ~kept
    old = wirings[node]
    cost_of = network.cost_of
    budget = cost_of(cones[node] & new)

    same = [other for other in (ZERO, ONE, *nodes) if values[other] & care == on]
    if same:
        twin = min(same, key=lambda other: cost_of(cones[other] & new))
        if cost_of(cones[twin] & new) <= budget:
            for reader in readers:
                table, *sources = wirings[reader]
                wirings[reader] = (table, *(twin if s == node else s for s in sources))
            network.outputs = [twin if s == node else s for s in network.outputs]
            network.gates = [*others, node, *readers]
            network.refresh(readers)
            network.prune()
            return

    near = list(old[1:])
    for source in old[1:]:
        if source > network.inputs[-1]:
            near += wirings[source][1:]

    def pick():
        pool = near if rand() < LOCAL else nodes
        return pool[int(rand() * len(pool))]

    private = network.private
    r = rand()
    limit = budget + (2 if r < UP else 1 if r < UP**0.5 else 0) + 0.999
    best = None
    oldset = set(old[1:])
    for _ in range(TRIES):
        a, b = pick(), pick()
        for wiring in gates_with(network, on, off, a, b, nodes):
            cone = cones[a] | cones[b] | cones[wiring[3]]
            price = cost_of(cone & new) + (2 if cone & private else 1) + rand()
            if price < limit and (set(wiring[1:]) != oldset):
                limit, best = price, (wiring, None)
    if best is None or rand() < DEEP:
        for _ in range(2):
            a, b = pick(), pick()
            base = cones[a] | cones[b]
            if cost_of(base & new) + 2 > limit:
                continue
            goal = third_input_goals(network, on, off, a, b, rand())
            if goal is None:
                continue
            table, on2, off2 = goal
            for _ in range(TRIES // 2):
                x, y = pick(), pick()
                for wiring in gates_with(network, on2, off2, x, y, nodes):
                    cone = cones[x] | cones[y] | cones[wiring[3]]
                    price = (
                        cost_of((cone | base) & new)
                        + (4 if cone & private else 3 if base & private else 2)
                        + rand()
                    )
                    if price < limit:
                        limit, best = price, ((table, a, b, 0), wiring)
    if best is None:
        return
    outer, inner = best
    network.gates = others
    if inner:
        outer = (*outer[:3], network.add(inner))
    wirings[node] = outer
    network.gates += [node, *readers]
    network.refresh([node, *readers])
    network.prune()


def anneal(network: Network, steps: int, random: Random) -> Network:
    """The cheapest network seen on a walk from this one."""
    network.prune()
    best, lowest = network.copy(), network.cost()
    for _ in range(steps):
        if not network.gates:
            break
        _step(network, random)
        if (cost := network.cost()) < lowest:
            best, lowest = network.copy(), cost
    return best
