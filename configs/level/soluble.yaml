# @package _global_
level: soluble
