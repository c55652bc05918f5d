"""Stands in for a vendor's program. It gives each text the score that the text asks for, as `score 0.8`.

STAND_IN_REPLY replaces the reply, STAND_IN_BIAS makes it prefer what comes first, STAND_IN_MODEL is the
model that answers, STAND_IN_ABSENT lists those that are not served, and STAND_IN_HANG keeps it
from answering.
"""

import json
import os
import re
import signal
import sys


def reply_to(brief):
    dimensions = re.findall(r"(?m)^- (\w+) \(minimum", brief)
    scores = {
        name: float(re.search(r"score ([\d.]+)", text)[1])
        for name, _, text in re.findall(r"(?ms)^BEGIN (work|candidate_\d+) (\w+)\n(.*?)\nEND \1 \2$", brief)
    }
    assessments = {
        name: {"critique": f"worth {score}", "scores": dict.fromkeys(dimensions, score)}
        for name, score in scores.items()
    }
    ranking = (
        list(scores) if os.environ.get("STAND_IN_BIAS") else sorted(scores, key=scores.get, reverse=True)
    )
    return json.dumps(assessments.get("work") or {"candidates": assessments, "ranking": ranking})


def main(vendor, *arguments):
    if arguments == ("--version",):
        return
    if arguments[:2] == ("debug", "models"):
        print(json.dumps({"models": [{"slug": "gpt-5.5"}, {"slug": "gpt-6-sol"}]}))
        return
    brief = sys.stdin.read()
    model = arguments[arguments.index("--model") + 1]
    call = {"vendor": vendor, "model": model, "arguments": arguments, "brief": brief, "folder": os.listdir()}
    with open(os.environ["STAND_IN_CALLS"], "a") as calls:
        print(json.dumps(call), file=calls)
    if os.environ.get("STAND_IN_HANG"):
        signal.pause()
    if model in os.environ.get("STAND_IN_ABSENT", "").split():
        sys.exit(json.dumps({"error": {"message": f"The '{model}' model is not supported"}}))
    reply = os.environ["STAND_IN_REPLY"] if "STAND_IN_REPLY" in os.environ else reply_to(brief)
    used = {os.environ.get("STAND_IN_MODEL", model): {}}
    answers = {
        "codex": {"type": "item.completed", "item": {"type": "agent_message", "text": reply}},
        "gemini": {"response": reply, "stats": {"models": used}},
        "claude": {"is_error": False, "result": reply, "modelUsage": used},
    }
    if vendor == "codex" and model not in used:
        notice = {"type": "error", "message": f"model rerouted: {model} -> {next(iter(used))} (Capacity)"}
        print(json.dumps({"type": "item.completed", "item": notice}))
    print(json.dumps(answers[vendor]))


if __name__ == "__main__":
    main(*sys.argv[1:])
