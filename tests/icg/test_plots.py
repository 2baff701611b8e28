import tracemalloc
from io import BytesIO

import numpy as np
import pytest
from matplotlib import pyplot

from fastmemo import icg, plot

GAME = icg.Game(30, 8)
OBSERVE = ("lattice", "density")


def test_width_draws_the_mean_its_band_and_the_equilibrium():
    run, given = icg.simulate(GAME, 500, replicas=9, seed=0), pyplot.subplots()[1]
    assert plot.width(run, ax=given) is given
    mean, settled, _ = given.lines
    np.testing.assert_array_equal(mean.get_ydata(), run.mean_width)
    assert settled.get_ydata()[0] == pytest.approx(7 * 31 / 9)
    band = given.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == (run.mean_width + 2 * run.width_se).max()
    assert len(plot.width(icg.simulate(icg.Game(30, 8, walls="sticky"), 500)).lines) == 1


def test_pictures_of_the_sites_show_the_records():
    run = icg.simulate(GAME, 1e4, times=icg.log_times(1e4), replicas=3, observe=OBSERVE)
    for ax, values in ((plot.lattice(run, 2), run.lattice[2]), (plot.density(run), run.density)):
        np.testing.assert_array_equal(ax.collections[0].get_array(), values.T)
        assert ax.get_xscale() == "symlog"


def test_a_million_records_keep_their_extremes_in_little_memory():
    run = icg.simulate(icg.Game(12, 4), 5e8, every=500, replicas=2, observe="energy", seed=1)
    lowest, highest = run.mean_width.min(), run.mean_width.max()
    error = run.width_se.mean()
    tracemalloc.start()
    figure = plot.overview(run)
    figure.savefig(BytesIO())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    band, extremes = (fill.get_paths()[0].vertices[:, 1] for fill in figure.axes[0].collections)
    assert (extremes.min(), extremes.max()) == (lowest, highest)
    assert np.median(np.abs(band - 7.8)) == pytest.approx(2 * error, rel=0.05)
    assert figure.axes[0].lines[0].get_ydata()[-50:] == pytest.approx(7.8, abs=0.2)


def test_a_front_on_a_huge_lattice_fills_the_picture():
    run = icg.simulate(icg.Game(1e6, 5e5), 1e8, every=2e7, observe=OBSERVE, seed=1)
    for ax in (plot.lattice(run), plot.density(run)):
        low, high = ax.get_ylim()
        assert 499_900 < low < run.positions[0, -1] < high < 500_100
    cells = plot.lattice(run, sites=range(10**6)).collections[0].get_array()
    assert len(cells) < 500
    assert cells.mean() == pytest.approx(0.5, abs=1e-3)


def test_one_particle_among_many_sites_is_seen():
    start = np.isin(np.arange(10**5), [100, 50_000, 99_000])
    run = icg.simulate(icg.Game(1e5, 3), 1000, every=100, start=start, observe="lattice", seed=1)
    mesh = plot.lattice(run).collections[0]
    lightness = mesh.to_rgba(mesh.get_array())[:, 0, 0]
    assert (lightness < 0.8).sum() == 3 == (lightness < 1).sum()


def test_an_overview_shares_its_time_axis_and_covers_no_curve():
    run = icg.simulate(GAME, 1e4, replicas=5, observe=("energy", *OBSERVE), seed=1)
    figure = plot.overview(run)
    figure.draw_without_rendering()
    assert [ax.get_ylabel() for ax in figure.axes] == ["width", "energy", "site", "site"]
    assert len({(ax.get_xlim(), *ax.bbox.intervalx.round()) for ax in figure.axes}) == 1
    np.testing.assert_array_equal(figure.axes[1].lines[0].get_ydata(), run.energy.mean(axis=0))
    for ax in figure.axes[:2]:
        assert ax.get_legend().get_window_extent().y0 > ax.transData.transform(ax.dataLim.max)[1]


def test_several_runs_share_the_clock_of_sweeps():
    runs = icg.scan([GAME, icg.Game(30, 8, moves=3, walls="sticky")], 240, observe="energy")
    for ax in plot.overview(runs).axes:
        assert [line.get_xdata()[-1] for line in ax.lines[:2]] == pytest.approx([10, 30])
        labels = [text.get_text() for text in ax.get_legend().texts]
        assert labels[:2] == ["reflecting, moves 1", "sticky, moves 3"]
    assert plot.width(runs, clock="steps").lines[1].get_xdata()[-1] == 240


def test_each_particle_or_bond_has_its_curve():
    observe = "positions", icg.Tagged([0, -1]), icg.Current(7)
    run = icg.simulate(icg.Game(50, 20), 1000, replicas=4, observe=observe)
    _, leader = plot.observed(run, "tagged").lines
    assert leader.get_label() == "particle -1"
    np.testing.assert_array_equal(leader.get_ydata(), run.observed["tagged"][..., 1].mean(axis=0))
    assert plot.observed(run, "current").lines[0].get_label() == "bond 7"
    lines = plot.observed(run, "positions").lines
    assert (len(lines), lines[-1].get_label()) == (10, "particle 19")


def test_a_passage_is_drawn_up_to_the_share_that_arrived():
    result = icg.first_passage(GAME, [7, 22, 29], max_steps=1000, replicas=3000, seed=1)
    ends = [line.get_ydata()[-1] for line in plot.first_passage(result).lines]
    assert ends == result.reached.mean(axis=0).tolist()
    assert 0 < ends[1] < 1


def test_several_passages_are_overlaid_and_none_is_drawn_past_its_horizon(tmp_path):
    options = {"widths": [12, 29], "replicas": 50, "seed": 1}
    long = icg.first_passage(icg.Game(30, 8, beta=1), max_steps=1e6, **options)
    icg.first_passage(GAME, max_steps=1000, checkpoint=tmp_path / "short", **options)
    (ax,) = plot.overview([long, icg.load(tmp_path / "short")]).axes
    assert [line.get_label() for line in ax.lines[1:3]] == ["beta 1, width 29", "beta 0, width 12"]
    assert [line.get_xdata()[-1] for line in ax.lines[1::2]] == [long.steps.max(), 1000]


def test_pictures_say_what_to_observe():
    run = icg.simulate(GAME, 10)
    for name in OBSERVE:
        with pytest.raises(ValueError, match=f"with '{name}' in observe"):
            getattr(plot, name)(run)


def test_experiments_are_drawn_with_their_values():
    effect = icg.causal_effect(GAME, 100, seed=0)
    np.testing.assert_array_equal(plot.causal_effect(effect).lines[0].get_ydata(), effect.effect)
    scan = icg.entropy_production(GAME, [1, 0], 100, seed=0)
    drawn = plot.entropy_production(scan).lines[0].get_ydata()
    np.testing.assert_array_equal(drawn, scan.production[::-1])
