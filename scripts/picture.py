"""Draws the README's picture: a real terminal's screen, for someone with only Claude Code and git."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pexpect
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

COMMANDS = ("doctor", "usage --by outcome")
COLUMNS = 100
TIPSTAFF = str(Path(sys.executable).with_name("tipstaff"))

THEME = TerminalTheme(
    (24, 26, 31),
    (222, 226, 232),
    [
        (24, 26, 31),
        (244, 112, 103),
        (126, 204, 132),
        (229, 192, 112),
        (108, 172, 244),
        (206, 160, 240),
        (104, 204, 214),
        (222, 226, 232),
    ],
)
# rich's own template fetches a font from the web.
TEMPLATE = """<svg viewBox="0 0 {width} {height}" role="img" xmlns="http://www.w3.org/2000/svg">
<title>tipstaff in a terminal</title>
<style>
.screen {{
  font-family: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
  font-size: {char_height}px;
}}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g class="screen" transform="translate({terminal_x}, {terminal_y})">
{matrix}
</g>
</svg>
"""


def screens(home: Path) -> Text:
    shop = home / "shop"
    variables = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TERM": "xterm"}
    variables["GIT_CONFIG_NOSYSTEM"] = "1"

    def run(*words: str) -> None:
        subprocess.run(words, env=variables, check=True, stdout=subprocess.DEVNULL)

    # The demo, without its fleet and without Codex.
    run(TIPSTAFF, "demo", str(shop))
    shutil.rmtree(shop / ".git/tipstaff")
    shutil.rmtree(shop / ".git/demo-logs/codex")
    (shop / ".git/demo-logs/codex/sessions").mkdir(parents=True)
    run("git", "-C", str(shop), "worktree", "remove", "--force", ".worktrees/shipping-zones")
    run("git", "-C", str(shop), "branch", "--delete", "--force", "codex/shipping-zones")
    shown = []
    for command in COMMANDS:
        child = pexpect.spawn(TIPSTAFF, command.split(), cwd=shop, env=variables, dimensions=(50, COLUMNS))
        output = child.read().decode().replace("\r\n", "\n")
        if child.wait():
            sys.exit(f"tipstaff {command} failed:\n{output}")
        # Progress is drawn over, so only what follows its last erasure is left on a screen.
        printed = Text.from_ansi(output.rpartition("\x1b[K")[2].rstrip())
        shown.append(Text.assemble(("$ ", "dim"), (f"tipstaff {command}\n", "bold"), printed))
    return Text("\n\n").join(shown)


def main(path: str) -> None:
    with tempfile.TemporaryDirectory() as home, open(os.devnull, "w") as nowhere:
        console = Console(record=True, width=COLUMNS, file=nowhere)
        console.print(screens(Path(home).resolve()))
    Path(path).write_text(console.export_svg(title="", theme=THEME, code_format=TEMPLATE, unique_id="t"))


if __name__ == "__main__":
    main(*sys.argv[1:])
