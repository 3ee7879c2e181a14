"""The handover document: a report becomes a list of blocks, which are rendered as HTML or Markdown."""
