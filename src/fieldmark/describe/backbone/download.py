"""Downloading published weights: the only time that Fieldmark contacts anyone."""

import errno
import logging
import os
from pathlib import Path

from fieldmark.core.errors import InputError

log = logging.getLogger(__name__)
PATIENCE = 10
"""Seconds to wait for the hub's first reply."""
OTHER_WAYS = "Or name a folder of weights with --backbone, or use --method parts-classic, which needs no download."


def download(name: str, revision: str, files: tuple[str, ...]) -> Path:
    """The folder of a model's files in the Hugging Face cache. The last of `files` is the large one."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # or the client also reports on this machine's software
    import huggingface_hub as hub

    cached = [hub.try_to_load_from_cache(name, file, revision=revision) for file in files]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[-1])).parent
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        # This request fails at once, where the download would go on trying in silence.
        url = hub.hf_hub_url(name, files[-1], revision=revision)
        size = hub.get_hf_file_metadata(url, timeout=PATIENCE).size or 0
        log.warning(f"Downloading {name}, {size / 1e6:.0f} MB. This is needed only once.")
        paths = [hub.hf_hub_download(name, file, revision=revision) for file in files]
    except Exception as error:  # the client raises its own and its HTTP library's errors
        raise InputError(f"The weights of {name} cannot be downloaded: {_cause(error)}. {OTHER_WAYS}") from error
    return Path(paths[-1]).parent


def _cause(error: Exception) -> str:
    """What went wrong, and its cure."""
    from huggingface_hub import constants
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    server, cache = constants.ENDPOINT, constants.HF_HUB_CACHE
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set; unset it"
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        cure = "try again later" if status == 429 or status >= 500 else "check your proxy, HF_ENDPOINT and HF_TOKEN"
        return f"{server} answered with status {status}; {cure}"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS):
        return f"{cache} cannot be written to ({error.strerror}); mend that, or set HF_HOME to another folder"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return f"the certificate of {server} is not trusted; behind a proxy, set SSL_CERT_FILE to its certificate"
    return f"{server} cannot be reached ({error}); check the internet connection, and any proxy"
