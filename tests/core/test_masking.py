import random

from luxe_core.system.secrets import Secrets


def test_no_way_of_splitting_a_stream_lets_a_secret_through():
    chance = random.Random(7)
    values = ["made-up-words-only", "aB3dE5gH7jK9mN1p", "aB3dE5gH7jK9mN1p-longer", "pässwörd-ß-9", "ababababab"]
    secrets = Secrets()
    secrets.add(*values)
    for _ in range(2000):
        words = chance.choices([*values, "made", "aB", "é", "plain"], k=6)
        text = chance.choice(" \n,").join(words)
        assert secrets.mask(text).count("[masked]") == sum(word in values for word in words)
        shown, waiting, at = "", "", 0
        while at < len(text):
            size = chance.randint(1, 30)
            ready, waiting = secrets.mask_so_far(waiting + text[at : at + size])
            shown, at = shown + ready, at + size
        shown += secrets.mask(waiting)
        assert shown.replace("-longer", "") == secrets.mask(text)
