"""Decides, from repeated looks at a folder, which inputs have finished arriving."""

from collections.abc import Sequence
from dataclasses import dataclass

from respectra.readers.source import Input
from respectra.stages import identity
from respectra.stages.outcome import Outcome

PATIENCE = 8  # times `settle`: how long a copy may stall, or a companion lag, before it is judged
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 5.0, 600.0


@dataclass(slots=True)
class _Seen:
    stamp: str
    since: float
    due: float | None  # None once nothing more is to be done until the files change
    retries: int = 0


class Arrivals:
    def __init__(self, settle: float) -> None:
        self._settle = settle
        self._seen: dict[str, _Seen] = {}

    def ready(self, items: Sequence[Input], now: float) -> list[Input]:
        """Those unchanged for long enough. What has gone from the folder is forgotten."""
        earlier, self._seen, ready = self._seen, {}, []
        for item in items:
            stamp, seen = identity.stamp(identity.files_of(item)), earlier.get(item.path)
            if seen is None or seen.stamp != stamp:
                may_grow = item.band_labels or (item.white is None) != (item.dark is None)
                seen = _Seen(stamp, now, now + self._settle * (PATIENCE if may_grow else 1))
            self._seen[item.path] = seen
            if seen.due is not None and seen.due <= now:
                ready.append(item)
        return ready

    def next_due(self) -> float | None:
        return min((seen.due for seen in self._seen.values() if seen.due is not None), default=None)

    def is_final(self, outcome: Outcome, began: float) -> bool:
        """Take in an outcome. A young file that failed may only be a stalled copy, so nobody
        hears of it until it has stayed the same for a while."""
        seen = self._seen[outcome.input]
        mature = seen.since + self._settle * PATIENCE
        seen.due = None
        if outcome.status == "failed" and began < mature:
            seen.due = mature
            return False
        if outcome.transient:
            seen.due = began + min(_FIRST_RETRY_SECONDS * 2**seen.retries, _LAST_RETRY_SECONDS)
            seen.retries = min(seen.retries + 1, 16)
        return True
