"""The lab's scorer. Playing a story needs QEMU, and is left to `make lab`."""

import json
import sys
from datetime import datetime, timedelta, timezone

import pytest

from lab import report
from lab.__main__ import main
from lab.play import story_names
from lab.score import score
from lab.truth import Step, Truth

NOON = datetime(2026, 3, 2, 12, tzinfo=timezone.utc)


def minute(number):
    return NOON + timedelta(minutes=number)


LOGIN = Step("Logs in", [["192.0.2.7"]], minute(0), minute(1))
WIPE = Step("Deletes the backups", [["rm", "/srv/backup"], ["backups.tgz"]], minute(30), minute(31))
JOB = Step("Adds a job", [["/etc/cron.d/sync"]], minute(60), minute(61), lasting=True)
INTRUSION = Truth("break_in", "", [LOGIN, WIPE, JOB], minute(600))
CLEAN = Truth("quiet", "", [], minute(600))


def finding(at, title="", stage="impact", severity="high", description="", iocs=(), citations=()):
    return {
        "title": title,
        "description": description,
        "stage": stage,
        "severity": severity,
        "time": None if at is None else f"{minute(at):%Y-%m-%dT%H:%M:%S}.123456789Z",
        "iocs": [{"value": value} for value in iocs],
        "citations": [{"path": "var/log/syslog", "quote": ""} | citation for citation in citations],
    }


def result(*chain, others=(), verdict="compromised"):
    findings = [fields | {"id": f"F-{number}"} for number, fields in enumerate([*chain, *others])]
    links = [{"finding": fields["id"]} for fields in findings[: len(chain)]]
    return {"verdict": verdict, "findings": findings[::-1], "chain": links}


RIGHT = result(
    finding(0, "from 192.0.2.7.", "access"), finding(30, "rm -r /srv/backup"), finding(60, "/etc/cron.d/sync")
)


def test_a_right_report_gets_full_marks():
    marks = score(INTRUSION, RIGHT)
    assert (marks.way_in_is_right, marks.found, marks.missed) == (True, 3, [])


def test_an_empty_report_gets_nothing():
    marks = score(INTRUSION, {"verdict": "no_evidence_of_compromise", "findings": None, "chain": None})
    assert (marks.way_in_is_right, marks.found) == (False, 0)


def test_one_finding_that_names_everything_tells_only_the_step_of_its_time():
    everything = finding(0, "192.0.2.7 rm /srv/backup /etc/cron.d/sync", "access")
    assert score(INTRUSION, result(everything)).missed == [WIPE, JOB]


@pytest.mark.parametrize(
    "chain",
    [
        pytest.param([finding(0, "192.0.2.77", "access")], id="a longer address"),
        pytest.param([finding(5, "192.0.2.7", "access")], id="a later login"),
        pytest.param([finding(-5, "192.0.2.7", "access")], id="an earlier login"),
        pytest.param([finding(None, "192.0.2.7", "access")], id="undated"),
        pytest.param([finding(0, "192.0.2.7", "execution")], id="another stage"),
        pytest.param([finding(-1, "192.0.2.9", "access"), finding(0, "192.0.2.7", "access")], id="second in line"),
    ],
)
def test_a_wrong_way_in(chain):
    assert not score(INTRUSION, result(*chain)).way_in_is_right


@pytest.mark.parametrize(
    ("step", "told", "counts"),
    [
        pytest.param(WIPE, finding(30, description="backups.tgz"), True, id="in the description"),
        pytest.param(WIPE, finding(30, iocs=["rm -rf /srv/backup/*"]), True, id="in an IOC"),
        pytest.param(WIPE, finding(30, citations=[{"quote": 'a0="rm" a1="/srv/backup"'}]), True, id="in a quote"),
        pytest.param(WIPE, finding(30, citations=[{"quote": "?c=rm+%2Fsrv%2Fbackup"}]), True, id="in a URL"),
        pytest.param(WIPE, finding(30, citations=[{"after": "backups.tgz"}]), False, id="only near a quote"),
        pytest.param(WIPE, finding(30, "ls /srv/backup"), False, id="one word of two"),
        pytest.param(WIPE, finding(30, "a form in /srv/backup"), False, id="inside another word"),
        pytest.param(WIPE, finding(None, "backups.tgz"), True, id="undated"),
        pytest.param(WIPE, finding(90, "backups.tgz"), False, id="too late"),
        pytest.param(JOB, finding(500, "/etc/cron.d/sync"), True, id="a job's later run"),
        pytest.param(JOB, finding(0, "/etc/cron.d/sync"), False, id="before the job"),
        pytest.param(JOB, finding(0, "/etc/cron.d/sync", citations=[{"path": "memory.elf"}]), True, id="in memory"),
    ],
)
def test_whether_a_finding_tells_a_step(step, told, counts):
    assert (step not in score(INTRUSION, result(told)).missed) == counts


def test_a_finding_outside_the_chain_tells_nothing():
    marks = score(INTRUSION, result(others=[finding(0, "192.0.2.7", "access")]))
    assert (marks.way_in_is_right, marks.found) == (False, 0)


def test_a_clean_host_lists_its_findings_from_medium_up():
    others = [finding(0, "A new key", severity="low"), finding(1, "A new job", severity="medium")]
    marks = score(CLEAN, result(others=others, verdict="suspicious"))
    assert report.details(marks) == "quiet: suspicious\n  medium: 03-02 12:01:00 'A new job'"


def test_totals_add_up_the_stories():
    poor = result(finding(30, "backups.tgz"), verdict="suspicious")
    table = report.totals([score(INTRUSION, RIGHT), score(INTRUSION, poor), score(CLEAN, RIGHT)])
    rows = [[cell.strip() for cell in line.split("|")[2:-1]] for line in table.splitlines() if "| All" in line]
    assert rows == [["1 of 2 compromised", "1 of 2 right", "4 of 6 (66%)"], ["1 of 1 compromised", "3"]]


@pytest.fixture
def score_command(tmp_path):
    """Scores a folder in which every story has been played, with a program that always gives one report."""
    for name in story_names():
        (tmp_path / name).mkdir(parents=True)
        Truth(name, "", INTRUSION.steps, INTRUSION.captured).write(tmp_path / name / "truth.json")
    program = tmp_path / "investigator"
    program.write_text(f"#!{sys.executable}\nprint({json.dumps(RIGHT)!r})\n")
    program.chmod(0o755)
    return ["score", "--out", str(tmp_path), "--binary", str(program), "--evidence", "logs"]


def test_held_stories_are_scored_only_on_request_and_apart(score_command, capsys):
    main([*score_command])
    usual = capsys.readouterr().out
    main([*score_command, "--held"])
    held = capsys.readouterr().out
    for name in story_names():
        assert (name in usual, name in held) == (not name.startswith("held/"), name.startswith("held/"))
    with pytest.raises(SystemExit, match="held/first is not one of"):
        main([*score_command, "held/first"])
