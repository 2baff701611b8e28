"""A plain-Python twin of each kernel: the definition, for tests and for reading."""
