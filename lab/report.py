"""Puts scores into words."""

from lab.score import Finding, Score


def details(score: Score) -> str:
    """The verdict, and everything that the investigator got wrong."""
    lines = [f"{score.truth.story}: {score.verdict}"]
    if not score.truth.steps:
        lines += [f"  {finding.severity}: {_finding(finding)}" for finding in score.alarms]
    elif not score.way_in_is_right:
        lines.append(f"  wrong way in: {_finding(score.way_in) if score.way_in else 'none given'}")
    for step in score.missed:
        values = " | ".join(" + ".join(words) for words in step.values)
        lines.append(f"  missed: {step.start:%m-%d %H:%M:%S} {step.what} ({values})")
    return "\n".join(lines)


def totals(scores: list[Score]) -> str:
    """A Markdown table for the intrusions, and one for the clean hosts."""
    intrusions = [score for score in scores if score.truth.steps]
    clean = [score for score in scores if not score.truth.steps]
    tables = [_intrusions(intrusions)] if intrusions else []
    tables += [_clean(clean)] if clean else []
    return "\n\n".join(tables)


def _intrusions(scores: list[Score]) -> str:
    rows = [["Intrusion", "Verdict", "Way in", "Steps in the chain"]]
    for score in scores:
        way_in = "right" if score.way_in_is_right else "wrong"
        rows.append([score.truth.story, score.verdict, way_in, f"{score.found} of {len(score.truth.steps)}"])
    right = sum(score.way_in_is_right for score in scores)
    found = sum(score.found for score in scores)
    steps = sum(len(score.truth.steps) for score in scores)
    rows.append(
        [
            "All",
            _compromised(scores),
            f"{right} of {len(scores)} right",
            f"{found} of {steps} ({100 * found // steps}%)",
        ]
    )
    return _table(rows)


def _clean(scores: list[Score]) -> str:
    rows = [["Clean host", "Verdict", "Findings from medium up"]]
    rows += [[score.truth.story, score.verdict, str(len(score.alarms))] for score in scores]
    rows.append(["All", _compromised(scores), str(sum(len(score.alarms) for score in scores))])
    return _table(rows)


def _compromised(scores: list[Score]) -> str:
    return f"{sum(score.verdict == 'compromised' for score in scores)} of {len(scores)} compromised"


def _finding(finding: Finding) -> str:
    when = f"{finding.time:%m-%d %H:%M:%S}" if finding.time else "undated"
    return f"{when} {finding.title!r}"


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in ruled)
