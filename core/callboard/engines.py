"""For plugins that add an engine: where its runs are kept, interpreted and performed."""

from callboard.runs.records import ENDED, Record, RunHeader, RunSummary
from callboard.runs.remote import RemoteEngine, RemoteStore
from callboard.workflow.conductor import Conductor, Dispatcher
from callboard.workflow.errands import Errand
from callboard.workflow.worker import Worker

__all__ = [
    "ENDED",
    "Conductor",
    "Dispatcher",
    "Errand",
    "Record",
    "RemoteEngine",
    "RemoteStore",
    "RunHeader",
    "RunSummary",
    "Worker",
]
