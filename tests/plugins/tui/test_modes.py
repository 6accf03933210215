from luxe_testkit import call

PLAN = "# Plan\n\n## Phase 0\nCount words.\n"


async def test_shift_tab_goes_to_plan_and_straight_back_and_plan_has_its_own_colour(app):
    async with app() as seat:
        await seat.until("─ build ─")
        usual = seat.style_of("╭").color
        seat.press("shift+tab")
        await seat.until("─ plan ─")
        await seat.until(lambda: seat.style_of("╭").color != usual)
        seat.press("shift+tab")
        await seat.until("─ build ─")
        seat.press("alt+m")
        await seat.asked("❯ build")
        seat.send("approve")
        await seat.until("─ approve ─")
        for mode in ("plan", "approve"):  # the way back loosens nothing
            seat.press("shift+tab")
            await seat.until(f"─ {mode} ─")


async def test_the_title_and_the_dock_open_the_list_and_royal_asks_for_consent(app):
    async with app(size=(130, 40)) as seat:
        await seat.click("build ─")
        await seat.asked("❯ build")
        await seat.click("approve")
        await seat.until("─ approve ─")
        for key, outcome in (("", "Still in approve"), ("2", "─ royal ─")):
            await seat.click("approve ▾")
            await seat.asked("❯ approve")
            seat.send("royal")
            await seat.asked("Keep the current mode (recommended)")
            seat.send(key)
            await seat.idle(outcome)


async def test_a_plan_is_built_in_a_fresh_session(app, model):
    model.script(call("write", path="PLAN.md", content=PLAN), "Planned.", "Built.")
    async with app("A secret aside", mode="plan", size=(80, 30)) as seat:
        await seat.asked("Build it in a fresh session")
        planning = seat.session
        seat.send("2")
        await seat.idle("Built.")
        assert "─ build ─" in seat.text and "Planned." not in seat.text
        assert seat.ui.luxe.sessions == {seat.session} != {planning}
    assert b"secret aside" not in model.requests[-1].raw


async def test_a_rejected_plan_puts_the_old_file_back(app, model, workspace):
    workspace.commit({"PLAN.md": "old\n"})
    model.script(call("edit", path="PLAN.md", old_string="old\n", new_string=PLAN), "Planned.")
    async with app("Plan", mode="plan", size=(80, 30)) as seat:
        await seat.asked("Keep planning")
        seat.send("5")
        await seat.idle("→ Reject")
    assert workspace.read("PLAN.md") == "old\n"
