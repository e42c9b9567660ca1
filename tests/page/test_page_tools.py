"""Moving c, comparing methods and giving a key, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.charts.drawing import total_cost_percent
from tests.page.reading import PHONE, chart, figure, press, rows, tab_to
from tests.service import wait_until


def test_moving_c_shows_what_the_total_pays(visit):
    page, view = visit("choose")
    expect(figure(view, "The total pays")).to_contain_text(f"{total_cost_percent(10, 28, 3):.1f}%")
    chart(view, "Risk curve")
    tab_to(view.get_by_role("slider"))
    page.keyboard.press("Home")
    expect(figure(view, "c")).to_have_text("0")
    expect(figure(view, "The total pays")).to_contain_text(f"{total_cost_percent(10, 28, 0):.1f}%")
    press(view, "Find the smallest c")
    expect(figure(view, "c")).to_have_text("3.837")  # 3.8361, rounded to the safe side.
    expect(figure(view, "The total pays")).to_contain_text("10.0%")
    chart(view, "Trade-off")


def test_a_simulation_shows_progress_is_cancelled_and_runs_again(visit, service):
    page, view = visit("compare")
    view.get_by_role("combobox", name="Method").first.select_option("raw")
    view.get_by_label("Or list your own").fill("0.5, 1, 2, 7")
    view.get_by_label("Seed").fill("1")
    view.get_by_label("Replicates").fill(str(2 * 10**9))
    with page.expect_response("**/simulate") as started:
        press(view, "Simulate")
    wait_until(lambda: view.get_by_role("progressbar").evaluate("bar => 0 < bar.position"))
    press(view, "Cancel")
    expect(view.get_by_role("status")).to_have_text("Cancelled.")
    expect(view.get_by_role("progressbar")).to_be_hidden()
    job = f"/jobs/{started.value.json()['id']}"
    wait_until(lambda: service.client.get(job).json()["status"] == "cancelled")

    view.get_by_label("Replicates").fill("1000")
    press(view, "Simulate")
    chart(view, "c-Loss")
    methods = ["raw", {"name": "c-loss", "c": 3}, "clevenson-zidek"]
    request = {"means": [0.5, 1, 2, 7], "methods": methods, "c": 3, "replicates": 1000, "seed": 1}
    results = service.client.post("/simulate", json=request).json()["results"]
    savings = [f"{result['saving_percent']['c_loss']['estimate']:.1f}%" for result in results]
    assert [row[1].split()[0] for row in rows(view, "Error saved")] == savings


def test_a_key_is_asked_for_until_it_is_right_and_then_kept(visit, start_service):
    key = "a-key-of-some-length-0123456789"
    page, view = visit("choose", start_service(api_keys=key).url, refusals="401")
    dialog = page.get_by_role("dialog")
    for typed, prompt in ("wrong", "kept until you close"), (key, "was refused"):
        expect(dialog).to_contain_text(prompt)
        expect(dialog.get_by_label("API key")).to_be_focused()
        page.keyboard.type(f"{typed}\n")
    chart(view, "Risk curve")
    page.reload()
    chart(view, "Risk curve")
    expect(dialog).to_be_hidden()


def test_a_service_that_stops_answering_is_reported(visit):
    page, view = visit("estimate", refusals="ERR_INTERNET_DISCONNECTED")
    page.context.set_offline(True)
    press(view, "Load an example")
    expect(view.get_by_role("alert")).to_contain_text("The service did not answer")


def test_every_view_fits_a_phone_and_names_its_fields(visit):
    page, _ = visit("estimate", **PHONE)
    unnamed = "all => all.filter(f => !f.labels.length && !f.ariaLabel).map(f => f.outerHTML)"
    for name, last in [
        ("Estimate", "Rates per"),
        ("Forecast", "Budget"),
        ("Choose c", "Chart: Risk curve"),
        ("Compare", "Remove this method"),
    ]:
        page.get_by_role("link", name=name).tap()
        view = page.get_by_role("region", name=name)
        if name in ("Estimate", "Forecast"):
            press(view, "Load an example")
        expect(view.get_by_label(last).or_(view.get_by_alt_text(last)).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
        assert view.locator("input, select, textarea").evaluate_all(unnamed) == []


@pytest.mark.parametrize(
    "markup",
    ["<img src='static/absent.svg' onerror='window.ran = true'>", "<p style='color: red'>"],
)
def test_the_policy_refuses_inline_code(browser, service, markup):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(service.url)
        with page.expect_console_message(lambda said: "Content Security Policy" in said.text):
            page.evaluate("markup => document.body.insertAdjacentHTML('beforeend', markup)", markup)
        assert page.evaluate("window.ran") is None
