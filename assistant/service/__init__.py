"""The only place where the parts are put together: `app` for the whole, a file for each feature."""
