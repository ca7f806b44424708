"""StateBench's own analyses: algebra, shortcuts, constructions, and looking inside a model."""
