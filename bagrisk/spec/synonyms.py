"""What papers and other libraries call bagrisk's settings, so that an error can suggest ours."""

from collections.abc import Collection

# Names are listed only where they mean the same thing, though perhaps on another scale.
SYNONYMS = {
    "ridge": ("lambda", "lam", "lambd", "λ", "alpha", "l2", "penalty", "regularization",
              "regularisation", "weight_decay"),
    "lasso": ("l1", "lambda1", "lambda_1"),
    "d": ("p", "dim", "dimension", "n_features", "num_features", "predictors"),
    "n": ("samples", "n_samples", "num_samples", "sample_size", "n_train", "train_size"),
    "test_n": ("n_test", "test_size"),
    "gamma": ("γ", "phi", "aspect_ratio"),
    "theta": ("θ", "subsample", "max_samples", "sample_fraction", "bagging_fraction"),
    "bags": ("b", "n_estimators", "estimators", "members", "ensemble_size", "n_bags"),
    "column_share": ("max_features", "colsample", "feature_fraction"),
    "sampling": ("bootstrap",),
    "sigma": ("σ", "noise_sd", "noise_std"),
    "m": ("neurons", "n_components"),
    "reps": ("trials", "runs", "repeats", "repetitions", "n_sim", "nsim"),
    "seed": ("random_state", "random_seed"),
    "member": ("estimator", "base_estimator", "learner"),
    "target": ("y", "outcome", "response", "label"),
    "folds": ("cv", "n_splits", "nfolds"),
    "jobs": ("n_jobs", "workers", "cores", "threads"),
    "out": ("output", "output_dir", "outdir"),
}  # fmt: skip


def our_name(word: str, known: Collection[str]) -> str | None:
    """Return the name among `known` for which `word` is a common synonym, if there is one."""
    word = word.casefold().replace("-", "_")
    return next((name for name in known if word in (name, *SYNONYMS.get(name, ()))), None)
