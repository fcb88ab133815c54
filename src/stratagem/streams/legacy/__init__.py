"""The import paths and small helpers of the original PDDLStream, served by our implementation."""
