"""The example gate in contrib, which reads the same evidence."""

import pytest

import luxe_red_green

FILES = {
    "test_calc.py": "import calc\ndef test_add():\n    assert calc.add(1, 2) == 3\n",
    "calc.py": "def add(a, b): return a + b\n",
}
NEG = "\n@ calc.py\ndef add ~> def neg(a): return -a\ndef add"
TWO = "def test_neg():\n    assert calc.neg(1) == -1\ndef test_idle():\n    assert calc.add(0, 0) == 0\n"


@pytest.mark.parametrize(
    ("script", "findings"),
    [
        (f"def test_add ~> {TWO}def test_add", ["test_calc.py::test_idle does not fail without this phase's code"]),
        ("@ test_neg.py\nfrom calc import neg\ndef test_neg():\n    assert neg(1) == -1", []),
        ("test_add ~> test_sum", []),
    ],
)
async def test_only_a_new_test_that_passes_on_the_old_code_is_a_finding(phase, script, findings):
    options = {"gate": {"use": ["red-green", "commands"]}, "plugins": [luxe_red_green]}
    result = await phase(FILES, [script + NEG], ["python", "-m", "pytest", "-q"], **options)
    assert result.record.findings == findings
