"""The `fivefold` command, with one more route: it lists the running app's routes."""

from starlette.responses import JSONResponse
from starlette.routing import Mount, Route, WebSocketRoute

from annotator import cli
from annotator.web import server


def names(route):
    if isinstance(route, WebSocketRoute):
        return [f"WEBSOCKET {route.path}"]
    if isinstance(route, Mount):
        assert not route.routes, "List the routes below this mount."
        return [f"GET {route.path}/{{path}}"]
    return [f"{method} {route.path_format}" for method in route.methods]


def routes(request):
    return JSONResponse([name for route in request.app.routes for name in names(route)])


if __name__ == "__main__":
    server.ROUTES.append(Route("/routes", routes))
    cli.main()
