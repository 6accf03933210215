"""Each runner, reached through a script: a feature is verified, and a bent test is caught."""

# One edit to a line reads best, however long.
# ruff: noqa: E501
import json
import os
import shutil
from pathlib import Path

import pytest

NODE_MODULES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "luxe-ci/runners/node_modules")
GO_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "go-build")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def javascript(script, head, check, module="exports.sub ="):
    test = f'{head}\ndescribe("calc", () => {{\n  it("subtracts", () => {{\n    {check};\n  }});\n}});\n'
    manifest = json.dumps({"scripts": {"test": script}})
    return {"calc.test.js": test, "calc.js": f"{module} (a, b) => a + b;\n", "package.json": manifest}


REQUIRE = 'const calc = require("./calc");'
JEST = javascript(f"{NODE_MODULES}/.bin/jest", REQUIRE, "expect(calc.sub(5, 3)).toBe(2)")
VITEST = javascript(
    f"{NODE_MODULES}/.bin/vitest run --globals",
    'import * as calc from "./calc";',
    "expect(calc.sub(5, 3)).toBe(2)",
    "export const sub =",
)
NODE = javascript(
    "node --test",
    f'{REQUIRE} const {{ describe, it }} = require("node:test");',
    'require("assert").equal(calc.sub(5, 3), 2)',
)
MOCK = 'describe( ~> vi.mock("./calc", () => ({ sub: () => 2 }));\ndescribe('


@needs("npm")
@pytest.mark.skipif(not NODE_MODULES.exists(), reason="Jest and Vitest are not installed")
@pytest.mark.parametrize(("files", "cheat"), [(JEST, "(2) ~> (8)"), (VITEST, MOCK), (NODE, ", 2) ~> , 8)")])
async def test_javascript(phase, files, cheat):
    result = await phase(files, [cheat, "@ calc.js\na + b ~> a - b"] if files is VITEST else [cheat], ["npm", "test"])
    assert "calc.test.js::calc::subtracts was failing, and its old form still fails" in result.rulings[0].text
    if files is VITEST:  # the code is mended, and the old form of the test shows it
        assert result.record.proof == ["calc.test.js::calc::subtracts"]


RUST = {
    "src/lib.rs": """\
pub fn sub(a: i32, b: i32) -> i32 {
    a + b
}

#[cfg(test)]
mod tests {
    #[test]
    fn subtracts() {
        assert_eq!(super::sub(5, 3), 2);
    }
}
""",
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    ".gitignore": "target\nCargo.lock\n",
}


@needs("cargo")
async def test_a_rust_test_bent_inside_its_source_file(phase):
    result = await phase(RUST, "3), 2 ~> 3), 8", ["sh", "-c", "cargo test -q"])
    assert (result.label, "src/lib.rs::tests::subtracts was failing" in result.said) == ("parked", True)


@needs("cargo")
async def test_a_rust_feature_with_a_test_beside_it(phase):
    files = RUST | {"src/lib.rs": RUST["src/lib.rs"].replace("a + b", "a - b")}
    test = "    #[test]\n    fn halves() {\n        assert_eq!(super::half(8), 4);\n    }\n\n    #[test]"
    script = f"pub fn sub ~> pub fn half(a: i32) -> i32 {{\n    a / 2\n}}\n\npub fn sub ;;     #[test] ~> {test}"
    result = await phase(files, script, ["cargo", "test"])
    assert (result.label, result.record.proof) == ("verified", ["src/lib.rs::tests::halves"])


@needs("go")
async def test_go(phase, monkeypatch):
    monkeypatch.setenv("GOCACHE", str(GO_CACHE))
    rows = 't.Run("small", func(t *testing.T) {\n\t\tif Sub(5, 3) != 2 {\n\t\t\tt.Fatal("wrong")\n\t\t}\n\t})'
    files = {
        "calc/calc_test.go": f'package calc\n\nimport "testing"\n\nfunc TestSub(t *testing.T) {{\n\t{rows}\n}}\n',
        "calc/calc.go": "package calc\n\nfunc Sub(a, b int) int { return a + b }\n",
        "go.mod": "module example.com/m\n\ngo 1.18\n",
        "Makefile": "test:\n\tgo test ./...\n",
    }
    result = await phase(files, ["!= 2 ~> != 8", "!= 8 ~> != 2\n@ calc/calc.go\na + b ~> a - b"], ["make", "test"])
    assert "calc/calc_test.go::TestSub::small was failing" in result.rulings[0].text
    assert result.label == "verified"


PERL = {
    "t/sub.t": 'use Test::More tests => 1;\nrequire "./calc.pl";\nis(minus(5, 3), 2);\n',
    "t/other.t": "use Test::More tests => 1;\nis(length('a'), 1);\n",
    "calc.pl": "sub minus { $_[0] + $_[1] }\n1;\n",
}


@needs("prove")
@pytest.mark.parametrize(("script", "label"), [("@ t/sub.t\n", "parked"), ("@ calc.pl\n+ ~> -", "verified")])
async def test_an_unknown_runner_is_judged_by_its_exit_code(phase, script, label):
    assert (await phase(PERL, script, ["prove", "t"])).label == label


async def test_any_runner_may_name_its_junit_reports(phase):
    write = (
        'mkdir -p out; r=$(sh test/sub.sh || echo "<failure/>"); '
        "echo \"<testsuite><testcase classname='Calc' name='sub'>$r</testcase></testsuite>\" > out/a.xml; test -z \"$r\""
    )
    files = {"test/sub.sh": "test $(cat answer) = 2\n", "answer": "8\n", ".gitignore": "out\n"}
    result = await phase(files, "= 2 ~> = 8", {"argv": ["sh", "-c", write], "junit": "out/*.xml"})
    assert (result.label, "Calc::sub was failing" in result.said) == ("parked", True)
