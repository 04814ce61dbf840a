"""The stages between a document and its decisions. None of them keeps state or touches the workspace."""
