"""Finite monoids of maps on the states 0..k-1. A map is the array of each state's image."""

import graphlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sympy.combinatorics import Permutation, PermutationGroup

Map = NDArray[np.int32]


@dataclass(frozen=True, order=True)
class Group:
    order: int
    is_solvable: bool


@dataclass(frozen=True)
class Monoid:
    size: int
    is_r_trivial: bool
    maximal_subgroups: tuple[Group, ...]  # one per idempotent, smallest first

    @property
    def is_aperiodic(self) -> bool:
        return all(group.order == 1 for group in self.maximal_subgroups)

    @property
    def is_solvable(self) -> bool:
        return all(group.is_solvable for group in self.maximal_subgroups)


def generated_monoid(generators: Sequence[Map]) -> Monoid:
    """Enumerate every product of `generators`, where "st" means first s and then t."""
    elements = [np.arange(len(generators[0]), dtype=np.int32)]
    numbers = {elements[0].tobytes(): 0}
    successors: dict[int, set[int]] = defaultdict(set)
    for number, element in enumerate(elements):  # the list grows until it is closed
        for generator in generators:
            product = generator[element]
            found = numbers.setdefault(product.tobytes(), len(elements))
            if found == len(elements):
                elements.append(product)
            if found != number:
                successors[number].add(found)
    return Monoid(len(elements), not _has_cycle(successors), _maximal_subgroups(elements))


def generated_group(permutations: Sequence[Sequence[int]]) -> Group:
    # SymPy slows down sharply with many generators and on large groups. So add only the generators
    # that are new, and stop asking about solvability at the first subgroup that lacks it.
    group = PermutationGroup(Permutation(size=len(permutations[0])))
    is_solvable = True
    for permutation in map(Permutation, permutations):
        if permutation not in group:
            group = PermutationGroup(*group.generators, permutation)
            is_solvable = is_solvable and bool(group.is_solvable)
    return Group(int(group.order()), is_solvable)


def _has_cycle(successors: dict[int, set[int]]) -> bool:
    """Two elements are R-related exactly when more input can turn each into the other."""
    try:
        graphlib.TopologicalSorter(successors).prepare()
    except graphlib.CycleError:
        return True
    return False


def _maximal_subgroups(elements: Sequence[Map]) -> tuple[Group, ...]:
    """A map is in a subgroup if it permutes its image. Undoing that gives the group's identity."""
    members: dict[bytes, list[list[int]]] = defaultdict(list)
    for element in elements:
        image, places = np.unique(element, return_inverse=True)
        permutation = places[image]
        if len(np.unique(permutation)) == len(image):
            identity = image[np.argsort(permutation)[places]]
            members[identity.tobytes()].append(permutation.tolist())
    return tuple(
        sorted(
            Group(1, True) if len(group) == 1 else generated_group(group)
            for group in members.values()
        )
    )
