# @package _global_
defaults: [tiny_strict_slots_general]
