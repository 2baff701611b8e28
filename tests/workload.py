"""A call into each module, large enough to use the threads, for other processes to repeat."""

import numpy as np

from fastmemo import icg, metrics, polynomial, special, timeseries


def results(_=None):
    rng = np.random.default_rng(0)
    x, noise = rng.random(10**6), rng.random(10**6)
    process = timeseries.OrnsteinUhlenbeck(length_scale=9, noise_variance=0.1)
    return {
        "icg": icg.simulate(icg.Game(1400, 1200, beta=0.5), 2e7, replicas=2, seed=1).width,
        "special": special.logsumexp(x.reshape(1000, -1), axis=1),
        "metrics": metrics.roc_auc_score(x > noise, x),
        "polynomial": polynomial.fit(x, x + noise, 3).coef,
        "timeseries": timeseries.rcv(x[:200_000], imputer=process, model=process).prediction_error,
    }
