"""Running tasks: on this machine or a cluster, and through the cache."""
