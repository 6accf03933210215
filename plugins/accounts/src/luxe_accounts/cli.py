"""The `luxe login` and `luxe logout` commands."""

import click

from luxe_core import App, at_terminal, command, one_line


@command()
@click.option("--new-account", is_flag=True, help="Sign in to another account than last time.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
async def login(app: App, new_account: bool, no_browser: bool) -> None:
    """Sign in with ChatGPT, to use your plan in place of a key."""
    import threading
    import webbrowser

    from .sign_in import sign_in

    def show(address: str) -> None:
        click.echo(f"Continue with ChatGPT at this address:\n\n{address}\n")
        if at_terminal():
            click.echo("If your browser is on another machine, paste here the address that it ends up at.")
            if not no_browser:
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    app.require_person("sign in")
    account = await sign_in(app, show, as_new_account=new_account)
    click.echo(f"Signed in as {one_line(account)}. `luxe models chatgpt` lists your plan's models.")


@command()
async def logout(app: App) -> None:
    """Sign out of ChatGPT."""
    from .sign_in import sign_out

    app.require_person("sign out")
    click.echo(await sign_out(app))
