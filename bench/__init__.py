"""Benchmarks of Foveal beside other runtimes. Run `python -m bench --help`."""
