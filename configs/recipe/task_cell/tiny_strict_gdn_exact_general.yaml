# @package _global_
defaults: [tiny_paper_gdn_exact_general]
