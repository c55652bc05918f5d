"""Finds the first allowed judge that is served, and gets a checked reply from it."""

from collections.abc import Callable

from tipstaff.errors import BadInput, Unavailable
from tipstaff.judge.backends.answer import JudgeAnswer, NotServed, Schema, Tokens, Unusable
from tipstaff.judge.backends.endpoints import EndpointClient
from tipstaff.judge.backends.programs import ask_program
from tipstaff.judge.brief import reply_schema, write_brief
from tipstaff.judge.gate import decide
from tipstaff.judge.gatekeeper import Gatekeeper, Ruling, judge_with
from tipstaff.judge.identity import same_model
from tipstaff.judge.reply import JudgeReply, parse_reply
from tipstaff.model.judge import Judge
from tipstaff.model.wording import few, shortened

_AGAIN = "\nYour last reply could not be used. Give the JSON object alone, with no text before or after it.\n"


class Asker:
    """Serves one run. Whoever answers its first question answers the rest."""

    def __init__(
        self, gatekeeper: Gatekeeper, ruling: Ruling, judges: list[Judge], tell: Callable[[str], None]
    ) -> None:
        self._gatekeeper, self._settings, self._ruling, self._tell = (
            gatekeeper,
            gatekeeper.settings,
            ruling,
            tell,
        )
        self._choices = [(judge, model) for judge in judges for model in judge.models]
        self._answered = False
        self.judge = judges[0]
        """Who answered."""
        self.tokens: list[Tokens] = []
        self.not_served: list[str] = []

    def ask(self, texts: list[str], about: str = "") -> JudgeReply:
        rubric = self._gatekeeper.rubric_of(self._ruling)
        brief = write_brief(self._settings, self._ruling.work, rubric, texts, about)
        for reminder in ("", _AGAIN):
            try:
                answer = self._answer(brief + reminder, reply_schema(rubric, len(texts)))
                return parse_reply(self._settings, rubric, answer.text, len(texts))
            except BadInput as error:
                cause = shortened(error.message, 300)
        who = self._choices[0][0].route
        raise Unavailable(
            f"the reply of {who} was malformed twice, so nothing was recorded: {cause}", fix="run it again"
        )

    def _answer(self, brief: str, schema: Schema) -> JudgeAnswer:
        while True:
            judge, model = self._choices[0]
            try:
                if judge.endpoint:
                    answer = EndpointClient(self._gatekeeper.context, self._settings, judge.endpoint).ask(
                        brief, schema
                    )
                else:
                    answer = ask_program(self._settings, judge.vendor, model, brief, schema)
            except Unusable:
                raise
            except Unavailable as error:
                self._pass_over(error)
            else:
                self._accept(answer)
                return answer

    def _pass_over(self, error: Unavailable) -> None:
        """Moves on to the next model or judge, or raises the error if none is left."""
        (judge, model), *rest = self._choices
        self._choices = [it for it in rest if it[0] is not judge or isinstance(error, NotServed)]
        if not self._choices:
            raise error
        self.not_served.append(model)
        self._tell(f"{model} gave no answer, so {self._choices[0][1]} is asked: {error.message}")

    def _accept(self, answer: JudgeAnswer) -> None:
        """Checks who answered, since a program or a gateway may hand the question to another model."""
        asked, model = self._choices[0]
        allowed = [asked, *decide(self._settings, self._ruling.work).allowed_judges]
        judges = [judge_with(self._settings, allowed, name) for name in answer.models]
        judge = judges[0]
        if (
            not judge
            or any(it != judge for it in judges)
            or (self._answered and judge.model != self.judge.model)
        ):
            key = f"endpoints.{asked.endpoint}.model" if asked.endpoint else f"models.{asked.vendor}"
            raise Unusable(
                f"{asked.route} answered with {few(answer.models)}, not {model}, so nothing was recorded",
                fix=f"if that model may judge this work, name it in judge.{key}",
            )
        judge.endpoint = asked.endpoint
        self.judge, self._answered = judge, True
        self._choices = self._choices[:1]
        for used in answer.tokens:
            # A price is set under the policy's name for a model, which a server may spell otherwise.
            used.model = judge.model if same_model(self._settings, used.model, judge.model) else used.model
        self.tokens += answer.tokens
