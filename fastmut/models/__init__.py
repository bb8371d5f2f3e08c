"""The subtyping methods, as scikit-learn estimators."""
