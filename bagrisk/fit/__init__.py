"""The command `fit`: choosing θ and λ for a table, the saved model, and scikit-learn classes."""
