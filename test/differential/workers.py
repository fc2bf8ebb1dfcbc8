"""Long-lived processes that check kernels. A crash, a hang or a lost CUDA context costs one kernel and one process."""

import multiprocessing
import os
import re
import signal
import sys
import tempfile
import time
from dataclasses import replace
from multiprocessing.connection import wait

from checks import REFUSED, Verdict

CRASHED, TIMED_OUT = "crashed", "timed out"
CAUSE = re.compile("Assertion|UNREACHABLE|error:")
FORKS = multiprocessing.get_context("fork")


def serve(connection, log, make_checker):
    os.setpgrp()  # so that a ptxas that it started ends with it
    os.dup2(log.fileno(), sys.stdout.fileno())
    os.dup2(log.fileno(), sys.stderr.fileno())
    checker = make_checker()
    connection.send(None)
    while True:
        for verdict in checker.check(connection.recv()):
            connection.send(verdict)
        connection.send(None)


class Worker:
    def __init__(self, make_checker, timeout):
        self.log = tempfile.TemporaryFile("a+b", buffering=0)
        self.connection, theirs = FORKS.Pipe()
        self.process = FORKS.Process(target=serve, args=(theirs, self.log, make_checker), daemon=True)
        self.process.start()
        theirs.close()
        self.timeout, self.deadline = timeout, time.monotonic() + max(timeout, 60)
        self.case, self.verdicts, self.is_lost = None, [], False

    def begin(self, case):
        self.log.truncate(0)
        self.case, self.verdicts, self.deadline = case, [], time.monotonic() + self.timeout
        self.connection.send(case)

    def printed(self):
        self.log.seek(0)
        return self.log.read().decode(errors="replace").strip().splitlines()

    def printed_cause(self, otherwise):
        return next((line for line in self.printed() if CAUSE.search(line)), otherwise)[-300:]

    def lose(self, outcome, reason):
        self.verdicts.append(Verdict(outcome, reason))
        self.is_lost = True

    def has_finished(self):
        """Takes in what the process has sent. True once it has started, finished its case, or been lost."""
        try:
            while self.connection.poll():
                verdict = self.connection.recv()
                if not verdict:
                    return True
                if verdict.outcome == REFUSED:  # MLIR prints the cause, and raises only that a pass failed
                    verdict = replace(verdict, reason=self.printed_cause(verdict.reason))
                self.verdicts.append(verdict)
                self.deadline, self.is_lost = time.monotonic() + self.timeout, verdict.spoils_process
        except (EOFError, ConnectionError):
            self.process.join()
            self.lose(CRASHED, f"exit {self.process.exitcode}: {self.printed_cause(''.join(self.printed()[-1:]))}")
        if not self.is_lost and time.monotonic() > self.deadline:
            self.lose(TIMED_OUT, f"no answer in {self.timeout:g} s")
        return self.is_lost

    def stop(self):
        self.log.close()
        try:
            os.killpg(self.process.pid, signal.SIGKILL)
        except ProcessLookupError:
            self.process.kill()


class Pool:
    def __init__(self, jobs, make_checker, timeout):
        self.start_worker = lambda: Worker(make_checker, timeout)
        self.jobs, self.idle, self.busy = jobs, [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.idle + self.busy:
            worker.stop()

    def check(self, cases, end=float("inf")):
        """Yields each case with its verdicts. Those in hand when the monotonic clock reaches `end` stay in `busy`."""
        cases = iter(cases)
        waiting = next(cases, None)
        while (waiting or any(worker.case for worker in self.busy)) and time.monotonic() < end:
            while waiting and self.idle:
                self.busy.append(self.idle.pop())
                self.busy[-1].begin(waiting)
                waiting = next(cases, None)
            while waiting and len(self.busy) < self.jobs:
                self.busy.append(self.start_worker())
            wait([worker.connection for worker in self.busy], timeout=0.5)
            for worker in [worker for worker in self.busy if worker.has_finished()]:
                self.busy.remove(worker)
                if worker.is_lost:
                    worker.stop()
                else:
                    self.idle.append(worker)
                if worker.case:
                    yield worker.case, worker.verdicts
                elif worker.is_lost:
                    raise SystemExit(f"a worker could not start: {worker.verdicts[0].reason}")
