"""A classifier that ships with its best threshold."""
