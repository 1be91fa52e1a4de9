"""Cutting susceptibility scores into zones, from very low to very high.

The steps, in order:

- `choose_breaks` chooses the breaks between the zones, by default with `capture_breaks`, and makes a `ZoneRule`.
- `cut_scores` cuts a map of scores into zones by such a rule.
- `merge_patches` removes the patches that are smaller than the minimum area.
- `write_zones` runs those steps for a trained run, writes zones.tif and counts what each zone holds.

`definitions` has the zones' codes, names and colours, and `settings` what a user may choose. Pages, commands and
Python get a run's zones from `slopewise.workflow.maps.zones`.
"""
