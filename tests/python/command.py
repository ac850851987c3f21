"""Calls the `pumice` on the PATH, as a user would."""

import json
import os
import subprocess


def pumice(*arguments, status=0, **environment):
    result = subprocess.run(
        ["pumice", *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | environment,
        timeout=600,
        check=False,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def pumice_json(*arguments, status=0):
    return json.loads(pumice(*arguments, "--json", status=status).stdout)


def refusal(*arguments):
    """The message of a command that must fail with status 2 and print no result."""
    result = pumice(*arguments, status=2)
    assert result.stdout == ""
    return result.stderr
