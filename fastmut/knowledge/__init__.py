"""Gene symbols, driver catalogues, GO, networks and gene sets."""
