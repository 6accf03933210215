import pytest

from luxe_core import filter_by_globs, matches_glob


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("*.py", ["a.py", ".b.py", "two\nlines.py"], ["src/a.py", "a.pyi"]),
        ("src/**/test_?.py", ["src/test_a.py", "src/x/y/test_b.py"], ["test_a.py", "src/test_ab.py"]),
        ("docs/**", ["docs", "docs/a/b"], ["docs2/a"]),
        ("**/a/**/a/b", ["a/a/b", "/x/a/a/y/a/b"], ["a/b", "a/a/b/c"]),
        ("a[!x]b", ["a-b"], ["axb", "a/b"]),
        ("[]*]-[z-a]*", [], ["]-a"]),
        ("a[[]1]", ["a[1]"], ["a1"]),
        ("./a+(b", ["a+(b"], ["aa(b"]),
        ("*a" * 30 + "*b", ["a" * 40 + "b"], ["a" * 200]),
        ("**/a/" * 30 + "b", ["a/" * 40 + "b"], ["a/" * 200 + "c"]),
    ],
)
def test_a_glob_matches_whole_paths(pattern, matching, others):
    paths = [*matching, *others]
    assert [path for path in paths if matches_glob(path, pattern)] == matching
    assert list(filter_by_globs(paths, [pattern, "nothing"])) == matching


def test_a_bare_name_can_match_in_any_folder():
    assert matches_glob("src/a.py", "*.py", in_any_folder=True)
    assert not matches_glob("lib/src/a.py", "src/*.py", in_any_folder=True)


def test_brackets_also_match_a_folder_that_has_them_in_its_name():
    assert matches_glob("app/[id]/page.tsx", "app/[id]/**")
    assert not matches_glob("app/[slug]/page.tsx", "app/[id]/**")
