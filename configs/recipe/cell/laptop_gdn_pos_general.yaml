# @package _global_
# The two Gated DeltaNets differ in their eigenvalues and nothing else.
defaults: [laptop_gdn_neg_general]
