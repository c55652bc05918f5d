"""Who may judge a model's work, and running that judge.

`gate.py` makes the one decision, from the policy's `settings`. `gatekeeper.py` puts a caller's request to it
and records verdicts, `run.py` also asks a judge, and `replay.py` puts recorded verdicts to it for the rules.
"""
