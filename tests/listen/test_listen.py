"""`tusker listen`, as scripts and a browser use it."""

import contextlib
import http.client
import json
import shutil
import subprocess
from urllib.parse import urlsplit

import numpy as np
import pytest
from emulated import run

Image = pytest.importorskip("PIL.Image")
TOKEN = "correct-horse-battery-staple"


class Server:
    def __init__(self, process):
        self.process = process
        self.port = urlsplit(process.stdout.readline().split()[-1]).port

    def ask(self, path, body=None, method=None, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
            response = connection.getresponse()
            return response.status, json.load(response)


@pytest.fixture
def listen(build, elephant):
    processes = []

    def start(*arguments):
        command = [build / "tusker", "listen", "--port", "0", elephant, *arguments]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return Server(processes[-1])

    yield start
    for process in processes:
        process.terminate()
        assert process.wait(30) == 0


@pytest.fixture
def picture(tmp_path):
    frame = np.random.default_rng(1).integers(7000, 7100, (60, 80), np.uint16)
    frame[20:45, 30:38] += 400
    Image.fromarray(frame).save(tmp_path / "frame.png")
    return tmp_path / "frame.png"


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n", "utf-8")
    return tmp_path / "token"


def form(*files):
    head = b'--edge\r\nContent-Disposition: form-data; name="image"; filename="a.png"\r\n\r\n'
    body = b"".join(head + file + b"\r\n" for file in files) + b"--edge--\r\n"
    return {"body": body, "Content_Type": "multipart/form-data; boundary=edge"}


def test_answers_as_tusker_run_does(listen, build, elephant, picture):
    expected = json.loads(run(build / "tusker", "run", elephant, picture, "--json").stdout)[0]
    server, data = listen(), picture.read_bytes()
    for sent in ({"body": data}, {"body": iter([data[:99], data[99:]])}, form(data)):
        status, answer = server.ask("/classify", **sent)
        assert (status, answer["model"]) == (200, "elephant")
        assert all(answer[key] == expected[key] for key in ("label", "score", "scores"))
        assert answer["milliseconds"]["run"] > 0
    seen = server.ask("/classify?prepared=1", data)[1]["prepared"]
    assert len(seen["values"]) == seen["width"] * seen["height"] * seen["channels"]
    assert (min(seen["values"]), max(seen["values"])) == (0, 255)


def test_chooses_among_models(listen, elephant, picture, tmp_path):
    server = listen(shutil.copy(elephant, tmp_path / "near <the> river.tflite"))
    assert [model["name"] for model in server.ask("/models")[1]["models"]] == ["elephant", "near <the> river"]
    answer = server.ask("/classify?model=near%20%3Cthe%3E%20river", picture.read_bytes())[1]
    assert answer["model"] == "near <the> river"
    assert server.ask("/classify?model=lion", b"x")[0] == 404


def test_models_of_one_name_go_by_their_paths(listen, elephant, tmp_path):
    copy = shutil.copy(elephant, tmp_path)
    assert [model["name"] for model in listen(copy).ask("/models")[1]["models"]] == [str(elephant), str(copy)]


def test_bad_requests_are_explained_and_survived(listen, picture):
    server, data = listen("--max-size", "1"), picture.read_bytes()
    for sent, status, words in [
        ({"body": b""}, 400, "send an image"),
        ({"body": b"plain words"}, 400, "not a PNG"),
        ({"body": data[:200]}, 400, "damaged"),
        (form(data, data), 400, "exactly one file"),
        ({"body": b"x", "Content_Type": "multipart/form-data"}, 400, "form is damaged"),
        ({"method": "POST", "Content_Length": str(2**40)}, 413, "1 MiB"),
        ({"method": "DELETE"}, 501, "POST"),
        ({}, 404, "POST /classify"),
    ] + [({"body": iter([bytes(2**19)] * 3)}, 413, "1 MiB") for _ in range(6)]:
        got, answer = server.ask("/classify", **sent)
        assert got == status and words in answer["error"]
    assert server.ask("/classify", data)[0] == 200


def test_other_sites_cannot_use_it_without_a_token(listen, picture):
    server, data = listen(), picture.read_bytes()
    assert server.ask("/models", Host="127.0.0.1.example.org")[0] == 403
    assert server.ask("/models", X_Forwarded_For="192.0.2.1")[0] == 403
    assert server.ask("/classify", b"x", Origin="http://example.org")[0] == 403
    assert server.ask("/classify", data, Host="localhost:9", Origin="http://localhost:9")[0] == 200


def test_token(listen, token_file, picture):
    server = listen("--token-file", token_file)
    for wrong in ("", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN[:-1]}x", f"Bearer {TOKEN}x", TOKEN):
        assert server.ask("/models", Authorization=wrong)[0] == 401
    assert server.ask("/classify", b"x")[0] == 401
    assert server.ask("/classify", picture.read_bytes(), Authorization=f"Bearer {TOKEN}")[0] == 200


def test_makes_a_token_away_from_loopback(listen):
    server = listen("--host", "0.0.0.0")
    token = server.process.stdout.readline().removeprefix("Token: ").strip()
    assert len(token) == 32 and server.ask("/models")[0] == 401
    assert server.ask("/models", Authorization=f"Bearer {token}")[0] == 200


def test_refuses_to_start_with_a_reason(listen, build, elephant, tmp_path):
    (tmp_path / "short").write_text("secret")
    for arguments, status, words in [
        (["--port", str(listen().port)], 1, "already in use"),
        (["--port", "70000"], 2, "--port"),
        (["--token-file", tmp_path / "short"], 1, "at least 16"),
        ([tmp_path / "short"], 1, "short"),
    ]:
        command = [build / "tusker", "listen", elephant, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        assert done.returncode == status and words in done.stderr


def test_page(listen, token_file, picture, need):
    webdriver = pytest.importorskip("selenium.webdriver")
    need("chromedriver")
    server = listen("--token-file", token_file, "--labels", "<b>a</b>,<b>b</b>,<b>c</b>,<b>d</b>")
    expected = server.ask("/classify", picture.read_bytes(), Authorization=f"Bearer {TOKEN}")[1]
    options = webdriver.ChromeOptions()
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for argument in (
        "--headless=new",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--no-proxy-server",
        offline,
    ):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.set_window_size(800, 900)
        browser.implicitly_wait(60)
        browser.get(f"http://127.0.0.1:{server.port}/")
        browser.find_element("css selector", "#login:not([hidden]) input").send_keys(TOKEN + "\n")
        browser.find_element("css selector", "#main:not([hidden]) #file").send_keys(str(picture))
        assert browser.find_element("css selector", "#result:not([hidden]) h2").text == expected["label"]
        assert len(browser.find_elements("tag name", "meter")) == 4
        browser.save_screenshot(picture.with_name("page.png"))
