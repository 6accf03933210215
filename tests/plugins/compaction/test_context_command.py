import re

from luxe_core import App
from luxe_testkit import call


async def test_context_adds_up_and_names_the_largest_things(workspace, model):
    workspace.commit({"AGENTS.md": "Be careful here.\n" * 500, "big.txt": "a line of some length\n" * 1500})
    model.script(call("read", path="big.txt"), "Read.")
    async with App(workspace.path) as app:
        session = await app.open_session()
        await session.send("Look")
        report = (await session.submit("/context")).text
    sizes = {kind: int(size.replace(",", "")) for kind, size in re.findall(r"(?m)^(\w[\w ]+?) +([\d,]+) +\S+%", report)}
    del sizes["Free"]
    assert abs(sum(sizes.values()) - session.history.tokens) < len(sizes) == 6
    assert sizes["Tool results"] > sizes["Instructions"] > sizes["System prompt"] > sizes["Replies"] > 0
    assert 0.18 < sizes["Instructions"] / sizes["Tool results"] < 0.3  # 8.5 kB of AGENTS.md, and a read of 39 kB
    assert report.partition("Largest\n")[2].splitlines()[0].endswith("result of read big.txt")
    assert len(model.requests) == 2
