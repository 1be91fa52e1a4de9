"""What-if scenarios: changing factors, and measuring what that does to a run's map.

`options` says what a run can be asked. `run` answers a scenario: `areas` finds its ground, `factors` and `earthworks`
turn its changes into edits of layers, and `mapping.rescoring` scores them. `outcome` holds the new scores, and
`result`, `headline` and `tables` present them.
"""
