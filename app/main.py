"""The ASGI app, for `uvicorn app.main:app`. Jobs also need a `penchant worker`."""

from app.api.application import create_app
from app.logs import configure_logs
from app.settings import read_settings

settings = read_settings()
configure_logs(settings.log_level)
app = create_app(settings)
