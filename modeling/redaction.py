"""Removing credentials and private paths from a text, before it is shown or stored."""

import os
import re

STORE_VARIABLES = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI")
# Elsewhere than in HTTP a lone name is no secret, as in abfss://container@account.
USER_INFO = re.compile(
    r"(?<!\bmodels)(?<!\bruns)://[^\s/:]*:(?!\d+/)\S*@|(?:(?<=http)|(?<=https))://[^\s/]+@"
)
SECRET_PARAMETER = re.compile(
    r"([?&;][\w-]*(?:password|passwd|pwd|secret|token|key|sig|credential|odbc_connect)[\w-]*=)"
    r"[^\s&'\")]+",
    re.IGNORECASE,
)
# The cache's copy of a frame or of standard input, whose file name says which it is.
STORED_INPUT = re.compile(r"(?<![^\s\"'(\[])/\S{0,300}?/inputs-v\d+/[0-9a-f]{32}\.\w+/")


def redact(text: str) -> str:
    for name in STORE_VARIABLES:  # Their passwords may hold what no pattern expects, as a space.
        user_info = os.environ.get(name, "").partition("://")[2].rpartition("@")[0]
        if ":" in user_info and not user_info.startswith("/"):
            text = text.replace(f"{user_info}@", "")
    text = STORED_INPUT.sub("", text)
    return SECRET_PARAMETER.sub(r"\1***", USER_INFO.sub("://", text))
