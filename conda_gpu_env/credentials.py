"""Masks the passwords and tokens that URLs and variables carry, so that a text can be printed or stored."""

from __future__ import annotations

import re

MASK = "****"

# The whole login goes, because the token may stand in the place of the user's name.
_LOGIN = re.compile(
    r"""
    (?<=://) (?<!file://)
    (?:
        [^\s/]+ (?=@)
      | [^\s/:@\[]+ : (?!\d+/) [^\s@]{1,256} (?=@)  # a password with a slash that nobody escaped, but not a port
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
# ssh logs in with a key, so a lone name there, as in git+ssh://git@host, is no secret.
_SSH_SCHEME = "ssh://"
_URL = re.compile(
    r"""
    (?<=://) (?<!file://) [^\s/]+ / (?:(?!://)\S)*
  | (?<![^\s"'=,\[(]) [a-z0-9][a-z0-9-]* (?:\.[a-z0-9-]+)+ (?::\d+)? (?=/t/) \S*  # conda accepts a URL with no scheme
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CONDA_TOKEN = re.compile(r"(?<=/t/)[\w.~%<>*-]+")
_QUERY_ITEM = re.compile(r"""(?<=[?&])(?P<key>[\w.-]+)=[^\s&#"']+""")
_SECRET_KEY = re.compile(r"token|key|secret|pass|pwd|credential|auth|signature|jwt|^sig$", re.IGNORECASE)
# An environment file's "variables:" and an activation script's exports lie beside the lines that are quoted.
_VARIABLE = re.compile(
    r"""
    (?P<name>
        (?: (?:TOKEN|SECRET|PASSWORD|PASSWD|_PASS|_KEY|APIKEY)["']?(?:=|:[ ]+)
            # In lower case only where it is plainly a name, for "unexpected token: x" is prose.
          | (?i:(?:_token|_secret|_pass|_?api_?key|_access_key|password)["']?(?:=|:[ ]+)|\b(?:token|secret)=)
          | (?i:authorization["']?:[ ]+["']?(?:bearer|basic|token)[ ]+)
        )
    )
    (?:"[^"\n]*"|'[^'\n]*'|(?!\*{4})[^\s&]+)
    """,
    re.VERBOSE,
)


def without_secrets(text: str) -> str:
    """The text with each URL's login, conda token (/t/TOKEN/) and token-like query values masked.

    So is the value of a variable that is named as a secret, such as HF_TOKEN.

    Mask a text before shortening it: a URL that has lost its "@" no longer shows where its password is.
    """
    text = _LOGIN.sub(_masked_login, text)
    text = _URL.sub(lambda url: _CONDA_TOKEN.sub(MASK, url[0], count=1), text)
    text = _QUERY_ITEM.sub(_masked_query_item, text)
    return _VARIABLE.sub(rf"\g<name>{MASK}", text)


def _masked_login(login: re.Match[str]) -> str:
    if login.string.endswith(_SSH_SCHEME, 0, login.start()) and ":" not in login[0]:
        return login[0]
    return MASK


def _masked_query_item(item: re.Match[str]) -> str:
    return f"{item['key']}={MASK}" if _SECRET_KEY.search(item["key"]) else item[0]
