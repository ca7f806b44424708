"""Studies of their own, built on the library. Only commands import them."""
