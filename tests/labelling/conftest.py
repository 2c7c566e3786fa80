import json
import shutil
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest

from hf_cat import listening
from hf_cat.files.options import ReadOptions
from hf_cat.labelling.app import labelling
from hf_cat.training.settings import Settings
from recipes.labelling.browser import chromium


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A tab that must raise no error, and ask nothing of another host."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(30_000)
    context.on("weberror", lambda event: faults.append(event.error))
    context.on("request", lambda x: x.url.startswith("http://127.0.0.1:") or faults.append(x.url))
    yield context.new_page()
    context.close()
    assert faults == []


@contextmanager
def serving(data, output, labels, reading, settings):
    with (
        listening.bind("127.0.0.1", 0) as listener,
        labelling(list(map(str, data)), output, labels, reading, settings) as app,
    ):
        server, address = listening.server_for(app.app), listening.url_of(listener)
        thread = Thread(target=server.run, args=([listener],))
        thread.start()

        def wait_for_model():
            while app.picker.fitted_version != app.picker.project.version:
                assert "encoder failed" not in app.picker.problem
                time.sleep(0.02)

        try:
            yield SimpleNamespace(
                address=address,
                url=f"{address}/?token={app.token}",
                project=app.picker.project,
                picker=app.picker,
                output=output,
                wait_for_model=wait_for_model,
            )
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve(encoder, save, tmp_path):
    """`serve(rows, labels, **reading)` runs the app in this process, and stops any earlier one."""
    with ExitStack() as stack:

        def start(rows, labels=None, encoder=encoder, output="labelled.csv", more=(), **reading):
            stack.close()
            data = rows if isinstance(rows, Path) else save(json.dumps(rows), "data.json")
            options = ReadOptions(**reading), Settings(encoder=encoder)
            return stack.enter_context(serving([data, *more], tmp_path / output, labels, *options))

        start.stop = stack.close
        yield start


@pytest.fixture
def no_encoder(tmp_path):
    return str(tmp_path / "absent" / "encoder")
