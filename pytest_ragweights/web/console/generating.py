"""A scenario's generated questions. pytest cannot collect it until they exist, so it is not asked."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.scenario import Scenario
from ...generation.audit import Entry, audit_dataset
from ...generation.ledger import QUOTE_FIELDS
from ...generation.update import writing_model
from ...project.scenario_file import load_without_conftests
from ...views.words import Phrase, listed
from ..roots import is_within
from .catalog import Catalog
from .editing import revision_of
from .problems import Rejection, problem_of


def generating_scenario(catalog: Catalog, name: str) -> Scenario:
    file = catalog.file(name)
    if not is_within(file, catalog.folder):
        raise Rejection("linkOutside", name, status=409)
    scenario = load_without_conftests(file)
    if scenario.generation is None:
        raise Rejection("noGeneration", status=409)
    if scenario.dataset.path and not is_within(scenario.dataset.path, catalog.folder):
        raise Rejection("datasetOutside", status=409)
    return scenario


def generation_outline(catalog: Catalog, file: Path) -> dict[str, Any] | None:
    """An outline for the page, or None unless the file is a sound scenario with a `generation` section."""
    with suppress(InputError, OSError):
        scenario = generating_scenario(catalog, catalog.name_of(file))
        assert scenario.generation
        settings, dataset = scenario.generation, scenario.dataset.path
        model = None if settings.model.casefold() == "lexical" else writing_model(scenario)
        return {
            "model": settings.model,
            "endpoint": model and model.base_url,
            "missing": problem_of(lack) if model and (lack := model.missing("generation")) else None,
            "has_extras": bool(settings.extra_body or settings.prices),
            "count": settings.count,
            "sources": settings.sources,
            "has_dataset": bool(dataset and dataset.exists()),
        }
    return None


def questions_of(catalog: Catalog, name: str) -> dict[str, Any]:
    scenario = generating_scenario(catalog, name)
    revision = revision_of(scenario.path)
    audit = audit_dataset(scenario)
    stale, uncovered = (
        sum(bool(entry.stale) for entry in audit.entries),
        audit.uncovered() if audit.entries else [],
    )
    notices = [
        (Phrase("staleRows", stale), stale),
        (Phrase("uncoveredDocuments", len(uncovered), listed(uncovered, 10)), uncovered),
        (Phrase("smokeSet"), any(entry.cells["kind"] == "lookup" for entry in audit.entries)),
    ]
    return {
        "name": scenario.scenario_name,
        "path": name,
        "revision": revision,
        "generation": generation_outline(catalog, scenario.path),
        "dataset": audit.file.path.name,
        "documents": len(audit.corpus.weights),
        "warnings": audit.corpus.warnings,
        "notices": [phrase for phrase, applies in notices if applies],
        "rows": [_row(entry) for entry in audit.entries],
    }


def _row(entry: Entry) -> dict[str, Any]:
    cells = entry.cells
    shown = {name: cells[name] for name in ("sample_id", "question", "ground_truth", "doc_name", "kind")}
    return shown | {
        "quotes": [{"text": cells[text], "location": cells[at]} for text, at in QUOTE_FIELDS if cells[text]],
        "history": entry.history,
        "origin": entry.origin,
        "stale": entry.stale,
    }
