checksums:
  meaning: >-
    A run's files are those that its SHA256SUMS lists. This detects damage and careless edits; whoever can change the
    files can also write a new list.
  causes:
    - A file was edited or removed after the run, or a copy changed its line ends.
    - The report was copied out of its folder, or comes from a run that left no list.
  fix: use the run's whole folder as it was written; `sha256sum -c SHA256SUMS` in it names each file that differs
bundle:
  meaning: This report is a copy from `preflight report --bundle`, with placeholders for serials, names and addresses.
  fix: for a handover, use the run's own folder
