"""How many instructions can a language model follow at once? docs/capacity.md is the manual.

words, plan -> probes -> replies -> alignment -> scoring -> bins, fit, collapse -> passport, figure
"""
