"""Every command's arguments. This package imports nothing heavy, so that `--help` is quick."""

import argparse
from typing import Any

from valuescope.cli.arguments import dashboards, language, monitoring, studies, training
from valuescope.cli.arguments.flags import Parser


class _Version(argparse.Action):
    def __call__(self, parser: Parser, *_: Any) -> None:
        from importlib.metadata import version

        print("valuescope", version("valuescope"))
        parser.exit()


def parser() -> Parser:
    root = Parser(prog="valuescope", description="Monitor a community's unwritten norms.")
    root.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for area in (monitoring, dashboards, language, training, studies):
        area.declare(commands)
    return root
