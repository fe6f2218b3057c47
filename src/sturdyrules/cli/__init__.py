"""The bodies of the commands. Each takes the parsed arguments."""
