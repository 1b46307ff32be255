"""Where work runs: on threads, and on this machine or a cluster."""
