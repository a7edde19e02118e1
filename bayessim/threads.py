"""Using several cores for array maths, during which NumPy releases the interpreter's lock."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import joblib

MOST_THREADS = 4  # each holds a chunk in memory, and more would only wait for the lock


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`work` for each item, in order. Code that is in a side thread already starts no more."""
    listed = list(items)
    if len(listed) < 2 or threading.current_thread() is not threading.main_thread():
        return [work(item) for item in listed]
    with ThreadPoolExecutor(min(MOST_THREADS, joblib.cpu_count())) as pool:
        return list(pool.map(work, listed))
