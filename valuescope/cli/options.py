"""From arguments to options."""

from argparse import Namespace

from valuescope import config
from valuescope.sources.selection import Selection
from valuescope.stream import inputs

NARROWING = "only_subreddit", "only_since", "only_until", "only_sample"


def options_of(args: Namespace) -> inputs.Options:
    given = {name: value for name, value in vars(args).items() if name in config.Config.__struct_fields__}
    only = {name.removeprefix("only_"): value for name, value in vars(args).items() if name in NARROWING}
    return inputs.Options(config.load(args.config, **given), args.community, True, Selection.of(**only))
