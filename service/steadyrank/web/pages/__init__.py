"""The service's pages for a browser. They only read."""

from steadyrank.web.pages import routes

router = routes.router()
