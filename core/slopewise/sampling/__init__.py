"""Samples from mapping units, and the folds that hold some of them out.

samples, folds             the rows that every run of a study shares, and their folds; start here
draw                       the rows of a training split that one model trains on
settings                   how non-landslides are drawn, and how samples are held out
corridors, inventory_gaps  inferring where landslides were looked for
protocols                  the papers' own scoring protocols
"""
