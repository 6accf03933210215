"""Each cloud's credentials, from its maker's own library. The libraries block, so they run in a thread."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from luxe_core import App, ConfigError, Endpoint, ProviderError, explain, in_thread, one_line

_RENEW_EARLY_SECS = 300


@contextmanager
def _needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ConfigError(f"This provider needs {error.name}. Install Luxe again with the extra `{extra}`.") from None


def _not_signed_in(cloud: str, remedy: str, error: Exception) -> ConfigError:
    return ConfigError(f"Cannot sign in to {cloud}. {remedy} ({one_line(explain(error), 400)})")


def _unreachable(cloud: str, error: Exception) -> ProviderError:
    """A token is renewed in the middle of a run, so a failure of the network must be waited out like any other."""
    return ProviderError(f"cannot renew the credentials for {cloud} ({one_line(explain(error), 400)})", "unreachable")


class Amazon:
    """Signs each request, with whatever credentials the `aws` command would use."""

    name = "aws"

    def __init__(self, app: App) -> None:
        self._app = app
        self._session: Any = None

    async def headers(self, endpoint: Endpoint, url: str, body: bytes) -> dict[str, str]:
        return await in_thread(lambda: self._sign(url, body))

    def expire(self) -> None:
        self._session = None

    def _sign(self, url: str, body: bytes) -> dict[str, str]:
        with _needs_extra("bedrock"):
            from botocore import auth, awsrequest, exceptions, session

        host = urlsplit(url).hostname or ""
        try:
            self._session = self._session or session.Session()
            credentials = self._session.get_credentials()
            if credentials is None:
                raise exceptions.NoCredentialsError
            keys = credentials.get_frozen_credentials()  # which renews them if they are about to expire
            region_in_host = re.search(r"\.([a-z]{2}(?:-[a-z]+)+-\d)\.", host)
            region = region_in_host[1] if region_in_host else os.environ.get("AWS_REGION")
            region = region or self._session.get_config_variable("region")
            if not region:
                raise exceptions.NoRegionError
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise _unreachable("AWS", error) from None
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            self._session = None
            raise _not_signed_in("AWS", "Run `aws sso login` or `aws configure`, or set AWS_PROFILE.", error) from None
        self._app.secrets.add(keys.secret_key, keys.token or "")
        request = awsrequest.AWSRequest("POST", url, data=body)
        service = "bedrock-mantle" if host.startswith("bedrock-mantle.") else "bedrock"
        auth.SigV4Auth(keys, service, region).add_auth(request)
        return {name.lower(): value for name, value in request.headers.items()}


class Google:
    """A token from the application default credentials."""

    name = "google"

    def __init__(self, app: App) -> None:
        self._app = app
        self._credentials: Any = None

    async def headers(self, endpoint: Endpoint, url: str, body: bytes) -> dict[str, str]:
        credentials = self._credentials
        if not (credentials and credentials.valid):
            credentials = self._credentials = await in_thread(self._fresh_credentials)
            self._app.secrets.add(credentials.token)
        headers: dict[str, str] = {}
        credentials.apply(headers)  # the token, and the project that pays for a person's requests
        return headers

    def expire(self) -> None:
        self._credentials = None

    def _fresh_credentials(self) -> Any:
        with _needs_extra("vertex"):
            import google.auth
            from google.auth import exceptions
            from google.auth.transport import requests

        try:
            credentials: Any = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])[0]
            credentials.refresh(requests.Request())
        except exceptions.GoogleAuthError as error:
            if isinstance(error, exceptions.TransportError) or error.retryable:
                raise _unreachable("Google Cloud", error) from None
            raise _not_signed_in("Google Cloud", "Run `gcloud auth application-default login`.", error) from None
        return credentials


class Entra:
    """A token from Azure's default chain: the environment, a managed identity, or the `az` command."""

    name = "entra"

    def __init__(self, app: App) -> None:
        self._app = app
        self._chain: Any = None
        self._token, self._expires = "", 0

    async def headers(self, endpoint: Endpoint, url: str, body: bytes) -> dict[str, str]:
        if time.time() > self._expires - _RENEW_EARLY_SECS:
            self._token, self._expires = await in_thread(self._fresh_token)
            self._app.secrets.add(self._token)
        return {"authorization": f"Bearer {self._token}"}

    def expire(self) -> None:
        self._chain, self._expires = None, 0

    def _fresh_token(self) -> tuple[str, int]:
        with _needs_extra("azure"):
            import logging

            from azure.core.exceptions import AzureError
            from azure.identity import DefaultAzureCredential

        logging.getLogger("azure").addHandler(logging.NullHandler())  # or its warnings are printed over the app
        try:
            self._chain = self._chain or DefaultAzureCredential()
            token = self._chain.get_token("https://cognitiveservices.azure.com/.default")
        except (AzureError, ValueError) as error:
            # The chain reports a dead network as a failure to sign in. After one success, that is the likelier cause.
            if self._token:
                raise _unreachable("Azure", error) from None
            raise _not_signed_in("Azure", "Run `az login`.", error) from None
        return token.token, token.expires_on
