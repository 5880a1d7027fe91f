"""Gives each element of a block a RAM bank, such that no input or output beat meets one bank twice.

Input beats and output beats form a bipartite graph with an edge for each element, and banks are colours of
its edges (Milder, Hoe and Püschel, 2009).
"""

import numpy as np

from ....types import Array
from ...numbers import ceil_div


def assign_banks(table: Array, input_lanes: int, output_lanes: int) -> Array:
    """The bank of each output element, where `table` gives its place in the input."""
    input_beat, output_beat = table // input_lanes, np.arange(len(table)) // output_lanes
    banks = max(input_lanes, output_lanes)
    for skew in range(2):
        simple = (table + skew * (table // banks)) % banks
        if _is_free_of_conflicts(table, simple, input_beat) and _is_free_of_conflicts(table, simple, output_beat):
            return np.asarray(simple)
    if np.bincount(table).max() > 1:
        return _first_free_banks(table, input_beat, output_beat)
    return _edge_colours(input_beat, output_beat, banks)


def keeps_lanes(table: Array, input_lanes: int, output_lanes: int) -> bool:
    """Whether each lane of the input gets a bank of its own. This is quicker than to assign them."""
    output_beat = np.arange(len(table)) // output_lanes
    return input_lanes >= output_lanes and _is_free_of_conflicts(table, table % input_lanes, output_beat)


def _is_free_of_conflicts(table: Array, bank: Array, beat: Array) -> bool:
    slots = beat * (int(bank.max()) + 1) + bank
    occupant = np.zeros(int(slots.max()) + 1, table.dtype)
    occupant[slots] = table
    return bool((occupant[slots] == table).all())


def _edge_colours(left: Array, right: Array, colours: int) -> Array:
    """Spare edges make the graph regular. It then has a perfect matching, which is one colour, and stays regular."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    count, real = max(int(left.max()) + 1, int(right.max()) + 1, ceil_div(len(left), colours)), len(left)
    left, right = (
        np.r_[ends, np.repeat(np.arange(count), colours - np.bincount(ends, minlength=count))] for ends in (left, right)
    )
    result, waiting = np.zeros(len(left), int), np.arange(len(left))
    for colour in range(colours):
        ends = left[waiting].astype(np.int32), right[waiting].astype(np.int32)
        partner = maximum_bipartite_matching(csr_array((np.ones(len(waiting)), ends), (count, count)), "column")
        matching = np.flatnonzero(partner[ends[0]] == ends[1])
        chosen = matching[np.unique(ends[0][matching], return_index=True)[1]]  # one of any parallel edges
        result[waiting[chosen]] = colour
        waiting = np.delete(waiting, chosen)
    return result[:real]


def _first_free_banks(table: Array, input_beat: Array, output_beat: Array) -> Array:
    """An element that goes into several beats needs a bank that is free in all of them, so it may take more banks."""
    beats_of: dict[int, set[int]] = {}
    first_output = int(input_beat.max()) + 1
    for element, given, taken in zip(table.tolist(), input_beat.tolist(), output_beat.tolist(), strict=True):
        beats_of.setdefault(element, {given}).add(first_output + taken)
    used = [0] * (first_output + int(output_beat.max()) + 1)  # a bit for each bank
    bank_of = np.zeros(int(table.max()) + 1, int)
    for element, beats in beats_of.items():
        busy = 0
        for beat in beats:
            busy |= used[beat]
        lowest_free = (busy + 1) & ~busy
        for beat in beats:
            used[beat] |= lowest_free
        bank_of[element] = lowest_free.bit_length() - 1
    return np.asarray(bank_of[table])
