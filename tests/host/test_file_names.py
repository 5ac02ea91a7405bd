"""A file's name leads to one place: no two sources are named alike, and unit tests follow them."""

import re
from pathlib import Path

import pytest

from support.product import CHECKOUT

FOLDERS = "src", "plugin", "standalone", "contrib/compare"


def modules():
    """A source and its header are one module."""
    files = [file for folder in FOLDERS for file in (CHECKOUT / folder).rglob("*.[ch]")]
    return {file.relative_to(CHECKOUT).with_suffix("") for file in files}


def named_alike(paths):
    """Names that differ only in a plural or in underscores are alike."""
    groups = {}
    for path in paths:
        words = [word.removesuffix("s") for word in path.name.split("_")]
        groups.setdefault("".join(words), set()).add(str(path))
    return sorted(sorted(group) for group in groups.values() if len(group) > 1)


def without_a_source(tests):
    """A source's second file of tests adds a word, as test_traffic_random.c does."""
    pattern = re.compile(rf"test_({'|'.join(module.name for module in modules())})(_[a-z]+)?")
    return sorted(test.name for test in tests if not pattern.fullmatch(test.stem))


def test_no_two_sources_are_named_alike():
    assert named_alike(modules()) == []


@pytest.mark.parametrize("path", ["standalone/monitor", "src/monitors", "src/base/indexedtable"])
def test_a_name_that_is_taken_is_found(path):
    assert any(path in group for group in named_alike(modules() | {Path(path)}))


def test_each_file_of_unit_tests_is_named_for_a_source():
    tests = list((CHECKOUT / "tests/unit").rglob("test_*.c"))
    assert tests and without_a_source(tests) == []
    assert without_a_source([*tests, Path("test_sundries.c")]) == ["test_sundries.c"]
