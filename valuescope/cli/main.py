"""The `valuescope` command."""

import logging
import signal
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from valuescope.cli.arguments import parser
from valuescope.cli.printing import printable
from valuescope.errors import ValuescopeError

EXTRAS = {
    **dict.fromkeys(["onnx", "sklearn"], "export"),
    **dict.fromkeys(["torch", "transformers"], "train"),
    **dict.fromkeys(["statsmodels", "matplotlib"], "studies"),
    "bert_score": "simulate",
    **dict.fromkeys(["grafana_foundation_sdk", "grafana_client"], "grafana"),
}


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("valuescope").setLevel(logging.INFO)
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # what matters in it reaches us as an exception
    logging.getLogger("prawcore").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that drafts are removed

    try:
        resolve_name(args.run)(args)
    except ModuleNotFoundError as error:
        if not (extra := EXTRAS.get((error.name or "").partition(".")[0])):
            raise
        print(f"valuescope: this needs {error.name}: install valuescope's `{extra}` extra", file=sys.stderr)
        return 1
    except (ValuescopeError, OSError) as error:
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print("valuescope:", printable(str(message)), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
