# @package _global_
defaults: [laptop_hybrid_neg]
