"""Masks the passwords and tokens that URLs and variables carry, so that a text can be printed or stored."""

from __future__ import annotations

import re

MASK = "****"

# The patterns stay uncompiled until a text needs them, because every command imports this module.

# The "ada:secret" in https://ada:secret@host. All of it is masked, because a token may stand in place of the name.
_LOGIN = r"""(?xi)
    (?<=://) (?<!file://)
    (?:
        [^\s/]+ (?=@)  # everything up to the last @ before the path
      | [^\s/:@\[]+ : (?!\d+/) [^\s@]{1,256} (?=@)  # a password with a slash that nobody escaped, but not a port
    )
"""
# ssh logs in with a key, so a lone name there, as in git+ssh://git@host, is no secret.
_SSH_SCHEME = "ssh://"
# A URL from its host on, such as "host/t/TOKEN/main". Only inside one does /t/ mark a token, and not a folder.
_URL = r"""(?xi)
    (?<=://) (?<!file://) [^\s/]+ / (?:(?!://)\S)*  # up to a space, or to the next URL of a list
  | (?<![^\s"'=,\[(]) [a-z0-9][a-z0-9-]* (?:\.[a-z0-9-]+)+ (?::\d+)? (?=/t/) \S*  # conda accepts a URL with no scheme
"""
_CONDA_TOKEN = r"(?<=/t/)[\w.~%<>*-]+"  # the TOKEN in /t/TOKEN/
_QUERY_ITEM = r"""(?<=[?&])(?P<key>[\w.-]+)=[^\s&#"']+"""  # the "key=value" in ?key=value or &key=value
_SECRET_KEY = r"(?i)token|key|secret|pass|pwd|credential|auth|signature|jwt|^sig$"
# A variable with a secret's name, and its value: HF_TOKEN=abc, "api_key": "abc" or Authorization: Bearer abc.
# Reports quote lines of environment files and activation scripts, which may set such variables.
_VARIABLE = r"""(?x)
    (?P<name>
        (?: (?:TOKEN|SECRET|PASSWORD|PASSWD|_PASS|_KEY|APIKEY)["']?(?:=|:[ ]+)
            # Lower case counts only in what is plainly a name, because "unexpected token: x" is prose.
          | (?i:(?:_token|_secret|_pass|_?api_?key|_access_key|password)["']?(?:=|:[ ]+)|\b(?:token|secret)=)
          | (?i:authorization["']?:[ ]+["']?(?:bearer|basic|token)[ ]+)
        )
    )
    (?:"[^"\n]*"|'[^'\n]*'|(?!\*{4})[^\s&]+)  # the value, quoted or bare, unless it is masked already
"""


def without_secrets(text: str) -> str:
    """The text with each URL's login, conda token (/t/TOKEN/) and token-like query values masked.

    So is the value of a variable that is named as a secret, such as HF_TOKEN.

    Mask a text before shortening it: a URL that has lost its "@" no longer shows where its password is.
    """
    if "@" in text:
        text = re.sub(_LOGIN, _masked_login, text)
    if "/t/" in text:
        text = re.sub(_URL, lambda url: re.sub(_CONDA_TOKEN, MASK, url[0], count=1), text)
    if "=" in text:
        text = re.sub(_QUERY_ITEM, _masked_query_item, text)
    return re.sub(_VARIABLE, rf"\g<name>{MASK}", text)


def _masked_login(login: re.Match[str]) -> str:
    """The mask, or the login itself if it is only a user's name for ssh."""
    if login.string.endswith(_SSH_SCHEME, 0, login.start()) and ":" not in login[0]:
        return login[0]
    return MASK


def _masked_query_item(item: re.Match[str]) -> str:
    return f"{item['key']}={MASK}" if re.search(_SECRET_KEY, item["key"]) else item[0]
