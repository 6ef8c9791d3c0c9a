"""One run from start to end: lock the target, ask, judge, close the snapshot."""

import traceback
from dataclasses import dataclass

from matchrun import __version__
from matchrun.batch.resume import NotResumableError, resumable_run, reusable_answers
from matchrun.batch.workers import Batch
from matchrun.cases.case import Case
from matchrun.cases.reader import read_cases
from matchrun.cases.selection import Selection
from matchrun.cli.progress import watching
from matchrun.cli.settings import Settings
from matchrun.cli.signals import run_until_signal
from matchrun.cli.streams import say
from matchrun.cli.targets import Local, Remote
from matchrun.errors import InputError, MatchrunError, NoVerdictError
from matchrun.gate.assessment import Assessment
from matchrun.gate.gates import Demands
from matchrun.gate.referee import Referee
from matchrun.matchers.retrying import RetryPolicy
from matchrun.matchers.whylog.client import Limits, MatchService
from matchrun.matchers.whylog.protocols import Search
from matchrun.matchers.whylog.requests import MAX_TOP_K
from matchrun.store.folder import TargetFolder
from matchrun.store.ledger import ScratchLedger
from matchrun.store.schema import Header, Options, now
from matchrun.store.writer import SnapshotWriter
from matchrun.text import printable


@dataclass(frozen=True)
class Run:
    settings: Settings
    service: Remote | Local
    selection: Selection
    demands: Demands
    fail_on_regression: bool
    label: str | None
    resume: bool
    quiet: bool

    def carry_out(self) -> Assessment:
        try:
            return self._carry_out()
        except MatchrunError:
            raise
        except Exception:
            trace = self.service.redact(traceback.format_exc().rstrip())
            raise NoVerdictError(f"crashed, so there is no verdict\n{trace}") from None

    def _carry_out(self) -> Assessment:
        every_case = read_cases(self.service.case_file)
        cases = self.selection.require(every_case)
        options = self._options()
        folder = TargetFolder(self.settings.results, self.service.target.name)
        with folder.locked():
            referee = Referee(folder, self.settings.baseline, say)
            ledger = ScratchLedger(folder.scratch_file, self.service.target.url)
            with self._open_snapshot(folder, options, cases) as writer:
                stopped = run_until_signal(self._ask(writer, options, every_case, ledger))
                snapshot = writer.snapshot()
                assessment = referee.assess(snapshot, self.demands, self.fail_on_regression)
                assessment.stopped = stopped
                writer.finish(referee.record(snapshot, assessment))
        return assessment

    def _options(self) -> Options:
        settings = self.settings
        if settings.protocol == "inline" and settings.meeting_id:
            raise InputError("--meeting-id matches a stored meeting, so it cannot be inline")
        if settings.protocol != "inline" and settings.top_k > MAX_TOP_K:
            raise InputError(f"--top-k: the service returns at most {MAX_TOP_K}")
        from_settings = settings.model_dump(include=set(Options.model_fields))
        return Options(**from_settings, headers_digest=self.service.headers_digest)

    def _open_snapshot(
        self, folder: TargetFolder, options: Options, cases: list[Case]
    ) -> SnapshotWriter:
        header = Header(
            tool_version=__version__,
            started_at=now(),
            target=self.service.target,
            options=options,
            label=self.label and printable(self.label),
            selection=self.selection,
            case_count=len(cases),
        )
        if not self.resume:
            return SnapshotWriter(folder.next_run_file(), header, cases)
        try:
            newest = resumable_run(folder, header)
        except NotResumableError as obstacle:
            self._note(f"starting afresh: {obstacle}")
            return SnapshotWriter(folder.next_run_file(), header, cases)
        self._note(f"resuming {newest.name}")
        # A finished snapshot never changes, so its answers move on into a new one.
        path = folder.next_run_file() if newest.closing else newest.path
        header = header.model_copy(update={"label": header.label or newest.header.label})
        return SnapshotWriter(path, header, cases, reusable_answers(newest, cases))

    async def _ask(
        self, writer: SnapshotWriter, options: Options, cases: list[Case], ledger: ScratchLedger
    ) -> str | None:
        settings = self.settings
        ids = {case.application_id for case in cases}
        search = Search(list(self.service.target.repository_ids), options.top_k, ids)
        retry = RetryPolicy(settings.retries, settings.backoff)
        limits = Limits(settings.concurrency, settings.timeout, retry, settings.rate)
        async with self.service.connected() as connection:
            with watching(len(writer.unanswered()), quiet=self.quiet) as watcher:
                service = MatchService(connection, search, limits, ledger, watcher.retrying)
                batch = Batch(service, writer, watcher)
                return await batch.run(options, settings.concurrency, settings.deadline)

    def _note(self, message: str) -> None:
        if not self.quiet:
            say(message)
