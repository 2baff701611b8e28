from tools.timeseries_false_alarms import false_alarms


def test_origins_keep_the_level_of_a_comparison_and_folds_do_not():
    series = 400
    by_origins, by_folds = false_alarms(length_scale=10, test_size=20, origins=20, series=series)
    standard_error = (0.05 * 0.95 / series) ** 0.5
    assert abs(by_origins - 0.05) < 3 * standard_error < abs(by_folds - 0.05)
