"""The routes: a token, then the limits, and only then the work."""

from sclera_keras.service.routes import attempts, people, status

ROUTERS = (attempts.router, people.router, status.router)
