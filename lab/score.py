"""Compares a findings.json with a story's truth."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import unquote_plus

from lab.truth import Step, Truth

# How far a finding's time may lie outside its step's. The way in is held closer, or a later login could pass for it.
WAY_IN_SLACK = timedelta(minutes=2)
STEP_SLACK = timedelta(minutes=10)
ALARMING = ("medium", "high", "critical")


@dataclass(frozen=True)
class Finding:
    title: str
    stage: str
    severity: str
    time: datetime | None
    # The title, description, IOCs and quotes. The lines around a quote are not claimed, and are left out.
    text: str

    @classmethod
    def of(cls, fields: dict[str, Any], memory_image: str) -> "Finding":
        citations = fields["citations"] or []
        quotes = [citation["quote"] for citation in citations]
        iocs = [ioc["value"] for ioc in fields["iocs"] or []]
        text = "\n".join([fields["title"], fields["description"], *iocs, *quotes, *map(unquote_plus, quotes)])
        # A process's start is counted from the boot, so it moves with every later step of the guest's clock.
        only_memory = bool(citations) and all(memory_image in citation["path"] for citation in citations)
        time = _time(fields["time"]) if fields["time"] and not only_memory else None
        return cls(fields["title"], fields["stage"], fields["severity"], time, text)

    def names(self, step: Step) -> bool:
        return any(all(_holds(self.text, word) for word in words) for words in step.values)

    def is_dated(self, start: datetime, end: datetime, slack: timedelta) -> bool:
        return self.time is not None and start - slack <= self.time <= end + slack


@dataclass(frozen=True)
class Score:
    truth: Truth
    verdict: str
    # What the report gives as the way in.
    way_in: Finding | None
    way_in_is_right: bool
    missed: list[Step]
    alarms: list[Finding]

    @property
    def found(self) -> int:
        return len(self.truth.steps) - len(self.missed)


def score(truth: Truth, result: dict[str, Any], memory_image: str = "memory.elf") -> Score:
    findings = {fields["id"]: Finding.of(fields, memory_image) for fields in result["findings"] or []}
    chain = [findings[link["finding"]] for link in result["chain"] or []]
    way_in = next((finding for finding in chain if finding.stage == "access"), None)
    return Score(
        truth=truth,
        verdict=result["verdict"],
        way_in=way_in,
        way_in_is_right=way_in is not None and _is_way_in(way_in, truth),
        missed=[step for step in truth.steps if not any(_tells(finding, step, truth) for finding in chain)],
        alarms=[finding for finding in findings.values() if finding.severity in ALARMING],
    )


def _is_way_in(finding: Finding, truth: Truth) -> bool:
    if not truth.steps:
        return False
    first = truth.steps[0]
    return finding.names(first) and finding.is_dated(first.start, first.end, WAY_IN_SLACK)


def _tells(finding: Finding, step: Step, truth: Truth) -> bool:
    end = truth.captured if step.lasting else step.end
    return finding.names(step) and (finding.time is None or finding.is_dated(step.start, end, STEP_SLACK))


def _holds(text: str, word: str) -> bool:
    """192.0.2.7 is not in 192.0.2.77, and "rm" is not in "form"."""
    before = r"(?<![A-Za-z0-9])" if word[0].isalnum() else ""
    after = r"(?![A-Za-z0-9])" if word[-1].isalnum() else ""
    return re.search(before + re.escape(word) + after, text) is not None


def _time(text: str) -> datetime:
    """Python 3.10 reads neither Z nor nanoseconds."""
    return datetime.fromisoformat(re.sub(r"\.\d+", "", text).replace("Z", "+00:00"))
