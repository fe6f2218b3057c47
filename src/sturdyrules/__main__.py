"""Runs the command line, as `python -m sturdyrules`."""

from sturdyrules.cli.parser import main

raise SystemExit(main())
