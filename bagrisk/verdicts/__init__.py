"""Whether numbers agree. This is statistics alone, and knows nothing of specs or estimators."""
