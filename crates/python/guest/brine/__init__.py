"""The interpreter's side of Brine. Users' code sees only the dunders and the `salt` package."""
