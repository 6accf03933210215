"""The `luxe models` command."""

import json

import click

from luxe_core import App, Model, command

_HEADING = ["", "model", "window", "$/M input", "$/M output", ""]
_NUMBER_COLUMNS = range(2, 5)


@command()
@click.argument("text", default="")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
async def models(app: App, text: str, as_json: bool) -> None:
    """List the models that you can use now, or those with TEXT in their name."""
    from .listing import available
    from .prices import to_record

    found = [model for model in await available(app) if text.lower() in model.name.lower()]
    if as_json:
        click.echo(json.dumps([{"name": model.name, **to_record(model), "note": model.note} for model in found]))
        return
    if found:
        click.echo(_table_of(app, found))
    elif text:
        click.echo(f'No model has "{text}" in its name.')
    else:
        click.echo("No model can be used yet.")
    if not text:
        click.echo(
            "\nChoose one with --model NAME. For more, set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, start "
            f"Ollama, LM Studio or llama.cpp, or add a provider to {app.models.path}."
        )


def _table_of(app: App, found: list[Model]) -> str:
    from .report import table

    chosen = app.models.chosen()
    return table([_HEADING, *(_row(model, chosen) for model in found)], _NUMBER_COLUMNS)


def _row(model: Model, chosen: str | None) -> list[str]:
    marker = "*" if model.name == chosen else ""
    window = f"{model.context_window:,}" if model.context_window else "unknown"
    input_price = f"{model.cost.input:.4g}" if model.cost else "unknown"
    output_price = f"{model.cost.output:.4g}" if model.cost else "unknown"
    return [marker, model.name, window, input_price, output_price, model.note]
