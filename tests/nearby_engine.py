"""A second remote engine, made of `callboard.engines` alone, which keeps its runs in memory."""

import asyncio
import json
import time
from dataclasses import dataclass, field

from callboard import hookimpl
from callboard.engines import ENDED, Conductor, Errand, Record, RemoteEngine, RunHeader, RunSummary


def over_a_wire(value):
    return json.loads(json.dumps(value))


@dataclass
class Kept:
    """One run, and the `Dispatcher` of its errands."""

    header: RunHeader
    board: object
    journal: list = field(default_factory=list)

    now = staticmethod(time.time)

    @property
    def status(self):
        statuses = [each.data["status"] for each in self.journal if each.kind == "status"]
        return statuses[-1] if statuses else "running"

    async def breathe(self):
        await asyncio.sleep(0)

    async def send(self, errand):
        errand = Errand(errand.key, over_a_wire(errand.call), errand.recall)
        return over_a_wire(await self.board.worker().perform(self.header, errand))

    def take_up(self):
        limits = vars(self.board.environment.limits)
        self.conductor = Conductor(self.header, self.journal, self, limits=limits, fan_out=32)
        self.conducting = asyncio.create_task(self.conductor.conduct())

    def keep_news(self):
        news = [Record(*over_a_wire(each)) for each in self.conductor.news()]
        self.journal += news
        self.board.worker().announce(self.header, news)


class Nearby:
    """The plugin, and its `RemoteStore`. `board` is the one that does the work."""

    def __init__(self):
        self.board, self.runs = None, {}

    @hookimpl
    def callboard_engines(self):
        return [RemoteEngine("nearby", lambda environment: self)]

    async def start(self, header):
        run = Kept(header, self.board)
        if self.runs.setdefault(header.id, run) is run:
            run.take_up()
        return self.runs[header.id] is run

    async def header(self, run_id):
        return self.runs[run_id].header if run_id in self.runs else None

    async def read(self, run_id):
        run, seen = self.runs[run_id], None
        while seen is None or seen < len(run.journal) or run.status not in ENDED:
            run.keep_news()
            if seen != len(run.journal):
                batch, seen = run.journal[seen:], len(run.journal)
                yield batch
            await asyncio.sleep(0.001)

    async def signal(self, run_id, signal):
        run = self.runs[run_id]
        if all(each.key != signal.key for each in run.journal):
            run.journal.append(signal)
            run.conductor.hear(signal)

    async def reopen(self, run_id, records):
        self.runs[run_id].journal += records
        self.runs[run_id].take_up()

    async def holdup(self, run_id):
        return None

    async def summaries(self):
        def summary(run):
            run.keep_news()
            header, project = run.header, run.header.board["project"]
            times = header.created, header.created
            return RunSummary(header.id, project, header.workflow, run.status, *times)

        return [*map(summary, self.runs.values())]

    async def delete(self, run_ids):
        for run_id in run_ids:
            del self.runs[run_id]
