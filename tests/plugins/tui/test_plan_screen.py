from luxe_testkit import call

PLAN = "# Cache\n\nKeep **hot** keys.\n\n" + "".join(f"## Phase {n}: Part {n}\nBuild part {n}.\n\n" for n in range(40))


async def test_the_plan_is_read_beside_its_question_and_on_a_screen_of_its_own(app, model):
    model.script(call("write", path="PLAN.md", content=PLAN), "Planned.")
    async with app("Plan", mode="plan") as seat:
        await seat.asked("ctrl+g edits it")
        assert "Keep hot keys." in seat.text and "Reject it" in seat.text
        seat.press("pagedown")
        await seat.until("Phase 4: Part 4")
        seat.press("f4")
        await seat.until("124 lines")
        seat.press("end")
        await seat.until("Build part 39.")
        seat.press("escape")
        await seat.asked("What next?")
        seat.send("4")
        await seat.idle("→ Keep planning")


async def test_a_plan_is_shown_with_its_headings_or_said_to_be_missing(app, workspace):
    async with app(size=(160, 30)) as seat:
        seat.press("f4")
        await seat.until("There is no PLAN.md.")
        workspace.write("docs/cache.md", b"\xef\xbb\xbf" + PLAN.replace("\n", "\r\n").encode())
        seat.send("/show-plan docs/cache.md")
        await seat.until("❯ Cache")
        await seat.click("Phase 20: Part 20")
        await seat.until("Build part 20.")


async def test_review_mode_ends_with_its_plan_and_a_choice(app, model):
    steps = [{"text": "Add a cache"}, {"text": "Test it"}]
    model.script(call("todo", items=steps), "Planned.", "1. Add a cache\n2. Test it twice", "Built.")
    async with app("Plan a cache", mode="review") as seat:
        await seat.asked("Refine")
        assert "2. Test it" in seat.text and "Reject" in seat.text and "ctrl+g" not in seat.text
        seat.send("Test it twice")
        await seat.until("2. Test it twice")
        await seat.asked("Approve")
        seat.send("1")
        await seat.idle("Built.")
        assert seat.session.mode.name == "build"


async def test_a_document_keeps_its_place_when_the_window_shrinks(app, workspace):
    workspace.write("PLAN.md", "# Title\n\n" + " ".join(f"word{number}" for number in range(400)))
    async with app(size=(100, 60)) as seat:
        seat.press("f4")
        await seat.until("word399")  # all of it is in view, so the view is at its end as well as its start
        await seat.pilot.resize_terminal(100, 15)
        await seat.until(lambda: "word399" not in seat.text and "Title" in seat.text)
        seat.press(*["down"] * 12)
        await seat.until(lambda: "word129" not in seat.text and "word130" in seat.text)
        for columns in (71, 55, 40):
            await seat.pilot.resize_terminal(columns, 15)
            await seat.until(lambda: "word130" in seat.text.split("\n")[2])
