"""The links that fairsearch prints, in Chromium, against `fairsearch ui` and against an `mlflow server`."""

import logging
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, family, free_port, listens, running, search, survivors, wait_for, write_search

import fairsearch

pytestmark = pytest.mark.slow

PATIENCE = 180_000
"""In milliseconds."""


@pytest.fixture
def page(browser, tmp_path):
    with browser.new_page(viewport={"width": 2800, "height": 900}) as opened:
        opened.set_default_timeout(PATIENCE)
        yield opened
        opened.screenshot(path=tmp_path / "last.png")


def demanding_search(folder):
    """Its requirement fails the configuration with the least DTO, which so must not come first."""
    file, settings = write_search(folder), {"search.seeds": 1}
    most = max(entry.validation["performance"] for entry in search(file, settings).ranked())
    results = search(file, settings | {"select.where": f"performance>={most - 0.01}"})
    assert results.best is not min(results.ranked(), key=lambda entry: entry.validation["dto"])
    return results


def cell(page, row, column):
    return page.locator(f'[row-index="{row}"] [col-id$="`{column}`"]').inner_text()


def assert_shows(page, results, scores=("dto", "performance", "fairness")):
    ranked = results.ranked()
    page.get_by_text(results.best.id, exact=True).wait_for()
    page.get_by_text(re.compile(rf"^{len(ranked)} matching runs?$")).wait_for()
    for row, entry in enumerate(ranked):
        assert (cell(page, row, "rank"), cell(page, row, "fairsearch.id")) == (str(row + 1), entry.id)
        for name in scores:
            assert float(cell(page, row, f"validation_{name}")) == pytest.approx(entry.validation[name], abs=0.06)
        if results.task == "classify":
            assert float(cell(page, row, "lr")) == entry.params["lr"]


def assert_the_link_works_and_lasts(page, link, results):
    page.goto(link)
    assert_shows(page, results)
    assert cell(page, 0, "verdict") == results.verdict.outcome
    page.get_by_role("button", name="Override saved view").click()
    page.wait_for_url(lambda address: "viewStateShareKey" not in address)
    page.reload()
    assert_shows(page, results)
    page.locator('[row-index="0"] a[href*="/runs/"]').first.click()
    page.get_by_text("Run ID").first.wait_for()
    page.go_back()
    assert_shows(page, results)


def test_ui_opens_each_search_on_its_ranking_and_trade_off_and_ends_with_its_terminal(page, cli, tmp_path):
    search(write_search(tmp_path), {"search.seeds": 1, "model.epochs": 3})
    fairsearch.sync_mlflow(tmp_path / "runs")
    shutil.rmtree(tmp_path / "runs/toy")  # Its runs stay in MLflow, under the same name as the next one's.
    results = demanding_search(tmp_path)
    data = {"path": str(ROOT / "search_spaces/policies_model_labelled.csv"), "folds": 3}
    rules = search(
        {"name": "rules", "task": "policies", "data": data, "scorers": {"keyword": {}}}, runs=tmp_path / "runs"
    )
    with cli.start("ui", "runs/toy", "--port", port := free_port()) as ui:
        link = ui.stdout.readline().strip()
        assert "'Override saved view'" in ui.stderr.readline()
        assert_the_link_works_and_lasts(page, link, results)

        page.locator('label:has(input[value="CHART"])').click()
        page.get_by_text("validation_fairness vs. validation_performance").wait_for()
        page.locator(".scatterlayer .point").nth(len(results.ranked()) - 1).wait_for(state="attached")
        page.locator('label:has(input[value="TABLE"])').click()

        page.get_by_test_id("saved-views-trigger").click()
        page.get_by_text("rules", exact=True).click()
        assert_shows(page, rules, ("f1", "precision", "recall"))

        processes = family(ui)
        ui.kill()  # Without warning, as a closed terminal does. Its SIGHUP would be ignored under `nohup`.
        wait_for(lambda: not listens(port) and not survivors(processes), 30)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["runs", "toy.csv", "toy.yaml"]


def test_a_server_gets_the_same_view_and_shows_a_registered_model_with_its_card(page, tmp_path, monkeypatch, caplog):
    port = free_port()
    command = f"-m mlflow server --workers 1 --host 127.0.0.1 --port {port} --backend-store-uri sqlite:///store.db"
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path}
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    with running([sys.executable, *command.split()], **options), caplog.at_level(logging.INFO, "fairsearch"):
        results = demanding_search(tmp_path)
        wait_for(lambda: listens(port))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        fairsearch.register_model(results.folder, "jobs", id=results.best.id)
        link = re.search(r"Compare the configurations in MLflow: (\S+)", caplog.text)[1]
        assert_the_link_works_and_lasts(page, link, results)

        page.goto(link.partition("/runs?")[0] + "/models")
        page.get_by_role("link", name="model", exact=True).click()
        page.get_by_role("heading", name="Settings", exact=True).wait_for()  # The card's last section.
        page.get_by_role("link", name="jobs").wait_for()
        assert page.get_by_text("Not registered").count() == 0
