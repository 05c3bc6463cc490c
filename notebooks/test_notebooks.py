"""Runs what a newcomer runs. The notebooks check their own results."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

HERE = Path(__file__).parent
HOME = HERE.parent
PATIENCE_SECONDS = 300
EXAMPLE = re.compile(r"```(python|sql)\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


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


@pytest.fixture(scope="session")
def python() -> Path:
    """A Python with nothing but what `pip install pyspark` gives today, which is newer than the notebooks' Spark."""
    environment = HOME / "target/pip-pyspark"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin/pip", "install", "--quiet", "--upgrade", "pyspark"], check=True)
    return environment / "bin/python"


@pytest.fixture
def checkout(tmp_path: Path) -> Path:
    """A folder from which the examples find the jar, and in which they may leave files."""
    folder = tmp_path / "a checkout"
    folder.mkdir()
    (folder / "spark-catalog").symlink_to(HOME / "spark-catalog")
    return folder


def check_examples(markdown: str, python: Path, folder: Path) -> None:
    """Runs the Python and SQL blocks as one program. A `text` block is what the Python block before it prints."""
    program, shown = [], []
    for language, code, output in EXAMPLE.findall(markdown):
        if language == "python":
            program.append(code)
            shown += [output] if output else []
        else:
            statements = re.sub(r"--.*", "", code).split(";")
            program += [f"spark.sql({statement!r}).collect()" for statement in statements if statement.strip()]

    printed = output_of(["env", f"PYSPARK_PYTHON={python}", python, "-c", "\n".join(program)], folder)

    assert shown
    assert re.search(".*".join(map(re.escape, shown)), printed, re.DOTALL), printed


def test_the_readme_example_prints_what_it_shows(python: Path, checkout: Path) -> None:
    check_examples((HOME / "README.md").read_text(), python, checkout)


def test_getting_started_prints_what_it_shows_in_the_driver_and_on_a_server(python: Path, checkout: Path) -> None:
    page = (HOME / "docs/start/getting-started.md").read_text()
    in_the_driver, data, on_a_server = re.split(r"bin/firth server --data (\S+)", page)
    check_examples(in_the_driver, python, checkout)

    command: list[str | Path] = [HOME / "bin/firth", "server", "--data", data, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=checkout, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            assert any("Serving" in line for line in server.stdout or [])
            address = (checkout / data / "address").read_text()
            check_examples(on_a_server.replace("127.0.0.1:9410", address), python, checkout)
        finally:
            server.kill()


def test_the_spark_guides_print_what_they_show(python: Path, checkout: Path) -> None:
    # The first one starts the session.
    guides = "spark tables columns constraints writing queries streaming change-feeds time-travel".split()
    guides += ["merge-engines", "views", "erasure"]
    check_examples("".join((HOME / f"docs/guides/{name}.md").read_text() for name in guides), python, checkout)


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

    table = (HERE.parent / "docs/reference/errors.md").read_text().split("## Messages that are not Firth's own")[1]
    quoted = re.findall(r"^\| `(.*?)` \|", table, re.MULTILINE)[:3]
    assert [message in printed for message in quoted] == [True] * 3, printed
