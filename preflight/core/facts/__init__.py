"""What collectors find and checks judge, named as in `checks`."""
