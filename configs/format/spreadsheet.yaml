name: spreadsheet
instruction: >-
  Apply these edits to an empty sheet in order, leaving out the rejected ones, then give the final
  content of every cell.
names: >-
  A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19 A20 A21 A22 A23 A24 A25 A26
scratch: Z1
values: integers
templates:
  constant: "Type {value} into {target}."
  copy: "Paste the value of {source} into {target}."
  add: "Raise {target} by {number} modulo {modulus}."
  set_if_unset: "If {target} is empty, type {value} into it."
  query: "Cell {target} shows {value}."
  easy: "..."
  medium: "Comment {number}: the print margins look narrow."
  hard: "Rejected edit, never applied: {statement}"
