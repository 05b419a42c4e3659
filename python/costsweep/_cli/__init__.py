"""The ``costsweep`` command."""

import argparse
from collections.abc import Sequence

from costsweep import __version__
from costsweep._cli.demo import run_demo


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="costsweep",
        description="Choose a binary classifier and its threshold from what mistakes cost.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"costsweep {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    summary = "evaluate three models on a million simulated hospital alerts"
    demo = commands.add_parser("demo", help=summary, description=summary, allow_abbrev=False)
    demo.set_defaults(run=run_demo)
    parser.parse_args(arguments).run()
    return 0
