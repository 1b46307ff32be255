import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from app.cli.main import app
from app.client import ServiceError


def test_a_backup_restores_by_command(serve, tmp_path):
    source = serve("--no-worker")
    source.post("/ratings", {"user": "ann", "item": "tea", "rating": 4})
    assert "Wrote backup.zip" in source.command("backup", "backup.zip").stdout
    assert (tmp_path / "backup.zip").stat().st_mode & 0o077 == 0

    target = serve("--no-worker", data_dir=tmp_path / "new", api_key="the target's own")
    (tmp_path / "half.zip").write_bytes((tmp_path / "backup.zip").read_bytes()[:500])
    refused = target.command("restore", "half.zip")
    assert (refused.returncode, "cut short" in refused.stderr) == (1, True)
    assert json.loads(target.command("restore", "backup.zip", "--json").stdout)["ratings"] == 1
    assert "ann,tea,4.0," in target.command("export").stdout


@pytest.mark.parametrize("headers", [{"Content-Length": "1000"}, {}], ids=["broken", "ended early"])
def test_a_backup_that_breaks_off_leaves_the_old_file(tmp_path, headers):
    class BreaksOff(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"PK\x03\x04" + bytes(100))

    file = tmp_path / "backup.zip"
    file.write_text("yesterday's")
    with HTTPServer(("127.0.0.1", 0), BreaksOff) as service:
        threading.Thread(target=service.handle_request, daemon=True).start()
        environment = {"PENCHANT_URL": f"http://127.0.0.1:{service.server_port}"}
        with pytest.raises(ServiceError, match="broke off"):
            CliRunner().invoke(app, ["backup", str(file)], env=environment, catch_exceptions=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["yesterday's"]
