import numpy as np
import pytest
from matplotlib import pyplot

from fastmemo import icg, plot

GAME = icg.Game(30, 8)
OBSERVE = ("lattice", "density")


def test_width_draws_the_mean_its_band_and_the_equilibrium():
    run, given = icg.simulate(GAME, 500, replicas=9, seed=0), pyplot.subplots()[1]
    assert plot.width(run, ax=given) is given
    mean, settled = given.lines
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


def test_a_large_lattice_is_averaged_down():
    run = icg.simulate(icg.Game(12_000, 6000), 1500, every=1, observe="lattice")
    cells = plot.lattice(run).collections[0].get_array()
    assert cells.shape == (1200, 1200)
    assert cells.mean() == pytest.approx(0.5)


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
