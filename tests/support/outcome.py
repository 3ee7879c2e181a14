"""A report in short."""


def outcome(report):
    """The verdict, and the rules that warn or fail."""
    return report["verdict"], {each["rule"] for each in report["findings"] if each["status"] in ("warn", "fail")}
