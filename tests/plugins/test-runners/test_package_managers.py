from luxe_core import App, CheckFinder


async def test_the_lock_file_decides_what_runs_both_the_tests_and_the_linter(workspace):
    workspace.write("package.json", '{"scripts": {"test": "node --test", "lint": "eslint ."}}')
    workspace.write("pnpm-lock.yaml", "")
    async with App(workspace.path) as app:
        assert app.service(CheckFinder).find() == [["pnpm", "run", "test"], ["pnpm", "run", "lint"]]
