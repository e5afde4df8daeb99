"""A model of the source, with a small correction fitted on the target."""
