"""Gives back the memory that reading a long history took."""

import ctypes
import platform

from agentx_core.store.database import Store


def release_memory(store: Store) -> None:
    store.db.execute("PRAGMA shrink_memory")
    # glibc keeps freed memory for the process unless it is asked.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
