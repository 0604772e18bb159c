"""A story is a module with a `play(host)` function. Its docstring becomes the summary in its truth."""
