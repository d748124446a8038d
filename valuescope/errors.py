"""The one error that users are meant to see."""


class ValuescopeError(Exception):
    """A problem with the input or the set-up. The message is one line and names the cause."""
