"""`ralph browse`, on a small page with a form."""

import re
import sys
from pathlib import Path

import pytest

from ralph.config import Config
from ralph.config.quality import Quality, Service
from ralph.gates.services import hosting
from support import tools

FORM = """<!doctype html><input id="title"><select><option>few<option>many</select><button>Add</button><ul></ul>
<script>
document.querySelector("button").onclick = async () => {
  const unit = await (await fetch(title.value == "-lost" ? "/lost.txt" : "/unit.txt")).text();
  const item = `<li>${document.querySelector("select").value} ${unit} ${title.value}`;
  if (confirm("Sure?")) document.querySelector("ul").innerHTML += item;
};
</script>"""


@pytest.fixture
def url(project):
    tools.program("chromium", debian="chromium")
    project.write({"form.html": FORM, "unit.txt": "litres of"})
    service = Service(name="web", command=f"{sys.executable} -m http.server $PORT -b 127.0.0.1")
    with hosting.started(Config(quality=Quality(services=(service,))), project.dir, project.control) as [hosted]:
        yield hosted.url


@pytest.mark.browser
def test_the_steps_are_taken_and_the_page_is_shown(project, url):
    project.env["RALPH_SCREENSHOTS"] = str(project.control / "shots")
    steps = "goto form.html fill #title Mil press k select select many click text=Add wait li"
    run = project.ralph("browse", url, *steps.split())
    assert run.returncode == 0
    assert "listitem: many litres of Milk" in run.output
    assert Path(re.search("Screenshot: (.*)", run.output)[1]).read_bytes().startswith(b"\x89PNG")


@pytest.mark.browser
def test_a_request_and_a_step_that_fail_are_named(project, url):
    project.env["RALPH_SCREENSHOTS"] = str(project.control / "shots")
    run = project.ralph("browse", f"{url}/form.html", "fill", "#title", "-lost", "click", "button", "click", "text=Pay")
    assert run.returncode == 2
    assert "Failed request: GET /lost.txt: 404" in run.output
    assert "The step `click text=Pay` failed" in run.output


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("localhost:3000", "is no address"),
        ("http://a.test tap b", "`tap` is no step"),
        ("http://a.test fill b", "`fill b` is no"),
    ],
)
def test_mistakes_are_named_before_a_browser_starts(project, words, cause):
    run = project.ralph("browse", *words.split())
    assert run.returncode == 1
    assert cause in run.output
