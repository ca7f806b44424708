# @package _global_
level: aperiodic
