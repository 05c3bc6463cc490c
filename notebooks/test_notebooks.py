"""Runs what a newcomer runs. The notebooks check their own results."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

HERE = Path(__file__).parent
PATIENCE_SECONDS = 300


@pytest.mark.parametrize("name", sorted(path.name for path in HERE.glob("*.ipynb")))
def test_a_notebook_runs_from_top_to_bottom_and_plots(name: str) -> None:
    notebook = nbformat.reads((HERE / name).read_text(), as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "Clear the outputs before committing."

    NotebookClient(notebook, timeout=PATIENCE_SECONDS).execute(cwd=HERE)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


def output_of(command: list[str | Path], folder: Path) -> str:
    result = subprocess.run(command, cwd=folder, input="", capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_scala_quick_start_runs_in_spark_shell(tmp_path: Path) -> None:
    printed = output_of([HERE / "open", "--scala"], tmp_path)

    # The shell goes on after an error.
    assert not re.search(r"error:|Error|Exception", printed), printed
    assert re.search(r"[1-9]\d* clicks, of which [1-9]\d* are in the lake", printed), printed


def test_the_readme_example_prints_the_rows_that_it_promises(tmp_path: Path) -> None:
    example = re.findall(r"```python\n(.*?)```", (HERE.parent / "README.md").read_text(), re.DOTALL)[0]
    folder = tmp_path / "a checkout"
    folder.mkdir()
    (folder / "spark-catalog").symlink_to(HERE.parent / "spark-catalog")

    printed = output_of([sys.executable, "-c", example], folder)

    assert sorted(re.findall(r"\| *(\d+)\| *(\d+)\|", printed)) == [("1", "25"), ("2", "35")]


def test_the_manual_quotes_what_spark_says_without_the_jar(tmp_path: Path) -> None:
    program = """
from pyspark.sql import SparkSession
spark = SparkSession.builder.config("spark.sql.catalog.firth", "io.firth.spark.FirthCatalog").getOrCreate()
for mistake in (
    lambda: spark.sql("USE firth"),
    lambda: spark.read.format("firth").load(),
    lambda: spark.sql("CREATE TABLE unset.default.t (id INT) USING parquet"),
):
    try:
        mistake()
    except Exception as error:
        print(error)
"""
    printed = output_of([sys.executable, "-c", program], tmp_path)

    quoted = re.findall(r"^\| `(.*?)` \|", (HERE.parent / "docs/reference/errors.md").read_text(), re.MULTILINE)[:3]
    assert [message in printed for message in quoted] == [True] * 3, printed
