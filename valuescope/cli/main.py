"""The `valuescope` command."""

import logging
import signal
import sys
from collections.abc import Sequence

from valuescope.cli.arguments import parser
from valuescope.cli.printing import printable
from valuescope.errors import ValuescopeError


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("valuescope").setLevel(logging.INFO)
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # what matters in it reaches us as an exception
    logging.getLogger("prawcore").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that drafts are removed

    try:
        from valuescope.cli import commands

        getattr(commands, args.run)(args)
    except (ValuescopeError, OSError) as error:
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print("valuescope:", printable(str(message)), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
