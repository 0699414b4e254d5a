"""Speed and memory figures. Each other module here with a `measure(bench)` is an area: see harness.py."""
