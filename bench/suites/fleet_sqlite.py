"""A server on SQLite, under simulated agents."""

from harness import Bench
from simulated_fleet import Trial


def run(bench: Bench) -> None:
    Trial(bench, [], lambda server: server.metric("stored_bytes")).run()
