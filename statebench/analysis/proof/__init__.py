"""A proof, from its weights, that a slot model is right on programs of every length.

    lines.py      every line that a program can hold, after every ending of the text before it
    table.py      the rounded instruction of each of their tokens
    effects.py    that each line does to the slots what it does to the registers
    margin.py     the angles that can stand for each value, and that all of them are read as it
    rounding.py   how far float32 can move any of this
    verdict.py    the argument as a whole
    search.py     where it fails, a program on which the model errs
    certificate.py  what it covers, as a file

Shapes: C contexts, N lines, L tokens of a line, W window, H heads, V angles in a slot, P steps.
"""


class Undecided(Exception):
    """The argument does not go through. That does not show the model to be wrong."""
