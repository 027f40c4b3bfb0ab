"""Signals and forks during an evaluation. The work here is far too long to run to its end."""

import contextlib
import os
import signal
import threading
import time

import numpy as np
import pytest

import lanefold as lf

ENDLESS = 1 << 50


@contextlib.contextmanager
def signals(handler):
    """Calls the handler again and again, as the process uses the CPU."""
    before = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def interrupt(*_):
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    raise KeyboardInterrupt


def endless(*shape):
    return lf.sin(lf.iota(shape or ENDLESS, lf.float64))


def slow(*shape):
    """For results that need memory: each element takes thousands of steps."""
    x = lf.iota(shape, lf.float32)
    for _ in range(20_000):
        x = lf.j0(x)
    return x


def into_new(value):
    return lf.into(np.empty(()), value)


def select(mask):
    return lf.into(np.empty(1, int), np.empty((), int), lf.nonzero(mask))


# A verb, and what makes its argument.
WORK = {
    "fold": (lf.read, lambda: lf.sum(endless())),
    "exact fold": (lf.read, lambda: lf.sum(endless(), exact=True)),
    "store": (lf.eval, lambda: slow(1 << 24)),
    "scan": (lf.eval, lambda: lf.inclusive_scan(slow(1 << 24))),
    "selection": (lf.run, lambda: select(endless())),
    "long lines": (lf.read, lambda: lf.sum(endless(2, ENDLESS), axis=1)),
    "columns": (lf.read, lambda: lf.sum(slow(1 << 18, 64), axis=0)),
    "scan of lines": (lf.eval, lambda: lf.inclusive_scan(slow(2, 1 << 23), axis=1)),
    "median": (lf.read, lambda: lf.median(endless())),
    "top_k": (lf.read, lambda: lf.top_k(endless(), 10)[1]),
    "sort of lines": (lf.eval, lambda: lf.sort(slow(1 << 12, 1 << 12))),
    "groups": (lf.read, lambda: lf.sum(endless(), by=lf.groups(lf.iota(ENDLESS) % 3, 3))),
    "groups of rows": (lf.read, lambda: lf.sum(slow(1 << 18, 64), axis=0, by=lf.groups(0, 3))),
    "windows": (lf.eval, lambda: lf.sum(slow(1 << 24), window=1000)),
    "describe": (lf.describe, endless),
    "compare": (lambda x: lf.compare(x, x), endless),
    "plan": (lf.Plan.run, lambda: lf.compile(into_new(lf.max(endless())))),
    "copy": (lambda x: lf.copy(np.empty(()), x), lambda: lf.max(endless())),
}


@pytest.mark.parametrize(("verb", "make"), WORK.values(), ids=WORK)
def test_ctrl_c_ends_an_evaluation_and_the_library_goes_on(verb, make):
    work = make()
    with pytest.raises(KeyboardInterrupt), signals(interrupt):
        verb(work)
    assert lf.read(lf.sum(lf.iota(10**6))) == 499999500000


def test_an_interrupted_update_changes_nothing():
    seen = lf.Accumulator()
    seen.update(lf.sum(endless(10)))
    before = seen.read()
    with pytest.raises(KeyboardInterrupt), signals(interrupt):
        seen.update(lf.sum(endless()))
    assert seen.read() == before
    seen.update(lf.sum(endless(10)))
    assert seen.read() == 2 * before


def test_a_handler_may_evaluate_and_the_evaluation_goes_on():
    def work(size):
        return lf.describe(lf.iota(size)).sum, lf.read(lf.sum(lf.iota(size) & 1))

    inner = []
    with signals(lambda *_: inner.append(work(1000))):
        while len(inner) < 10:
            assert work(1 << 28) == ((1 << 27) * ((1 << 28) - 1), 1 << 27)
    assert set(inner) == {(499500, 500)}


def test_a_handler_may_read_an_accumulator_but_not_update_it():
    seen, readings = lf.Accumulator(), []
    seen.update(lf.sum(endless(1)))

    def handler(*_):
        readings.append(seen.read())
        seen.update(lf.sum(endless(1)))

    with pytest.raises(RuntimeError, match="during its update"), signals(handler):
        seen.update(lf.sum(endless()))
    assert readings[0] == 0


def in_child(check):
    child = os.fork()
    if child == 0:
        signal.alarm(60)
        try:
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_during_an_update_has_the_earlier_blocks(device):
    ones = lf.copy_to(device, np.ones(1, int)).broadcast_to(1 << 24)
    seen, done = lf.Accumulator(), threading.Event()
    seen.update(lf.sum(ones))

    def keep_updating():
        while not done.is_set():
            seen.update(lf.sum(ones))

    def check():
        try:
            before = seen.read()
            seen.update(lf.sum(ones))
        except RuntimeError as error:
            return device.kind != "cpu" and "forked" in str(error)
        return before % ones.size == 0 and seen.read() == before + ones.size

    thread = threading.Thread(target=keep_updating)
    thread.start()
    try:
        for _ in range(10):
            time.sleep(0.001)
            assert in_child(check)
    finally:
        done.set()
        thread.join()
