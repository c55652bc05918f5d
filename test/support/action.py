"""Runs the script of action.yml the way a runner would."""

import os
import re
import subprocess

import yaml

from support.sandbox import PROJECT, TIPSTAFF

ACTION = yaml.safe_load((PROJECT / "action.yml").read_text())


def step_runner(repo, folder):
    """Gives a function of the job's variables and the step's inputs. The runner's files go in `folder`."""
    for path, target in (
        ("bin/tipstaff", TIPSTAFF),
        ("scripts/action-gate", PROJECT / "scripts/action-gate"),
    ):
        (link := folder / "action" / path).parent.mkdir(parents=True)
        link.symlink_to(target)
    step = ACTION["runs"]["steps"][-1]

    def run(env=None, **given):
        inputs = {name: value["default"] for name, value in ACTION["inputs"].items()} | {"github-token": ""}
        inputs |= {name.replace("_", "-"): value for name, value in given.items()}
        variables = {
            name: inputs[found[1]]
            for name, value in step["env"].items()
            if (found := re.search(r"inputs\.(\S+)", value))
        }
        variables |= {f"GITHUB_{name.upper()}": str(folder / name) for name in ("output", "step_summary")}
        variables["GITHUB_ACTION_PATH"] = str(folder / "action")
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(
            shell, cwd=repo.root, env=os.environ | variables | (env or {}), capture_output=True, text=True
        )

    return run
