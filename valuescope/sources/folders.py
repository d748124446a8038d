"""From the paths that a user names to files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from valuescope.errors import ValuescopeError
from valuescope.sources import convokit

STANDARD_INPUT = Path("-")
DUMP_SUFFIXES = {".zst", ".gz", ".bz2", ".xz", ".parquet", ".jsonl", ".ndjson", ".csv", ".tsv", ".part"}


@dataclass(frozen=True)
class File:
    path: Path
    optional: bool = False  # found in a folder, under a name that does not promise a dump

    def __str__(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else str(self.path)


def files(paths: Sequence[Path], without: Path | None = None) -> list[File]:
    """A folder stands for the files in and below it, apart from those in the folder `without`."""
    if not paths:
        raise ValuescopeError("no files were given")
    if list(paths).count(STANDARD_INPUT) > 1:
        raise ValuescopeError("standard input can be read only once; give - once")
    found = []
    for path in paths:
        if path != STANDARD_INPUT and path.is_dir():
            inside = list(_walk(path, {path.resolve(), *([without.resolve()] if without else [])}))
            if not inside:
                raise ValuescopeError(f"{path} is a folder with no files in it")
            found += [File(each, each.suffix.lower() not in DUMP_SUFFIXES) for each in inside]
        else:
            found.append(File(path))
    corpora = {file.path.parent for file in found if file.path.name == convokit.UTTERANCES}
    titles = {folder / convokit.CONVERSATIONS for folder in corpora} - {file.path for file in found}
    found += [File(path) for path in sorted(titles) if path.is_file()]
    return [file for file in found if not (file.path.parent in corpora and convokit.UNUSED.fullmatch(file.path.name))]


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Hidden files and Spark's `_SUCCESS` are not data."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in ("_SUCCESS", "_metadata", "_common_metadata", "__MACOSX"):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            seen.add(path.resolve())
            yield from _walk(path, seen)
