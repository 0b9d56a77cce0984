"""The three regressions that the paper compares, from scikit-learn."""

import numpy as np

BASELINES = ("linear regression", "perceptron", "linear SVR")


def predict_baseline(
    name: str, features: np.ndarray, score: np.ndarray, new_features: np.ndarray, seed: int
) -> np.ndarray:
    """Fit one of the BASELINES, and predict new rows. Predictions may leave [0, 1]."""
    from sklearn.linear_model import LinearRegression, SGDRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVR

    regressors = (
        LinearRegression(),
        # For a continuous target, a perceptron is one linear unit that learns a row at a time.
        SGDRegressor(penalty=None, eta0=0.001, tol=1e-5, max_iter=5000, random_state=seed),
        LinearSVR(C=0.1, epsilon=0.01, tol=0.01, max_iter=50_000, random_state=seed),
    )
    # Outliers squeeze scaled features, on which the two iterative fits would stop far too early.
    pipeline = make_pipeline(StandardScaler(), regressors[BASELINES.index(name)])
    return pipeline.fit(features, score - score.mean()).predict(new_features) + score.mean()
