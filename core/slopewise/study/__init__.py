"""A study on disk: its settings (`settings/`), its folder (`folder`) and its stored runs (`runs/`).

Nothing here trains or maps. The steps that do are in `slopewise.workflow`.
"""
