"""Logistic regression, the frequency ratio method, random forests and gradient boosting."""
