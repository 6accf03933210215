"""The engine: it works through a plan, and says what happens only through events.

    run ─▶ preflight ─▶ scheduler ─▶ phase ─▶ builder (a fresh session, told by `briefing`)
                                       └────▶ work ─▶ rulings ─▶ accepted, or stuck: escalated, then parked

`context` is what the phases of one run share, and `limits` what ends it early. `by_hand` and `rewind` hold the
changes that a person makes between runs.
"""
