"""For plugins that add a remote engine, such as Temporal.

The engine runs a `Coordinator` for each run, carries its `RemoteCall`s to a `Worker` through a
`Transport`, and lets boards read and steer runs through a `RemoteStore`.
"""

from callboard.deprecated.engines import Conductor, Dispatcher, Errand
from callboard.journal.records import ENDED, Record, RunHeader, RunSummary
from callboard.runs.backends.coordinator import Coordinator, Transport
from callboard.runs.backends.remote_call import RemoteCall
from callboard.runs.backends.remote_engine import (
    PagedStore,
    RemoteEngine,
    RemoteStore,
    StreamingStore,
)
from callboard.runs.backends.worker import Worker

__all__ = [
    "ENDED",
    "Conductor",
    "Coordinator",
    "Dispatcher",
    "Errand",
    "PagedStore",
    "Record",
    "RemoteCall",
    "RemoteEngine",
    "RemoteStore",
    "RunHeader",
    "RunSummary",
    "StreamingStore",
    "Transport",
    "Worker",
]
