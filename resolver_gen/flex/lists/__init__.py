"""Turns each TensorList into one tensor, whose first axis counts the elements.

`groups.py` finds the values that hold the same list, and `elements.py` proves that its elements
have one shape. `arrays.py` then does each list op on that tensor, and `chunks.py` keeps a long loop
from copying it at every step.
"""
