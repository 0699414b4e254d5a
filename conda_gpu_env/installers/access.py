"""Reads from an installer's output that a channel or index could not be used, as opposed to a failed solve."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Sequence
from typing import NamedTuple

# A pattern for the cause that an installer gives, with our words for it. The first that matches is taken.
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
_LOGIN_STATUSES = ("401", "403")
_NOT_FOUND = "404"
# How each installer words an outage. pip does so only in its log.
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

    url: str  # It is that of the channel or index, or of a page in it, and has no login.
    reason: str  # It is a clause that can follow "because".

    @property
    def host(self) -> str:
        """The server's name, with its port if the URL has one."""
        return urllib.parse.urlsplit(self.url).netloc

    def concerns(self, source: str) -> bool:
        """Whether this is the outage of that channel or index."""
        return f"{self.url}/".startswith(f"{without_login(source)}/")


def without_login(url: str) -> str:
    """The URL without its user, password, conda token and last slash, whether or not an installer has masked them."""
    if url.startswith("file:"):
        return url.rstrip("/")
    without_user = re.sub(r"(?<=://)[^/]*@", "", url)
    return re.sub(r"/t/[^/]+", "", without_user, count=1).rstrip("/")


def _reason(status: str | None, cause: str) -> str:
    """Our words for an HTTP status or, where there was no answer, for the installer's account of the cause."""
    if status in _LOGIN_STATUSES:
        return f"it refused the request (HTTP {status}), so the login for it may be missing or wrong"
    if status:
        return f"it answered HTTP {status}"
    cause_without_urls = re.sub(_URL, "", cause)
    for pattern, words in _CONNECTION_FAULTS.items():
        if re.search(pattern, cause_without_urls, re.IGNORECASE):
            return words
    return "the connection failed"


def outage_in(output: str) -> Outage | None:
    """The outage, if any, that conda, mamba or uv reported in this output as it failed."""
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
    """The outage that explains pip's failure: one of an index that is `needed`, or of any if none answered at all.

    pip passes over an index that fails, and says so only in its log.
    """
    answered = {_index_of(page) for page in re.findall(r"Fetched page (\S+)", log)}
    outages = []
    for page, cause in re.findall(r"Could not fetch URL (http\S+): (.*) - skipping", log):
        http_error = re.match(rf"{_STATUS} \w+ Error", cause)
        status = http_error["status"] if http_error else None
        if status == _NOT_FOUND:  # The index is there, and only lacks this project.
            answered.add(_index_of(page))
        outages.append(Outage(_index_of(page), _reason(status, cause)))
    for outage in outages:
        if outage.url in answered:
            continue
        if not answered or any(outage.concerns(index) for index in needed):
            return outage
    return None


def _index_of(project_page: str) -> str:
    return without_login(project_page).rpartition("/")[0]
