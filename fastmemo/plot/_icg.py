"""Pictures of `fastmemo.icg` results."""
