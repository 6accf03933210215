from luxe_testkit import call
from luxe_tui.diffs import show_diff
from luxe_tui.diffs.files import split_by_file
from luxe_tui.farewell import farewell

CHANGES = r"""
git mv old.py 'new name é.py'; rm gone.txt; printf '\0\1' > logo.png; chmod +x run.sh; touch empty
printf 'select 2;' > query.sql
"""


async def test_diff_lists_every_kind_of_change_and_shows_one_file_at_a_time(app, model, workspace):
    files = {"old.py": "x = 1\n", "gone.txt": "bye\n", "run.sh": "ls\n", "query.sql": "-- a/note\nselect 1;\n"}
    for name, text in files.items():
        workspace.write(name, text)
    workspace.git("add", ".")
    model.script(call("bash", command=CHANGES), "Done.")
    async with app(size=(120, 30)) as seat:
        seat.send("/diff")
        await seat.until("has changed no files")
        seat.send("Go")
        await seat.idle("Done.")
        seat.send("/diff")
        await seat.until("1 of 6")
        for row in ("A empty", "D gone.txt", "A logo.png", "R new name é.py", "M query.sql", "M run.sh", "It is empty"):
            assert row in seat.text
        for shown in ("1 - bye", "It is a binary file", "renamed from old.py", "1 - -- a/note", "Its mode is now 755"):
            seat.press("right")
            await seat.until(shown)
        await seat.click("query.sql")
        await seat.until("No newline at end of file")
        seat.press("escape")
        await seat.until(lambda: "Done." in seat.text and "logo.png" in seat.text.partition("FILES CHANGED")[2])
        await seat.click("FILES CHANGED")
        await seat.until("1 of 6")
        parting = farewell(seat.session, seat.ui.conversation.feed.files, running_jobs=0)
        assert "6 files changed" in parting and "\n  new name é.py\n" in parting and "old.py" not in parting


async def test_a_huge_diff_is_painted_only_where_it_is_seen(app):
    lines = "".join(f"+value_{number} = {number}\n" for number in range(1, 50_001))
    diff = f"--- /dev/null\n+++ b/big.py\n@@ -0,0 +1,50000 @@\n{lines}"
    diff += f"--- a/min.js\n+++ b/min.js\n@@ -1 +1 @@\n-\x1b]0;title\a\n+{'x' * 1_000_000}\n"
    async with app() as seat:
        seat.ui.start(show_diff(seat.ui, "Phase [1]", diff))
        await seat.until("value_1 = 1")
        assert "Phase [1]  2 files  +50001 -1" in seat.text
        seat.press("end")
        await seat.until("value_50000")
        assert sum(card._painted is not None for card in seat.ui.screen._cards[0]) < 10
        seat.press(" ", "end")
        await seat.until("998,000 more characters")
        seat.press("home")
        await seat.until(r"\x1b]0;title")


def test_a_plain_diff_with_dates_and_windows_line_ends_is_split_by_file():
    diff = "--- a.txt\t2026-01-01\n+++ a.txt\t2026-01-02\n@@ -1 +1 @@\n--- x\n+++ y\n--- b\n+++ b\n@@ -0,0 +1 @@\n+z\n"
    files = split_by_file(diff.replace("\n", "\r\n"))
    assert [(file.name, file.added, file.removed) for file in files] == [("a.txt", 1, 1), ("b", 1, 0)]
