"""The command line: its parser, and for each command a function of the parsed arguments."""
