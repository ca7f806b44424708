"""Keeping freed memory in the process, where the C library is glibc.

By default glibc hands each large tensor back to the system and faults it in again in the next
step, which takes a noticeable share of a tiny model's time.
"""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """For entry points only: it lasts as long as the process."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
