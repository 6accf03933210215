"""Plans as people write them: each splits as its author meant, and no step is lost in silence."""

import asyncio
import random
from pathlib import Path

import pytest

from luxe_core import App, ConfigError, read_text
from luxe_loop.plans import find_plan, goal_plan, parse_plan

BODIES = [
    "Plain words about phase 9.",
    "```\n## Phase 77 — fenced\n```",
    "````md\n```\n## Phase 78\n```\n````",
    "~~~sh\n# a comment\n~~~",
    "- ```sh\n  # a comment\n  ```",
    "<!--\n## Phase 79\n-->",
    "#### Details\nMore.",
    "Inline ```code``` here.",
    "Text\n\n---",
    "a\u2028## Phase 80",
]
PROSE = "Words about the design, which go on for a while.\n" * 12


def plan_of(text):
    return parse_plan(text, "PLAN.md")


def labels(text):
    return " ".join(phase.label for phase in plan_of(text).phases)


def afters(*lines):
    text = "".join(f"## Phase {number}: Part {number}\n{line}\n" for number, line in enumerate(lines, 1))
    return [phase.after for phase in plan_of(text).phases]


@pytest.mark.parametrize("seed", range(5))
def test_plans_as_people_save_them_give_their_phases(seed, tmp_path):
    chance = random.Random(seed)
    for _ in range(60):
        hashes, expected = chance.choice(["#", "##", "###"]), []
        for number in sorted(chance.sample(range(30), chance.randint(1, 6))):
            word = chance.choice(["Phase", "phase", "PHASE"])
            separator = chance.choice([" — ", " – ", " - ", ": ", "—", ":", ". ", " -- ", " ", "\u00a0– "])
            body = "\n\n".join(chance.sample(BODIES, 3))
            expected.append((number, f"Step {number}", f"{hashes} {word} {number}{separator}Step {number}\n{body}"))
        opening = chance.choice(["", "# Title\n\nFor all."])
        text = "\n\n".join([opening, *(section for *_, section in expected)]) + chance.choice(["", "\n", "\n\n"])
        saved = text.replace("\n", chance.choice(["\n", "\r\n", "  \n"])).encode(chance.choice(["utf-8", "utf-8-sig"]))
        (path := tmp_path / "PLAN.md").write_bytes(saved)
        plan = plan_of(read_text(path))
        assert [(phase.number, phase.title, phase.text) for phase in plan.phases] == expected
        assert plan.background == opening


@pytest.mark.parametrize(
    "form",
    [
        *(f"### {word} {{}}: Title" for word in ("Step", "Task", "Stage", "Milestone", "Workshop")),
        *(f"## {word} {{}} — Title" for word in ("Fase", "Étape", "Schritt", "Этап", "Giai đoạn", "Kipindi", "ขั้นตอนที่")),
        *("## 阶段{}：Title", "## 第{}步 Title", "## フェーズ{}: Title", "## {}단계: Title"),
        *("## 🚀 **Phase {}: Title**", "## M{}: Title", "## {}. Title", "## 3.{0} Phase {0}: Title"),
        *("- [ ] {}. Title", "{}. [ ] Title", "- [ ] T{} Title", "**Step {}: Title**", "{}. **Title**"),
    ],
)
def test_steps_by_any_name_are_phases(form):
    plan = plan_of(f"# Plan\n\n{form.format(1)}\n  - first\n\n{form.format(2)}\n  - second\n")
    assert [(phase.number, phase.title) for phase in plan.phases] == [(1, "Title"), (2, "Title")]
    assert [phase.text.split()[-1] for phase in plan.phases] == ["first", "second"]
    assert (plan.background, plan.notices) == ("# Plan", ())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Phase 1: Core\n## Final Phase: Tidy", "1 Final"),
        ("## Phase 1\n## Phase N: Polish\n## Dependencies", "1 N"),
        ("## Phase One\n## Phase Two\n## Step 3", "1 2 3"),
        ("  PHASE 1: Read\n  x\n\n  PHASE 2: Write\n  y", "1 2"),
        ("Do this.\n## Steps\n1. Read\n2. Write\n## Design\n" + PROSE * 9, "1 2"),
        ("## Step 1: Core\n## Final step: Tidy", "1 Final"),
        ("## Step 1\n## Task 2\n## Stage 3", "1 2 3"),
        ("## A. Add the parser\n## B. Add the printer", "A B"),
        ("## Milestone 1\n### Phase 1\n### Phase 2\n## Milestone 2\n### Phase 1", "1.1 1.2 2.1"),
        ("## Stage A\n## Stage B", "A B"),
        ("## Phase 2-1: Read\n## Phase 2-2: Write", "2-1 2-2"),
        ("# Phase 2 of the product\n## Phase 1\n### Phase 1 tests\n### Phase 1.1\n## Phase 2", "1 2"),
        ("## **Phase 1**: A\n### Phase 2\n\nPhase 3\n---\n##Phase 04", "1 2 3 4"),
        ("## Phase 1\n### Step 1\n### Step 2\n## Phase 2\n### Step 1", "1 2"),
        ("# Phase 3 in detail\n## Step 3.1\n## Step 3.2", "3.1 3.2"),
        ("## Phase 1: A\nx\n## Phase 2: B\nx\n## Success criteria\n### Phase 1\n### Phase 2", "1 2"),
        ("- [ ] 1. A\n  - [ ] 1.1 a\n- [ ] 2. B\n- [ ] 2.1 b\n- [ ]* 2.2 c", "1 2"),
        ("- [ ] 7. All\n- [ ] 7.1 a\n- [ ] 7.2 b", "7.1 7.2"),
        ("## 1. API\n- [ ] 1.1 a\n- [ ] 1.2 b\n## 2. Screen\n- [ ] 2.1 c", "1 2"),
        ("## Quick wins\n- [ ] 1. a\n## Sprint 1\n- [ ] 2. b\n## Sprint 2\n- [ ] 3. c", "1 2 3"),
        ("## 1. Lock the door\n## 2. Feature: News\n## 3. Feature: Orders", "1 2 3"),
        ("## Lab 1\n### Part 1\nx\n### Part 2\nx\n## Lab 2\n### Part 1\nx\n### Part 2\nx", "1 2"),
        (f"## 1. Idea\n{PROSE}## 2. Stages\n| # | Stage |\n|-|-|\n| 0 | Skeleton |\n| 1 | Paths |", "0 1"),
        ("## Steps\n### Step 1\n### Step 2\n## Future work\n### Phase 2\n### Phase 3", "1 2"),
        (f"## Work\n### R1: A\n{PROSE}### R2: B\n## Rollout\n1. **Phase 1**: Flag\n2. **Phase 2**: All", "R1 R2"),
        ("# Tool\n## Goal\nA tool.\n## Milestones\n1. Read\n2. Write\n3. Sync", "1 2 3"),
        (f"# Shop\n{PROSE * 2}## Implementation order\n1. **Users**: sign in\n2. **Cart**: add", "1 2"),
        ("## Stage 3 goals\nBe fast.\n## Stage 3.1: Read\n## Stage 3.2: Write", "3.1 3.2"),
        ("# Tidy\n- [x] **Split**: Move the helpers.\n- [ ] **Group**: Sort the plugins.", "1 2"),
        ("## Roadmap\n- [ ] Plugins\n  - [ ] Load\n- [ ] Events\n  - [ ] Cancel", "1 2"),
        (f"# Rides\n{PROSE * 3}# Development plan\n**Week 1 - Book**\n\n**Week 2 - Pay**", "1 2"),
        ("- [x] 1. Cart\n- [x] 2. Menu\n- [ ] 2. Menu\n- [ ] 3. Pay", "1 2 3"),
        (
            "## Work\n### Phase 1: Mend\n### Phase 2: Dates\n### Phase 3: Links\n### Phase 4: Rights\n"
            "## Record\n### Phase 1: Basics\n### Phase 2: Dates\n### Phase 3: Links\n### Phase 4: Rights",
            "1 2 3 4",
        ),
        (
            "## Architecture\n### Phase 1: Decode\n### Phase 2: Detect\n### Phase 3: Count\n"
            "## Roadmap\n**Phase 1: Prototype**\n\n**Phase 2: Product**",
            "1 2",
        ),
    ],
)
def test_a_plan_splits_at_its_own_steps(text, expected):
    assert labels(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Just do it.\n## Phases\n## Phase out the old API",
        "# Design\n## 1. Overview\n## 2. Architecture\n## 3. Storage",
        "# 设计\n## 1. 项目概述\n## 2. 系统架构\n## 3. 存储",
        "# Fix it\n## Option 1: Patch\n## Option 2: Rewrite",
        "# Fix it\n## Risks\n### R1: Slow\n### R2: Wrong",
        "Make the parser:\n1. fast\n2. small\n3. right",
        "Make the parser:\n- [ ] fast\n- [ ] small",
        "# Fix it\n## Acceptance criteria\n- [ ] **Fast**: under a second\n- [ ] **Small**: one file",
        "By priority:\n- [ ] 4 - Docs\n- [ ] 1 - Read\n- [ ] 1 - Write\n- [ ] 2 - Sort\n- [ ] 1 - Save",
        f"# Login\n{PROSE * 3}## How a user signs in\n### Step 1\n### Step 2",
    ],
)
def test_a_plan_without_steps_is_worked_on_whole(text):
    [phase] = plan_of(text).phases
    assert (phase.number, phase.text) == (0, text)


def test_labels_that_are_not_whole_numbers_run_in_order_by_position():
    plan = plan_of("".join(f"## Phase {label}\nx\n" for label in ("1", "2b", "2a", "4", "4.5", "5")))
    assert [f"{phase.number}={phase.label}" for phase in plan.phases] == ["1=1", "2=2a", "3=2b", "4=4", "5=4.5", "6=5"]
    assert (plan.find("2B").number, plan.find("4").number) == (3, 4)
    assert labels("## Phase 3.9\n## Phase 3.10") == "3.9 3.10"
    assert labels("## Phase 4.25\n## Phase 4.5") == "4.25 4.5"


@pytest.mark.parametrize(
    ("section", "ticked"),
    [
        ("## Phase 1\n- [x] a\n  * [X] b", True),
        ("## Phase 1\n- [x] a\n- [ ] b", False),
        ("## Phase 1\n- [x] a\n- [-] b", False),
        ("## Phase 1\n- [x] a\n- [ ]* an optional test", True),
        ("## Phase 1\n```\n- [x] an example\n```", False),
        ("## Phase 1: Core ✅", True),
        ("## Phase 1: Core ✅\n- [ ] one more", False),
        ("## Phase 1: Core `[x]`", True),
        ("## Phase 1: Core [COMPLETED]\n[x] a\n\n[ ] b", False),
        ("## Phase 1\n- [x] a\n- [P] marks a parallel task", True),
        ("## Phase 1: Core (done)", True),
        ("## Phase 1: Core\n**Status:** Complete", True),
        ("## Phase 1: Core\n**Status:** mostly done", False),
        ("## Phase 1: Add ✅ reactions", False),
        ("## Phase 1: Filters (completed, archived)", False),
        ("## Phase 1: Complete the parser", False),
    ],
)
def test_a_phase_is_ticked_only_if_all_of_it_is(section, ticked):
    assert [phase.ticked for phase in plan_of(f"{section}\n## Phase 2").phases] == [ticked, False]


@pytest.mark.parametrize(
    ("rest", "named"),
    [
        ("## Cleanup\nRemove the old code.", '"Cleanup" (line 3)'),
        ("## Update dependencies", '"Update dependencies" (line 3)'),
        ("## Notes\n- [ ] Tell support", '"Notes" (line 3)'),
        ("## Testing\n- [ ] Write tests for the parser", '"Testing" (line 3)'),
        ("## Optional Phase 3", '"Optional Phase 3" (line 3)'),
        ("## Notes\n**Phase 1: Sell it abroad**", '"Notes" (line 3)'),
        ("```\n## Phase 3\n```", '"Phase 3" on line 4 is no phase'),
    ],
)
def test_work_in_no_phase_is_named(rest, named):
    [notice] = plan_of(f"## Phase 1\n## Phase 2\n{rest}\n## References").notices
    assert named in notice
    assert "References" not in notice


def test_the_usual_chapters_of_a_generated_plan_raise_no_notice():
    rest = "## Parallel Example: Story 1\n## Risk Mitigation\n## Files to modify\n## Notes\n- [P] tasks share no file"
    rest += "\n## Verification\nRun pytest.\n## Testing\n1. Log in\n## Success criteria\n- [ ] All tests pass"
    assert plan_of(f"## Phase 1\n## Phase 2\n{rest}").notices == ()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("## Phase 1\nx\n## phase 01: again", "line 1 and line 3"),
        ("## Phase 1\n```\n## Phase 2", "line 2: this code fence or comment is never closed"),
        (" \n", "empty"),
        ("".join(f"## Phase {number}\n" for number in range(1001)), "the most is 1,000"),
    ],
    ids=["repeated", "fence", "empty", "huge"],
)
def test_an_ambiguous_plan_is_refused_with_its_lines(text, problem):
    with pytest.raises(ConfigError, match=problem):
        plan_of(text)


def test_a_phase_comes_after_all_before_it_unless_it_says_otherwise():
    assert afters("", "After: none", "After: 1", "") == [(), (), (1,), (1, 2, 3)]
    assert afters("After: 2", "After: none") == [(2,), ()]


@pytest.mark.parametrize(
    "line",
    [
        *("After: 1, 2", "after:1 2", "**After:** Phase 1 and Phase 2.", "- **After**: phases 1–2", "AFTER: #1; #2"),
        *("After: Part 1, Part 2", "After: 1 (the parser), 2", "After:\n- Phase 1\n- Phase 2"),
    ],
)
def test_after_is_read_however_it_is_typed(line):
    assert afters("", "", "", line)[3] == (1, 2)


def test_after_can_name_a_label_or_its_group():
    plan = plan_of("## Phase 1a\n## Phase 1b\n## Phase 2\nAfter: 1b\n## Phase 3\nAfter: 1")
    assert [phase.after for phase in plan.phases[2:]] == [(2,), (1, 2)]


def test_after_in_prose_is_not_a_dependency():
    assert afters("", "", "Before: 40 ms\nAfter: 2")[2] == (1, 2)
    plan = plan_of("## Phase 1\n## Phase 2\nAfter: the page loads at once")
    assert plan.phases[1].after == (1,)
    assert "Line 3 begins with After:" in plan.notices[0]


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        (["", "After: 1, 7"], r"PLAN.md, line 4: After: names phase 7, but there is no such phase. The plan has 1, 2"),
        (["After: 2", "After: 1"], r"circle: phase \d comes after phase \d, which comes after phase \d. Change"),
        (["After: 1", ""], "circle: phase 1 comes after phase 1"),
        (["After: 2", ""], "Phase 2 has no After: line"),
    ],
)
def test_an_unknown_phase_or_a_circle_is_refused(lines, problem):
    with pytest.raises(ConfigError, match=problem):
        afters(*lines)


def test_a_phase_names_the_tests_that_it_may_touch():
    text = "## Phase 1\n**Removes tests:** `tests/old_*`, `*::legacy mode`\nChanges tests:\n- tests/cli/\n## Phase 2"
    first, second = plan_of(text).phases
    assert (first.removes_tests, first.changes_tests) == (("tests/old_*", "*::legacy mode"), ("tests/cli",))
    assert second.removes_tests == second.changes_tests == ()


def test_a_title_keeps_its_own_emphasis():
    text = "## *Phase 1: Read*\n## Phase 2: Fix __init__\n## **Phase 3: The *fast* path**"
    assert [phase.title for phase in plan_of(text).phases] == ["Read", "Fix __init__", "The *fast* path"]


def test_a_goal_is_one_phase_whatever_it_holds():
    [phase] = goal_plan("Fix the build\n## Phase 1\n## Phase 2").phases
    assert phase.title == "Fix the build"
    with pytest.raises(ConfigError, match="goal is empty"):
        goal_plan(" ")


def found(given=None):
    async def main():
        async with App() as app:
            return find_plan(app, given and Path(given))

    return asyncio.run(main())


def test_a_plan_under_another_name_is_suggested(workspace):
    path = workspace.write("IMPLEMENTATION_PLAN.md", "x")
    with pytest.raises(ConfigError, match=r"To run it, type `luxe loop start IMPLEMENTATION_PLAN\.md`"):
        found()
    assert found("IMPLEMENTATION_PLAN.md") == path


def test_a_plan_in_the_current_folder_is_not_passed_over(workspace, monkeypatch):
    top, inner = workspace.write("PLAN.md", "x"), workspace.write("packages/api/PLAN.md", "y")
    monkeypatch.chdir(inner.parent)
    with pytest.raises(ConfigError, match="two plans") as refusal:
        found()
    assert f"{inner} and {top}" in str(refusal.value)
    assert (found("PLAN.md"), found("../../PLAN.md")) == (inner, top)
    monkeypatch.chdir(inner.parents[1])
    assert found() == top
