"""The `callboard` command, one file a subcommand."""
