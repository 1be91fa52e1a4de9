"""The susceptibility models, and how they are trained, tuned and saved.

A model learns from a `TrainingSet` of encoded samples, and scores rows of the same inputs from 0 to 1.
`training.plan.make_plan` turns settings into a plan, and `training.fit.fit_models` trains plans.

    registry              `MODELS`, the `ModelSpec` of every model; start here
    spec, settings        what is known of a model without loading it, and its settings
    cost, dimensions      its size, for time and memory estimates, and the ranges that tuning searches
    papers                the settings that each published method used
    base, splits          `TrainingSet`, and its validation splits, subsamples and batches
    fitted, storage       `FittedModel`, the base class of all models, and its files
    classical/            logistic regression, frequency ratio, random forest, gradient boosting
    networks/             MLP, BP, DBN, DNN, CNN, DRNN, ADAANN, and their layers
    ensemble/             the default model
    training/             plans, the training loop, tuning, time estimates and memory limits
    tensors               chunked work and CUDA graphs
    parallel, processes   training on several cores

To add a model, write one module with a settings dataclass, a `FittedModel` subclass and a `ModelSpec`, and list the
spec in `registry.MODELS`. docs/contributing.md has a complete example.

This package and `optimizers` must run on a GPU host that has only torch, NumPy, SciPy, scikit-learn and safetensors.
The dashboard imports the registry as it starts, so nothing that the registry imports may load torch or scikit-learn.
"""
