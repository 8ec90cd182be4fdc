"""A long-lived process that does the work for a front end, over its standard streams.

Nothing listens on a port, so `ssh host mamamia worker` is a remote worker.
"""
