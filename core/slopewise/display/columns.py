"""How the columns of tables are headed and explained."""

# A column's heading, its number format and the meaning of its term.
ColumnFormat = tuple[str, str | None, str | None]
COLUMNS: dict[str, ColumnFormat] = {
    "landslides": ("Landslides", "%,.0f", None),
    "units": ("Units", "localized", "Cells, slope units or table rows."),
    "lpp": ("LPP %", "%.2f", "The class's share of the landslides."),
    "sup": ("SUP %", "%.2f", "The class's share of the units."),
    "lf": (
        "LF",
        "%.2f",
        "Landslide frequency, LPP over SUP. Above 1, a unit holds more than the average one.",
    ),
    "ground_share": ("Area %", "%.2f", "The class's share of the area of the searched units."),
    "lf_area": ("LF by area", "%.2f", "LPP over the class's share of the area. Above 1 is landslide-prone."),
    "quantified": ("Quantified", "%.3f", "LF over the sum of this factor's LFs."),
    "tolerance": ("Tolerance", "%.3f", "The share of this factor that the others do not explain."),
    "vif": ("VIF", "%.2f", "Variance inflation factor, 1 over tolerance. Above 10 is flagged."),
    "auc": ("AUC", "%.3f", "How often a landslide outscores a non-landslide: 0.5 is chance, 1 is perfect."),
    "kappa": ("Kappa", "%.3f", "Agreement beyond chance: 0 is chance, 1 is perfect."),
    "capture": ("Capture", "%.3f", "Area under the curve of landslides captured against share of area."),
    "accuracy": ("Accuracy", "%.3f", "The share that is called rightly; overall accuracy, OA."),
    "f1": ("F-measure", "%.3f", "The harmonic mean of precision and recall."),
    "mcc": ("MCC", "%.3f", "Matthews' correlation of the call with the truth: 0 is chance, 1 is perfect."),
    "mse": ("MSE", "%.3f", "Mean squared error of the score. Always answering 0.5 gives 0.25."),
    "mae": ("MAE", "%.3f", "Mean absolute error of the score."),
    "rmse": ("RMSE", "%.3f", "The square root of the MSE."),
    "interval": ("95% interval", None, "From redrawing blocks of ground."),
    "latest": (
        "Latest period",
        "%.3f",
        "The same measure on the latest landslides, by a model that was trained only on earlier ones.",
    ),
    "rank_score": (
        "Rank score",
        "%.1f",
        "The BBO paper's: the points for the training score plus those for the held-out one.",
    ),
    "train_auc": ("Training AUC", "%.3f", "The final model on its own samples, which is not a prediction."),
    "seconds": ("Seconds", "%.2f", "To train and score every fold and the final model."),
    "threshold_m2": ("Threshold m²", "localized", None),
    "lowest_score": ("From score", "%.3f", None),
    "area_km2": ("Area km²", "%.1f", None),
    "area_share": ("Area %", "%.1f", None),
    "landslide_share": (
        "Landslides %",
        "%.1f",
        "Of landslides, each scored by a model that had not seen it.",
    ),
}
