"""A ranking as a table and a few sentences, for the terminal and for Markdown."""

import re
from collections.abc import Iterator

from ...core.ranking import Ranking, short_names, value_text
from ...core.util.text import clip, counted
from ..ranking_view import columns, conclusion, method, tie_breaks, warnings
from ..words import say
from .markup import escape, markdown_table, text_table


def ranking_text(ranking: Ranking) -> str:
    header, rows, numbers = _table(ranking)
    lines = [_title(ranking), "", *text_table(header, rows, right=numbers), ""]
    return "\n".join([*lines, *conclusions(ranking), *_remarks(ranking)])


def ranking_markdown(ranking: Ranking) -> str:
    header, rows, _ = _table(ranking)
    first, *rest = map(escape, [*conclusions(ranking), *_remarks(ranking)])
    table = markdown_table([*map(escape, header)], ([*map(escape, row)] for row in rows))
    lines = [f"### {escape(_title(ranking))}", "", f"**{first}**", "", *table, ""]
    text = "\n".join([*lines, *(f"- {line}" for line in rest)]).rstrip()
    return re.sub(r"#(?=\d+\b(?!;))", "#&#8203;", text)  # or GitHub links #1 to its first issue


def conclusions(ranking: Ranking) -> Iterator[str]:
    yield from map(str, (conclusion(ranking).text, *tie_breaks(ranking)))


def _remarks(ranking: Ranking) -> Iterator[str]:
    yield from map(str, (*(line.text for line in warnings(ranking)), *method(ranking)))


def _title(ranking: Ranking) -> str:
    order = "" if ranking.not_ranked else ", best first"
    return f"{clip(ranking.scenario_name, 120)}: {counted(len(ranking.variants), 'variant')}{order}"


def _table(ranking: Ranking) -> tuple[list[str], list[list[str]], range]:
    """The header, the rows, and which columns hold numbers."""
    names = short_names(ranking.keys)
    figures, has_verdicts = columns(ranking), any(variant.verdict for variant in ranking.variants)
    header = [
        "#",
        *(clip(name, 40) for name in names.values()),
        "standing",
        *(c.name for c in figures),
        *["verdict"] * has_verdicts,
        "run",
    ]
    rows = [
        [
            str(place),
            *(
                clip(value_text(variant.settings[key]), 40) if key in variant.settings else "-"
                for key in names
            ),
            say(f"standing_{variant.standing}").lower(),
            *(str(column.cells[place - 1] or "-") for column in figures),
            *[variant.verdict or "-"] * has_verdicts,
            clip(variant.run_id or "-", 40),
        ]
        for place, variant in enumerate(ranking.variants, 1)
    ]
    return header, rows, range(len(names) + 2, len(header) - 1)
