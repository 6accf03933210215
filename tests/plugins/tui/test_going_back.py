from luxe_core import PICK_SESSION, App, Image, SessionArchive
from luxe_testkit import call

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def write(name, content):
    return call("write", path=name, content=content)


async def rewind(seat, *keys):
    seat.press("escape", "escape")
    await seat.until("Rewind to before a message")
    seat.press(*keys, "enter")


async def test_a_rewind_takes_back_the_conversation_the_files_or_both(app, model, workspace):
    model.script(*(step for name in "abc" for step in (write(name, "1"), f"Made {name}.")), "Noted.")
    async with app() as seat:
        for name in "abc":
            seat.send(f"Make {name}")
            await seat.idle(f"Made {name}.")

        await rewind(seat, "enter")
        await seat.until("Went back by 1 message")
        assert seat.draft == "Make c" and "Made c." not in seat.text and not (workspace.path / "c").exists()
        seat.press("ctrl+c")

        await rewind(seat, "enter", "down")
        await seat.until(lambda: seat.draft == "Make b")
        assert (workspace.path / "b").exists() and len(seat.session.history.messages) == 4
        seat.press("ctrl+c")

        workspace.write("a", "mine")
        await rewind(seat, "enter", "down", "down")
        await seat.asked("Skip the conflicts")
        seat.press("1")
        await seat.until("The conflicts were left")
        assert workspace.read("a") == "mine" and not (workspace.path / "b").exists() and seat.draft == ""
        seat.send("And now?")
        await seat.idle("Noted.")
    request = model.requests[-1]
    assert "undid the changes to: b" in request.last and "Made a." in request.text and "Make b" not in request.text


async def test_cancelling_at_a_conflict_leaves_the_conversation_too(app, model, workspace):
    model.script(write("a", "1"), "Made.")
    async with app("Make a") as seat:
        await seat.idle("Made.")
        seat.send("!echo mine > a")
        await seat.until(lambda: workspace.read("a") == "mine\n" and not seat.ui.conversation.busy)
        seat.send("/rewind")
        await seat.until("❯ !echo mine > a")
        seat.press("up", "enter", "enter")
        await seat.asked("Skip the conflicts")
        seat.press("enter")
        await seat.until("Nothing was changed.")
        assert len(seat.session.history.messages) == 5 and workspace.read("a") == "mine\n"


def fail_as_a_full_disk(*_):
    raise OSError(28, "No space left on device")


async def test_sessions_are_found_named_previewed_and_forked(app, model, workspace, monkeypatch):
    model.script("Apples.", "Plums.", "Hammers.")
    ids = []
    async with App(workspace.path) as luxe:
        for prompts in (["Fruit?", "Any with a stone?"], ["Tools?"]):
            async with await luxe.open_session() as session:
                for prompt in prompts:
                    await session.send(prompt)
            ids.append(session.id)
    async with app("Carry on", resume=PICK_SESSION, fork=True) as seat:
        await seat.until("Hammers.")
        seat.press(*"stone")
        await seat.until(lambda: "1 of 2 sessions" in seat.text and "Plums." in seat.text)
        with monkeypatch.context() as patch:
            patch.setattr(type(seat.ui.luxe.service(SessionArchive)), "rename", fail_as_a_full_disk)
            seat.press("ctrl+r", *"orchard", "enter")
            await seat.until("The name was not saved")
        seat.press("enter")
        await seat.until("orchard  Fruit?")
        seat.press("enter")
        await seat.until(lambda: seat.session.history.messages and not seat.ui.is_covered)
        assert seat.session.id not in ids and seat.draft == "Carry on" and len(model.requests) == 3
        seat.press("ctrl+c")
        seat.send("/resume orchard")
        await seat.until(lambda: seat.session.id == ids[0])
        seat.send("/fork pies")
        await seat.until("This is now a copy")
        assert "Plums." in seat.text
        seat.send("/rename tarts")
        await seat.idle("now named tarts")
    async with app(resume="tarts") as seat:
        await seat.until("Plums.")


async def test_a_rewind_gives_back_pasted_images_and_can_be_undone_later(app, model, workspace):
    model.script(write("a", "1"), "Made a.", "Seen again.", "Still here.")
    picture = Image.from_base64(PIXEL)
    async with app() as seat:
        seat.send("/rewind undo")
        await seat.until("has not been rewound")
        seat.ui.composer.put(f"Copy {seat.ui.composer.pastes.label_for_image(picture)}")
        seat.press("enter")
        await seat.idle("Made a.")
        rewound = seat.session.id
    async with app(resume=rewound) as seat:  # where no label stands for the picture any more
        await rewind(seat, "enter")
        await seat.until("/rewind undo reverses that")
        assert not (workspace.path / "a").exists()
        seat.press("enter")
        await seat.idle("Seen again.")
        assert seat.session.history.messages[0].images == (picture,)

        seat.send("/rewind undo")
        await seat.asked("Redo this?")
        seat.press("enter")
        await seat.until("Redone: 1 file")
        seat.send("And now?")
        await seat.idle("Still here.")
        assert workspace.read("a") == "1"
        assert "Made a." in model.requests[-1].text and "Seen again." not in model.requests[-1].text
        seat.send(f"/resume {rewound}")
        await seat.until("Seen again.")


async def test_a_fork_asks_before_it_ends_a_job(app, model):
    model.script(call("bash", command="sleep 60", background=True), "Serving.")
    async with app("Serve") as seat:
        await seat.idle("Serving.")
        seat.send("/fork")
        await seat.asked("This would end 1 background job")
        seat.press("enter")
        await seat.until(lambda: not seat.ui.panel.pending)
        assert seat.ui.conversation.running_jobs == 1
        seat.send("/fork")
        await seat.asked("This would end 1 background job")
        seat.press("down", "enter")
        await seat.until("Ended the last session's 1 background job")


async def test_without_checkpoints_a_rewind_does_not_offer_the_files(app, model, workspace):
    workspace.config(plugins={"disabled": ["checkpoints"]})
    model.script("Hello.")
    async with app("Hi") as seat:
        await seat.idle("Hello.")
        await rewind(seat)
        await seat.until("❯ Conversation only")
        assert "No plugin keeps checkpoints" in seat.text and "Files only" not in seat.text


async def test_a_title_is_what_the_user_typed(app, model, workspace, luxe):
    workspace.write("a.py", "x = 1\n")
    model.script("One.", "Two.")
    async with app("See @a.py#1") as seat:
        await seat.idle("One.")
    async with app() as seat:
        seat.paste("A line of a log\n" * 30)
        await seat.until("[Paste 1")
        seat.send(" Why?")
        await seat.idle("Two.")
    async with app("!echo $((6 * 7))") as seat:
        await seat.idle("42")
    titles = [line.split("  ")[-1] for line in luxe("sessions").stdout.splitlines()]
    assert titles == ["!echo $((6 * 7))", "Why?", "See @a.py#1"]


async def test_a_launch_in_a_careful_mode_stays_in_it_at_a_later_resume(app, model):
    model.script("Built.")
    async with app("Build it") as seat:
        await seat.idle("Built.")
        earlier = seat.session.id
    async with app(mode="approve") as seat:
        seat.send(f"/resume {earlier}")
        await seat.until("Built.")
        assert seat.session.mode.name == "approve"
