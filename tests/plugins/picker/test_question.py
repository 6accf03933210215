import pytest

from luxe_picker import question
from luxe_testkit import ScriptedUser, call

OPTIONS = [{"label": "SQLite", "reason": "No server"}, {"label": "Postgres", "reason": "Many writers"}]
DATABASE = {"question": "SQLite or Postgres?", "options": OPTIONS}


def test_the_result_names_only_what_was_chosen(model, run_turn):
    model.script(call("question", questions=[DATABASE | {"recommended": "sqlite"}]), "Done.")
    user = ScriptedUser("Postgres")
    assert run_turn(user=user).results[0].text == "Postgres"
    assert user.questions[0].recommended == "SQLite"


def test_several_questions_are_asked_in_order(model, run_turn):
    questions = [DATABASE | {"multiple": True}, {"question": "Name?"}, DATABASE]
    model.script(call("question", questions=questions), "Done.")
    result = run_turn(user=ScriptedUser(("SQLite", "Postgres"), "wc", ())).results[0]
    assert result.text == "1. SQLite, Postgres\n2. wc\n3. The user chose not to answer."


@pytest.mark.parametrize(
    ("named", "answer"),
    [
        ({"recommended": "SQLite", "default": "postgres"}, "Postgres (nobody"),
        ({"recommended": "SQLite"}, "SQLite (nobody"),
        ({"default": "A text file"}, "A text file (nobody"),
        ({}, "Nobody is here. Decide yourself."),
    ],
)
def test_unattended_it_takes_the_default_or_else_the_recommended(use_tool, named, answer):
    assert use_tool("question", questions=[DATABASE | named]).text.startswith(answer)


@pytest.mark.parametrize("bad", [{"recommended": "Redis"}, {"options": OPTIONS * 2}, {"question": " "}])
def test_a_bad_question_is_refused_before_any_is_asked(model, run_turn, bad):
    model.script(call("question", questions=[DATABASE, DATABASE | bad]), "Done.")
    user = ScriptedUser()
    assert run_turn(user=user).results[0].is_error
    assert not user.questions


def test_every_argument_is_described():
    questions = question.spec().parameters["properties"]["questions"]
    assert all(one["description"] for one in [questions, *questions["items"]["properties"].values()])
