"""The `luxe` command, and what plugins build their subcommands with."""
