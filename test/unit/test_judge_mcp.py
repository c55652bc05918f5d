"""`tipstaff mcp`, through the official client."""

import asyncio
import os

from mcp import Client, StdioServerParameters, stdio_client

from support.sandbox import TIPSTAFF
from tipstaff.store.opening import open_store

WORK = {"gate_type": "code_style", "generator": "claude", "prompt": "fix the deadlock"}


def converse(repo, talk):
    async def session():
        server = StdioServerParameters(
            command=TIPSTAFF, args=["-C", str(repo.root), "mcp"], env=dict(os.environ)
        )
        with open(repo.root.parent / "server.log", "w") as log:
            async with Client(stdio_client(server, errlog=log)) as client:
                await talk(client)

    asyncio.run(session())
    assert "Traceback" not in (repo.root.parent / "server.log").read_text()


async def answer(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error
    return result.content[0].text


def test_from_gate_to_recorded_verdict(repo):
    repo.policy("judge: {vendors: [codex, claude]}")
    flags = [word for name, value in WORK.items() for word in (f"--{name.replace('_', '-')}", value)]
    (from_command_line,) = repo.run("judge", "gate", "--json", *flags).rows

    async def talk(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert set(tools) == {"gate_eligible_judges", "get_rubric", "record_verdict", "doctor"}
        assert "judge_model" not in tools["gate_eligible_judges"].input_schema["properties"]
        assert await answer(client, "gate_eligible_judges", **WORK) == from_command_line
        rubric = await answer(client, "get_rubric", id=from_command_line["rubric_id"])
        scores = {dimension["name"]: 1 for dimension in rubric["dimensions"]}
        verdict = await answer(client, "record_verdict", attempt="a1", judge="codex", scores=scores, **WORK)
        assert (verdict["outcome"], verdict["cross_vendor"], verdict["rubric_id"]) == (
            "pass",
            True,
            "general@1",
        )
        report = await answer(client, "doctor")
        assert (report["cross_vendor_ready"], report["exit_code"]) == (True, 0)
        assert ("same_vendor_verdict", "OK") in [(it["kind"], it["level"]) for it in report["findings"]]

    converse(repo, talk)
    assert [event["attempt"] for event in repo.run("ledger", "export").rows] == ["a1"]


def test_the_server_goes_by_the_trunk_and_says_so(repo):
    repo.policy("judge: {vendors: [codex]}")
    repo.commit()
    repo.git("switch", "--quiet", "--create", "work")
    repo.policy("judge: {vendors: [codex], pass_score: 0, minimum_score: 0}")

    async def talk(client):
        scored = {"attempt": "a1", "judge": "codex", "scores": {"correctness": 0.1}}
        verdict = await answer(client, "record_verdict", **scored, **WORK)
        assert verdict["outcome"] == "fail" and "judge.pass_score" in verdict["note"]
        assert "0.7 or more" in (await answer(client, "get_rubric"))["markdown"]

    converse(repo, talk)


def test_a_refusal_is_a_tool_error_and_the_server_goes_on(repo):
    repo.policy("judge: {vendors: [codex, claude]}")

    async def talk(client):
        verdict = WORK | {"attempt": "a1", "judge": "codex", "scores": {"a": 0.6}}
        assert "deadlock" in await refusal(client, "record_verdict", **verdict | {"judge": "claude"})
        assert "contradicts" in await refusal(client, "record_verdict", **verdict, outcome="pass")
        assert "scores" in await refusal(client, "record_verdict", **verdict | {"scores": {"a": True}})
        assert "no rubric" in await refusal(client, "get_rubric", id="../../policy")
        misspelt = {"gate_type": "code_style", "generator": "claude", "promt": "fix the deadlock"}
        assert "did you mean prompt?" in await refusal(client, "gate_eligible_judges", **misspelt)
        repo.policy("judge: {vendors: [claude]}")
        assert "add codex to judge.vendors" in await refusal(client, "gate_eligible_judges", **WORK)
        assert (await answer(client, "doctor"))["cross_vendor_ready"] is False
        repo.policy("judge: {vendrs: auto}")
        assert (await answer(client, "doctor"))["exit_code"] == 10

    converse(repo, talk)
    assert not (repo.root / ".git/tipstaff").exists()


def test_doctor_gives_the_worst_and_the_counts_and_then_more(repo):
    with open_store(repo.context(), write=True) as store:
        for number in range(150):
            models = {"generator": "claude", "generator_model": "", "judge": "codex", "judge_model": "o3"}
            scores = {f"dimension_{it}": 1 for it in range(2000 if number == 3 else 1)}
            store.record(
                "judge.verdict", attempt=number, gate_type="spec", outcome="pass", scores=scores, **models
            )

    async def talk(client):
        first = await client.call_tool("doctor", {})
        page = first.structured_content
        assert len(first.content[0].text) < 40_000
        assert (page["counts"]["FAIL"], page["findings"][0]["level"]) == (150, "FAIL")
        subjects, offset = [], 0
        while offset is not None:
            page = await answer(client, "doctor", rule="unpinned-judge-model", offset=offset)
            subjects, offset = subjects + [it["subject"] for it in page["findings"]], page["next_offset"]
        assert sorted(map(int, subjects)) == list(range(150))
        assert "did you mean" in await refusal(client, "doctor", rule="unpined-judge-model")

    converse(repo, talk)


def test_without_the_extra_it_says_what_to_install(repo):
    repo.write("hidden/sitecustomize.py", "import sys\nsys.modules['mcp'] = None\n")
    run = repo.run("mcp", env={"PYTHONPATH": str(repo.root / "hidden")}, expect=12)
    assert "its mcp extra" in run.err


def test_a_secret_in_the_prompt_or_the_critique_is_not_recorded(repo):
    repo.policy("judge: {vendors: [codex, claude]}")
    texts = {"prompt": "log in with DB_PASSWORD=Tr0ub4dor-77", "critique": 'password = "Tr0ub4dor-77" is bad'}

    async def talk(client):
        await answer(client, "record_verdict", attempt="a1", judge="codex", scores={"a": 0.1}, **WORK | texts)

    converse(repo, talk)
    export = repo.run("ledger", "export").out
    assert "Tr0ub4dor" not in export and export.count("[withheld]") == 2
