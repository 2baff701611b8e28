"""Pictures of `fastmemo.polynomial` results."""
