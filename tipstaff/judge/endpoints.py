"""Puts one question to an OpenAI-compatible server."""

from typing import TYPE_CHECKING

from msgspec import structs

from tipstaff.errors import Unavailable
from tipstaff.judge.answer import Answer, Tokens, Unusable, count, field
from tipstaff.judge.brief import Schema
from tipstaff.judge.settings import JudgeSettings
from tipstaff.system.http.address import first_token, named_address
from tipstaff.system.http.failures import OutOfReach, Rejected
from tipstaff.workspace.context import Context

if TYPE_CHECKING:
    from tipstaff.system.http.client import Client

_ROUTE = "/chat/completions"
_LONGEST_WAIT_SECONDS = 60
_MOST_BYTES_A_TOKEN = 6


class Server:
    """Refused if the endpoint is not trusted, and Unavailable if its key is not set."""

    def __init__(self, context: Context, tables: JudgeSettings, name: str) -> None:
        context.trusted("judge.endpoints")
        self._tables, self._name, self._endpoint = tables, name, tables.endpoints[name]
        address = named_address(self._endpoint.url, f"judge.endpoints.{name}.url")
        self.address = structs.replace(
            address, path=address.path.removesuffix(_ROUTE) if address.path else "/v1"
        )
        # Only the variable that the endpoint names is read, so no vendor's key can stray to it.
        variable = self._endpoint.key_variable
        self._token = first_token(variable) if variable else None
        if variable and not self._token:
            raise Unavailable(f"its key, {variable}, is not set", fix=f"set {variable}")

    def probe(self) -> None:
        """Unavailable if nothing answers, or the key is turned away. Not every server lists its models."""
        try:
            self._client(self._tables.probe_timeout_seconds).get("/models", object)
        except Rejected as rejection:
            if rejection.status == 401:
                raise
        except OutOfReach as error:
            raise self._out_of_reach(error) from None

    def ask(self, brief: str, schema: Schema) -> Answer:
        form = {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": schema}}
        request = {"model": self._endpoint.model, "messages": [{"role": "user", "content": brief}]}
        try:
            answer = self._client(self._tables.timeout_seconds).write(
                "POST", _ROUTE, request | {"response_format": form}
            )
        except OutOfReach as error:
            raise self._out_of_reach(error) from None
        if not isinstance(choices := field(answer, "choices"), list) or not choices:
            raise Unavailable(f"{self.address.url}{_ROUTE} did not answer with a chat completion")
        usage, model = field(answer, "usage"), str(field(answer, "model") or self._endpoint.model)
        read, cached = count(usage, "prompt_tokens"), count(usage, "prompt_tokens_details", "cached_tokens")
        if _was_cut_short(len(brief.encode()), read):
            raise Unusable(
                f"endpoint {self._name} read only {read:,} tokens of {len(brief.encode()):,} bytes",
                fix="give the server a larger context; for Ollama, set OLLAMA_CONTEXT_LENGTH",
            )
        tokens = Tokens(model, max(0, read - cached), 0, cached, count(usage, "completion_tokens"))
        text = field(choices[0], "message", "content")
        return Answer(text if isinstance(text, str) else "", [model], [tokens] if usage else [])

    def _client(self, seconds: float) -> "Client":
        # `doctor` asks whether an endpoint is set up, and calls none.
        from tipstaff.system.http.client import Client

        return Client(
            self.address,
            self._token,
            timeout_seconds=seconds,
            max_wait_seconds=min(seconds, _LONGEST_WAIT_SECONDS),
            token_advice=f"check the url, model and key_variable of judge.endpoints.{self._name}",
        )

    def _out_of_reach(self, error: OutOfReach) -> OutOfReach:
        """Judging cannot do without the network, so the usual advice of `--offline` is no use."""
        usual = not error.fix or "--offline" in error.fix
        return OutOfReach(error.message, fix=f"check that {self.address.url} is up" if usual else error.fix)


def _was_cut_short(sent_bytes: int, read_tokens: int) -> bool:
    """Ollama drops what overflows its context, unasked. It then reports about a power of two."""
    at_a_limit = any(abs(read_tokens - 2**power) <= 8 for power in range(11, 21))
    return at_a_limit and sent_bytes > read_tokens * _MOST_BYTES_A_TOKEN
