"""Writing results to disk, so that neither a crash nor a later run loses any."""
