from attrs import evolve

from luxe_core import Endpoint, Note, Notice, TextDelta, Usage


def test_values_compare_by_their_class_and_fields():
    assert Usage(1, 2) == evolve(Usage(1), output=2) != Usage(1, 3)
    assert Note("a") != TextDelta("a")
    assert Notice("a", is_result=True) == Notice("a")
    assert len({Note("a"), Note("a"), Note("b"), TextDelta("a")}) == 3


def test_a_key_is_never_printed():
    assert repr(Note("a")) == "Note(text='a')"
    assert "sesame" not in repr(Endpoint(api_key="sesame", headers={"x-key": "sesame"}))
