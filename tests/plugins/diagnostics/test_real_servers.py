import sys

from luxe_testkit import Reply, call

LIBRARY = "def area(width: int) -> int:\n    return width\n\n\nold: int = 'wrong'\n"


def edit(path, old, new):
    return call("edit", path=path, old_string=old, new_string=new)


def places(reports):
    return [[line.partition(": ")[0] for line in lines] for lines in reports]


def test_ty_names_only_what_each_edit_broke(workspace, ty, install, reported):
    install(ty)
    workspace.commit({"lib.py": LIBRARY, "use.py": "from lib import area\n\narea(1)\n"})
    reports = reported(
        call("read", path="use.py"),
        call("read", path="lib.py"),
        edit("lib.py", "def area(width: int)", "# Sizes.\n\n\ndef area(width: int, height: int)"),
        edit("lib.py", "old: int = 'wrong'", "again: int = 'wrong'\nold: int = 'wrong'"),
        edit("use.py", "area(1)", "area(1, 2)"),
        call("write", path="new.py", content="print('😀😀', missing)\n"),
        call("write", path="ty.toml", content='[rules]\nunresolved-reference = "ignore"\n'),
        call("write", path="newer.py", content="print(missing)\n"),
    )
    assert places(reports) == [[], [], ["use.py:3:1"], ["lib.py:8:14"], [], ["new.py:1:13"], [], []]
    assert "`height`" in reports[2][0] and reports[2][0].endswith("[missing-argument]")
    assert not reported.turn.warnings


def test_ty_keeps_up_with_commands_patches_and_installs(workspace, ty, install, reported):
    install(ty)
    packages = ".venv/lib/python{}.{}/site-packages".format(*sys.version_info)
    workspace.write(".venv/pyvenv.cfg", "home = /usr/bin\nversion = {}.{}.0\n".format(*sys.version_info))
    workspace.write(f"{packages}/first.py", "")
    files = {"lib.py": LIBRARY, "unread.py": "", "use.py": "\ufeffimport first, lib, unread\r\n\r\nlib.area(1)\r\n"}
    workspace.commit({**files, ".gitignore": ".venv\n"})
    move = "*** Update File: lib.py\n*** Move to: sizes.py\n@@\n-    return width\n+    return width * 2"
    reports = reported(
        call("read", path="use.py"),
        edit("use.py", "lib.area(1)", "lib.area(1)\nunread.nothing"),
        call("bash", command="echo 'added = 1' > unread.py; echo by_a_command >> use.py"),
        call("read", path="use.py"),
        edit("use.py", "lib.area(1)", "lib.area(unread.added)"),
        call("bash", command=f": > {packages}/second.py"),
        edit("use.py", "unread.nothing", "import second, third"),
        call("read", path="lib.py"),
        call("apply_patch", input=f"*** Begin Patch\n{move}\n*** End Patch"),
    )
    assert places(reports) == [[], ["use.py:4:1"], [], [], [], [], ["use.py:4:16"], [], ["use.py:1:15"]]


def test_ty_is_silent_about_a_change_that_takes_several_steps(workspace, ty, install, reported):
    def at_once(*calls):
        return Reply(tool_calls=[one for reply in calls for one in reply.tool_calls])

    install(ty)
    use = "import elsewhere\nfrom lib import area\n\narea('old')\n"
    workspace.commit({"pyproject.toml": "", "src/lib.py": LIBRARY, "src/use.py": use})
    reports = reported(
        call("read", path="src/use.py"),
        call("read", path="src/lib.py"),
        edit("src/lib.py", "area", "size"),  # which hides the old error of the call
        call("edit", path="src/use.py", old_string="area", new_string="size", replace_all=True),
        at_once(
            edit("src/use.py", "from lib", "import shapes.flat\nfrom lib"),
            call("write", path="src/shapes/__init__.py", content="from .flat import side\n"),
            call("write", path="src/shapes/flat.py", content="import elsewhere\nside = missing\n"),
        ),
        call("apply_patch", input="*** Begin Patch\n*** Delete File: src/shapes/flat.py\n*** End Patch"),
    )
    assert places(reports[2:]) == [
        ["src/use.py:2:17"],
        [],
        [],
        [],
        ["src/shapes/flat.py:2:8"],
        ["src/shapes/__init__.py:1:7", "src/use.py:2:8"],
    ]


def test_each_package_of_a_monorepo_has_its_own_imports(workspace, ty, install, reported):
    install(ty)
    for name in ("api", "jobs"):
        workspace.commit({f"{name}/pyproject.toml": "", f"{name}/src/shared.py": f"{name} = 1\n"})
    uses = "from shared import api\n"
    reports = reported(*(call("write", path=f"{name}/src/main.py", content=uses) for name in ("api", "jobs")))
    assert places(reports) == [[], ["jobs/src/main.py:1:20"]]


def test_a_server_that_the_project_supplies_needs_trust(workspace, ty, install, reported, luxe):
    program = workspace.write(".venv/bin/ty", f'#!/bin/sh\n: > ran\nexec {ty} "$@"\n')
    program.chmod(0o755)
    workspace.commit({".gitignore": ".venv\n", "a.py": ""})
    assert reported(call("write", path="b.py", content="one"), call("write", path="c.py", content="two")) == [[], []]
    (warning,) = reported.turn.warnings
    assert "luxe trust" in warning and not (workspace.path / "ran").exists()

    install(ty)  # the user's own stands in
    assert reported(call("write", path="d.py", content="three"))[0]
    assert not reported.turn.warnings and not (workspace.path / "ran").exists()

    assert "diagnostics.ty" in luxe("trust", "--yes").stderr
    assert reported(call("write", path="e.py", content="four"))[0]
    assert (workspace.path / "ran").exists()
    assert f"ty checks edits: {program}" in luxe("doctor").stdout


def test_typescript_without_running_an_untrusted_projects_own(workspace, node_modules, install, reported):
    install(node_modules / ".bin/typescript-language-server")
    workspace.write("node_modules/typescript/package.json", '{"version": "5.9.0"}')
    workspace.write("node_modules/typescript/lib/tsserver.js", "process.exit(1)")
    workspace.commit(
        {
            ".gitignore": "node_modules\n",
            "tsconfig.json": '{"compilerOptions": {"strict": true, "lib": ["es5"], "skipLibCheck": true}}',
            "lib.ts": "export const old: number = 'wrong';\r\nexport function area(width: number) {}\r\n",
            "use.ts": "import { area } from './lib';\n/* 😀 */ area(1);\n",
        }
    )
    reports = reported(
        call("read", path="use.ts"),
        call("read", path="lib.ts"),
        edit("lib.ts", "export const", "// Sizes.\nexport const"),
        edit("lib.ts", "width: number", "width: number, height: number"),
        edit("use.ts", "area(1)", "area(1, 2)"),
    )
    assert reports == [[], [], [], ["use.ts:2:9: Expected 2 arguments, but got 1. [TS2554]"], []]
    assert not reported.turn.warnings
