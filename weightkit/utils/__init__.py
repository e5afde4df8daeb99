"""Private helpers that several layers share and no author of a component needs."""
