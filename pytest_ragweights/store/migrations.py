"""What earlier releases stored, brought to today's format as it is read.

No other module knows those formats, but for a user's `compact.json`: `models/compact/prompts.py` fills in its
format 1 from our own prompts, since the models read that file and may not import this layer.

The files stay as they are, but for the API's database.
Formats 1 and 2 were scored by the rules with the same number.
"""

import json
from contextlib import suppress
from typing import Any, TypedDict

import msgspec

from ..compare.findings import run_findings
from ..core.baseline import BASELINE_FORMAT
from ..core.draws import NO_ANSWER
from ..core.findings import Finding, decide
from ..core.results import RUN_FORMAT, Run, SampleResult

Json = dict[str, Any]

# msgspec reads the fields that are packed, which are most of a line, and leaves the others to the model.
_FIELDS = dict.fromkeys(SampleResult.model_fields, Any) | {
    name: SampleResult.model_fields[name].annotation for name in ("metrics", "digests", "clue")
}
_RESULTS = msgspec.json.Decoder(TypedDict("Line", _FIELDS, total=False))  # type: ignore[operator]


def migrated_baseline(data: Json) -> Json:
    found = data["format"]
    if found == BASELINE_FORMAT:
        return data
    with suppress(AttributeError, KeyError, TypeError):  # validation then says what is wrong
        for line in data["samples"].values():
            line["digest"] = line.get("text_digest", "")
            if found == 1 and not line.get("answer"):
                line.setdefault("misses", [NO_ANSWER])
    return data | {"format": BASELINE_FORMAT, "rules": found}


def migrated_head(head: Json) -> Json:
    """The content of run.json."""
    found = head["format"]
    return head if found == RUN_FORMAT else head | {"format": RUN_FORMAT, "rules": found}


def read_result(text: str | bytes, found: int) -> SampleResult:
    """A line of evidence.jsonl, from a run of the format `found`."""
    if found == RUN_FORMAT:
        return SampleResult.model_validate(_RESULTS.decode(text))
    return SampleResult.model_validate(_migrated_result(json.loads(text)))


def _migrated_result(result: Json) -> Json:
    is_known = isinstance(result, dict) and result.get("known_failure") and result.get("outcome") == "failed"
    return result | {"outcome": "known"} if is_known else result


def migrated_run(run: Run, found: int) -> Run:
    """The run, with what its format left to be worked out from the samples. Its verdict stands."""
    if found == RUN_FORMAT:
        return run
    findings = list(run_findings(run, run.samples, run.comparison, run.baseline_error))
    if run.verdict != "passed" and decide(findings) != run.verdict:
        findings.append(Finding(code="test_failed", item="run", outcome=run.verdict))
    return run.model_copy(update={"findings": tuple(findings)})


def api_store_steps(found: int) -> str:
    """The SQL that migrates the API's store, once the tables that it lacked are there. A new one has 0."""
    if found not in (1, 2):
        return ""
    # Format 1 kept a session's id in the Unicode form in which it came. Two forms of one stay two sessions.
    steps = f"""UPDATE sessions SET head = json_insert(head, '$.setup.rules', {found});
        CREATE TEMP TABLE renamed AS SELECT session_id AS old, normal_name(session_id) || CASE WHEN EXISTS (
            SELECT 1 FROM sessions
            WHERE rowid != s.rowid AND normal_name(session_id) = normal_name(s.session_id)
        ) THEN '-' || rowid ELSE '' END AS new
        FROM sessions AS s WHERE session_id != normal_name(session_id);"""
    for table in ("sessions", "samples", "awaited"):
        steps += f"""UPDATE {table} SET session_id = (SELECT new FROM renamed WHERE old = session_id)
            WHERE session_id IN (SELECT old FROM renamed);"""
    for column in ("work", "score"):
        steps += f"""UPDATE jobs SET {column} = json_set({column}, '$.session_id',
            (SELECT new FROM renamed WHERE old = json_extract({column}, '$.session_id')))
            WHERE json_extract({column}, '$.session_id') IN (SELECT old FROM renamed);"""
    return steps
