"""Answerers for language models that were not trained here. Training imports none of this."""
