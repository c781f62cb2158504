"""The report: one offline HTML file, and its figures as files of their own."""

from pathlib import Path

from ranlab.experiment.comparison import Comparison


def write_report(result: Comparison, folder: Path) -> None:
    (folder / "report.html").write_text(f"<pre>{result.verdict}</pre>")
