# @package _global_
level: r_trivial
