"""Speed and memory, beside the peers that are installed. Run `python -m benchmarks.speed`."""
