"""What is studied: samplings, covariances, signals, and the scenarios made of them."""
