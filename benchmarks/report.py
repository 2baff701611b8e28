"""Turning one run's measurements into a page of tables and a chart."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.harness import FASTEST, Case, Table, all_cases

CHART = "figures/performance.png"

_PAGE = """# Performance

Every figure here comes from one {mode} run of this command, which wrote the page:

```sh
python tools/run.py benchmark
```

`--quick` takes a few minutes, `--cases REGEX` prints only some cases, and `--output FOLDER` writes
the page elsewhere. The environment variable `FASTMEMO_BENCHMARK_SEED` draws other random cases.

Each case first checks that fastmemo and its peers agree. A ratio is the peer's best warm time over
fastmemo's, so below 1 fastmemo is slower. Checks on input are included. Everything may use all
cores, unless its table says otherwise.

{set_up}

## Summary

![Each case against its fastest peer]({chart})

{summary}

{details}

## Start-up

A whole process that gets its first result, with a warm cache.

{start_up}

## First calls and memory

What the first call in a process takes beyond a later one, which only the full run times. With a
cold cache that is compilation, which happens once for each installation and kind of input. Peak
memory is what `tracemalloc` sees in a warm call, the result included.

{first_calls}
"""

_FULL_RUN_ONLY = """
## Ten times the size

From n = 1e6 to 1e7. Time grows faster than the work where the data outgrow the cache. About half of
the larger `softmax` is arithmetic, and most of the rest is the system clearing fresh pages for the
result. A small result reuses its memory, as `out=` does at any size.

{growth}

## Ctrl-C

The longest of three waits from SIGINT to `KeyboardInterrupt`, on 1e7 values, or in an endless run
that must save.

{stop}
"""


@dataclass(frozen=True)
class Row:
    """A case's result: fastmemo's seconds, and each peer's time as a multiple of them."""

    case: Case
    seconds: float
    ratios: dict[str, float]

    def ratio(self, peer: str) -> float | None:
        return min(self.ratios.values(), default=None) if peer == FASTEST else self.ratios.get(peer)


Section = tuple[str, Table, list[Row]]


def sections_of(seconds: dict[str, dict[str, float]]) -> list[Section]:
    """Group the times, by case and then contender, into (topic, table, rows)."""
    sections: dict[str, Section] = {}
    for identifier, topic, table, case in all_cases():
        peers = dict(seconds.get(identifier, {}))
        if mine := peers.pop("fastmemo", None):
            row = Row(case, mine, {name: time / mine for name, time in peers.items()})
            sections.setdefault(table.title, (topic, table, []))[2].append(row)
    return list(sections.values())


def _ratios(rows: list[Row], peer: str) -> list[float]:
    return [ratio for row in rows if (ratio := row.ratio(peer))]


def _times(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:,.{0 if ratio >= 100 else 1 if ratio >= 10 else 2}f}x"


def _duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.{0 if seconds * scale >= 100 else 1}f} {unit}"


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} kB"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def summary(sections: list[Section]) -> str:
    lines = []
    for _, table, rows in sections:
        peers = list(table.targets)
        if all(_ratios(rows, peer) != _ratios(rows, FASTEST) for peer in peers):
            peers.append(FASTEST)  # A target against one peer must not hide a stronger one.
        for peer in peers:
            if ratios := _ratios(rows, peer):
                mean, target = geometric_mean(ratios), table.targets.get(peer)
                verdict = ""
                if target and len(rows) == len(table.cases):  # A target is for the whole table.
                    verdict = f"{target:,g}x{', missed' * (mean < target)}"
                losses = f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}"
                lines.append(
                    [table.title, peer, _times(mean), _times(min(ratios)), losses, verdict]
                )
    return _table(["Cases", "Against", "Geometric mean", "Worst", "Slower in", "Target"], lines)


def details(sections: list[Section]) -> str:
    topics = defaultdict(list)
    for topic, table, rows in sections:
        peers = list(dict.fromkeys(name for row in rows for name in row.ratios))
        if len(peers) > 4:  # A column for each would be mostly empty.
            header = ["Peers"]
            cells = [[", ".join(f"{n} {_times(r)}" for n, r in row.ratios.items())] for row in rows]
        else:
            header, cells = peers, [[_times(row.ratio(peer)) for peer in peers] for row in rows]
        lines = [
            [f"`{row.case.function}`", row.case.label, _duration(row.seconds), *ratios]
            for row, ratios in zip(rows, cells, strict=True)
        ]
        body = _table(["Function", "Case", "fastmemo", *header], lines)
        topics[topic] += filter(None, [f"### {table.title}", table.method, body])
    return "\n\n".join(f"## {topic}\n\n" + "\n\n".join(parts) for topic, parts in topics.items())


def page(results: dict[str, Any], sections: list[Section]) -> str:
    numba_seconds = results["start_up"]["import numba"]
    start_up = _table(
        ["Process", "Time", "Against `import numba`"],
        (
            [f"`{name}`", _duration(s), _times(s / numba_seconds)]
            for name, s in results["start_up"].items()
        ),
    )
    first_calls = _table(
        ["Function", "Case", "Cold cache", "Warm cache", "Peak memory"],
        (
            [
                f"`{case.function}`",
                case.label,
                *([_duration(s) for s in results["first_call"].get(identifier, [])] or ["", ""]),
                _size(results["peak_bytes"][identifier]),
            ]
            for identifier, _, _, case in all_cases()
            if identifier in results["peak_bytes"]
        ),
    )
    text = _PAGE.format(
        mode=results["mode"],
        set_up=_table(["Set-up", ""], results["set_up"].items()),
        chart=CHART,
        summary=summary(sections),
        details=details(sections),
        start_up=start_up,
        first_calls=first_calls,
    )
    if results["mode"] == "quick":
        return text
    return text + _FULL_RUN_ONLY.format(
        growth=_table(
            ["Job", "Expected time; memory", "Time", "Memory at n", "At 10 n"],
            (
                [job, law, _times(time), *map(_size, sizes)]
                for job, law, time, *sizes in results["growth"]
            ),
        ),
        stop=_table(
            ["Call", "Time"], ([f"`{n}`", _duration(s)] for n, s in results["stop"].items())
        ),
    )


def draw_chart(sections: list[Section], path: Path) -> None:
    from matplotlib.figure import Figure

    drawn = [(topic, table, r) for topic, table, rows in sections if (r := _ratios(rows, FASTEST))]
    topics = list(dict.fromkeys(topic for topic, _, _ in drawn))
    figure = Figure(figsize=(9, 1 + 0.25 * len(drawn)), layout="constrained")
    ax = figure.subplots()
    for line, (topic, _, ratios) in enumerate(drawn):
        ax.plot(ratios, [line] * len(ratios), "o", ms=5, alpha=0.45, c=f"C{topics.index(topic)}")
        ax.plot(geometric_mean(ratios), line, "k|", ms=11, mew=1.5)
    ax.axvline(1, color="black", lw=0.8)
    ax.set_yticks(range(len(drawn)), [table.title for _, table, _ in drawn], fontsize=9)
    ax.set(xscale="log", ylim=(len(drawn), -1))
    ax.set_xlabel("speed against the fastest peer (| is the geometric mean)")
    ax.xaxis.set_major_formatter("{x:,g}x")
    ax.grid(alpha=0.25)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
