"""The heading, number format and explanation of each table column, for the pages and the report."""

# A column's heading, its number format, and the explanation that shows when the pointer rests on the heading.
ColumnFormat = tuple[str, str | None, str | None]
COLUMNS: dict[str, ColumnFormat] = {
    "landslides": ("Landslides", "%,.0f", None),
    "units": ("Units", "localized", "The number of cells, slope units or table rows."),
    "lpp": ("LPP %", "%.2f", "The share of all landslides that lie in this class."),
    "sup": ("SUP %", "%.2f", "The share of all units that lie in this class."),
    "lf": (
        "Frequency ratio (LF)",
        "%.2f",
        "LPP divided by SUP. Above 1, the units of this class hold more landslides than the average unit.",
    ),
    "ground_share": ("Area %", "%.2f", "The share of the searched area that lies in this class."),
    "lf_area": (
        "Frequency ratio by area",
        "%.2f",
        "LPP divided by the class's share of the area. Above 1, the class is prone to landslides.",
    ),
    "quantified": (
        "Quantified",
        "%.3f",
        "The class's frequency ratio (LF), divided by the sum of those of all the factor's classes.",
    ),
    "tolerance": (
        "Tolerance",
        "%.3f",
        "The share of this factor's variation that the other factors do not explain.",
    ),
    "vif": (
        "VIF",
        "%.2f",
        "The variance inflation factor, 1 divided by the tolerance. Values above 10 are flagged.",
    ),
    "auc": (
        "AUC",
        "%.3f",
        "How often a landslide gets a higher score than a non-landslide: 0.5 is guessing and 1 is perfect.",
    ),
    "kappa": (
        "Kappa",
        "%.3f",
        "How well the yes-or-no predictions agree with what happened: 0 is guessing and 1 is perfect.",
    ),
    "capture": (
        "Capture",
        "%.3f",
        "The area under the curve of landslides captured against share of the ground: 0.5 is guessing.",
    ),
    "accuracy": (
        "Accuracy",
        "%.3f",
        "The share of samples that are predicted correctly (overall accuracy, OA).",
    ),
    "f1": ("F-measure", "%.3f", "The harmonic mean of precision and recall."),
    "mcc": (
        "MCC",
        "%.3f",
        "The Matthews correlation between predictions and what happened: 0 is guessing and 1 is perfect.",
    ),
    "mse": ("MSE", "%.3f", "The mean squared error of the score. A model that always answers 0.5 gets 0.25."),
    "mae": ("MAE", "%.3f", "The mean absolute error of the score."),
    "rmse": ("RMSE", "%.3f", "The root mean squared error of the score."),
    "interval": (
        "95% interval",
        None,
        "The range in which the true figure probably lies, found by resampling whole blocks of ground.",
    ),
    "latest": (
        "Latest period",
        "%.3f",
        "The same measure on the latest landslides, for a model that was trained only on earlier ones.",
    ),
    "rank_score": (
        "Rank score",
        "%.1f",
        "The points for the training score plus those for the held-out score, as in the BBO paper.",
    ),
    "train_auc": (
        "Training AUC",
        "%.3f",
        "The AUC of the final model on the samples that it learnt from. It overstates how well it predicts.",
    ),
    "seconds": ("Seconds", "%.2f", "The time taken to train and score every fold and the final model."),
    "threshold_m2": (
        "Threshold m²",
        "localized",
        "The catchment area at which a stream begins. A larger one gives larger slope units.",
    ),
    "lowest_score": ("From score", "%.3f", "The lowest score in this zone."),
    "area_km2": ("Area km²", "%.1f", None),
    "area_share": ("Area %", "%.1f", None),
    "landslide_share": (
        "Landslides %",
        "%.1f",
        "The share of the landslides, each scored by a model that had not seen it.",
    ),
}
