"""From a fitted pipeline to maps: susceptibility, zones, runout, exposure and what-if.

`susceptibility` writes the scores, `zones` classifies them, and `out_of_fold` tests them on units of another size.
`applicability`, `attribution`, `runout` and `exposure` describe the result. A what-if edits layers in `what_if` and
scores them in `rescoring`, within the limits of `training_domain`.
"""
