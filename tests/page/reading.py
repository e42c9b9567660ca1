"""The page as its user reads and works it."""

from pathlib import Path

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


def press(view, name):
    """The first of that name: a result's columns, further down, are buttons too."""
    view.get_by_role("button", name=name, exact=True).first.click()


def upload(view, content, name="table.csv"):
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    view.locator("[type=file]").set_input_files(file)


def rows(view, caption):
    """The cells of the table's visible rows."""
    table = view.get_by_role("table", name=caption)
    expect(table).to_be_visible()
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return table.locator("tbody tr").evaluate_all(cells)


def figure(view, name):
    return view.locator(f"dt:text-is('{name}') + dd")


def chart(view, name):
    image = view.get_by_role("img", name=f"Chart: {name}")
    expect(image).to_be_visible()
    return image


def download(view, format):
    """The name and the content of the saved file."""
    with view.page.expect_download() as saved:
        press(view, f"Download {format}")
    return saved.value.suggested_filename, Path(saved.value.path()).read_bytes()


def tab_to(target):
    for _ in range(60):
        target.page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab never reaches {target}")


def number(text):
    return float(text.replace(",", ""))
