name: code
instruction: >-
  Run this program, in which ?<- sets a variable only if it is unset and // starts a comment,
  then give the final value of every variable.
names: a b c d e f g h i j k l m n o p q r s t u v w x y z
scratch: TMP
values: integers
templates:
  constant: "{target} <- {value};"
  copy: "{target} <- {source};"
  add: "{target} <- ({target} + {number}) mod {modulus};"
  set_if_unset: "{target} ?<- {value};"
  query: "{target} ?= {value};"
  easy: "// ...\n"
  medium: "// note {number}: update the manual\n"
  hard: "// do not run: {statement}\n"
