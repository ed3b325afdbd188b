"""report.html: one file that holds its data, styles and scripts, and may load nothing else."""

import base64
import hashlib
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from itertools import islice

from msgspec import json
from pydantic_core import to_jsonable_python

from ...core.results import Run
from ..run_view import RunView
from ..text.markup import number
from ..words import catalogues_script
from .report_data import report_data

REPORT_FILE = "report.html"

_ITEMS_AT_ONCE = 100
_STYLES = ("theme.css", "parts.css", "report.css")
# The console is made of these too.
SHARED_SCRIPTS = ("parts.js", "comparison-parts.js")
_SCRIPTS = (
    *SHARED_SCRIPTS,
    *("stored.js", "overview.js", "baseline.js", "advice.js", "breakdown.js", "overrules.js"),
    *("samples.js", "drawer.js", "evidence.js", "page.js"),
)

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{name}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<div id="page"><main class="without-scripts">
{fallback}
<p>The full report needs JavaScript. If it does not appear, download this file and open it in a browser.</p>
</main></div>
<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def render_report(run: Run) -> str:
    return b"".join(report_parts(run)).decode()


def report_parts(run: Run) -> Iterator[bytes]:
    """The report in UTF-8. As one text, a large run's would be in memory several times over."""
    view = RunView(run)
    judge = escape(run.judge_model or "none") + (" (a smoke check)" if run.keyless_version else "")
    fallback = (
        f"<h1>{escape(run.scenario_name)}: {escape(str(view.headline.text))}</h1>\n"
        f"<p>Weighted score {number(run.weighted_score)}. Run: {run.status}. Judge: {judge}.</p>"
    ) + "".join(f"\n<p>{escape(str(line.text))}</p>" for line in view.caveats)
    return _page_parts(run.scenario_name, fallback, report_data(run), _STYLES, _SCRIPTS)


def offline_page(
    title: str, fallback: str, data: object, styles: tuple[str, ...], scripts: tuple[str, ...]
) -> str:
    """A page of these assets. `fallback` is the HTML that shows where scripts do not run."""
    return b"".join(_page_parts(title, fallback, data, styles, scripts)).decode()


def _page_parts(
    title: str, fallback: str, data: object, styles: tuple[str, ...], scripts: tuple[str, ...]
) -> Iterator[bytes]:
    style, script = joined_assets(styles), joined_scripts(scripts)
    before, after = _PAGE.split("{data}")
    head = before.format(
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        name=escape(title),
        fallback=fallback,
        style=style,
    )
    yield head.encode()
    yield from _json_parts(data)
    yield after.format(script=script).encode()


def _json_parts(data: object) -> Iterator[bytes]:
    """`data` as JSON. Those of its values that are iterators are written a few items at a time."""
    if isinstance(data, dict) and any(isinstance(value, Iterator) for value in data.values()):
        for index, (key, value) in enumerate(data.items()):
            yield (b"," if index else b"{") + _json(key) + b":"
            yield from _json_parts(value)
        yield b"}"
    elif isinstance(data, Iterator):
        yield b"["
        for index, some in enumerate(iter(lambda: [*islice(data, _ITEMS_AT_ONCE)], [])):
            yield (b"," if index else b"") + _json(some)[1:-1]
        yield b"]"
    else:
        yield _json(data)


def _json(value: object) -> bytes:
    # With no "<" left, users' text can neither end the element nor open a comment in it.
    return json.encode(value, enc_hook=to_jsonable_python).replace(b"<", rb"\u003c")


def joined_scripts(names: tuple[str, ...]) -> str:
    """These scripts as one, after the words of every language."""
    return catalogues_script() + joined_assets(("words.js", *names))


def joined_assets(names: tuple[str, ...]) -> str:
    assets = files(__package__) / "assets"
    return "\n".join((assets / name).read_text(encoding="utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
