"""Schemathesis, the parser of Prometheus and a browser, each on a running server."""

import json
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import transformers

from programs import attempt
from served import fetch, serve
from test_served_tasks import tiny_encoder

pytestmark = pytest.mark.exhaustive

MARKUP = (
    '<img src=x onerror="document.title=1"><script>document.title=2</script> &amp; <b>"Zoë"</b>'
)
WITH_KEY = os.environ | {"WEFT_API_KEY": "open-sesame"}


@pytest.mark.parametrize("kind", ["chat", "embed", "rerank"])
def test_schemathesis_finds_nothing(kind, llama, tmp_path):
    checkpoint = {
        "chat": lambda: llama[0],
        "embed": lambda: tiny_encoder(
            transformers.BertModel, tmp_path, max_position_embeddings=512
        ),
        "rerank": lambda: tiny_encoder(
            transformers.BertForSequenceClassification,
            tmp_path,
            num_labels=1,
            max_position_embeddings=512,
        ),
    }[kind]()
    with serve(checkpoint, engine="run", env=WITH_KEY) as server:
        result = attempt(
            Path(sys.executable).with_name("schemathesis"),
            *["run", f"http://127.0.0.1:{server.port}/openapi.json", "--checks=all"],
            *["--header=Authorization: Bearer open-sesame", "--seed=0", "--max-examples=50"],
            cwd=tmp_path,
        )
    assert result.returncode == 0, result.stdout


def test_prometheus_reads_the_metrics(llama):
    from prometheus_client.parser import text_string_to_metric_families

    with serve(llama[0]) as server:
        usage = server.ask("/v1/completions", {"prompt": "You may", "max_tokens": 3})["usage"]
        server.post("/v1/completions", {})
        families = list(text_string_to_metric_families(fetch(server, "/metrics").content.decode()))
    found = {(s.name, *s.labels.values()): s.value for one in families for s in one.samples}
    assert found["weft_prompt_tokens_total",] == usage["prompt_tokens"]
    assert found["weft_generated_tokens_total",] == 3
    assert found["weft_requests_total", "/v1/completions", "400"] == 1
    assert found["weft_request_seconds_bucket", "/v1/completions", "+Inf"] == 1
    assert "unknown" not in {family.type for family in families}


@pytest.fixture
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["--headless", "--no-sandbox", "--disable-background-networking"]:
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page_chats_and_calls_and_users_text_stays_text(llama, browser):
    from selenium.webdriver.support.ui import Select, WebDriverWait

    def find(selector):
        return WebDriverWait(browser, 60, 0.05).until(
            lambda _: [
                e for e in browser.find_elements("css selector", selector) if e.is_displayed()
            ]
        )[-1]

    def send(text):
        find("textarea").clear()
        find("textarea").send_keys(text + "\n")
        find("#send:enabled")

    def shown(selector):
        return find(selector).get_property("textContent")

    with serve(llama[0], "--max-tokens=300", engine="run", env=WITH_KEY) as server:
        browser.get(f"http://127.0.0.1:{server.port}/")
        find("#key").send_keys("open-sesame\n")
        send(MARKUP)
        body = json.dumps({"messages": [{"role": "user", "content": MARKUP}]})
        answer = fetch(
            server, "/v1/chat/completions", body, {"Authorization": "Bearer open-sesame"}
        )
        assert shown(".user") == MARKUP
        assert shown(".assistant") == json.loads(answer.content)["choices"][0]["message"]["content"]
        assert not browser.find_elements("css selector", "#log div *")

        Select(find("#route")).select_by_visible_text("/predict/generate")
        send(MARKUP)
        assert json.loads(shown(".json"))["prompt"] == MARKUP
        assert not browser.find_elements("css selector", "#log div *")
        Select(find("#route")).select_by_visible_text("/call/forward")
        send("[-1]")
        assert shown("#error") == "tokens[0]: expected at least 0"
        assert browser.title == "llama"
    assert not [line for line in browser.get_log("browser") if line["source"] != "network"]


def test_a_page_of_another_origin_gets_nothing_done(llama, browser):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    script = """fetch(arguments[0], {method: "POST", mode: "no-cors", body: '{"prompt": "a"}'})
                .catch(() => {}).then(() => arguments[1]())"""
    with serve(llama[0]) as server, ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        browser.get(f"http://127.0.0.1:{other.server_port}/")
        browser.execute_async_script(script, f"http://127.0.0.1:{server.port}/v1/completions")
        other.shutdown()
        assert server.metric('weft_requests_total{route="/v1/completions",status="403"}') == 1
        assert server.metric("weft_generated_tokens_total") == 0
