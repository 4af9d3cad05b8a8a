"""A user's own data: choosing θ and λ, the saved model, and the scikit-learn classes."""
