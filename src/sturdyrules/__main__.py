"""`python -m sturdyrules`."""

from sturdyrules.cli import main

raise SystemExit(main())
