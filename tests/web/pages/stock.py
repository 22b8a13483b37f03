"""What the pages' tests look at, and how they sign in."""

import io
import re
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd

from tests.figures.studies import cohort, studied

FEATURES = ["<script>", "=SUM(A1)", *(f"gene{number}" for number in range(148))]
SHAKY = 'shaky "<b>" #1?%20'
PATIENCE = 90_000  # Milliseconds. The first page of all may wait for compilation.


def stock(project):
    """Two experiments of outside runs with odd names, and two cohorts that steadyrank has resampled."""
    rng = np.random.default_rng(0)

    def runs(noise):
        orders = np.argsort(np.r_[-999, 1:150] + rng.normal(0, noise, (6, 150)))
        return {f"run-{run}": [FEATURES[each] for each in order] for run, order in enumerate(orders)}

    samples = [f"s{number}" for number in range(30)]
    matrix = pd.DataFrame(rng.normal(size=(150, 30)), FEATURES, samples)
    matrix.iloc[:110, :12] += 10
    matrix.iloc[-1, -6:] += 10
    classes = dict(zip(samples, ["<i>ill"] * 12 + ["well"] * 12 + ["rare"] * 6, strict=True))
    project.add_dataset("blood", matrix, classes)
    project.add_modules("pathway", {"first": FEATURES[:30]})
    project.add_modules("unrelated", {"first": ["x", "y"]})
    for name, noise in (("steady", 5), (SHAKY, 100)):
        project.experiment(name, create=True).add_runs(runs(noise))
    project.experiment("steady").configure(
        dataset="blood", description="<img src=x onerror=alert(1)>", tag="kept"
    )
    first = studied(project, "first", runs=4)
    first.mark("submitted")
    first.resample("first", "t", 6, jobs=1)
    studied(project, "second", cohort(1), runs=4)


@contextmanager
def signed_in(browser, address, token, **settings):
    """A tab. A script error, a dialog, and anything blocked or fetched elsewhere fail the test."""
    with browser.new_context(**settings) as context:
        context.set_default_timeout(PATIENCE)
        page, faults = context.new_page(), []
        page.goto(address)
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("heading", name="Experiments").wait_for()
        own = (address, "data:", "file:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on(
            "console",
            lambda said: (
                said.type != "error"
                or re.search("40[014]|422|DISCONNECTED", said.text)
                or faults.append(said.text)
            ),
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
        assert not faults


def saved(page, link):
    with page.expect_download() as started:
        link.click()
    started.value.save_as(started.value.suggested_filename)
    return Path(started.value.suggested_filename)


def column(html, name):
    """Its cells, in the first table."""
    head, _, body = html.partition("</table>")[0].partition("<tbody>")
    names = re.findall('data-column="([^"]*)"', head)
    cells = [unescape(re.sub("<[^>]*>", "", each)) for each in re.findall("<td.*?</td>", body, re.DOTALL)]
    return cells[names.index(name) :: len(names)]


def table(answer):
    return pd.read_csv(io.StringIO(answer.text))
