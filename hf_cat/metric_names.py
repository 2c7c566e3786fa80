"""What people are shown for each metric. Apart from `metrics`, which is slow to import."""

METRIC_NAMES = {
    "accuracy": "Accuracy",
    "f1_macro": "Macro-F1",
    "f1_micro": "Micro-F1",
    "ece": "Calibration error",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "mae": "Mean absolute error",
    "rmse": "Root mean squared error",
}
