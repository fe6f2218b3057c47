"""Speed and memory, beside the peers that are installed. Run `make benchmark`."""
