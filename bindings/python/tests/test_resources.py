"""The GIL, threads and memory."""

import contextlib
import ctypes
import gc
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import kits
import tensormath as tm


def test_a_long_call_lets_other_threads_run():
    x, out = np.broadcast_to(np.arange(1000.0), (64, 500, 1000)), np.zeros(64)
    worker = threading.Thread(target=tm.sum, args=(x, (1, 2)), kwargs={"out": out})
    worker.start()
    saw_it_half_done = False
    while worker.is_alive():
        saw_it_half_done |= 0 < sum(map(bool, out.tolist())) < out.size
        time.sleep(0.001)
    assert saw_it_half_done


def test_threads_get_their_own_answers(kit):
    xs = [kit.put(np.full((1 << 17,), value, np.float32)) for value in range(4)]
    with ThreadPoolExecutor(4) as threads:
        answers = threads.map(lambda x: {kit.get(y).item() for y in [tm.mean(x) for _ in range(40)]}, xs)
    assert list(answers) == [{0}, {1}, {2}, {3}]


def resident_bytes():
    gc.collect()
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


class HeapInfo(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _fields_ = (("fields", ctypes.c_size_t * 10),)


def heap_bytes():
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapInfo
    fields = mallinfo2().fields
    return fields[4] + fields[7]  # in use, in mappings of their own and in arenas


def least_heap_bytes(kit, x):
    """On a GPU, JAX keeps 100 bytes for each program that it runs, and frees 40,000 of those at once.

    So this runs programs of JAX's own until that happens. It would not free what has leaked.
    """
    gc.collect()
    least = last = heap_bytes()
    for _ in range(1000 if kits.is_jax_on_gpu(kit) else 0):
        for _ in range(100):
            (x + x).block_until_ready()
        now = heap_bytes()
        least = min(least, now)
        if now < last - 1_000_000:
            break
        last = now
    return least


def test_nothing_leaks_over_100000_calls(kit):
    x, mask = kit.put(np.ones((2, 3))), kit.put(np.ones(3, bool))

    def five_calls(times):
        for _ in range(times):
            tm.sum(x, (0, 1), dtype="float32")
            tm.moments(x, 0, where=mask, missing=7)
            tm.dot(x, x)
            tm.transpose(x, [1, 0])
            with contextlib.suppress(ValueError):
                tm.sum(x, 5, where=mask)
        kit.get(tm.sum(x))  # JAX holds on to what it has queued, which on a busy GPU is much

    five_calls(10_000 if kits.is_jax_on_gpu(kit) else 1000)  # until JAX's heap has been at its largest
    before = least_heap_bytes(kit, x), sys.getallocatedblocks(), sys.getrefcount(x), sys.getrefcount(mask)
    resident = [resident_bytes()]
    for _ in range(4):
        five_calls(5000)
        resident.append(resident_bytes())
    assert least_heap_bytes(kit, x) - before[0] < 20_000 * 32  # the smallest block that malloc gives
    # This covers memory that is not from malloc. It can jump once by a huge page, where a leak keeps growing.
    assert sorted(np.diff(resident))[-2] < 5000 * 32
    assert sys.getallocatedblocks() - before[1] < 2000
    assert (sys.getrefcount(x), sys.getrefcount(mask)) == before[2:]
