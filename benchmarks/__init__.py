"""What playscope costs, as ratios taken in one run. docs/benchmarks.md gives the method."""
