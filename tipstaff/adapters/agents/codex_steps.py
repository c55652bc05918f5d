"""What Codex said and did, from its log or from a stream of `codex exec --json`."""

import re
from typing import Any

from tipstaff.adapters.agents import codex_items, codex_scripts, patches
from tipstaff.adapters.agents.codex_rows import CALLS, Item, Payload, Row, arguments_of, command_of
from tipstaff.adapters.agents.codex_scripts import Script
from tipstaff.adapters.agents.protocol import StepReader, TurnReader
from tipstaff.adapters.agents.results import text_of_result
from tipstaff.adapters.agents.rows import canonical, text_at, text_of
from tipstaff.model.session import ANSWER, DELEGATE, INTERRUPTED, OTHER, POLL, PROMPT, READ, RUN, SEARCH, Step
from tipstaff.sessions import marks
from tipstaff.sessions.steps import call_step

_MOST_SCRIPTS = 50
_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell", "Bash")
_ACTIONS = {
    **dict.fromkeys(("write_stdin", "wait", "sleep", "wait_agent", "list_agents"), POLL),
    **dict.fromkeys(("read_file", "view_image"), READ),
    **dict.fromkeys(("grep_files", "list_dir"), SEARCH),
    **dict.fromkeys(("spawn_agent", "followup_task"), DELEGATE),
}
_FAILURES = (
    "apply_patch verification failed",
    "failed in sandbox",
    "failed to parse function arguments",
    "exec_command failed",
    "write_stdin failed",
    "execution error",
    "unsupported ",
    "error: ",
)
_INTERRUPTIONS = ("aborted", "exec command rejected by user", "patch rejected by user", "rejected by user")
_EXIT_CODE = r"(?:Exit code:|exited with code) (-?[1-9]\d*)"
_PREAMBLE = ("Chunk ID:", "Exit code:", "Wall time:")


def _step_of_call(tool: str, arguments: Any) -> Step:
    given = arguments_of(arguments)
    command = command_of(given)
    if tool == "apply_patch":
        return patches.patch_step(text_at(given, "input", "patch") or command)
    if tool not in _SHELLS:
        step = call_step(tool, _ACTIONS.get(tool, OTHER), canonical(given))
        step.marks += (marks.SLEEPS,) if tool == "sleep" else ()
        return step
    if patches.MARK in command and re.search(r"\bapply_?patch\b", command.partition(patches.MARK)[0]):
        return patches.patch_step(command)
    folder = text_at(given, "workdir")
    return call_step(tool, RUN, f"{folder} {command}".encode(errors="replace"), command, folder=folder)


def _unwrapped(output: str) -> tuple[str, bool, str]:
    """Gives a result without what Codex adds, whether it failed, and the id of a process that still runs."""
    if output.startswith('{"output"'):
        result = arguments_of(output)
        about = result.get("metadata")
        return (
            text_at(result, "output", "input"),
            isinstance(about, dict) and bool(about.get("exit_code")),
            "",
        )
    if not output.startswith(_PREAMBLE):
        return output, output.startswith(_FAILURES), ""
    preamble, _, text = output.partition("\nOutput:")
    failed = re.search(_EXIT_CODE, preamble)
    running = re.search(r"running with session ID (\S+)", preamble)
    return text.removeprefix("\n"), bool(failed), running[1] if running else ""


class Steps(StepReader):
    in_reply: bool = False
    failed: list[str] = []
    """The pending calls whose failure an event has told."""
    polls: dict[str, str] = {}
    """The process that each pending call waits for."""
    last_prompt: tuple[str, int] = ("", -1)
    """The kind of row that gave the last prompt, and the reply before it. Some versions write two kinds."""
    scripts: dict[str, Script] = {}
    """Those that still run, by the call that will tell of their end, or else by their cell."""
    is_scripting: bool = False
    between_turns: bool = False
    own_from: int = 0
    """A subagent's rows before this one are a copy of its parent's history."""
    logs_commands: bool = True

    def read(self, row: Row, log: TurnReader) -> None:
        if (payload := row.payload) is None:
            self._read_stream(row)
            return
        if row.ordinal is not None and row.ordinal < self.own_from:
            return
        self.actor = log.actor
        self.set_time(row.timestamp)
        if row.type == "response_item":
            self._read_item(payload)
        elif row.type == "event_msg":
            self._read_event(payload)
        elif row.type == "compacted":
            self.add_compaction()
        elif row.type == "session_meta":
            self.own_from = payload.subagent_history_start_ordinal or self.own_from
            self.logs_commands = payload.logs_commands

    def _read_event(self, event: Payload) -> None:
        item = event.item or Item()
        if event.type == "user_message" or item.type == "UserMessage":
            kind, reply = self.last_prompt
            if kind == event.type or reply != self.reply:
                self.add_prompt(text_of(event.message or item.content))
            self.last_prompt, self.in_reply = (event.type or "", self.reply), False
        elif called := codex_items.called_by_script(event, self.is_scripting):
            self._read_scripts_call(called)
        elif (call_id := event.call_id or item.id) in self.pending:
            if event.exit_code or codex_items.has_failed(item):
                self.failed = [*self.failed[-20:], call_id or ""]
        elif event.type == "token_count":
            self.in_reply = False
        elif event.type in ("task_complete", "turn_aborted"):
            # The answer is usually an item of its own too.
            if not (self.steps and self.steps[-1].kind == ANSWER):
                self.add_answer(text_of(event.last_agent_message))
            self.between_turns = True

    def _read_item(self, item: Payload) -> None:
        if item.type in CALLS or (item.type == "message" and item.role == "assistant"):
            self.reply += not self.in_reply
            self.in_reply, self.between_turns = True, False
        if item.type in CALLS:
            self.is_scripting = item.is_script
        if item.is_script:
            self._begin_script(item.call_id or "", text_of(item.input))
        elif item.type in CALLS:
            self._read_call(item.call_id or "", item)
        elif item.type == "message" and item.role == "assistant":
            self.add_answer(text_of(item.content))
        elif item.type == "agent_message" and text_of(item.content).startswith("Message Type: NEW_TASK"):
            self.add_prompt(text_of(item.content))
        elif item.type in ("function_call_output", "custom_tool_call_output"):
            self.in_reply = False
            output = item.output.get("content") if isinstance(item.output, dict) else item.output
            if item.call_id not in self.scripts:
                self._read_result(item.call_id or "", text_of_result(output))
            # What a script sends with `notify` has a name, and is not its result.
            elif not item.name:
                self._read_scripts_result(item.call_id or "", output)

    def _read_call(self, call_id: str, call: Payload) -> None:
        given = arguments_of(call.arguments or call.input or call.action or self.unknown_arguments())
        self.add_call(call_id, _step_of_call(call.tool, given))
        if call.name == "write_stdin":
            self.polls[call_id] = str(given.get("session_id"))
        elif call.name == "wait" and (script := self.scripts.pop(f"cell {given.get('cell_id')}", None)):
            self.scripts[call_id] = script

    def _read_result(self, call_id: str, wrapped: str) -> None:
        """A long command returns at once and is polled. Its last poll tells how the command ended."""
        output, failed, running = _unwrapped(wrapped)
        process = self.polls.pop(call_id, None)
        if running and process is None and call_id in self.pending:
            self.pending[f"process {running}"] = self.pending.pop(call_id)
            return
        code = "".join(re.findall(_EXIT_CODE, wrapped.partition("\nOutput:")[0])[:1]) if failed else ""
        if process is not None and not running:
            self.finish(f"process {process}", output, failed, code=code)
        self.finish(
            call_id, output, failed or call_id in self.failed, wrapped.startswith(_INTERRUPTIONS), code
        )

    def _begin_script(self, call_id: str, source: str) -> None:
        """Most scripts get no step yet, since what they call will have rows of its own."""
        script = self.scripts[call_id] = Script.of(source)
        command = None if self.logs_commands else codex_scripts.command_step(source)
        if first := command or codex_scripts.waiting_step(source):
            script.first_call = call_id
            self.add_call(call_id, first)
        if len(self.scripts) > _MOST_SCRIPTS:
            del self.scripts[next(iter(self.scripts))]

    def _read_scripts_call(self, item: Item) -> None:
        # The model never saw what ended after its turn did.
        if self.between_turns or not (step := codex_items.step_of(item, self.calls)):
            return
        step.seconds = (item.duration.secs or 0) if item.duration else 0
        self.add_call(item.id or "", step)
        self._finish_item(item)
        # A row does not say which script it is from.
        for script in self.scripts.values():
            script.has_items, script.last_call_threw = True, codex_items.throws(item)

    def _read_scripts_result(self, call_id: str, output: Any) -> None:
        script, result = self.scripts.pop(call_id), codex_scripts.result_of(output)
        interrupted = text_of(output).startswith(_INTERRUPTIONS)
        if (wait := self._awaited(call_id)) and wait.action == POLL:
            wait.marks += result.marks
            self.finish(call_id, result.text, False, interrupted)
        if result.cell:
            self.scripts[f"cell {result.cell}"] = script
            return
        if (first := self._awaited(script.first_call)) and not result.left_a_process:
            if not result.printed_an_exit:
                # The script ends well even if its command has failed, or is still running.
                first.marks = tuple(mark for mark in first.marks if mark != marks.SHOWS_EXIT)
            failed = result.printed_a_failure or bool(result.error)
            self.finish(script.first_call, result.error or result.text, failed, interrupted)
        elif step := script.own_step(result, self.logs_commands, self.calls):
            step.outcome = INTERRUPTED if interrupted else step.outcome
            self.add_call(call_id, step)
        self.pending.pop(script.first_call, None)
        self.pending.pop(call_id, None)

    def _finish_item(self, item: Item) -> None:
        output, failed = codex_items.output_of(item), codex_items.has_failed(item)
        self.finish(item.id or "", output, failed, codex_items.was_stopped(item), item.exit_code)

    def _read_stream(self, row: Row) -> None:
        """A stream has no prompts and no replies. Calls that begin together are taken for one reply."""
        if row.type == "turn.started":
            # Each run numbers its items afresh.
            self.pending.clear()
            self.in_reply = False
            self._add(Step(PROMPT))
        if (item := row.item) is None or row.type not in ("item.started", "item.completed"):
            return
        item.type, call_id = item.type or item.item_type, item.id or ""
        if call_id not in self.pending and (step := codex_items.step_of(item, self.calls)):
            self.reply += not self.in_reply
            self.in_reply = True
            self.add_call(call_id, step)
        if row.type == "item.completed":
            self.in_reply = False
            self._finish_item(item)
            if item.type in ("agent_message", "assistant_message"):
                self.add_answer(text_of(item.text))
