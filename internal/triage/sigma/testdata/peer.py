"""Runs Sigma rules with pySigma's SQLite backend: peer.py RULES EVENTS [EVENTS_TO_SEED_FOR_EACH_RULE].

EVENTS has a JSON object on each line, with a log source and its fields. Seeded events are added to it.
The output gives the line numbers that each rule matched, and the seconds that each step took.
"""

import json
import random
import re
import sqlite3
import sys
import time
from collections import defaultdict
from pathlib import Path

from seeding import TEXT, events_for
from sigma.backends.sqlite import sqliteBackend
from sigma.collection import SigmaCollection
from sigma.exceptions import SigmaError
from sigma.processing.pipeline import ProcessingPipeline

# What postmortem's manual says of Zeek's http.log, as a pipeline.
PIPELINE = """
name: zeek
priority: 10
transformations:
  - type: field_name_mapping
    mapping: {c-uri: uri, c-useragent: user_agent}
    rule_conditions: [{type: logsource, product: zeek, service: http}]
"""


def source_of(rule):
    return "/".join(filter(None, [rule.logsource.product, rule.logsource.category, rule.logsource.service]))


def convert(folder):
    rules = SigmaCollection.load_ruleset([folder]).rules
    backend = sqliteBackend(ProcessingPipeline.from_yaml(PIPELINE), collate_nocase=True, fulltext_field=TEXT)
    queries, refused, columns = [], {}, defaultdict(set)
    for rule in rules:
        try:
            queries.append((rule, backend.convert_rule(rule)))
            columns[source_of(rule)].update(backend.required_fields(rule))
        except SigmaError as error:
            refused[str(rule.id)] = str(error)
    return sorted(queries, key=lambda pair: str(pair[0].id)), refused, columns


def load(path, columns):
    """Gives each log source a database with only its own events, and only the columns that its rules read."""
    rows = defaultdict(list)
    names = {source: sorted(fields) for source, fields in columns.items()}
    with path.open(encoding="utf-8", newline="\n") as file:
        for number, line in enumerate(file):
            event = json.loads(line)
            rows[event["source"]].append([number, *map(event["fields"].get, names.get(event["source"], []))])
    databases = {}
    for source, fields in names.items():
        database = databases[source] = sqlite3.connect(":memory:")
        database.create_function("regexp", 2, lambda pattern, text: text is not None and bool(re.search(pattern, text)))
        declared = "".join(f', "{name}" {"INTEGER" if name.endswith("Id") else "TEXT"}' for name in fields)
        database.execute(f"CREATE TABLE logs (line INTEGER{declared})")
        database.executemany("INSERT INTO logs VALUES (?" + ", ?" * len(fields) + ")", rows[source])
    return databases


def main(folder, events, seeded="0"):
    began = time.perf_counter()
    queries, refused, columns = convert(Path(folder))
    converting = time.perf_counter() - began
    with Path(events).open("a", encoding="utf-8") as file:
        for rule, _ in queries:
            for fields in events_for(rule, int(seeded), random.Random(str(rule.id))):
                print(json.dumps({"source": source_of(rule), "fields": fields, "for": str(rule.id)}), file=file)
    began = time.perf_counter()
    databases = load(Path(events), columns)
    loaded = time.perf_counter()
    matches = {
        str(rule.id): sorted({row[0] for query in texts for row in databases[source_of(rule)].execute(query)})
        for rule, texts in queries
    }
    seconds = {"convert": converting, "load": loaded - began, "query": time.perf_counter() - loaded}
    json.dump({"matches": matches, "refused": refused, "seconds": seconds}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
