"""/backup"""

from app.api.route import Routes

routes = Routes("Files")
