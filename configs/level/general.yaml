# @package _global_
level: general
