# @package _global_
# statebench certify
# statebench certify task=strict monoid.variables=3
# statebench certify task=group task.group=Z2,D5,S4,A5,A4xZ5
defaults:
  - /task: small   # gives the kinds of statement; the sizes below replace its own
  - _self_

monoid:           # the instance whose transition monoids are enumerated
  variables: 2
  values: 3
group_variables: [2, 4, 5, 8, 16]   # sizes at which to compute the group of general's swaps
