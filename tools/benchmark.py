"""Run the benchmark suite, and write docs/performance.md and its chart."""

import argparse
import datetime
import importlib.metadata
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import fastmemo  # noqa: E402
from benchmarks import growth, processes, report  # noqa: E402
from benchmarks.harness import SEED, all_cases  # noqa: E402


def warm_times(mode: str, cases: str) -> dict[str, Any]:
    """Run the cases under pytest-benchmark. A disagreement with a peer ends the whole run."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "times.json"
        command = [sys.executable, "-m", "pytest", "benchmarks/test_speed.py", "-q", "--tb=short"]
        command += [f"--size={mode}", f"--cases={cases}", f"--benchmark-json={output}"]
        if subprocess.call([*command, "--benchmark-quiet"], cwd=ROOT):
            sys.exit("The benchmarks failed, so nothing was written.")
        measured = json.loads(output.read_text(encoding="utf-8") or '{"benchmarks": []}')
    seconds, peak_bytes = defaultdict(dict), {}
    for entry in measured["benchmarks"]:
        info = entry["extra_info"]
        seconds[info["case"]][info["contender"]] = entry["stats"]["min"] / info["share"]
        if "peak_bytes" in info:
            peak_bytes[info["case"]] = info["peak_bytes"]
    processor = measured.get("machine_info", {}).get("cpu", {}).get("brand_raw", "")
    return {"seconds": seconds, "peak_bytes": peak_bytes, "set_up": set_up(processor)}


def set_up(processor: str) -> dict[str, str]:
    from llvmlite.binding import get_host_cpu_name

    peers = [peer for *_, case in all_cases() for peer in case.peers]
    missing = {peer.module for peer in peers if not peer.installed}
    modules = {"numba", "numpy", "scipy", "sklearn", "pandas"} | {peer.module for peer in peers}
    providers = importlib.metadata.packages_distributions()
    libraries = sorted({providers[module][0] for module in modules - missing})
    return {
        "Date": str(datetime.date.today()),
        "Machine": f"{processor} ({get_host_cpu_name()}), {os.cpu_count()} cores, "
        f"{platform.system()} on {platform.machine()}",
        "Threads": f"{fastmemo.get_num_threads()} for fastmemo; one a core for peers that use them",
        "Versions": ", ".join(
            [f"Python {platform.python_version()}", f"fastmemo {fastmemo.__version__}"]
            + [f"{name} {importlib.metadata.version(name)}" for name in libraries]
        ),
        "Seed of the random cases": str(SEED),
        "Peers skipped, as not installed": ", ".join(sorted(missing)) or "none",
    }


def other_measurements(quick: bool) -> dict[str, Any]:
    results = {"start_up": processes.start_up_seconds(1 if quick else 5)}
    if quick:
        return results | {"first_call": {}, "growth": [], "stop": {}}
    quick_cases = [name for name, _, _, case in all_cases() if case.quick]
    return results | {
        "first_call": {n: processes.first_call_seconds(n) for n in quick_cases},
        "growth": growth.growth(10**6),
        "stop": {
            name: max(processes.stop_seconds(name, after) for after in (0.7, 1.6, 3.1))
            for name in processes.LONG_CALLS
        },
    }


def write_page(results: dict[str, Any], folder: Path) -> None:
    sections = report.sections_of(results["seconds"])
    report.draw_chart(sections, folder / report.CHART)
    (folder / "performance.md").write_text(report.page(results, sections), encoding="utf-8")
    print(report.summary(sections), f"Wrote {folder / 'performance.md'}", sep="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few cases for each function")
    parser.add_argument("--cases", metavar="REGEX", help="print these cases, and write nothing")
    parser.add_argument("--output", type=Path, default=ROOT / "docs", metavar="FOLDER")
    options = parser.parse_args()
    mode = "quick" if options.quick else "full"

    results = {"mode": mode, **warm_times(mode, options.cases or "")}
    if options.cases is not None:
        sections = report.sections_of(results["seconds"])
        print(report.details(sections), report.summary(sections), sep="\n\n")
        return
    results |= other_measurements(options.quick)
    (ROOT / ".benchmarks").mkdir(exist_ok=True)
    (ROOT / ".benchmarks" / "latest.json").write_text(json.dumps(results), encoding="utf-8")
    write_page(results, options.output)


if __name__ == "__main__":
    main()
