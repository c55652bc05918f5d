"""The gate as an MCP server. It offers no verb of `act`, and starts no judge."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

import tipstaff
from tipstaff.cli.context import open_context
from tipstaff.engine.check import check
from tipstaff.errors import TipstaffError, suggestion
from tipstaff.judge.gatekeeper import Gatekeeper, request_from
from tipstaff.judge.ignored_settings import ignored_note
from tipstaff.judge.rubrics import as_markdown, find_rubric, with_minimums
from tipstaff.judge.vendors import matrix
from tipstaff.model.wording import with_fix
from tipstaff.report.finding_pages import page_of
from tipstaff.views.hide_fixes import hide_fixes

_INSTRUCTIONS = (
    "Ask gate_eligible_judges who may judge a piece of work, give that judge the text from get_rubric,"
    " then pass its scores to record_verdict with the same description of the work."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_APPENDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)

GateType = Annotated[
    str, Field(description="code, spec, design, security, contract, code_style, docs_polish or lint_class")
]
GeneratorName = Annotated[str, Field(description="codex, gemini, claude, human or a tool's name")]
JudgeName = Annotated[str, Field(description="codex, gemini, claude or an endpoint's name")]
Prompt = Annotated[
    str, Field(description="The task that the generator was given. Its words can upgrade the gate.")
]
Scope = Annotated[str, Field(description="trivial, minor, standard or major")]
LastResort = Annotated[bool, Field(description="With escalate: the retries ended in revise.")]
Score = Annotated[float, Field(strict=True, ge=0, le=1)]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TipstaffError as error:
        raise ToolError(with_fix(error.message, error.fix)) from None


def _plain(value: object) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(value, str_keys=True)
    return fields


def _note(gatekeeper: Gatekeeper) -> dict[str, str]:
    return {"note": ignored_note(gatekeeper.ignored_settings)} if gatekeeper.ignored_settings else {}


class _Tools:
    """Each call opens the repository afresh, so that it sees the policy and the ledger as they are now."""

    def __init__(self, policy: str | None) -> None:
        self._policy = policy

    def _gatekeeper(self) -> Gatekeeper:
        return Gatekeeper(open_context(policy=self._policy))

    def gate_eligible_judges(
        self,
        gate_type: GateType = "",
        generator: GeneratorName = "",
        generator_model: str = "",
        prompt: Prompt = "",
        profile: str = "",
        artifact_kind: str = "",
        rubric_hint: str = "",
        escalate: bool = False,
        scope: Scope = "",
        last_resort: LastResort = False,
        team: str = "",
        stage: str = "",
        attempt: str = "",
    ) -> dict[str, Any]:
        """Who may judge this work, first choice first, and by which rubric. An error if nobody may.

        Give gate_type and generator, or else team and stage.
        """
        request = request_from(locals())
        with _explained():
            gatekeeper = self._gatekeeper()
            return gatekeeper.gate(request).answer() | _note(gatekeeper)

    def get_rubric(
        self, id: Annotated[str, Field(description="Empty gives the fallback.")] = ""
    ) -> dict[str, Any]:
        """A rubric's dimensions, with the minimum of each, and its text for a judge."""
        with _explained():
            gatekeeper = self._gatekeeper()
            rubric = find_rubric(gatekeeper.rubrics, id or gatekeeper.settings.fallback_rubric)
            text = {"markdown": as_markdown(gatekeeper.settings, rubric)}
            return _plain(with_minimums(gatekeeper.settings, rubric)) | text | _note(gatekeeper)

    def record_verdict(
        self,
        attempt: Annotated[str, Field(description="Any id for the work.")],
        judge: JudgeName,
        scores: dict[str, Score],
        gate_type: GateType = "",
        generator: GeneratorName = "",
        generator_model: str = "",
        judge_model: Annotated[str, Field(description="Who answered; refused unless it is a pin.")] = "",
        outcome: Annotated[str, Field(description="pass, revise or fail; must follow from the scores.")] = "",
        critique: str = "",
        prompt: Prompt = "",
        profile: str = "",
        artifact_kind: str = "",
        rubric_hint: str = "",
        escalate: bool = False,
        scope: Scope = "",
        last_resort: LastResort = False,
        team: str = "",
        stage: str = "",
        replace: Annotated[bool, Field(description="Withdraw the attempt's earlier verdicts.")] = False,
    ) -> dict[str, Any]:
        """Record a verdict, if the gate allows its judge. The outcome follows from the scores."""
        request = request_from(locals())
        with _explained():
            gatekeeper = self._gatekeeper()
            verdict = gatekeeper.record_verdict(
                request,
                judge,
                scores,
                judge_model=judge_model,
                outcome=outcome,
                critique=critique,
            )
            return verdict | _note(gatekeeper)

    def doctor(
        self,
        offline: bool = False,
        rule: Annotated[str, Field(description="Only the findings of this rule, or of this kind.")] = "",
        offset: Annotated[int, Field(ge=0, description="The next_offset of the answer before.")] = 0,
        limit: Annotated[int, Field(ge=1, description="At most this many. Long findings give fewer.")] = 60,
    ) -> dict[str, Any]:
        """The worst findings of `tipstaff doctor`, counts of them all, its exit code, and the ready judges.

        If next_offset is not null there are more: call again with it as offset, or name a rule.
        """
        with _explained():
            result = hide_fixes(check(open_context(policy=self._policy, offline=offline)))
            page = page_of(result.findings, rule, offset, limit)
        try:
            vendors = self._gatekeeper().vendors
        except TipstaffError:
            vendors = []  # The policy is invalid, which the findings say.
        return _plain(matrix(vendors) | {"exit_code": result.exit_code} | page)


class _Server(MCPServer[None]):
    async def call_tool(self, name: str, arguments: dict[str, Any], *rest: Any, **more: Any) -> Any:
        """Refuses an unknown argument. The SDK would drop it, and a misspelt `prompt` would ease the gate."""
        tools = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        # `cross_vendor` is worked out, whatever is claimed.
        given = {key: value for key, value in arguments.items() if key != "cross_vendor"}
        for key in given:
            if name in tools and key not in tools[name]:
                raise ToolError(f"{name} has no argument {key}{suggestion(key, tools[name])}")
        given = {key: value for key, value in given.items() if value is not None}
        return await super().call_tool(name, given, *rest, **more)


def serve(policy: str | None) -> None:
    open_context(policy=policy)  # Outside a repository, say so now and not at each call.
    server = _Server(
        "tipstaff", instructions=_INSTRUCTIONS, version=tipstaff.__version__, log_level="WARNING"
    )
    tools = _Tools(policy)
    server.add_tool(tools.gate_eligible_judges, annotations=_READS)
    server.add_tool(tools.get_rubric, annotations=_READS)
    server.add_tool(tools.record_verdict, annotations=_APPENDS)
    server.add_tool(tools.doctor, annotations=ToolAnnotations(read_only_hint=True))
    server.run()
