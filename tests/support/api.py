"""Calls to a running gateway's API."""

import time
from contextlib import closing

import httpx

from quadwatch.domain.accounts import Account
from quadwatch.store import credentials

TLS = httpx.create_ssl_context(trust_env=False)  # or each client would read all certificates again


def new_token(data_dir, operator="ada", role="admin"):
    with closing(credentials.open_beside_gateway(data_dir)) as db:
        return credentials.issue(db, "token", Account(operator, role), time.time())


def http_client(base_url, **options):
    return httpx.Client(base_url=base_url, timeout=60, trust_env=False, **{"verify": TLS} | options)


def api_client(gateway, operator="ada", role="admin"):
    """For a GatewayProcess. Paths are below /api/v1."""
    token = new_token(gateway.data_dir, operator, role)
    return http_client(f"{gateway.url}/api/v1", headers={"Authorization": f"Bearer {token}"})
