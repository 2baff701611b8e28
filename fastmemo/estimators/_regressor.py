"""A polynomial as a scikit-learn regressor."""
