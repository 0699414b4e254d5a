"""Reads from an installer's output that a channel or index could not be used, as opposed to a failed solve."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Sequence
from typing import NamedTuple

_CONNECTION_FAULTS = {
    r"tunnel|proxy": "the proxy failed",
    r"certificate|\bSSL|\bTLS": "its certificate was not accepted",
    r"resol(ve|ution)|service not known|\bdns\b": "its name can't be resolved",
    r"timed out|timeout": "the connection timed out",
    r"unreachable|no route": "the network is unreachable",
}
_URL = r"(?P<url>https?://[^\s<>\[\]`()]+)"
_STATUS = r"(?P<status>[45]\d\d)"
_FILE_IN_CHANNEL = re.compile(r"/[^/]+/([^/]*repodata[^/]*|[^/]+\.conda|[^/]+\.tar\.bz2)$")
_WORDINGS = (
    # conda
    rf"(?s)(?P<terms>Terms of Service) ha.*?{_URL}",
    rf"HTTP (?:{_STATUS}|000) .*? for (?:url|channel \S+) <{_URL}>",
    # mamba, which also reports the optional files that a channel lacks
    rf"Transfer finalized, status: {_STATUS} \[(?=\S+(noarch/repodata\.json|\.conda|\.bz2)\]){_URL}\]",
    rf"Download error \(\d+\) (?P<cause>.*?) \[{_URL}\]",
    # uv
    rf"An index URL \({_URL}\) .*?\b{_STATUS}\b",
    rf"(?s)Failed to fetch: `{_URL}`(?:.*?HTTP status \w+ error \({_STATUS}|(?P<cause>.*))",
)


class Outage(NamedTuple):
    """A channel or index that an installer could not use."""

    url: str  # of the channel or index, or of a page in it; without a login
    reason: str  # a clause that can follow "because"

    @property
    def host(self) -> str:
        return urllib.parse.urlsplit(self.url).netloc

    def concerns(self, source: str) -> bool:
        """Whether this is the outage of that channel or index."""
        return f"{self.url}/".startswith(f"{without_login(source)}/")


def without_login(url: str) -> str:
    """The URL without its user, password, conda token and last slash, whether or not an installer has masked them."""
    if url.startswith("file:"):
        return url.rstrip("/")
    return re.sub(r"/t/[^/]+", "", re.sub(r"(?<=://)[^/]*@", "", url), count=1).rstrip("/")


def _reason(status: str | None, cause: str) -> str:
    if status in ("401", "403"):
        return f"it refused the request (HTTP {status}), so the login for it may be missing or wrong"
    if status:
        return f"it answered HTTP {status}"
    cause = re.sub(_URL, "", cause)
    known = (words for pattern, words in _CONNECTION_FAULTS.items() if re.search(pattern, cause, re.IGNORECASE))
    return next(known, "the connection failed")


def outage_in(output: str) -> Outage | None:
    """From what conda, mamba or uv printed as it failed."""
    for wording in _WORDINGS:
        found = re.search(wording, output)
        if not found:
            continue
        facts = found.groupdict()
        url = _FILE_IN_CHANNEL.sub("", without_login(found["url"]))
        if facts.get("terms"):
            return Outage(url, "its terms of service have not been accepted")
        return Outage(url, _reason(facts.get("status"), facts.get("cause") or ""))
    return None


def outage_in_pip_log(log: str, needed: Sequence[str]) -> Outage | None:
    """pip passes over an index that fails, and says so only in its log.

    That explains its failure if the index is one of those `needed`, or if no index answered at all.
    """

    def index_of(page: str) -> str:
        return without_login(page).rpartition("/")[0]

    answered = set(map(index_of, re.findall(r"Fetched page (\S+)", log)))
    outages = []
    for page, cause in re.findall(r"Could not fetch URL (http\S+): (.*) - skipping", log):
        status = re.match(rf"{_STATUS} \w+ Error", cause)
        if status and status[1] == "404":  # the index is there, and lacks this project
            answered.add(index_of(page))
        outages.append(Outage(index_of(page), _reason(status[1] if status else None, cause)))
    for outage in outages:
        if outage.url not in answered and (not answered or any(map(outage.concerns, needed))):
            return outage
    return None
