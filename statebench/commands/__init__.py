"""One module a sub-command, each with `main(arguments)`."""
