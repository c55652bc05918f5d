"""Puts one question to an OpenAI-compatible server."""

from typing import TYPE_CHECKING

from msgspec import structs

from tipstaff.errors import Unavailable
from tipstaff.formats.jsonl import value_at
from tipstaff.judge.backends.answer import JudgeAnswer, Schema, Tokens, Unusable, count_at
from tipstaff.judge.settings import JudgeSettings
from tipstaff.system.http.address import first_token, named_address
from tipstaff.system.http.failures import OutOfReach, Rejected
from tipstaff.workspace.context import Context

if TYPE_CHECKING:
    from tipstaff.system.http.client import Client

_ROUTE = "/chat/completions"
_LONGEST_WAIT_SECONDS = 60
_MOST_BYTES_A_TOKEN = 6


class EndpointClient:
    """Calls one endpoint. It is refused if that is not trusted, and unavailable if its key is not set."""

    def __init__(self, context: Context, settings: JudgeSettings, name: str) -> None:
        context.trusted("judge.endpoints")
        self._settings, self._name, self._endpoint = settings, name, settings.endpoints[name]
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
        """Raises Unavailable if nothing answers, or the key is refused. Not every server lists its models."""
        try:
            self._client(self._settings.probe_timeout_seconds).get("/models", object)
        except Rejected as rejection:
            if rejection.status == 401:
                raise
        except OutOfReach as error:
            raise self._out_of_reach(error) from None

    def ask(self, brief: str, schema: Schema) -> JudgeAnswer:
        form = {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": schema}}
        request = {"model": self._endpoint.model, "messages": [{"role": "user", "content": brief}]}
        try:
            answer = self._client(self._settings.timeout_seconds).write(
                "POST", _ROUTE, request | {"response_format": form}
            )
        except OutOfReach as error:
            raise self._out_of_reach(error) from None
        if not isinstance(choices := value_at(answer, "choices"), list) or not choices:
            raise Unavailable(f"{self.address.url}{_ROUTE} did not answer with a chat completion")
        usage, model = value_at(answer, "usage"), str(value_at(answer, "model") or self._endpoint.model)
        read, cached = (
            count_at(usage, "prompt_tokens"),
            count_at(usage, "prompt_tokens_details", "cached_tokens"),
        )
        if _was_cut_short(len(brief.encode()), read):
            raise Unusable(
                f"endpoint {self._name} read only {read:,} tokens of {len(brief.encode()):,} bytes",
                fix="give the server a larger context; for Ollama, set OLLAMA_CONTEXT_LENGTH",
            )
        tokens = Tokens(model, max(0, read - cached), 0, cached, count_at(usage, "completion_tokens"))
        text = value_at(choices[0], "message", "content")
        return JudgeAnswer(text if isinstance(text, str) else "", [model], [tokens] if usage else [])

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
        """Replaces the usual advice of `--offline`, since judging cannot do without the network."""
        usual = not error.fix or "--offline" in error.fix
        return OutOfReach(error.message, fix=f"check that {self.address.url} is up" if usual else error.fix)


def _was_cut_short(sent_bytes: int, read_tokens: int) -> bool:
    """Tells whether the server dropped a part of the brief.

    Ollama drops what overflows its context, unasked. It then reports about a power of two.
    """
    at_a_limit = any(abs(read_tokens - 2**power) <= 8 for power in range(11, 21))
    return at_a_limit and sent_bytes > read_tokens * _MOST_BYTES_A_TOKEN
