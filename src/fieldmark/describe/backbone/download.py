"""Downloading published weights: the only time that Fieldmark contacts anyone."""

import errno
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError

log = logging.getLogger(__name__)
PATIENCE = 10
"""Seconds to wait for the hub's first reply."""
OTHER_WAYS = "Or name a folder of weights with --backbone, or use --method parts-classic, which needs no download."
STORAGE_HOSTS = (
    "cas-server.xethub.hf.co", "cas-server.xethub-eu.hf.co", "transfer.xethub.hf.co", "transfer.xethub-eu.hf.co",
    "us.aws.cdn.hf.co", "us.gcp.cdn.hf.co", "cdn-lfs-us-1.hf.co", "cdn-lfs-eu-1.hf.co",
)  # fmt: skip
"""Where the hub sends a client for large files, from https://huggingface.co/docs/hub/models-downloading."""
FIREWALL = f"A firewall must allow huggingface.co and all hosts under hf.co, which now are {', '.join(STORAGE_HOSTS)}"


def download(name: str, revision: str, files: tuple[str, ...], *, again: bool = False) -> Path:
    """The folder of a model's files in the Hugging Face cache. The last of `files` is the large one.

    `again` replaces those that are there.
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # or the client also reports on this machine's software
    import huggingface_hub as hub

    cached = [hub.try_to_load_from_cache(name, file, revision=revision) for file in files]
    if not again and all(isinstance(path, str) for path in cached):
        return Path(str(cached[-1])).parent
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    blamed = hub.constants.ENDPOINT  # for an error that does not say whose it is
    try:
        # This request fails at once, where the download would go on trying in silence.
        url = hub.hf_hub_url(name, files[-1], revision=revision)
        size = hub.get_hf_file_metadata(url, timeout=PATIENCE).size or 0
        blamed = "the hub's storage"
        why = "The earlier download is damaged." if again else "This is needed only once."
        log.warning(f"Downloading {name}, {size / 1e6:.0f} MB. {why}")
        paths = [hub.hf_hub_download(name, file, revision=revision, force_download=again) for file in files]
    except Exception as error:  # the client raises its own and its HTTP library's errors
        cause = _cause(error, _server_of(error) or blamed)
        raise InputError(f"The weights of {name} cannot be downloaded: {cause}. {OTHER_WAYS}") from error
    return Path(paths[-1]).parent


def _server_of(error: Any) -> str | None:
    """Where the request that failed was going, after any redirection."""
    while error is not None:
        with suppress(AttributeError, RuntimeError):  # it is not the error of a request
            url = error.request.url
            return f"{url.scheme}://{url.netloc.decode()}"
        error = error.__cause__ or error.__context__
    return None


def _cause(error: Exception, server: str) -> str:
    """What went wrong, and its cure."""
    from huggingface_hub import constants
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    cache = constants.HF_HUB_CACHE
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set; unset it"
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        if status == 429 or status >= 500:
            return f"{server} answered with status {status}; try again later"
        return f"{server} answered with status {status}; check your proxy, HF_ENDPOINT and HF_TOKEN. {FIREWALL}"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
        return f"{cache} cannot be written to ({error.strerror}); mend that, or set HF_HOME to another folder"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return f"the certificate of {server} is not trusted; behind a proxy, set SSL_CERT_FILE to its certificate"
    return f"{server} cannot be reached ({error}); check the internet connection, and any proxy. {FIREWALL}"
