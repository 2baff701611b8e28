"""Pictures of `fastmemo.timeseries` results."""
