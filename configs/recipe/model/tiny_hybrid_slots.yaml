# @package _global_
defaults: [tiny_slots]
