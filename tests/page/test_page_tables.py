"""From a table to an answer, in Chromium."""

import io
from functools import partial
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.page.reading import PHONE, chart, download, figure, number, press, rows, tab_to, upload

WEB = files("closs.api") / "web"


def test_the_example_goes_from_columns_to_downloads_by_keyboard(visit, service):
    page, view = visit("estimate")
    tab_to(view.get_by_role("button", name="Load an example"))
    page.keyboard.press("Enter")
    assert rows(view, "First rows")[0] == ["2", "Alderwick", "North", "6", "22730"]
    expect(view.get_by_label("Counts of events")).to_have_value("Cases")
    tab_to(view.get_by_role("button", name="Estimate", exact=True))
    page.keyboard.press("Enter")
    chart(view, "Estimates")

    query = "counts=Cases&exposure=Population&labels=District&per=100000&threshold=overall"
    file = {"file": (WEB / "invented-districts.csv").read_bytes()}
    reply = service.client.post(f"/estimate?{query}", files=file).json()
    shown = rows(view, "Estimates")
    assert [row[0] for row in shown] == reply["labels"]
    columns = reply["raw"], reply["estimates"], *map(reply["interval"].get, ["lower", "upper"])
    numbers = np.array([[number(cell) for cell in row[1:5]] for row in shown])
    assert pytest.approx(np.array(columns), abs=0.051) == numbers.T
    assert [row[-1] == "yes" for row in shown] == reply["exceedance"]["flagged"]
    assert [row[0] for row in rows(view, "Events by Region")] == ["North", "Coast", "Valley"]

    tab_to(view.get_by_role("button", name="Funnel"))
    page.keyboard.press("Space")
    chart(view, "Funnel")
    tab_to(view.get_by_role("button", name="Raw", exact=True))
    page.keyboard.press("Enter")
    by_raw = [reply["labels"][unit] for unit in np.argsort(reply["raw"])]
    assert [row[0] for row in rows(view, "Estimates")] == by_raw[::-1]

    assert b"what chance allows" in download(view, "SVG")[1]
    for format, read in ("CSV", pd.read_csv), ("XLSX", partial(pd.read_excel, engine="openpyxl")):
        name, content = download(view, format)
        assert name == f"invented-districts-estimate.{format.lower()}"
        assert list(read(io.BytesIO(content))["estimate"]) == pytest.approx(reply["estimates"])

    view.get_by_label("Rates per").fill("1000")
    expect(view.get_by_role("status")).to_contain_text("The form has changed")
    view.get_by_label("Method").select_option("raw")  # It cannot flag, so it is not asked to.
    press(view, "Estimate")
    expect(view.get_by_role("status")).to_contain_text("estimated by raw")
    assert rows(view, "Estimates")[0][:3] == ["Alderwick", "0.264", "0.264"]


def test_pasted_labels_stay_text(visit):
    labels = ["<img src=x onerror=alert(1)>", "=1+1", "01003", "NA", "東京 & <b>co</b>"]
    cells = "".join(f"{label}\t{count}\n" for count, label in enumerate(labels, 11))
    _, view = visit("estimate")
    view.get_by_label("Paste cells").fill(f"<i>Place</i>\tCases\n{cells}")
    assert [row[1] for row in rows(view, "First rows")] == labels
    press(view, "Estimate")
    chart(view, "Estimates")
    assert [row[0] for row in rows(view, "Estimates")] == labels
    expect(view.locator("table img, b, i")).to_have_count(0)


def test_a_dropped_file_of_3000_units_is_sorted_paged_and_searched(visit):
    text = "Ward,Cases\n" + "".join(f"Ward {unit},{unit * 7 % 3000}\n" for unit in range(3000))
    page, view = visit("estimate")
    page.evaluate(
        """text => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([text], "wards.csv"));
          document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        text,
    )
    view.get_by_label("Method").select_option("raw")
    press(view, "Estimate")
    press(view, "Raw")
    assert [row[1] for row in rows(view, "Estimates")[:2]] == ["2,999", "2,998"]
    press(view, "Next")
    expect(view.get_by_text("26 to 50 of 3,000")).to_be_visible()
    view.get_by_role("searchbox").fill("ward 2999")
    assert [row[:2] for row in rows(view, "Estimates")] == [["Ward 2999", "2,993"]]


def test_a_problem_says_where_it_is_and_opens_its_remedy(visit):
    _, view = visit("estimate", refusals="422")
    upload(view, b"Report\n\nArea;Cases\nA;14\nB;Suppressed\nC;30\nD;12\n")
    press(view, "Estimate")
    expect(view.get_by_role("alert")).to_contain_text("ine 5")
    view.get_by_label("Suppressed counts lie in").fill("1-9")
    press(view, "Estimate")
    expect(figure(view, "Events observed")).to_have_text("56")
    assert rows(view, "Estimates")[1][:2] == ["B", "–"]

    upload(view, b"Area,Cases\nEast,7\nWest,11\nTotal,18\n")
    assert rows(view, "Rows set aside")[0][::2] == ["4", "Total"]
    expect(view.get_by_label("Suppressed counts lie in")).to_have_value("")


def test_a_workbooks_sheet_can_be_chosen(visit):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for sheet, cases in ("Old", [1, 2]), ("New", [30, 41]):
            table = pd.DataFrame({"Area": ["A", "B"], "Cases": cases})
            table.to_excel(writer, sheet_name=sheet, index=False)
    _, view = visit("estimate", refusals="422")
    upload(view, book.getvalue(), "book.xlsx")
    view.get_by_label("Sheet").select_option("New")
    expect(view.get_by_role("cell", name="41")).to_be_visible()
    press(view, "Estimate")
    expect(figure(view, "Events observed")).to_have_text("71")


def test_a_budget_is_forecast_on_a_phone(visit, service):
    page, view = visit("forecast", **PHONE)
    press(view, "Load an example")
    press(view, "Forecast")
    query = "counts=Callouts&labels=Station&periods=Month&unit_cost=450&budget=120000"
    file = {"file": (WEB / "invented-callouts.csv").read_bytes()}
    reply = service.client.post(f"/forecast?{query}", files=file).json()
    expect(figure(view, "Budget needed")).to_contain_text(f"{reply['cost']['needed']:,.0f}")
    expect(figure(view, "Events forecast")).to_be_in_viewport()
    assert [number(row[-1]) for row in rows(view, "Forecasts")] == reply["allocation"]
    # Drawn for this width, so its text is not shrunk by much.
    assert chart(view, "Total").evaluate("image => image.width / image.naturalWidth") > 0.8
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]


def test_a_history_may_have_a_column_for_each_period(visit):
    _, view = visit("forecast")
    upload(view, b"Depot,2021,2022,2023,2024\nA,400,400,400,400\nB,100,100,100,100\n")
    press(view, "Forecast")
    expect(view.get_by_role("status")).to_have_text("2 units forecast for 2025.")
    assert [number(row[1]) for row in rows(view, "Forecasts")] == pytest.approx([400, 100], 0.05)
