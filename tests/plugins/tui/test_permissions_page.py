from luxe_core import StandingApprovals
from luxe_testkit import call


async def test_a_prefix_is_allowed_for_good_and_then_revoked(app, model, workspace):
    workspace.config(permissions={"bash": {"terraform *": "deny"}})
    commands = ("ls", "touch a", "touch b")
    model.script(*(call("bash", command=command) for command in commands), "Done.", call("bash", command="touch c"))
    async with app("Go", mode="approve") as seat:
        await seat.asked("Allow bash touch a?")
        assert "3. Refuse" in seat.text and "touch *, in this project" in seat.text
        seat.send("4")
        await seat.idle("Done.")
        assert (workspace.path / "b").exists()
        seat.send("/permissions")
        await seat.until("always, in this project")
        seat.press("d", "d")
        await seat.until("Revoked: bash: touch *")
        assert "deny   bash: terraform *" in seat.text
        seat.press("escape")
        await seat.until("Done.")
        seat.send("Again")
        await seat.asked("Allow bash touch c?")


async def test_keys_meant_for_a_page_never_answer_an_approval_behind_it(app, model, workspace, held):
    model.script(held(call("bash", command="touch a")))
    async with app("Go", mode="approve") as seat:
        await seat.until(lambda: model.requests)
        seat.send("/permissions")
        await seat.until("There are no rules")
        held.release()
        await seat.until(lambda: seat.ui.panel.pending)
        seat.press("y", "enter", "escape")
        await seat.asked("Allow once")
        assert not (workspace.path / "a").exists()


async def test_approvals_that_cannot_be_listed_do_not_end_the_app(app, monkeypatch):
    def unreadable(*_):
        raise PermissionError(13, "Permission denied")

    async with app() as seat:
        monkeypatch.setattr(type(seat.ui.luxe.service(StandingApprovals)), "permissions", unreadable)
        seat.send("/permissions")
        await seat.until("Permission denied")
