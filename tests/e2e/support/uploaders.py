"""Simulated hosts that upload without pause, and repeat what was not acknowledged."""

import http.client
import random
import threading
import time
from collections import Counter

from support.fleet import hours_ago
from support.truth import wait_until


class Uploaders:
    """Use it in a `with`. Leaving waits until every upload that was begun is acknowledged."""

    def __init__(self, servers, hosts=6):
        self.acknowledged = Counter()
        self.count = 0
        self.failures = Counter()  # by status; None when no answer came
        self._servers = servers
        self._lock = threading.Lock()
        self._stopping = self._abandoned = False
        self._threads = [threading.Thread(target=self._run, args=(n,)) for n in range(hosts)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, error_type, *_):
        self._stopping = True
        try:
            if not error_type:
                wait_until(lambda: not any(t.is_alive() for t in self._threads), "the last uploads")
        finally:
            self._abandoned = True

    def wait_for_more(self, count):
        goal = self.count + count
        wait_until(lambda: self.count >= goal, "more uploads")

    def _attempt(self, server, name, stacks, when):
        try:
            return server.ingest(name, stacks, when, status=None).status
        except (OSError, http.client.HTTPException):
            return None

    def _run(self, host):
        chance = random.Random(host)
        when = hours_ago(12)
        while not self._stopping:
            when += 1
            stacks = {f"main;f{chance.randrange(3000)}": chance.randint(1, 99) for _ in range(20)}
            name = f"load{{host=h{host}}}"
            while (
                status := self._attempt(chance.choice(self._servers), name, stacks, when)
            ) != 200:
                if self._abandoned:
                    return
                with self._lock:
                    self.failures[status] += 1
                time.sleep(0.02)
            with self._lock:
                self.acknowledged.update(stacks)
                self.count += 1
