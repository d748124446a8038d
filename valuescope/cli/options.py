"""From arguments to options."""

from argparse import Namespace

from valuescope import config
from valuescope.stream import inputs


def options_of(args: Namespace) -> inputs.Options:
    given = {name: value for name, value in vars(args).items() if name in config.Config.__struct_fields__}
    return inputs.Options(config.load(args.config, **given), args.community, progress=True)
