"""`python -m sturdyrules`."""

from sturdyrules.cli.parser import main

raise SystemExit(main())
