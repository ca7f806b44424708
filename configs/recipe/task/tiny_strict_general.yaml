# @package _global_
defaults: [tiny_paper_general]
