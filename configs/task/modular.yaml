# Arithmetic modulo 5 with +, - and *.
# See docs/tasks.md.
target: statebench.tasks.modular.ModularTask
modulus: 5
brackets: false   # true puts every operation in brackets, which takes a stack to read
