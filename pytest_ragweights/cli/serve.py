"""`ragweights serve [FOLDER]`: start the console and the scoring API."""

import argparse
import os
import re
import secrets
from importlib.util import find_spec
from pathlib import Path

from ..core.errors import InputError, RagweightsError
from ..plugin.driver import collect_plans
from ..plugin.flags import amount
from ..run.plan import Plan

_TOKEN_VARIABLE = "RAGWEIGHTS_TOKEN"
_TOKEN = re.compile(r"[!-~]{16,}")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", nargs="?", type=Path, default=Path(), help="the project (default: here)"
    )
    parser.add_argument("--port", metavar="N", type=int, default=8000, help="default 8000; 0 takes any")
    parser.add_argument(
        "--host",
        metavar="ADDRESS",
        default="127.0.0.1",
        help=f"default 127.0.0.1; beyond loopback, requests need the token in ${_TOKEN_VARIABLE}, "
        "or one that is made and printed",
    )
    parser.add_argument(
        "--api-scenario",
        metavar="FILE",
        type=Path,
        help="the scoring API takes its judge, metrics, weights and thresholds from this scenario",
    )
    parser.add_argument(
        "--max-calls",
        metavar="N",
        type=int,
        help="the scoring API sends at most N requests to hosted models while the server runs",
    )
    parser.add_argument("--max-cost", metavar="USD", type=amount, help="likewise, the most that they cost")


def run(args: argparse.Namespace) -> int:
    if not all(map(find_spec, ("fastapi", "uvicorn", "ruamel"))):
        raise RagweightsError("`ragweights serve` needs the web extra: pip install 'pytest-ragweights[web]'")
    from ..web.guard import is_loopback
    from ..web.server import create_app, listen, server_for

    if not args.folder.is_dir():
        raise InputError(f"{args.folder}: no such folder.")
    if not 0 <= args.port <= 65535:
        raise InputError(f"--port: found {args.port}; allowed: 0 to 65535.")
    if args.max_calls is not None and args.max_calls < 0:
        raise InputError(f"--max-calls: found {args.max_calls}; allowed: 0 or more.")
    given = _given_token()
    made = None if given or is_loopback(args.host) else secrets.token_urlsafe(24)
    like = _plan_of(args.api_scenario) if args.api_scenario else None
    with listen(args.host, args.port) as listener:
        app = create_app(
            args.folder, token=given or made, api_like=like, max_calls=args.max_calls, max_cost=args.max_cost
        )
        host = f"[{args.host}]" if ":" in args.host else args.host
        url = f"http://{host}:{listener.getsockname()[1]}"
        login = f"?token={made}" if made else ""
        print(f"Serving {args.folder.resolve()}\nConsole:  {url}/{login}\nAPI docs: {url}/docs{login}")
        print(
            "Both ask for the token that the server was started with.\n" if given else "", end="", flush=True
        )
        server_for(app).run([listener])
    return 0


def _plan_of(scenario: Path) -> Plan:
    if not scenario.is_file():
        raise InputError(f"--api-scenario: {scenario} is not a file.")
    [plan] = collect_plans([scenario])
    if problem := plan.missing():
        raise problem
    return plan


def _given_token() -> str | None:
    token = os.environ.get(_TOKEN_VARIABLE, "").strip()
    if token and not _TOKEN.fullmatch(token):
        raise InputError(f"{_TOKEN_VARIABLE} must be 16 or more ASCII characters, with no spaces.")
    return token or None
