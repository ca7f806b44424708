# @package _global_
# statebench two_cycle bits=7
bits: 7          # mantissa bits after the leading one, from 1 to 12; bf16 has 7
trials: 100000   # random steps tried under each rounding rule
seed: 0
