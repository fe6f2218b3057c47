"""The measurements behind the figures in the manual. Run `make benchmark` and `make speed`."""
