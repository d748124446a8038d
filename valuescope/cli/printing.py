"""Text for a terminal."""


def printable(text: str) -> str:
    """One line, in which nothing from a file can steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def columns(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
