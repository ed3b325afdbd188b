"""`ragweights report RUN`: write a stored run's report again."""

import argparse
from pathlib import Path

from ..core.errors import shown
from ..core.util.files import save_file
from ..store.runs import read_run
from ..views.html.page import REPORT_FILE, report_parts


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stored", metavar="RUN", type=Path, help="a run's folder, or its run.json")


def run(args: argparse.Namespace) -> int:
    report = report_parts(read_run(args.stored))
    file = (args.stored if args.stored.is_dir() else args.stored.parent) / REPORT_FILE
    save_file(file, report)
    print(shown(file))
    return 0
