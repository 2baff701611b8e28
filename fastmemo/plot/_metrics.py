"""Pictures of `fastmemo.metrics` results."""
