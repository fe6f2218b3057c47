"""Speed and memory, beside Weka, LightGBM and pandas. Run `python -m benchmarks.speed`."""
