"""Apprise's URLs, each of which names an e-mail account, a chat room or a pager."""

import logging
from functools import cache
from typing import Any

_QUOTE_URLS = ("apprise", "requests", "urllib3", "requests_oauthlib", "oauthlib", "httpx", "httpcore")


@cache
def keep_urls_out_of_the_log() -> None:
    """These libraries log the addresses that they call, which hold tokens."""
    for logger in map(logging.getLogger, _QUOTE_URLS):
        logger.propagate = False
        logger.addHandler(logging.NullHandler())  # or warnings would go to standard error


def service(url: str) -> Any:
    """Apprise's plugin for a URL. Raises ValueError, whose text holds no part of the URL."""
    import apprise  # slow to import, and only sites with a channel need it

    keep_urls_out_of_the_log()
    logging.getLogger("apprise").setLevel(logging.DEBUG)  # a channel reads from it why a message failed
    asset = apprise.AppriseAsset(
        app_id="Quadwatch",
        app_desc="Quadwatch",
        app_url="",
        image_url_mask="",  # or every message would load an icon from Apprise's site
        image_url_logo="",
        http_redirects=False,
        async_mode=False,
    )
    try:
        plugin = apprise.Apprise.instantiate(url, asset)
    except Exception:  # a plugin's parser may raise anything, and quote the URL
        plugin = None
    if plugin is not None:
        return plugin
    if url.startswith(("http://", "https://")):
        raise ValueError("Apprise does not know this web address; to have alerts posted to it as JSON, use `webhook`")
    raise ValueError(
        "Apprise cannot use this URL. Expected one such as mailtos://USER:PASSWORD@example.org?to=ADDRESS or "
        "ntfys://HOST/TOPIC, with any / ? # or @ in a password written as %2F %3F %23 or %40"
    )
