"""What stands for a headless run in the list of sessions."""


def test_piped_input_is_no_part_of_the_title(luxe, model):
    model.script("Seen.")
    luxe("--headless", "-p", "Explain this", input="a long diff")
    assert "a long diff" in model.requests[0].last
    assert luxe("sessions").stdout.endswith("Explain this\n")
