"""The console in Chromium. Screenshots go to target/screenshots."""

import os
import shlex
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError

import pytest
from conftest import HOME, Node, cluster, wait_until
from selenium import webdriver
from selenium.webdriver.common.by import By

MARKUP = "<img src=x onerror=\"document.title='taken'\">"
HEALTHY = "The cluster is healthy."
LAKE = {"table.datalake.enabled": "true", "table.datalake.freshness": "1d"}
QUIET = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"


class Browser(webdriver.Chrome):
    def visit(self, url: str) -> None:
        """Opens the page anew, and forgets the errors of earlier ones."""
        self.get("about:blank")
        self.get_log("browser")
        self.get(url)

    def top(self, section: str) -> float:
        return float(self.find_element(By.ID, section).location["y"])

    def text(self, section: str) -> str:
        return str(self.execute_script("return document.getElementById(arguments[0])?.innerText ?? ''", section))

    def await_text(self, section: str, *texts: str) -> None:
        with suppress(AssertionError):
            wait_until(lambda: all(text in self.text(section) for text in texts))
        assert [text for text in texts if text not in self.text(section)] == [], self.text(section)

    def photograph(self, name: str) -> None:
        folder = HOME / "target/screenshots"
        folder.mkdir(parents=True, exist_ok=True)
        assert self.save_screenshot(folder / f"{name}.png")


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert chromium and driver, "The console's tests need chromium and chromedriver on the PATH."
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = [*QUIET.split(), "headless", "no-proxy-server", "window-size=1280,1250"]
    flags.append("host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with Browser(options, webdriver.ChromeService(driver)) as started:
        yield started


@pytest.fixture
def lone(tmp_path: Path) -> Iterator[Node]:
    with cluster(tmp_path, 1) as (only,):
        yield only


def test_the_overview_shows_servers_tables_subscriptions_connectors_and_the_rebalance(
    nodes: list[Node], browser: Browser, mongodb: str
) -> None:
    node = nodes[1]
    table = node.create({"id": "INT"}, {})
    node.write(table, [{"id": number} for number in range(4321)])
    node.rest("POST", "/v1/subscriptions", {"name": "billing", "source": table})
    node.rest("POST", "/v1/connectors", {"name": "reports", "sink": mongodb, "tables": [table]})
    subprocess.run([HOME / "bin/firth", "rebalance", "start", "--wait", "--servers", node.address], check=True)

    browser.visit(node.url)

    browser.await_text("headline", HEALTHY)
    browser.await_text("servers", nodes[0].address, node.address, "coordinator")
    browser.await_text("tables", f"default.{table}", "4,321")
    browser.await_text("subscriptions", "billing", "4,321")
    browser.await_text("connectors", "reports", mongodb, "RUNNING", "4,321")
    browser.await_text("rebalance", "COMPLETED")
    browser.photograph("overview")
    node.rest("POST", "/v1/connectors/reports/pause")
    browser.await_text("connectors", "PAUSED")
    assert browser.get_log("browser") == []


def test_the_headline_names_a_table_whose_tiering_fails_in_plain_words(
    node: Node, browser: Browser, tmp_path: Path
) -> None:
    (tmp_path / "<b>file").touch()
    stuck = node.create({"id": "INT"}, {"table.datalake.location": f"{tmp_path}/<b>file/lake", **LAKE})
    node.write(stuck, [{"id": 1}])
    with pytest.raises(HTTPError):
        node.tier(stuck)

    browser.visit(node.url)

    browser.await_text("headline", f"default.{stuck}", "<b>file")
    browser.await_text("tables", "<b>file")
    browser.photograph("failing")
    assert HEALTHY not in browser.text("headline")
    assert "Exception" not in browser.text("headline") + browser.text("tables")
    node.rest("DELETE", f"/v1/tables/default/{stuck}")
    browser.await_text("headline", HEALTHY)


def test_an_empty_server_shows_how_to_make_a_table_and_its_command_works(
    lone: Node, browser: Browser, tmp_path: Path
) -> None:
    browser.visit(lone.url)
    browser.await_text("tables", "There are no tables yet")
    browser.photograph("empty")
    (tmp_path / "orders.csv").write_text("id,total\n1,20\n")
    program, *arguments = shlex.split(browser.find_element(By.CSS_SELECTOR, "#tables pre").text)

    subprocess.run([HOME / program, *arguments], cwd=tmp_path, check=True)

    browser.await_text("tables", "default.orders")
    browser.find_element(By.CSS_SELECTOR, "input").send_keys("invoices")
    browser.await_text("tables", 'No table has "invoices" in its name.')


def test_a_server_that_freezes_or_stops_is_not_called_healthy_and_its_figures_are_dated(
    lone: Node, browser: Browser
) -> None:
    table = lone.create({"id": "INT"}, {})
    browser.visit(lone.url)
    for end in (signal.SIGSTOP, signal.SIGKILL):
        lone.process.send_signal(signal.SIGCONT)
        browser.await_text("headline", HEALTHY)
        wait_until(lambda: "as of" not in browser.text("tables"))

        lone.process.send_signal(end)

        browser.await_text("headline", "This node does not answer. It last did at")
        browser.await_text("tables", table, "This is as of")
        browser.await_text("servers", "This is as of")
    browser.photograph("stopped")


def test_the_headline_names_a_server_that_is_down_and_the_rows_still_show(browser: Browser, tmp_path: Path) -> None:
    with cluster(tmp_path, 3) as (first, _, last):
        table = first.create({"word": "STRING"}, {"bucket.num": "6"})
        first.write(table, [{"word": "before"}])
        browser.visit(f"{first.url}/#/tables/default/{table}")
        browser.await_text("headline", HEALTHY)

        last.process.kill()

        browser.await_text("headline", f"{last.address} does not answer")
        first.write(table, [{"word": "after"}])
        browser.await_text("rows", "before", "after")
        browser.find_element(By.CSS_SELECTOR, "a.brand").click()
        browser.await_text("servers", "down")
        browser.await_text("tables", table)
        browser.photograph("server-down")


def test_a_table_opens_on_its_schema_and_newest_rows_and_shows_them_as_text(node: Node, browser: Browser) -> None:
    table = node.create({"id": "BIGINT", MARKUP: "STRING"}, {"bucket.num": "2", "bucket.key": "id", **LAKE})
    node.write(table, [{"id": 1}] * 300)
    node.tier(table)
    node.write(table, [{"id": 1, MARKUP: "written before"}] * 100)
    node.rest("POST", "/v1/subscriptions", {"name": "audit", "source": table})
    browser.visit(f"{node.url}/#/tables/default/{table}")

    browser.await_text("schema", MARKUP, "BIGINT")
    browser.await_text("rows", "written before")
    browser.await_text("activity", "400 log records", "100 records", "Records a second", "Lake lag")
    browser.await_text("subscriptions", "audit")
    browser.await_text("history", "300", "100")
    browser.await_text("options", "bucket.key")
    browser.await_text("buckets", "400")
    lake, log = browser.execute_script("""
        const picture = document.querySelector('[aria-label="Lake to 300, log from 0 to 400"]');
        return [...picture.querySelectorAll('rect')].map(bar => bar.getBoundingClientRect().width)""")
    assert lake / log == pytest.approx(0.75, abs=0.01)

    node.write(table, [{"id": 2**63 - 1, MARKUP: f"</td><script>alert(1)</script>{MARKUP}"}, {"id": 2}])
    browser.await_text("rows", str(2**63 - 1), f"</td><script>alert(1)</script>{MARKUP}", "null")
    browser.photograph("table")
    assert browser.title == f"default.{table} · Firth"
    assert not browser.find_elements(By.CSS_SELECTOR, "main img, main script")
    assert browser.get_log("browser") == []


def test_numbers_are_shown_as_written_and_a_long_value_opens_whole(node: Node, browser: Browser) -> None:
    table = node.create({"price": "DOUBLE", "details": "VARIANT", "story": "STRING"}, {})
    story = "a" + "👩‍👩‍👧" * 100 + "the end"
    row = f'{{"price": -0.0, "details": {{"total": 1234567890123456.78}}, "story": "{story}"}}'
    node.send("POST", f"/v1/tables/default/{table}/rows", row.encode())
    browser.visit(f"{node.url}/#/tables/default/{table}")

    browser.await_text("rows", "-0.0", '{"total":1234567890123456.78}')
    summary = browser.find_element(By.CSS_SELECTOR, "#rows summary")
    assert summary.text.endswith("👩‍👩‍👧…")
    assert "the end" not in browser.text("rows")
    summary.click()
    node.write(table, [{"story": "another"}])
    browser.await_text("rows", "another", story)


def test_the_last_of_a_burst_is_on_top(node: Node, browser: Browser) -> None:
    table = node.create({"word": "STRING"}, {"bucket.num": "1"})
    browser.visit(f"{node.url}/#/tables/default/{table}")
    browser.await_text("rows", "The table has no rows.")

    node.write(table, [{"word": f"row {number}."} for number in range(1, 20_001)])

    browser.await_text("rows", "row 20000.")
    assert browser.text("rows").index("row 20000.") < browser.text("rows").index("row 19999.")


def test_a_table_that_is_made_again_shows_none_of_the_old_one(node: Node, browser: Browser) -> None:
    table = node.create({"old": "STRING"}, {})
    node.write(table, [{"old": "gone"}])
    browser.visit(f"{node.url}/#/tables/default/{table}")
    browser.await_text("rows", "gone")

    node.rest("DELETE", f"/v1/tables/default/{table}")
    node.rest("POST", "/v1/tables", {"name": table, "columns": [{"name": "fresh", "type": "INT"}]})

    browser.await_text("schema", "fresh")
    assert "gone" not in browser.text("rows")
    node.rest("DELETE", f"/v1/tables/default/{table}")
    browser.await_text("schema", f"There is no table default.{table}.")
    assert "fresh" not in browser.text("schema")


def test_many_tables_keep_the_page_short_and_the_reader_keeps_filter_place_and_focus(
    lone: Node, browser: Browser
) -> None:
    for number in range(90):
        lone.rest("POST", "/v1/tables", {"name": f"many{number:03}", "columns": [{"name": "id", "type": "INT"}]})
    other = lone.create({"id": "INT"}, {})
    browser.visit(lone.url)
    browser.await_text("tables", other)
    assert browser.top("subscriptions") < 1000
    browser.find_element(By.CSS_SELECTOR, "input").send_keys("many")
    wait_until(lambda: other not in browser.text("tables"))
    link = browser.find_element(By.LINK_TEXT, "default.many070")
    browser.execute_script("arguments[0].focus()", link)

    def place() -> object:
        return browser.execute_script("""return [document.querySelector('input')?.value,
            document.querySelector('#tables .box')?.scrollTop, document.activeElement.innerText]""")

    before = place()
    assert before == ["many", pytest.approx(1500, abs=1200), "default.many070"]
    lone.write("many000", [{"id": 1}] * 777)
    browser.await_text("tables", "777")
    assert place() == before

    link.click()
    browser.await_text("schema", "id")
    for move in (browser.back, browser.refresh):
        move()
        browser.await_text("tables", "many089")
        assert place() == before


def test_many_partitions_do_not_push_the_rest_of_the_page_down(node: Node, browser: Browser) -> None:
    columns = [{"name": "day", "type": "INT"}, {"name": "id", "type": "INT"}]
    node.rest("POST", "/v1/tables", {"name": "daily", "columns": columns, "partitioned_by": ["day"]})
    node.write("daily", [{"day": day, "id": 1} for day in range(300)])
    browser.visit(f"{node.url}/#/tables/default/daily")

    browser.await_text("buckets", "day=")
    browser.await_text("rows", "insert")
    assert browser.top("schema") < 300
    assert browser.top("subscriptions") < 1300


def test_a_page_of_another_origin_cannot_write(node: Node, browser: Browser, tmp_path: Path) -> None:
    table = node.create({"id": "INT"}, {})
    post = "fetch(arguments[0], {method: 'POST', mode: 'no-cors', body: arguments[1]}).catch(() => {})"
    rows = f"{node.url}/v1/tables/default/{table}/rows"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever).start()
        try:
            browser.get(f"http://127.0.0.1:{other.server_port}/")
            browser.execute_script(f"return {post}", rows, '{"id": 1}')
        finally:
            other.shutdown()
    browser.get(node.url)
    browser.execute_script(f"return {post}", rows, '{"id": 2}')

    records = node.rest("GET", f"/v1/tables/default/{table}/tail")["records"]
    assert [record["row"] for record in records] == [{"id": 2}]
