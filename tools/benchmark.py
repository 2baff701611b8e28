"""Run the benchmark suite and print each ratio."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from benchmarks.harness import FASTEST, all_cases  # noqa: E402

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true")
parser.add_argument("--cases", default="")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    output = Path(folder) / "times.json"
    size = "quick" if options.quick else "full"
    command = [sys.executable, "-m", "pytest", "benchmarks/test_speed.py", "-q", "--tb=short"]
    command += [f"--size={size}", f"--cases={options.cases}", f"--benchmark-json={output}"]
    subprocess.run([*command, "--benchmark-quiet"], cwd=ROOT, check=False)
    times = defaultdict(dict)
    for entry in json.loads(output.read_text())["benchmarks"]:
        info = entry["extra_info"]
        times[info["case"]][info["contender"]] = entry["stats"]["min"] / info["share"]
summary = defaultdict(list)
for identifier, _, table, _ in all_cases():
    if mine := times[identifier].pop("fastmemo", None):
        ratios = {name: seconds / mine for name, seconds in times[identifier].items()}
        print(identifier, f"{mine * 1e6:.1f} us", *(f"| {n} {r:.2f}x" for n, r in ratios.items()))
        for name, ratio in [*ratios.items(), (FASTEST, min(ratios.values(), default=1))]:
            summary[table.title, name, table.targets.get(name)].append(ratio)
for (title, name, target), found in summary.items():
    print(f"{title} vs {name}: {geometric_mean(found):.2f}x, worst {min(found):.2f}x, aim {target}")
