"""One contender in a process of its own, so that its start-up time and memory are its own too.

This module is all that the process imports before the contender itself.
"""

import importlib
import multiprocessing
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from benchmarks.speed.memory import peak_mb
from edge.errors import UserError


@dataclass(frozen=True)
class Contender:
    """One way from JPEG bytes to coverage, ours or a peer, and how to build it."""

    name: str
    factory: str
    """"module:name" of what builds it. The result maps a location and JPEG bytes to an in-system mask."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    is_ours: bool = False
    original_of: str | None = None
    """For a peer: the one model of ours that it is the original of."""
    takes_many: bool = False
    """Whether its factory takes `many=True`, and then has a `many` that maps a location and pictures to masks."""


class Runner:
    """A contender's process, which times the frames that it is sent."""

    def __init__(self, contender: Contender, threads: int, first: tuple[str, bytes], *, many: bool = False) -> None:
        """Start-up runs from launching Python to the first frame's result."""
        self.contender = contender
        context = multiprocessing.get_context("spawn")
        self.detail = ""
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, contender, threads, many), daemon=True)
        started = time.perf_counter()
        self._process.start()
        theirs.close()
        location, picture = first
        self.run(location, [picture] * (threads if many else 1))
        self.start_seconds = time.perf_counter() - started

    def run(self, location: str, pictures: list[bytes]) -> tuple[float, list[Any]]:
        """The seconds taken inside the process, and the masks."""
        try:
            self._pipe.send((location, pictures))
            reply = self._pipe.recv()
        except EOFError, OSError:
            raise UserError(f"{self.contender.name} ended unexpectedly") from None
        if isinstance(reply, str):
            raise UserError(f"{self.contender.name}: {reply}")
        seconds, masks, self.detail = reply
        return seconds, masks

    def finish(self) -> float | None:
        """End the process, and return its peak memory in MB."""
        assert self._process.pid
        peak = peak_mb(self._process.pid)
        self._process.kill()
        self._process.join()
        return peak


def _serve(pipe: Connection, contender: Contender, threads: int, many: bool) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The parent's stdout is for results.
    os.environ["OMP_NUM_THREADS"] = str(threads)
    if hasattr(os, "sched_setaffinity"):  # Not every peer takes a thread count, but all obey this.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    module, _, name = contender.factory.partition(":")
    location, pictures = pipe.recv()
    try:
        options = {"threads": threads, **contender.arguments, **({"many": True} if many else {})}
        predict = getattr(importlib.import_module(module), name)(**options)
        model = getattr(predict, "model", None)
        detail = f"{model.variant}, {model.device}" if contender.is_ours and model else ""
        while True:
            started = time.perf_counter()
            masks = list(predict.many(location, pictures)) if many else [predict(location, own) for own in pictures]
            pipe.send((time.perf_counter() - started, masks, detail))
            location, pictures = pipe.recv()
    except UserError as error:
        pipe.send(str(error))
