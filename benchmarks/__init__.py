"""Each public function beside its peers. `tools/benchmark.py` runs them and reports."""
